// What the whole reference says of a box: the counts behind a reason.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "run.hpp"

namespace unseen {

constexpr std::int32_t kMissingLevel = -1;
constexpr std::size_t kMostWindows = 3, kMostNamed = 3;

// A column of the reference.
struct Axis {
    const std::int32_t* cells;  // Each row's level, or kMissingLevel.
    std::int32_t levels;
    bool is_ordered, is_fine;  // Whether its levels are numbers, and whether one level is an interval of them.
};

// The levels of an axis from `first` up to, but without, `last`. It may also be the missing level alone.
struct Stretch {
    std::int32_t axis, first, last;
};

// Some levels, as in a Stretch, and the rows that have them.
struct Held {
    std::int32_t first, last, rows;
};

struct BoxCount {
    std::array<Stretch, kMostWindows> windows{};  // Each interval as wide as it can be without taking in another row.
    std::int64_t rows = 0;
    double expected = 0;  // If the columns were independent.
    // The axis on which the rows that one window alone keeps out agree most, those rows, and their commonest levels.
    std::int32_t other_axis = 0, other_rows = 0;
    std::array<Held, kMostNamed> commonest{};
};

// `windows` has `size` for each box. A box does not count the rows of its group in `left_out`.
std::vector<BoxCount> count_boxes(std::span<const Axis> axes, std::span<const std::int32_t> groups,
                                  std::span<const Stretch> windows, std::size_t size,
                                  std::span<const std::int32_t> left_out, Run& run);

}  // namespace unseen
