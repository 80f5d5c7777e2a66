#include "boxes.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

namespace unseen {
namespace {

bool sparser(const Box& a, const Box& b) { return std::pair(a.count, -a.expected) < std::pair(b.count, -b.expected); }

Box in_column_order(Box box) {
    std::ranges::sort(box.steps, {}, [](Step step) { return static_cast<std::uint32_t>(step.column); });
    return box;
}

}  // namespace

Boxes::Boxes(std::span<const std::uint8_t> cells, int columns, std::span<const std::int32_t> groups)
    : groups_(groups.begin(), groups.end()),
      words_(words_for(groups.size())),
      starts_{0},
      cells_(cells.begin(), cells.end()) {
    const std::size_t rows = groups.size();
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
    counts_below_.resize(starts_.back());
    for (int column = 0; column < columns; ++column) {
        const auto counts = std::span(counts_below_).subspan(starts_[column], starts_[column + 1] - starts_[column]);
        for (const std::uint8_t level : cells.subspan(column * rows, rows)) ++counts[level + 1];
        std::partial_sum(counts.begin(), counts.end(), counts.begin());
    }
}

std::size_t Boxes::place_of(int column, int level) const {
    return std::min(starts_[column] + level, starts_[column + 1] - 1);
}

// For some pairs of columns, the sample's counts on a coarse grid, summed from one corner. Four of them give the rows
// in the grid's cells that lie wholly within two windows. That is mostly enough to show that the pair is not rare.
class Boxes::Grids {
  public:
    static constexpr int kBins = 32, kSide = kBins + 1;
    static constexpr std::size_t kLeastCentres = 32;  // Fewer do not repay the making.
    using Count = std::uint16_t;

    Grids(const Boxes& boxes, std::span<const std::int32_t> pairs)
        : boxes_(boxes), sums_(pairs.size() / 2 * kSide * kSide) {
        const std::size_t rows = boxes.groups_.size();
        for (std::size_t pair = 0; pair < pairs.size() / 2; ++pair) {
            const int a = pairs[2 * pair], b = pairs[2 * pair + 1], shift_a = shift(a), shift_b = shift(b);
            const std::uint8_t *const cells_a = &boxes.cells_[a * rows], *const cells_b = &boxes.cells_[b * rows];
            Count* const sums = &sums_[pair * kSide * kSide];
            for (std::size_t row = 0; row < rows; ++row)
                ++sums[((cells_a[row] >> shift_a) + 1) * kSide + (cells_b[row] >> shift_b) + 1];
            for (Count* line = sums + kSide; line != sums + kSide * kSide; line += kSide) {
                std::partial_sum(line, line + kSide, line);
                for (int i = 0; i < kSide; ++i) line[i] += line[i - kSide];
            }
        }
    }

    // The bins that lie wholly within a window.
    Window bins(int column, Window window) const {
        const int shift = this->shift(column), first = std::min((window.first + (1 << shift) - 1) >> shift, kBins);
        const int last = window.last >= levels(column) ? kBins : window.last >> shift;
        return {static_cast<std::uint8_t>(first), static_cast<std::uint8_t>(std::max(first, last))};
    }

    std::int32_t count(std::size_t pair, Window a, Window b) const {
        const Count *const low = &sums_[(pair * kSide + a.first) * kSide], *const high =
                                                                               low + (a.last - a.first) * kSide;
        return high[b.last] - high[b.first] - low[b.last] + low[b.first];
    }

  private:
    int levels(int column) const { return static_cast<int>(boxes_.starts_[column + 1] - boxes_.starts_[column]) - 1; }
    int shift(int column) const { return std::bit_width(static_cast<unsigned>(levels(column) - 1) / kBins); }

    const Boxes& boxes_;
    std::vector<Count> sums_;
};

// One row laid against the sample. A thread reuses it from row to row, and `load` forgets all of the row before.
class Boxes::Centre {
  public:
    Centre(const Boxes& boxes, const Centres& centres)
        : boxes_(boxes),
          centres_(centres),
          words_(boxes.words_),
          considered_(words_),
          box_(words_),
          counts_(static_cast<std::size_t>(boxes.columns()) * kWidths),
          bins_(counts_.size()),
          is_written_(counts_.size()),
          passing_(counts_.size() * words_) {}

    void load(std::size_t row) {
        windows_ = centres_.windows + row * counts_.size();
        widths_ = centres_.widths + row * boxes_.columns();
        const std::int32_t own = centres_.groups[row], *const groups = boxes_.groups_.data();
        std::vector<Part> others(2 * words_);
        mark(static_cast<int>(boxes_.groups_.size()), others.data(), [=](int i) { return groups[i] != own; });
        for (std::size_t w = 0; w < words_; ++w) considered_[w] = others[2 * w] | Word{others[2 * w + 1]} << 32;
        rows_ = static_cast<double>(count_common(considered_.data(), considered_.data(), words_));
        left_out_ = static_cast<std::int64_t>(boxes_.groups_.size()) - static_cast<std::int64_t>(rows_);
        std::ranges::fill(counts_, -1);
        std::ranges::fill(is_written_, false);
    }

