#include "trust/forest.hpp"

#include <algorithm>
#include <numeric>

namespace unseen {

bool Forest::fits(std::size_t width) const {
    const auto nodes = static_cast<std::int32_t>(column.size()), columns = static_cast<std::int32_t>(width);
    if (threshold.size() != column.size() || right.size() != column.size()) return false;
    int misfits = 0;
    for (std::int32_t at = 0; at < nodes; ++at)
        misfits += (column[at] >= 0) * ((column[at] >= columns) + (right[at] <= at) + (right[at] >= nodes)) > 0;
    return !misfits && std::ranges::all_of(roots, [&](std::int32_t root) { return 0 <= root && root < nodes; });
}

// All the rows go down a tree together, a level at a time. No step then waits for another, or guesses a branch.
std::vector<std::int32_t> Forest::votes(std::span<const float> cells, std::size_t rows) const {
    const std::size_t width = rows ? cells.size() / rows : 0;
    std::vector<std::int32_t> found(roots.size() * rows);
    std::vector<std::uint32_t> walking(rows);
    for (std::size_t tree = 0; tree < roots.size(); ++tree) {
        const std::span nodes(found.data() + tree * rows, rows);
        std::ranges::fill(nodes, roots[tree]);
        std::iota(walking.begin(), walking.end(), 0);
        for (std::size_t left = column[roots[tree]] < 0 ? 0 : rows, kept; left; left = kept) {
            kept = 0;
            for (const std::uint32_t row : std::span(walking).first(left)) {
                std::int32_t& at = nodes[row];
                at += 1 + (right[at] - at - 1) * (cells[row * width + column[at]] > threshold[at]);
                walking[kept] = row;
                kept += column[at] >= 0;
            }
        }
        for (std::int32_t& at : nodes) at = right[at];
    }
    return found;
}

}  // namespace unseen
