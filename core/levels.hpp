// The level of each number among some cut points.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace unseen {

constexpr std::uint8_t kNoLevel = 255;

// How many of the sorted `cuts`, which are fewer than kNoLevel, lie below each number; kNoLevel for NaN.
std::vector<std::uint8_t> levels_of(std::span<const double> numbers, std::span<const double> cuts);

}  // namespace unseen
