#include "scoring/boxes.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

namespace unseen {
namespace {

constexpr float kRounding = 1e-5f;  // More than a few operations on floats can be out by.

bool sparser(const Box& a, const Box& b) { return std::pair(a.count, -a.expected) < std::pair(b.count, -b.expected); }

Box in_column_order(Box box) {
    std::ranges::sort(box.steps, {}, [](Step step) { return static_cast<std::uint32_t>(step.column); });
    return box;
}

}  // namespace

Boxes::Boxes(std::span<const std::uint8_t> cells, std::span<const Around> around, std::span<const std::int32_t> groups,
             std::span<const std::int32_t> pairs)
    : words_(words_for(groups.size())), starts_{0}, cells_(cells.begin(), cells.end()) {
    const std::size_t rows = groups.size();
    const auto columns = static_cast<int>(around.size() / kBoxLevels);
    for (std::size_t row = 0; row < rows; ++row) members_.push_back({groups[row], static_cast<std::int32_t>(row)});
    std::ranges::sort(members_, {}, &Member::group);
    for (int column = 0; column < columns; ++column) {
        const std::size_t top = rows ? std::ranges::max(cells.subspan(column * rows, rows)) : 0;
        starts_.push_back(starts_.back() + top + 2);
    }
    below_.resize(starts_.back() * words_);
    for (int column = 0; column < columns; ++column) {
        Word* const first = below_.data() + starts_[column] * words_;
        Word* const end = below_.data() + starts_[column + 1] * words_;
        for (std::size_t row = 0; row < rows; ++row) set_bit(first + (cells[column * rows + row] + 1) * words_, row);
        for (Word* word = first + words_; word != end; ++word) *word |= *(word - words_);
    }
    for (int column = 0; column < columns; ++column) place(column, around.subspan(column * kBoxLevels, kBoxLevels));
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
        const int a = pairs[i], b = pairs[i + 1];
        pairs_.push_back({a, b, std::vector<std::atomic<std::uint8_t>>(around_[a].size() * around_[b].size())});
    }
}

void Boxes::place(int column, std::span<const Around> around) {
    std::vector<std::int32_t> below(levels(column) + 1);
    for (const std::uint8_t level : std::span(cells_).subspan(column * members_.size(), members_.size()))
        ++below[level + 1];
    std::partial_sum(below.begin(), below.end(), below.begin());
    while (!around.empty() && !around.back().widths) around = around.first(around.size() - 1);
    const auto top = static_cast<std::uint8_t>(std::min(levels(column), 255));
    std::vector<Cell>& cells = around_.emplace_back(around.size() + 1);
    for (std::size_t level = 0; level < around.size(); ++level) {
        Cell& cell = cells[level];
        for (int& w = cell.widths; w < around[level].widths; ++w) {
            const Window window = around[level].windows[w];
            const std::uint8_t last = std::min(window.last, top), first = std::min(window.first, last);
            cell.windows[w] = {first, last};
            cell.counts[w] = below[last] - below[first];
        }
    }
}

std::span<const Boxes::Member> Boxes::members_of(std::int32_t group) const {
    return with_key(members_, group, &Member::group);
}

// For each row of a batch and each pair of columns, a number that no expected / (count + 1) of its windows exceeds.
// A pair's counts are summed from one corner of a grid, so that four sums give the rows in two windows. That leaves a
// row few pairs to count on the bitsets. Where no row is left out, the number is kept for all rows of those levels.
class Boxes::Ceilings {
  public:
    static constexpr int kLeastCentres = 48;  // Fewer do not repay a grid.
    using Count = std::uint16_t;

    Ceilings(const Boxes& boxes, const Centres& centres, Run& run)
        : boxes_(boxes),
          stride_(((centres.rows / kLine + 1) | 1) * kLine),  // Odd, so that a row's ceilings spread over the cache.
          slots_(boxes.columns()),
          ceilings_(stride_ * boxes.pairs_.size()) {
        for (std::size_t row = 0; row < centres.rows; ++row)
            left_out_.push_back(static_cast<std::int32_t>(boxes.members_of(centres.groups[row]).size()));
        for (const Pair& pair : boxes.pairs_)
            for (const int column : {pair.a, pair.b})
                for (std::size_t row = slots_[column].size(); row < centres.rows; ++row)
                    slots_[column].push_back(boxes.slot(column, centres.levels[row * slots_.size() + column]));
        run.for_each(boxes.pairs_.size(), [&](std::size_t pair, int) {
            run_on(run.kernel, [&] { measure(boxes.pairs_[pair], &ceilings_[pair * stride_]); });
        });
    }

