// The passes over row bitsets that a query is made of: adding them up, intersecting them and listing their rows.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "bits.hpp"

namespace unseen::row_sets {

template <int Bytes>
struct Vector {
    typedef Word Type __attribute__((vector_size(Bytes), may_alias));
};

// The bits that are set in any word of a vector.
template <class V>
Word in_any_lane(const V& vector) {
    Word bits = 0;
    for (std::size_t lane = 0; lane < sizeof(V) / sizeof(Word); ++lane) bits |= vector[lane];
    return bits;
}

// Adds three bits in every position at once: the sum's low bit replaces `low`, and its high bit goes to `carry`.
template <class V>
void add(V& carry, V& low, const V& a, const V& b) {
    const V either = low ^ a;
    carry = (low & a) | (either & b);
    low = either ^ b;
}

// Counts, for each row, the bitsets that hold it; `bitsets` come in eights. The counts are kept one binary digit per
// bitset, and a tree of adders folds eight inputs into the three low digits before one carry goes to the others.
// Rows go a tile at a time, so that the counts stay in cache, and the next eight inputs are fetched meanwhile.
// The counts start from `base`, if that is not null.
template <class V>
void count_by_row(std::span<const Word* const> bitsets, std::size_t words, int digits, const Word* base, Word* counts) {
    constexpr std::size_t kTileWords = 128;
    for (std::size_t first = 0; first < words; first += kTileWords) {
        const std::size_t last = std::min(words, first + kTileWords);
        for (std::size_t start = first; start < digits * words; start += words)
            base ? std::copy_n(base + start, last - first, counts + start)
                 : std::fill_n(counts + start, last - first, 0);
        for (std::size_t i = 0; i < bitsets.size(); i += 8) {
            std::array<const Word*, 8> inputs;
            std::copy_n(&bitsets[i], 8, inputs.begin());
            const std::size_t next = i + 8 < bitsets.size() ? i + 8 : 0;
            const std::size_t ahead = next ? 0 : std::min(kTileWords, words - last);
            const int reached = base ? digits : std::min<int>(digits, std::bit_width(i + 8));
            for (std::size_t w = first; w < last; w += sizeof(V) / sizeof(Word)) {
                if (words > 4 * kTileWords && w % kLineWords == 0)
                    for (int k = 0; k < 8; ++k) __builtin_prefetch(bitsets[next + k] + ahead + w);
                const auto digit = [&](int d) -> V& { return *reinterpret_cast<V*>(counts + d * words + w); };
                const auto in = [&](int k) -> const V& { return *reinterpret_cast<const V*>(inputs[k] + w); };
                V ones = digit(0), twos = digit(1), fours = digit(2), twos_a, twos_b, fours_a, fours_b, carry;
                add(twos_a, ones, in(0), in(1));
                add(twos_b, ones, in(2), in(3));
                add(fours_a, twos, twos_a, twos_b);
                add(twos_a, ones, in(4), in(5));
                add(twos_b, ones, in(6), in(7));
                add(fours_b, twos, twos_a, twos_b);
                add(carry, fours, fours_a, fours_b);
                digit(0) = ones, digit(1) = twos, digit(2) = fours;
                for (int d = 3; d < reached; ++d) {
                    const V before = digit(d);
                    digit(d) = before ^ carry;
                    carry &= before;
                }
            }
        }
    }
}

// How many rows two bitsets share. It may stop anywhere from `enough` on.
inline std::size_t count_up_to(std::size_t enough, const Word* a, const Word* b, std::size_t words) {
    std::size_t count = 0;
    for (std::size_t w = 0, step; w < words && count < enough; w += step) {
        step = std::min(std::clamp(w, kLineWords, 8 * kLineWords), words - w);
        count += count_common(a + w, b + w, step);
    }
    return count;
}

constexpr std::size_t kStretch = 32;  // Words that are intersected in registers.

// Says if any row in some words, from word `first` on, holds the items. If so, writes those that are also in `within`.
template <class V>
bool intersect(const Word* within, const Word* const* rows_with, std::span<const int> items, std::size_t first,
               std::size_t words, Word* out) {
    constexpr std::size_t kVectorWords = sizeof(V) / sizeof(Word);
    const std::size_t vectors = words / kVectorWords;
    const auto vector = [&](const Word* bitset, std::size_t v) -> const V& {
        return reinterpret_cast<const V*>(bitset + first)[v];
    };
    V rows[kStretch / kVectorWords], any{};
    for (std::size_t v = 0; v < vectors; ++v) rows[v] = ~V{};
    for (const int item : items)
        for (std::size_t v = 0; v < vectors; ++v) rows[v] &= vector(rows_with[item], v);
    for (std::size_t v = 0; v < vectors; ++v) any |= rows[v];
    const Word bits = in_any_lane(any);
    for (std::size_t v = 0; bits && v < vectors; ++v) reinterpret_cast<V*>(out)[v] = rows[v] & vector(within, v);
    return bits;
}

// Appends the rows of a bitset that starts at `first_row`, in order, until there are `most`.
inline void list_rows(const Word* bits, std::size_t words, std::size_t most, std::vector<std::size_t>& rows,
                      std::size_t first_row = 0) {
    constexpr std::size_t kAtOnce = 4;
    std::size_t size = rows.size();
    rows.resize(std::min<std::size_t>(most, 256) + size + 64);  // Room for most calls, so that few grow twice.
    for (std::size_t first = 0; first < words && size < most; first += 64) {
        Word occupied = 0;  // Most words are empty, and a branch on each would be mispredicted often.
        const Word count = std::min<std::size_t>(64, words - first);
        for (Word i = 0; i < count; ++i) occupied |= Word{bits[first + i] != 0} << i;
        for (; occupied && size < most; occupied &= occupied - 1) {
            const std::size_t w = first + std::countr_zero(occupied);
            // Four at a time, whether or not the word has so many.
            const std::size_t after = size + std::popcount(bits[w]);
            if (rows.size() < after + kAtOnce) rows.resize(2 * after + kAtOnce);
            for (Word rest = bits[w]; size < after; size += kAtOnce)
                for (std::size_t i = 0; i < kAtOnce; ++i, rest &= rest - 1)
                    rows[size + i] = first_row + w * 64 + std::countr_zero(rest);
            size = after;
        }
    }
    rows.resize(std::min(size, most));
}

}  // namespace unseen::row_sets
