#include "neighbours.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace unseen {

Neighbours::Neighbours(std::span<const std::int16_t> cells, int columns, std::span<const std::int32_t> groups)
    : columns_(columns),
      groups_(groups.begin(), groups.end()),
      tiles_((groups.size() + kTile - 1) / kTile * kTile * columns) {
    const std::size_t rows = groups.size();
    for (int column = 0; column < columns; ++column)
        for (std::size_t row = 0; row < rows; ++row)
            tiles_[(row / kTile * columns + column) * kTile + row % kTile] = cells[column * rows + row];
}

std::vector<double> Neighbours::distances(const Points& points, Run& run) const {
    std::vector<double> found(points.rows, std::numeric_limits<double>::quiet_NaN());
    run.for_each(points.rows,
                 [&](std::size_t row, int) { found[row] = run_on(run.kernel, [&] { return distance(points, row); }); });
    return found;
}

double Neighbours::distance(const Points& points, std::size_t row) const {
    const std::int16_t *const cells = points.cells + row * columns_, *const caps = points.caps + row * columns_;
    const std::uint8_t* const stretches = points.stretches + row * columns_;
    const std::int32_t group = points.groups[row];
    constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();
    std::array<std::uint32_t, kNearest> nearest;
    nearest.fill(kNone);
    const std::int16_t* run = tiles_.data();
    for (std::size_t first = 0; first < groups_.size(); first += kTile) {
        std::array<std::uint32_t, kTile> sums{};
        for (int column = 0; column < columns_; ++column, run += kTile) {
            const std::int16_t cell = cells[column], cap = caps[column];
            const auto apart = [&](std::size_t i) {
                const auto difference = static_cast<std::int16_t>(run[i] - cell);
                return std::min(std::max(difference, static_cast<std::int16_t>(-difference)), cap);
            };
            if (const int stretch = stretches[column]) {
                for (std::size_t i = 0; i < kTile; ++i) {
                    const int stretched = std::min<int>((apart(i) * (32 + stretch) + 16) / 32, cap);
                    sums[i] += static_cast<std::uint32_t>(stretched * stretched);
                }
            } else {
                for (std::size_t i = 0; i < kTile; ++i) sums[i] += static_cast<std::uint32_t>(apart(i) * apart(i));
            }
        }
        std::uint32_t least = kNone;
        for (const std::uint32_t sum : sums) least = std::min(least, sum);
        if (least >= nearest.back()) continue;
        for (std::size_t i = 0; i < std::min(kTile, groups_.size() - first); ++i) {
            if (sums[i] >= nearest.back() || groups_[first + i] == group) continue;
            nearest.back() = sums[i];
            for (int k = kNearest - 1; k && nearest[k] < nearest[k - 1]; --k) std::swap(nearest[k], nearest[k - 1]);
        }
    }
    double total = 0, weights = 0;
    for (int k = 0; k < kNearest && nearest[k] != kNone; ++k) {
        total += std::sqrt(static_cast<double>(nearest[k])) / (k + 1);
        weights += 1.0 / (k + 1);
    }
    return weights ? total / weights : 0;
}

}  // namespace unseen
