#include "lattice.hpp"

#include <algorithm>
#include <atomic>
#include <memory>
#include <numeric>
#include <optional>

namespace unseen {
namespace {

// Marks an entry whose row counts towards its group, but whose own combinations are not sought there.
constexpr std::uint32_t kPassive = 1u << 31;
constexpr std::uint32_t kDropped = ~0u;
// A row with a wild cell joins every part of its group. Past this many copies, the size is given up.
constexpr std::size_t kMostCopies = 1 << 24;
// What a combination costs in cells read. It keeps those that a budget allows within memory.
constexpr std::int64_t kWorkPerCombination = 50;

constexpr std::uint32_t row_of(std::uint32_t entry) { return entry & ~kPassive; }

}  // namespace

// One thread's way down the sets of columns of one size.
class Lattice::Walk {
  public:
    Walk(const Lattice& lattice, std::atomic<std::int64_t>& left, const Run& run)
        : lattice_(lattice),
          table_{lattice.cells_, lattice.weights_},
          left_(left),
          run_(run),
          parts_(lattice.values_),
          below_(lattice.size_ + 1) {}

    // Lists the combinations whose first columns are `start`. `last` stays true if no group was left to list from.
    Level from(std::span<const int> start) {
        level_ = {};
        level_.last = true;
        descend(lattice_.whole_, 0, 0, 0, start);
        return std::move(level_);
    }

  private:
    // The rows of one group that hold one value.
    struct Part {
        std::int64_t weight = 0;
        std::uint32_t size = 0;
        std::uint32_t passive = kPassive;  // Until a row that is not joins.
        std::uint32_t place = kDropped;    // Where its next row goes.
    };

    void descend(const Groups& groups, Columns chosen, int depth, int first, std::span<const int> start) {
        const int to_go = lattice_.size_ - depth;  // Columns to choose after this one.
        const int end = start.empty() ? table_.columns() - 1 - to_go : start[depth];
        const auto rest = std::ssize(start) > depth + 1 ? start : std::span<const int>{};
        for (int column = start.empty() ? first : start[depth]; column <= end; ++column) {
            if (run_.stopped() || (left_ -= std::ssize(groups.entries)) < 0) return;
            const Columns more = chosen | Columns{1} << column;
            if (to_go == 0) {
                list(groups, table_.column(column), more);
            } else if (split(groups, table_.column(column), below_[depth])) {
                descend(below_[depth], more, depth + 1, column + 1, rest);
            }
        }
    }

    // Calls visit(entries, weight of the wild ones) for each group, with its parts and its wild entries tallied.
    template <class Visit>
    void for_each_group(const Groups& groups, const std::int32_t* cells, Visit visit) {
        std::uint32_t begin = 0;
        for (const std::uint32_t end : groups.ends) {
            const std::span entries(groups.entries.data() + begin, end - begin);
            std::int64_t wild_weight = 0;
            for (const std::uint32_t entry : entries) {
                const std::int32_t value = cells[row_of(entry)], weight = table_.weights[row_of(entry)];
                if (value >= 0) {
                    Part& part = parts_[value];
                    if (!part.size++) values_.push_back(value);
                    part.weight += weight;
                    part.passive &= entry;
                } else if (lattice_.wild_) {
                    wild_.push_back(entry | kPassive);
                    wild_weight += weight;
                }
            }
            visit(entries, wild_weight);
            for (const std::int32_t value : values_) parts_[value] = {};
            values_.clear();
            wild_.clear();
            begin = end;
        }
    }

    // Whether any group is left.
    bool split(const Groups& groups, const std::int32_t* cells, Groups& into) {
        const std::size_t most = table_.rows() + kMostCopies;
        into.entries.resize(groups.entries.size());
        into.ends.clear();
        std::size_t used = 0;
        for_each_group(groups, cells, [&](std::span<const std::uint32_t> entries, std::int64_t wild_weight) {
            const std::size_t before = used;
            for (const std::int32_t value : values_) {
                Part& part = parts_[value];
                const std::size_t size = part.size + wild_.size();
                if (part.passive || part.weight + wild_weight < lattice_.k_ || size == entries.size()) continue;
                if (used + size > most) return void(left_ = -1);
                if (used + size > into.entries.size()) into.entries.resize(std::min(2 * (used + size), most));
                std::ranges::copy(wild_, into.entries.begin() + used);
                part.place = static_cast<std::uint32_t>(used + wild_.size());
                used += size;
                into.ends.push_back(static_cast<std::uint32_t>(used));
            }
            if (used == before) return;
            for (const std::uint32_t entry : entries) {
                const std::int32_t value = cells[row_of(entry)];
                if (value >= 0 && parts_[value].place != kDropped) into.entries[parts_[value].place++] = entry;
            }
        });
        into.entries.resize(used);
        return used;
    }

    void list(const Groups& groups, const std::int32_t* cells, Columns columns) {
        level_.last = false;
        const std::size_t before = level_.rows.size();
        for_each_group(groups, cells, [&](std::span<const std::uint32_t> entries, std::int64_t wild_weight) {
            const auto is_rare = [&](std::int32_t value) { return parts_[value].weight + wild_weight < lattice_.k_; };
            if (std::ranges::none_of(values_, is_rare)) return;
            for (const std::uint32_t row : entries) {
                if (row & kPassive || cells[row] < 0 || !is_rare(cells[row])) continue;
                if (std::ranges::any_of(lattice_.found_[row], [=](Columns known) { return !(known & ~columns); }))
                    continue;
                level_.rows.push_back(static_cast<std::int32_t>(row));
                level_.columns.push_back(columns);
            }
        });
        left_ -= kWorkPerCombination * static_cast<std::int64_t>(level_.rows.size() - before);
    }

