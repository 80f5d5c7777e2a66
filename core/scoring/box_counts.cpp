#include "scoring/box_counts.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "bits.hpp"

namespace unseen {
namespace {

// One box laid against every row. A thread reuses it from box to box.
class Counter {
  public:
    Counter(std::span<const Axis> axes, std::span<const std::int32_t> groups)
        : axes_(axes), groups_(groups), kept_(parts_for(rows())), chosen_(kept_.size()) {
        passing_.fill(kept_);
    }

    BoxCount count(std::span<const Stretch> windows, std::int32_t left_out) {
        BoxCount box;
        size_ = windows.size();
        mark(rows(), kept_.data(), [groups = groups_.data(), left_out](int row) { return groups[row] != left_out; });
        for (std::size_t place = 0; place < size_; ++place) lay(place, box.windows[place] = windows[place]);
        for (std::size_t place = 0; place < size_; ++place) widen(place, box.windows[place]);
        const auto height = static_cast<double>(count_of(kept_));
        double share = 1, most_alike = 0;
        for (std::size_t place = 0; place < size_; ++place) {
            share *= static_cast<double>(count_of(passing_[place])) / std::max(height, 1.0);
            const Stretch window = box.windows[place];
            const std::span<std::int32_t> counts = beside(place, window.axis);
            const auto inside = counts.subspan(window.first - kMissingLevel, window.last - window.first);
            box.rows = std::reduce(inside.begin(), inside.end());
            std::ranges::fill(inside, 0);
            const std::int32_t others = std::reduce(counts.begin(), counts.end());
            const auto commonest = axes_[window.axis].is_ordered ? sides(counts, window) : values(counts);
            // The plainest thing to say is that those rows nearly all have one thing. On a tie, it is the later column.
            if (const double alike = static_cast<double>(commonest[0].rows) / std::max(others, 1); alike >= most_alike)
                most_alike = alike, box.other_axis = window.axis, box.other_rows = others, box.commonest = commonest;
        }
        box.expected = height * share;
        if (!size_) box.rows = count_of(kept_);
        return box;
    }

  private:
    using Commonest = std::array<Held, kMostNamed>;

    int rows() const { return static_cast<int>(groups_.size()); }

    static std::int64_t count_of(const std::vector<Part>& rows) {
        std::int64_t count = 0;
        for (const Part part : rows) count += std::popcount(part);
        return count;
    }

    void lay(std::size_t place, Stretch window) {
        const std::int32_t* const cells = axes_[window.axis].cells;
        mark(rows(), passing_[place].data(),
             [=](int row) { return (window.first <= cells[row]) & (cells[row] < window.last); });
        std::ranges::transform(passing_[place], kept_, passing_[place].begin(), std::bit_and{});
    }

    // From the missing level up, the rows in all the other windows.
    std::span<std::int32_t> beside(std::size_t place, std::int32_t axis) {
        chosen_ = kept_;
        for (std::size_t other = 0; other < size_; ++other)
            if (other != place) std::ranges::transform(chosen_, passing_[other], chosen_.begin(), std::bit_and{});
        counts_.assign(axes_[axis].levels - kMissingLevel, 0);
        const std::int32_t* const cells = axes_[axis].cells;
        std::int32_t* const counts = counts_.data() - kMissingLevel;
        for_each_bit(chosen_.data(), static_cast<int>(chosen_.size()), [=](int row) { ++counts[cells[row]]; });
        return counts_;
    }

    void widen(std::size_t place, Stretch& window) {
        const Axis& axis = axes_[window.axis];
        if (window.first == kMissingLevel || (!axis.is_fine && window.last == window.first + 1)) return;
        const auto counts = beside(place, window.axis).subspan(-kMissingLevel);
        Stretch wider = window;
        while (wider.first > 0 && !counts[wider.first - 1]) --wider.first;
        while (wider.last < axis.levels && !counts[wider.last]) ++wider.last;
        // A window of all the levels would say nothing of the row's value.
        if (wider.last - wider.first < axis.levels) lay(place, window = wider);
    }

    // The rows below a window, those above it and those with no number, the most first.
    static Commonest sides(std::span<const std::int32_t> counts, Stretch window) {
        const std::int32_t* const at = counts.data() - kMissingLevel;
        Commonest sides{{{0, std::max(window.first, 0), 0},
                         {window.last, static_cast<std::int32_t>(counts.size()) + kMissingLevel, 0},
                         {kMissingLevel, 0, 0}}};
        for (auto& [first, last, rows] : sides) {
            rows = std::reduce(at + first, at + last);
            while (rows && !at[first]) ++first;
            while (rows && !at[last - 1]) --last;
        }
        std::ranges::stable_sort(sides, std::greater{}, &Held::rows);
        return sides;
    }

    // The commonest levels, which are taken out of `counts`. The missing one loses a tie.
    static Commonest values(std::span<std::int32_t> counts) {
        Commonest values;
        for (Held& value : values) {
            auto top = std::max_element(counts.begin() + 1, counts.end());
            if (top == counts.end() || counts[0] > *top) top = counts.begin();
            const auto level = static_cast<std::int32_t>(top - counts.begin()) + kMissingLevel;
            value = {level, level + 1, std::exchange(*top, 0)};
        }
        return values;
    }

    const std::span<const Axis> axes_;
    const std::span<const std::int32_t> groups_;
    std::size_t size_ = 0;
    std::vector<Part> kept_, chosen_;
    std::array<std::vector<Part>, kMostWindows> passing_;  // The kept rows in each window.
    std::vector<std::int32_t> counts_;
};

}  // namespace

std::vector<BoxCount> count_boxes(std::span<const Axis> axes, std::span<const std::int32_t> groups,
                                  std::span<const Stretch> windows, std::size_t size,
                                  std::span<const std::int32_t> left_out, Run& run) {
    std::vector<BoxCount> boxes(left_out.size());
    std::vector<Counter> counters(run.threads, Counter(axes, groups));
    run.for_each(boxes.size(), [&](std::size_t box, int thread) {
        boxes[box] = run_on(run.kernel,
                            [&] { return counters[thread].count(windows.subspan(box * size, size), left_out[box]); });
    });
    return boxes;
}

}  // namespace unseen
