// Bitsets over rows and over columns.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <vector>

namespace unseen {

using Word = std::uint64_t;  // 64 rows.
using Part = std::uint32_t;  // 32 columns: narrow, so that a vector holds many.

constexpr std::size_t kLine = 64;  // Bytes in a cache line, and in the widest vector.

template <class T>
struct LineAllocator {
    using value_type = T;
    LineAllocator() = default;
    template <class U>
    LineAllocator(const LineAllocator<U>&) {}
    T* allocate(std::size_t n) { return static_cast<T*>(::operator new(n * sizeof(T), std::align_val_t{kLine})); }
    void deallocate(T* memory, std::size_t) { ::operator delete(memory, std::align_val_t{kLine}); }
    bool operator==(const LineAllocator&) const = default;
};

template <class T>
using Aligned = std::vector<T, LineAllocator<T>>;

// A row bitset fills whole cache lines, with zeros past the last row, so no loop over it needs a remainder.
constexpr std::size_t kLineWords = kLine / sizeof(Word);
constexpr std::size_t words_for(std::size_t rows) { return (rows + 8 * kLine - 1) / (8 * kLine) * kLineWords; }
constexpr int parts_for(int columns) { return (columns + 31) / 32; }

template <class T>
constexpr bool has_bit(const T* bits, std::size_t i) {
    return bits[i / (8 * sizeof(T))] >> i % (8 * sizeof(T)) & 1;
}

template <class T>
constexpr void set_bit(T* bits, std::size_t i) {
    bits[i / (8 * sizeof(T))] |= T{1} << i % (8 * sizeof(T));
}

template <class T>
constexpr void clear_bit(T* bits, std::size_t i) {
    bits[i / (8 * sizeof(T))] &= ~(T{1} << i % (8 * sizeof(T)));
}

// Sets bit i of `parts` to test(i), for each i below `count`.
template <class Test>
void mark(int count, Part* parts, Test test) {
    const auto part = [&](int first, int bits) {
        Part marked = 0;
        for (int i = 0; i < bits; ++i) marked |= static_cast<Part>(test(first + i)) << i;
        return marked;
    };
    int first = 0;
    for (; first + 32 <= count; first += 32) *parts++ = part(first, 32);  // A fixed count, which is vectorized.
    if (first < count) *parts = part(first, count - first);
}

// Calls visit(i) for each set bit i, in order.
template <class Visit>
void for_each_bit(const Part* parts, int count, Visit visit) {
    for (int p = 0; p < count; ++p)
        for (Part rest = parts[p]; rest; rest &= rest - 1) visit(32 * p + std::countr_zero(rest));
}

inline std::size_t count_common(const Word* a, const Word* b, std::size_t words) {
    std::size_t count = 0;
    for (std::size_t w = 0; w < words; ++w) count += std::popcount(a[w] & b[w]);
    return count;
}

// Sorts keys that all differ. A few are placed by counting, which has no branch to mispredict.
inline void sort_distinct(std::span<std::int64_t> keys) {
    constexpr std::size_t kFew = 32;
    if (keys.size() > kFew) return void(std::ranges::sort(keys));
    std::int64_t given[kFew];
    std::size_t size = 0;
    for (const std::int64_t key : keys) given[size++] = key;
    for (; size % 4; ++size) given[size] = given[0];  // Its copies go where it goes.
    for (const std::int64_t* four = given; four != given + size; four += 4) {
        std::size_t a = 0, b = 0, c = 0, d = 0;
        for (const std::int64_t* other = given; other != given + keys.size(); ++other)
            a += *other < four[0], b += *other < four[1], c += *other < four[2], d += *other < four[3];
        keys[a] = four[0], keys[b] = four[1], keys[c] = four[2], keys[d] = four[3];
    }
}

// Of rows that are sorted by a key, those that have this one. Clang 14 cannot compile std::ranges::equal_range.
template <class Row>
std::span<const Row> with_key(const std::vector<Row>& rows, auto key, auto key_of) {
    return {std::ranges::lower_bound(rows, key, {}, key_of), std::ranges::upper_bound(rows, key, {}, key_of)};
}

}  // namespace unseen