    // A ceiling is a byte that counts quarters, and the greatest stands for any number.
    static constexpr std::uint8_t kAny = 255;
    static std::uint8_t least_above(double ratio) {
        return static_cast<std::uint8_t>(std::min(4 * ratio + 1, double{kAny}));
    }
    std::uint8_t at(std::size_t pair, std::size_t row) const { return ceilings_[pair * stride_ + row]; }

  private:
    // At [i * side + j], the sample's rows below level i of one column and level j of the other.
    std::vector<Count> grid(int a, int b, std::size_t side) const {
        const std::size_t rows = boxes_.members_.size(), lines = boxes_.levels(a) + 1;
        const std::uint8_t *const cells_a = &boxes_.cells_[a * rows], *const cells_b = &boxes_.cells_[b * rows];
        std::vector<Count> sums(lines * side);
        for (std::size_t row = 0; row < rows; ++row) ++sums[(cells_a[row] + 1) * side + cells_b[row] + 1];
        for (Count* line = &sums[side]; line != sums.data() + sums.size(); line += side) {
            std::partial_sum(line, line + side, line);
            std::transform(line, line + side, line - side, line, std::plus<Count>{});
        }
        return sums;
    }

    void measure(const Pair& pair, std::uint8_t* __restrict ceilings) const {
        const std::vector<Cell>&cells_a = boxes_.around_[pair.a], &cells_b = boxes_.around_[pair.b];
        const std::uint8_t *const slots_a = slots_[pair.a].data(), *const slots_b = slots_[pair.b].data();
        const std::int32_t* const left_out = left_out_.data();
        std::atomic<std::uint8_t>* const kept = pair.ceilings.data();
        const std::size_t side = boxes_.levels(pair.b) + 1, width = cells_b.size();
        const auto known = [=](std::size_t row) -> auto& { return kept[slots_a[row] * width + slots_b[row]]; };
        const std::size_t rows = left_out_.size();
        for (std::size_t row = 0; row < rows; ++row)
            ceilings[row] = left_out[row] ? 0 : known(row).load(std::memory_order_relaxed);
        std::uint8_t* const end = ceilings + rows;
        if (std::count(ceilings, end, 0) < kLeastCentres) {
            std::transform(ceilings, end, ceilings, [](std::uint8_t each) { return each ? each : kAny; });
            return;
        }
        const std::vector<Count> sums = grid(pair.a, pair.b, side);
        for (std::size_t row = 0; row < rows; ++row) {
            if (ceilings[row]) continue;
            ceilings[row] = ceiling(sums.data(), side, cells_a[slots_a[row]], cells_b[slots_b[row]], left_out[row]);
            // Threads that race here store the same number.
            if (!left_out[row]) known(row).store(ceilings[row], std::memory_order_relaxed);
        }
    }

    std::uint8_t ceiling(const Count* sums, std::size_t side, const Cell& a, const Cell& b, int left_out) const {
        typedef float Floats __attribute__((vector_size(kWidths * sizeof(float))));
        typedef std::int32_t Ints __attribute__((vector_size(kWidths * sizeof(std::int32_t))));
        const Floats counts_b =
            __builtin_convertvector((Ints{b.counts[0], b.counts[1], b.counts[2], b.counts[3]}), Floats);
        Floats greatest{};
        for (int w = 0; w < a.widths; ++w) {
            const Count *const low = sums + a.windows[w].first * side, *const high = sums + a.windows[w].last * side;
            const auto within = [&](int v) {
                const auto [first, last] = b.windows[v];
                return high[last] - high[first] - low[last] + low[first];
            };
            // All of the row's own group may be in both windows.
            const Ints both = Ints{within(0), within(1), within(2), within(3)} - left_out;
            const Floats ratios =
                counts_b * static_cast<float>(a.counts[w]) / __builtin_convertvector((both < 0 ? 0 : both) + 1, Floats);
            greatest = ratios > greatest ? ratios : greatest;
        }
        const auto rows = static_cast<float>(std::max(static_cast<int>(boxes_.members_.size()) - left_out, 1));
        return least_above(std::max({greatest[0], greatest[1], greatest[2], greatest[3]}) * (1 + kRounding) / rows);
    }

