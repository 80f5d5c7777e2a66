#include "tables/plain_numbers.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

namespace unseen {
namespace {

using Place = const char*;

constexpr int kMostIntegerDigits = 18, kMostWholeDigits = 15, kMostFloatDigits = 17;
constexpr int kMostPlaces = 99, kMostExponentDigits = 3;

Place past_digits(Place place, Place end) {
    constexpr std::uint64_t kEach = 0x0101010101010101;
    for (std::uint64_t eight; end - place >= 8; place += 8) {
        std::memcpy(&eight, place, 8);
        // The first byte that is no digit has its high bit set in one of these.
        if (const std::uint64_t others = ((eight + 0x46 * kEach) | (eight - '0' * kEach)) & 0x80 * kEach)
            return place + std::countr_zero(others) / 8;
    }
    return std::find_if(place, end, [](char byte) { return byte < '0' || byte > '9'; });
}

// The text's decimal places, or kExponent, or kUnread.
std::int8_t places_of(std::string_view text, char mark) {
    const Place end = text.data() + text.size();
    const bool negative = text.starts_with('-');
    const Place start = text.data() + negative, point = past_digits(start, end);
    const auto whole = point - start;
    if (whole == 0 || whole > kMostIntegerDigits || (whole > 1 && *start == '0')) return kUnread;
    if (point == end) return negative && *start == '0' ? kUnread : 0;

    const Place fraction = point + (*point == mark), rest = past_digits(fraction, end);
    if (rest == point + 1 || whole > kMostWholeDigits) return kUnread;
    if (rest < end) {
        if ((*rest != 'e' && *rest != 'E') || rest + 1 == end) return kUnread;
        const Place first = rest + 1 + (rest[1] == '-' || rest[1] == '+');
        if (first == end || end - first > kMostExponentDigits) return kUnread;
        return past_digits(first, end) == end ? kExponent : kUnread;
    }
    const auto places = end - fraction;
    const auto significant =
        *start == '0' ? end - std::find_if(fraction, end, [](char byte) { return byte != '0'; }) : whole + places;
    if (places > kMostPlaces || significant > kMostFloatDigits || (significant == 0 && negative)) return kUnread;
    return static_cast<std::int8_t>(places);
}

}  // namespace

PlainNumbers plain_numbers(const Texts& texts, char mark) {
    std::vector<std::int8_t> places(texts.size);
    std::vector<std::uint8_t> endings(texts.size);
    bool floats = false;
    texts.each([&](std::size_t row, std::string_view text) {
        const std::int8_t found = places[row] = places_of(text, mark);
        if (found > 0) endings[row] = 10 * (text.end()[found == 1 ? -3 : -2] - '0') + (text.back() - '0');
        floats |= found > 0 || found == kExponent;
    });
    std::optional<std::vector<std::int64_t>> integers;
    if (!floats) integers.emplace(texts.size);
    std::vector<std::int64_t> kept;
    texts.each([&](std::size_t row, std::string_view text) {
        if (places[row] == 0 && integers)
            std::from_chars(text.data(), text.data() + text.size(), (*integers)[row]);
        else if (places[row] == 0 && std::ssize(text) - text.starts_with('-') > kMostWholeDigits)
            places[row] = kUnread;
        if (places[row] < 0) kept.push_back(row);
    });
    return {std::move(integers), std::move(places), std::move(endings), std::move(kept)};
}

}  // namespace unseen
