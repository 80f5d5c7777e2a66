#include "text.hpp"

#include <cstring>
#include <functional>
#include <string_view>

namespace unseen {
namespace {

using Place = const std::uint8_t*;

constexpr int kMostIntegerDigits = 18, kMostWholeDigits = 15, kMostFloatDigits = 17;
constexpr int kMostPlaces = 99, kMostExponentDigits = 3;

bool is_digit(std::uint8_t byte) { return static_cast<std::uint8_t>(byte - '0') < 10; }

// A byte is a digit if its high half is 3, and still is with 6 added.
bool are_eight_digits(Place place) {
    constexpr std::uint64_t kEach = 0x0101010101010101;
    std::uint64_t bytes;
    std::memcpy(&bytes, place, sizeof bytes);
    return (bytes & 0xF0 * kEach) == 0x30 * kEach && ((bytes + 6 * kEach) & 0xF0 * kEach) == 0x30 * kEach;
}

Place past_digits(Place place, Place end) {
    while (end - place >= 8 && are_eight_digits(place)) place += 8;
    while (place < end && is_digit(*place)) ++place;
    return place;
}

bool is_exponent(Place place, Place end) {
    if ((*place++ | 32) != 'e') return false;
    if (place < end && (*place == '-' || *place == '+')) ++place;
    return place < end && end - place <= kMostExponentDigits && past_digits(place, end) == end;
}

std::int8_t places_in(Place start, Place end, std::uint8_t mark) {
    const bool negative = start < end && *start == '-';
    start += negative;
    const Place point = past_digits(start, end);
    const auto whole = point - start;
    if (whole == 0 || whole > kMostIntegerDigits || (whole > 1 && *start == '0')) return kUnread;
    if (point == end) return negative && *start == '0' ? kUnread : 0;

    const Place rest = *point == mark ? past_digits(point + 1, end) : point;
    if (rest == point + 1 || whole > kMostWholeDigits) return kUnread;
    if (rest < end) return is_exponent(rest, end) ? kExponent : kUnread;

    const auto places = end - point - 1;
    auto digits = whole + places;
    if (*start == '0') {
        Place first = point + 1;
        while (first < end && *first == '0') ++first;
        digits = end - first;
    }
    if (places > kMostPlaces || digits > kMostFloatDigits || (negative && digits == 0)) return kUnread;
    return static_cast<std::int8_t>(places);
}

}  // namespace

std::vector<std::int64_t> places_of(Text text, std::uint8_t byte) {
    std::vector<std::int64_t> places;
    const Place end = text.data() + text.size();
    for (Place place = text.data(); place < end; ++place) {
        place = static_cast<Place>(std::memchr(place, byte, end - place));
        if (!place) break;
        places.push_back(place - text.data());
    }
    return places;
}

std::vector<std::uint64_t> hashes_of(Text text, std::span<const std::int64_t> offsets) {
    const std::string_view bytes(reinterpret_cast<const char*>(text.data()), text.size());
    std::vector<std::uint64_t> hashes(offsets.size() - 1);
    for (std::size_t i = 0; i < hashes.size(); ++i)
        hashes[i] = std::hash<std::string_view>{}(bytes.substr(offsets[i], offsets[i + 1] - offsets[i]));
    return hashes;
}

NumberShapes number_shapes(Text text, std::span<const std::int64_t> offsets, std::uint8_t mark) {
    const std::size_t count = offsets.size() - 1;
    NumberShapes shapes{std::vector<std::int8_t>(count), std::vector<std::uint8_t>(count)};
    for (std::size_t i = 0; i < count; ++i) {
        const Place end = text.data() + offsets[i + 1];
        const std::int8_t places = shapes.places[i] = places_in(text.data() + offsets[i], end, mark);
        if (places > 0) shapes.endings[i] = 10 * (end[places == 1 ? -3 : -2] - '0') + (end[-1] - '0');
        shapes.floats |= places > 0 || places == kExponent;
    }
    for (std::size_t i = 0; shapes.floats && i < count; ++i) {
        if (shapes.places[i] != 0) continue;
        const auto digits = offsets[i + 1] - offsets[i] - (text[offsets[i]] == '-');
        if (digits > kMostWholeDigits) shapes.places[i] = kUnread;
    }
    return shapes;
}

}  // namespace unseen
