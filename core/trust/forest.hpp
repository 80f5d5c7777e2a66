// The votes of a forest that is kept as plain arrays.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace unseen {

// The nodes of all the trees in one list. A row goes to `right` if its cell is above the threshold, and otherwise to
// the next node. A leaf has a negative column, and its vote in `right`.
struct Forest {
    std::span<const std::int32_t> roots, column;
    std::span<const float> threshold;
    std::span<const std::int32_t> right;

    // Whether every row of so many cells reaches a leaf of every tree.
    bool fits(std::size_t width) const;

    // Trees by rows. `cells` holds row after row.
    std::vector<std::int32_t> votes(std::span<const float> cells, std::size_t rows) const;
};

}  // namespace unseen