    const Lattice& lattice_;
    const WeightedRows table_;
    std::atomic<std::int64_t>& left_;
    const Run& run_;
    std::vector<Part> parts_;           // By value.
    std::vector<std::int32_t> values_;  // Those that the group holds.
    std::vector<std::uint32_t> wild_;
    std::vector<Groups> below_;  // By depth.
    Level level_;
};

Lattice::Lattice(const WeightedRows& table, std::span<const bool> asked, std::int64_t k, bool wild)
    : cells_(table.cells.begin(), table.cells.end()),
      weights_(table.weights.begin(), table.weights.end()),
      k_(k),
      wild_(wild),
      found_(table.rows()) {
    for (std::uint32_t row = 0; row < table.rows(); ++row) whole_.entries.push_back(asked[row] ? row : row | kPassive);
    whole_.ends.push_back(static_cast<std::uint32_t>(table.rows()));
    for (const std::int32_t value : cells_)
        if (value >= 0) values_ = std::max(values_, static_cast<std::size_t>(value) + 1);
}

Lattice::Level Lattice::next(std::int64_t budget, Run& run) {
    // A task is the first column, or the first two once there is enough below them to pay for splitting again.
    const int room = WeightedRows{cells_, weights_}.columns() - size_;
    std::vector<std::vector<int>> starts;
    for (int first = 0; first < room; ++first) {
        if (size_ < 3) starts.push_back({first});
        for (int second = first + 1; size_ >= 3 && second <= room; ++second) starts.push_back({first, second});
    }
    std::atomic<std::int64_t> left{budget};
    std::vector<std::optional<Walk>> walks(std::min<std::size_t>(run.threads, starts.size()));
    std::vector<Level> shares(starts.size());
    run.for_each(starts.size(), [&](std::size_t task, int worker) {
        if (!walks[worker]) walks[worker].emplace(*this, left, run);
        shares[task] = walks[worker]->from(starts[task]);
    });

    Level level;
    level.finished = left >= 0 && !run.stopped();
    level.work = level.finished ? budget - left : budget;
    if (!level.finished) return level;
    level.last = std::ranges::all_of(shares, &Level::last);
    for (const Level& share : shares) {
        level.rows.insert(level.rows.end(), share.rows.begin(), share.rows.end());
        level.columns.insert(level.columns.end(), share.columns.begin(), share.columns.end());
    }
    for (std::size_t i = 0; i < level.rows.size(); ++i) found_[level.rows[i]].push_back(level.columns[i]);
    ++size_;
    return level;
}

// Rows that agree so far share one list of the rows that match them so far, and each column splits both.
std::vector<std::int64_t> count_matches(const WeightedRows& table, Run& run) {
    using List = std::vector<std::int32_t>;
    struct Branch {
        int column;
        List rows;
        std::shared_ptr<const List> same, wild;  // Together, the matches. Branches of one split share the second.
    };
    std::vector<std::int64_t> counts(table.rows());
    run.for_each(1, [&](std::size_t, int) {
        const auto shared = [](auto&& rows) { return std::make_shared<const List>(rows.begin(), rows.end()); };
        List all(table.rows());
        std::iota(all.begin(), all.end(), 0);
        std::vector<Branch> open{{0, all, shared(all), shared(List{})}};
        while (!open.empty() && !run.stopped()) {
            Branch branch = std::move(open.back());
            open.pop_back();
            List matches = *branch.same;
            matches.insert(matches.end(), branch.wild->begin(), branch.wild->end());
            if (branch.rows.size() <= 4 || branch.column == table.columns()) {
                for (const std::int32_t row : branch.rows)
                    for (const std::int32_t other : matches) {
                        int c = branch.column;
                        for (; c < table.columns(); ++c) {
                            const std::int32_t own = table.column(c)[row], theirs = table.column(c)[other];
                            if (own != theirs && own >= 0 && theirs >= 0) break;
                        }
                        if (c == table.columns()) counts[row] += table.weights[other];
                    }
                continue;
            }
            const auto value = [cells = table.column(branch.column)](std::int32_t row) {
                return std::max(cells[row], -1);
            };
            std::ranges::sort(branch.rows, {}, value);
            std::ranges::sort(matches, {}, value);
            const auto holding = [&](const List& rows, std::int32_t held) {
                return std::ranges::equal_range(rows, held, {}, value);
            };
            const auto wild = shared(holding(matches, -1));
            for (auto first = branch.rows.cbegin(); first != branch.rows.cend();) {
                const std::int32_t held = value(*first);
                const auto last = holding(branch.rows, held).end();
                const auto same =
                    held < 0 ? shared(std::span(matches).subspan(wild->size())) : shared(holding(matches, held));
                open.push_back({branch.column + 1, List(first, last), same, wild});
                first = last;
            }
        }
    });
    return counts;
}

}  // namespace unseen