    const Boxes& boxes_;
    const std::size_t stride_;
    std::vector<std::int32_t> left_out_;
    std::vector<std::vector<std::uint8_t>> slots_;  // By column and row.
    std::vector<std::uint8_t> ceilings_;            // By pair and row.
};

// One row laid against the sample. A thread reuses it from row to row, and `load` forgets all of the row before.
class Boxes::Centre {
  public:
    Centre(const Boxes& boxes, const Centres& centres)
        : boxes_(boxes),
          centres_(centres),
          words_(boxes.words_),
          considered_(words_, ~Word{0}),
          box_(words_),
          counts_(static_cast<std::size_t>(boxes.columns()) * kWidths),
          is_written_(counts_.size()),
          passing_(counts_.size() * words_) {}

    void load(std::size_t row) {
        levels_ = centres_.levels + row * boxes_.columns();
        if (const auto own = boxes_.members_of(centres_.groups[row]);
            own.data() != left_out_.data() || own.size() != left_out_.size()) {
            for (const Member member : left_out_) set_bit(considered_.data(), member.row);
            for (const Member member : own) clear_bit(considered_.data(), member.row);
            left_out_ = own;
        }
        rows_ = static_cast<double>(boxes_.members_.size() - left_out_.size());
        std::ranges::fill(counts_, -1);
        std::ranges::fill(is_written_, false);
    }

    // Makes `rarest` the rarest two windows on these columns, if their expected / (count + 1) is above `greatest`.
    void try_pair(int column_a, int column_b, Box& rarest, double& greatest) {
        // The windows are nested, so what is known of the count of a narrower pair bounds that of a wider one.
        std::array<std::int64_t, kWidths> least{};
        const int widths_a = cell(column_a).widths, widths_b = cell(column_b).widths;
        for (Step a{column_a, 0}; a.width < widths_a; ++a.width) {
            for (Step b{column_b, 0}; b.width < widths_b; ++b.width) {
                const double expected = static_cast<double>(count(a) * count(b)) / std::max(rows_, 1.0);
                const auto overlap = count(a) + count(b) - static_cast<std::int64_t>(rows_);
                std::int64_t& seen = least[b.width];
                seen = std::max({seen, overlap, least[std::max(b.width - 1, 0)]});
                const auto is_rarer = [&](std::int64_t rows) { return expected > greatest * (rows + 1.0); };
                if (!is_rarer(seen)) continue;
                const Word *const rows_a = passing(a), *const rows_b = passing(b);
                std::int64_t both = 0;
                for (std::size_t w = 0; w < words_ && is_rarer(both); w += kLineWords)
                    both += count_common(rows_a + w, rows_b + w, kLineWords);
                seen = std::max(seen, both);
                if (!is_rarer(both)) continue;
                greatest = expected / (both + 1.0);
                rarest = {{a, b, Step{}}, both, expected};
            }
        }
    }

    Box narrowest(Step a, Step b) {
        if (a.column < 0 || b.column < 0 || !cell(a.column).widths || !cell(b.column).widths) return {};
        const Box single{{a, {}, {}}, count(a), static_cast<double>(count(a))};
        return extended(single, passing(a), 1, b);
    }

    Box sparsest() {
        std::vector<Box> singles, pairs;
        for (Step step{0, 0}; step.column < boxes_.columns(); ++step.column)
            if (cell(step.column).widths) singles.push_back({{step, {}, {}}, count(step), double(count(step))});
        keep_sparsest(singles);
        if (singles.empty()) return {};
        if (singles.size() == 1 || !singles[0].count) return singles[0];
        for (auto a = singles.begin(); a != singles.end(); ++a)
            for (auto b = a + 1; b != singles.end(); ++b)
                pairs.push_back(extended(*a, passing(a->steps[0]), 1, b->steps[0]));
        keep_sparsest(pairs);
        Box best = pairs[0].count < singles[0].count ? pairs[0] : singles[0];
        const std::int64_t without_a_third = best.count;
        for (auto pair = pairs.begin(); pair != pairs.end() && without_a_third; ++pair) {
            const Word *const a = passing(pair->steps[0]), *const b = passing(pair->steps[1]);
            for (std::size_t w = 0; w < words_; ++w) box_[w] = a[w] & b[w];
            for (const Box& single : singles) {
                const Box triple = extended(*pair, box_.data(), 2, single.steps[0]);
                // A window that the pair has already leaves its count as it is, so it is never taken.
                if (triple.count < without_a_third && sparser(triple, best)) best = triple;
            }
        }
        return in_column_order(best);
    }