    Box rarest_pair(std::span<const std::int32_t> pairs, const Grids* grids, double floor) {
        Box rarest;
        double greatest = floor;
        for (std::size_t i = 0; i < pairs.size(); i += 2) {
            if (grids && !may_be_rare(*grids, i / 2, pairs[i], pairs[i + 1], greatest)) continue;
            // The windows are nested, so what is known of the count of a narrower pair bounds that of a wider one.
            std::array<std::int64_t, kWidths> least{};
            for (Step a{pairs[i], 0}; a.width < widths_[a.column]; ++a.width) {
                for (Step b{pairs[i + 1], 0}; b.width < widths_[b.column]; ++b.width) {
                    const double expected = static_cast<double>(count(a) * count(b)) / std::max(rows_, 1.0);
                    const auto overlap = count(a) + count(b) - static_cast<std::int64_t>(rows_);
                    std::int64_t& seen = least[b.width];
                    seen = std::max({seen, overlap, least[std::max(b.width - 1, 0)]});
                    const auto is_rarer = [&](std::int64_t rows) { return expected > greatest * (rows + 1.0); };
                    if (grids) seen = std::max(seen, grids->count(i / 2, bins_[place(a)], bins_[place(b)]) - left_out_);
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
        return in_column_order(rarest);
    }

    Box narrowest(Step a, Step b) {
        if (a.column < 0 || b.column < 0 || !widths_[a.column] || !widths_[b.column]) return {};
        const Box single{{a, {}, {}}, count(a), static_cast<double>(count(a))};
        return extended(single, passing(a), 1, b);
    }

    Box sparsest() {
        std::vector<Box> singles, pairs;
        for (Step step{0, 0}; step.column < boxes_.columns(); ++step.column)
            if (widths_[step.column]) singles.push_back({{step, {}, {}}, count(step), double(count(step))});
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
        std::ranges::stable_sort(boxes, sparser);
        boxes.resize(std::min(boxes.size(), kBeam));
    }

    static std::size_t place(Step step) { return static_cast<std::size_t>(step.column) * kWidths + step.width; }

    // False if no windows on the two columns can have an expected / (count + 1) above `greatest`.
    bool may_be_rare(const Grids& grids, std::size_t pair, int column_a, int column_b, double greatest) {
        for (const int column : {column_a, column_b})
            if (counts_[place({column, 0})] < 0)
                for (Step step{column, 0}; step.width < widths_[column]; ++step.width) {
                    count(step);
                    bins_[place(step)] = grids.bins(column, windows_[place(step)]);
                }
        const auto scale =
            static_cast<std::int64_t>(std::clamp(greatest * rows_ - 1, -1.0, 1e9));  // Rounded to the safe side.
        const std::size_t first_a = place({column_a, 0}), first_b = place({column_b, 0});
        bool may_be = false;
        for (std::size_t a = first_a; a < first_a + widths_[column_a]; ++a)
            for (std::size_t b = first_b; b < first_b + widths_[column_b]; ++b) {
                const std::int64_t least = std::max<std::int64_t>(grids.count(pair, bins_[a], bins_[b]) - left_out_, 0);
                may_be |= counts_[a] * counts_[b] > scale * (least + 1);
            }
        return may_be;
    }

    // The rows that pass a window.
    const Word* passing(Step step) {
        Word* const kept = passing_.data() + place(step) * words_;
        if (std::exchange(is_written_[place(step)], true)) return kept;
        const Window window = windows_[place(step)];
        const Word* const first = boxes_.below(step.column, window.first);
        const Word* const last = boxes_.below(step.column, window.last);
        const Word* const considered = considered_.data();
        for (std::size_t w = 0, words = words_; w < words; ++w) kept[w] = considered[w] & last[w] & ~first[w];
        return kept;
    }

    std::int64_t count(Step step) {
        std::int64_t& known = counts_[place(step)];
        if (known >= 0) return known;
        if (left_out_) return known = static_cast<std::int64_t>(count_common(passing(step), passing(step), words_));
        const Window window = windows_[place(step)];
        const auto below = [&](int level) { return boxes_.counts_below_[boxes_.place_of(step.column, level)]; };
        return known = std::max(below(window.last) - below(window.first), 0);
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
    const Window* windows_ = nullptr;
    const std::uint8_t* widths_ = nullptr;
    double rows_ = 0;
    std::int64_t left_out_ = 0;
    Aligned<Word> considered_, box_;
    std::vector<std::int64_t> counts_;  // For each window; -1 until it is counted.
    std::vector<Window> bins_;          // Likewise, where there are grids.
    std::vector<char> is_written_;
    Aligned<Word> passing_;
};

template <class Find>
std::vector<Box> Boxes::for_each_centre(const Centres& centres, Run& run, Find find) const {
    std::vector<Box> results(centres.rows, Box{{}, -1});
    std::vector<std::unique_ptr<Centre>> workers(run.threads);
    run.for_each(centres.rows, [&](std::size_t row, int thread) {
        if (!workers[thread]) workers[thread] = std::make_unique<Centre>(*this, centres);
        results[row] = run_on(run.kernel, [&] {
            workers[thread]->load(row);
            return find(*workers[thread], row);
        });
    });
    return results;
}

std::vector<Box> Boxes::rarest_pairs(const Centres& centres, std::span<const std::int32_t> pairs, double floor,
                                     Run& run) const {
    std::optional<Grids> grids;
    if (centres.rows >= Grids::kLeastCentres && groups_.size() <= std::numeric_limits<Grids::Count>::max())
        grids.emplace(*this, pairs);
    return for_each_centre(centres, run, [&](Centre& centre, std::size_t) {
        return centre.rarest_pair(pairs, grids ? &*grids : nullptr, floor);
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
