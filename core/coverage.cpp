// Column sets that follow one another share all but their last columns. The cells of that shared part are kept, so a
// set costs one test for each cell and each value of its last column, and a test ends at the first row that it finds.
#include "coverage.hpp"

#include <algorithm>
#include <numeric>

namespace unseen {
namespace {

// Each task builds its first cells anew. Their number is fixed so that the steps do not depend on the threads.
constexpr std::size_t kTasks = 64;
constexpr std::int64_t kStepsPerSet = 16;
constexpr std::int64_t kNotScanned = -1;

// Moves to the next set in lexicographic order, if there is one.
bool advance(std::vector<int>& set, int columns) {
    const int size = static_cast<int>(set.size());
    for (int i = size - 1; i >= 0; --i) {
        if (set[i] == columns - size + i) continue;
        std::iota(set.begin() + i, set.end(), set[i] + 1);
        return true;
    }
    return false;
}

class Scanner {
  public:
    std::int64_t work = 0;

    Scanner(RowSets values, std::span<const int> starts, std::size_t strength, const Run& run)
        : values_(values), starts_(starts), run_(run), shared_(strength - 1, -1), cells_(strength) {
        cells_[0] = Cells(values.rows);
    }

    // The result means nothing if the run has stopped.
    std::int64_t count_present(const int* set) {
        std::size_t depth = std::mismatch(shared_.begin(), shared_.end(), set).first - shared_.begin();
        for (; depth < shared_.size(); ++depth) split(cells_[depth], shared_[depth] = set[depth], cells_[depth + 1]);

        const Cells& parent = cells_[depth];
        std::int64_t present = 0, visited = kStepsPerSet;
        for (int value = starts_[set[depth]]; value < starts_[set[depth] + 1] && !run_.stopped(); ++value) {
            const std::uint64_t* rows = values_[value];
            for (const auto& cell : parent.cells) {
                for (const auto word : parent.words(cell)) {
                    ++visited;
                    if (word.bits & rows[word.index]) {
                        ++present;
                        break;
                    }
                }
            }
        }
        work += visited;
        return present;
    }

  private:
    void split(const Cells& parent, int column, Cells& children) {
        children.clear();
        for (int value = starts_[column]; value < starts_[column + 1] && !run_.stopped(); ++value) {
            for (const auto& cell : parent.cells) {
                children.add(parent.words(cell), values_[value]);
                work += cell.end - cell.begin;
            }
        }
    }

    const RowSets values_;
    const std::span<const int> starts_;
    const Run& run_;
    std::vector<int> shared_;
    std::vector<Cells> cells_;  // cells_[d] divides the rows by the first d columns of shared_.
};

}  // namespace

Scan scan_coverage(RowSets values, std::span<const int> starts, std::vector<int> first, std::size_t count, Run& run) {
    const std::size_t strength = first.size();
    Scan scan;
    scan.columns.reserve(count * strength);
    for (bool more = true; more && count--; more = advance(first, static_cast<int>(starts.size()) - 1))
        for (const int column : first) scan.columns.push_back(column);
    const std::size_t sets = scan.columns.size() / strength, tasks = std::min(kTasks, sets);
    scan.present.assign(sets, kNotScanned);

    std::atomic<std::int64_t> work{0};
    run.for_each(tasks, [&](std::size_t task, int) {
        run_on(run.kernel, [&] {
            Scanner scanner(values, starts, strength, run);
            for (std::size_t i = sets * task / tasks, end = sets * (task + 1) / tasks; i < end; ++i) {
                const std::int64_t present = scanner.count_present(&scan.columns[i * strength]);
                if (run.stopped()) break;
                scan.present[i] = present;
            }
            work += scanner.work;
        });
    });
    scan.work = work;
    scan.present.erase(std::ranges::find(scan.present, kNotScanned), scan.present.end());
    scan.columns.resize(scan.present.size() * strength);
    return scan;
}

}  // namespace unseen