  private:
    static void keep_sparsest(std::vector<Box>& boxes) {
        std::ranges::stable_sort(boxes, [](const Box& a, const Box& b) { return sparser(a, b); });
        boxes.resize(std::min(boxes.size(), kBeam));
    }

    static std::size_t place(Step step) { return static_cast<std::size_t>(step.column) * kWidths + step.width; }

    const Cell& cell(int column) const { return boxes_.around_[column][boxes_.slot(column, levels_[column])]; }

    // The rows that pass a window.
    const Word* passing(Step step) {
        Word* const kept = passing_.data() + place(step) * words_;
        if (std::exchange(is_written_[place(step)], true)) return kept;
        const Window window = cell(step.column).windows[step.width];
        const Word* const first = boxes_.below(step.column, window.first);
        const Word* const last = boxes_.below(step.column, window.last);
        const Word* const considered = considered_.data();
        for (std::size_t w = 0, words = words_; w < words; ++w) kept[w] = considered[w] & last[w] & ~first[w];
        return kept;
    }

    std::int64_t count(Step step) {
        std::int64_t& known = counts_[place(step)];
        if (known >= 0) return known;
        if (left_out_.empty()) return known = cell(step.column).counts[step.width];
        return known = static_cast<std::int64_t>(count_common(passing(step), passing(step), words_));
    }

    Box extended(Box box, const Word* rows, int size, Step step) {
        box.steps[size] = step;
        box.expected *= static_cast<double>(count(step)) / std::max(rows_, 1.0);
        box.count = static_cast<std::int64_t>(count_common(rows, passing(step), words_));
        return box;
    }

    const Boxes& boxes_;
    const Centres& centres_;
    const std::size_t words_;
    const std::uint8_t* levels_ = nullptr;
    double rows_ = 0;
    std::span<const Member> left_out_;
    Aligned<Word> considered_, box_;
    std::vector<std::int64_t> counts_;  // For each window; -1 until it is counted.
    std::vector<char> is_written_;
    Aligned<Word> passing_;
};

template <class Find>
std::vector<Box> Boxes::for_each_centre(const Centres& centres, Run& run, Find find) const {
    std::vector<Box> results(centres.rows, Box{{}, -1});
    std::vector<std::unique_ptr<Centre>> workers(run.threads);
    run.for_each(
        centres.rows,
        [&](std::size_t row, int thread) {
            if (!workers[thread]) workers[thread] = std::make_unique<Centre>(*this, centres);
            results[row] = run_on(run.kernel, [&] {
                workers[thread]->load(row);
                return find(*workers[thread], row);
            });
        },
        Run::Tasks::alike);
    return results;
}

std::vector<Box> Boxes::rarest_pairs(const Centres& centres, double floor, Run& run) const {
    std::optional<Ceilings> ceilings;
    if (centres.rows >= Ceilings::kLeastCentres && members_.size() <= std::numeric_limits<Ceilings::Count>::max())
        ceilings.emplace(*this, centres, run);
    return for_each_centre(centres, run, [&](Centre& centre, std::size_t row) {
        Box rarest;
        double greatest = floor;
        std::uint8_t least = Ceilings::least_above(greatest);
        for (std::size_t pair = 0, pairs = pairs_.size(); pair < pairs; ++pair) {
            if (ceilings && ceilings->at(pair, row) < least) continue;
            centre.try_pair(pairs_[pair].a, pairs_[pair].b, rarest, greatest);
            least = Ceilings::least_above(greatest);
        }
        return in_column_order(rarest);
    });
}

std::vector<Box> Boxes::narrowest(const Centres& centres, const std::int32_t* pairs, Run& run) const {
    return for_each_centre(centres, run, [=](Centre& centre, std::size_t row) {
        return centre.narrowest({pairs[2 * row], 0}, {pairs[2 * row + 1], 0});
    });
}

std::vector<Box> Boxes::sparsest(const Centres& centres, Run& run) const {
    return for_each_centre(centres, run, [](Centre& centre, std::size_t) { return centre.sparsest(); });
}

}  // namespace unseen
