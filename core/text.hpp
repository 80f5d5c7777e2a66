// The loops over every byte of a long text file. Arrow splits the cells and converts the numbers.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace unseen {

using Text = std::span<const std::uint8_t>;

// Every place of one byte in the text.
std::vector<std::int64_t> places_of(Text text, std::uint8_t byte);

// A hash of each text, of which text i is bytes offsets[i] to offsets[i + 1]. It may differ between machines.
std::vector<std::uint64_t> hashes_of(Text text, std::span<const std::int64_t> offsets);

// In place of a count of decimal places: a number with an exponent, and any other text.
constexpr std::int8_t kExponent = -1, kUnread = -2;

// How each of some texts is written, if it is a plain number such as -12.5.
struct NumberShapes {
    std::vector<std::int8_t> places;
    std::vector<std::uint8_t> endings;  // The last two digits of a number with decimal places.
    bool floats = false;                // Whether any number has decimal places or an exponent.
};

// Text i is bytes offsets[i] to offsets[i + 1]. A number is plain only if its value and its shape give the text back.
// So it has no leading zero, is no negative zero, and has no more digits than an int64 or, among floats, a double
// holds.
NumberShapes number_shapes(Text text, std::span<const std::int64_t> offsets, std::uint8_t mark);

}  // namespace unseen
