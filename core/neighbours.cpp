#include "neighbours.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace unseen {
namespace {

template <int Bytes>
struct Vectors {
    typedef std::int16_t Cells __attribute__((vector_size(Bytes), may_alias));
    typedef std::uint32_t Sums __attribute__((vector_size(Bytes)));
};

// Adds to each sum the squares of two cells, which are not negative. On x86-64 that takes one multiplication.
#if defined(__x86_64__)
void add_squares(Vectors<16>::Sums& sums, const Vectors<16>::Cells& cells) {
    sums += Vectors<16>::Sums(_mm_madd_epi16(__m128i(cells), __m128i(cells)));
}

[[gnu::target(UNSEEN_AVX2)]] void add_squares(Vectors<32>::Sums& sums, const Vectors<32>::Cells& cells) {
    sums += Vectors<32>::Sums(_mm256_madd_epi16(__m256i(cells), __m256i(cells)));
}

[[gnu::target(UNSEEN_AVX512)]] void add_squares(Vectors<64>::Sums& sums, const Vectors<64>::Cells& cells) {
    sums += Vectors<64>::Sums(_mm512_madd_epi16(__m512i(cells), __m512i(cells)));
}
#else
void add_squares(Vectors<16>::Sums& sums, const Vectors<16>::Cells& cells) {
    const auto low = Vectors<16>::Sums(cells) & 0xFFFF, high = Vectors<16>::Sums(cells) >> 16;
    sums += low * low + high * high;
}
#endif

// A row's values for each two columns, in one number. A column past the last has 0.
template <class T>
std::vector<std::uint32_t> two_by_two(const T* values, int columns) {
    std::vector<std::uint32_t> pairs((columns + 1) / 2);
    for (int c = 0; c < columns; ++c)
        pairs[c / 2] |= std::uint32_t{static_cast<std::uint16_t>(values[c])} << c % 2 * 16;
    return pairs;
}

}  // namespace

Neighbours::Neighbours(std::span<const std::int16_t> cells, int columns, std::span<const std::int32_t> groups)
    : columns_(columns),
      pairs_((columns + 1) / 2),
      groups_(groups.begin(), groups.end()),
      tiles_((groups.size() + kTile - 1) / kTile * kTile * 2 * pairs_) {
    const std::size_t rows = groups.size();
    for (int column = 0; column < columns; ++column)
        for (std::size_t row = 0; row < rows; ++row)
            tiles_[((row / kTile * pairs_ + column / 2) * kTile + row % kTile) * 2 + column % 2] =
                cells[column * rows + row];
}

std::vector<double> Neighbours::distances(const Points& points, Run& run) const {
    std::vector<double> found(points.rows, std::numeric_limits<double>::quiet_NaN());
    run.for_each(points.rows, [&](std::size_t row, int) {
        found[row] = with_kernel(
            run.kernel, [&]<class K>(K) { return K::run([&] { return distance<K::vector_bytes>(points, row); }); });
    });
    return found;
}

template <int Bytes>
double Neighbours::distance(const Points& points, std::size_t row) const {
    using Cells = typename Vectors<Bytes>::Cells;
    using Sums = typename Vectors<Bytes>::Sums;
    constexpr std::size_t kVectors = kTile * sizeof(std::uint32_t) / Bytes;
    const auto cells = two_by_two(points.cells + row * columns_, columns_);
    const auto caps = two_by_two(points.caps + row * columns_, columns_);
    const auto stretches = two_by_two(points.stretches + row * columns_, columns_);
    const std::int32_t group = points.groups[row];
    constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();
    std::array<std::uint32_t, kNearest> nearest;
    nearest.fill(kNone);
    const auto* run = reinterpret_cast<const Cells*>(tiles_.data());
    for (std::size_t first = 0; first < groups_.size(); first += kTile) {
        Sums tile[kVectors] = {};
        for (int pair = 0; pair < pairs_; ++pair, run += kVectors) {
            const auto cell = Cells(Sums{} + cells[pair]), cap = Cells(Sums{} + caps[pair]);
            const auto add = [&](bool is_stretched) {
                const auto stretch = Cells(Sums{} + stretches[pair]);
#pragma GCC unroll 16
                for (std::size_t v = 0; v < kVectors; ++v) {
                    Cells apart = run[v] - cell;
                    apart = apart < 0 ? -apart : apart;
                    apart = apart < cap ? apart : cap;
                    if (is_stretched) {  // Whole times and the rest are taken apart, so that all fits in 16 bits.
                        apart += apart * (stretch >> 5) + ((apart * (stretch & 31) + 16) >> 5);
                        apart = apart < cap ? apart : cap;
                    }
                    add_squares(tile[v], apart);
                }
            };
            stretches[pair] ? add(true) : add(false);
        }
        std::uint32_t sums[kTile], least = kNone;
        std::memcpy(sums, tile, sizeof sums);
        for (const std::uint32_t sum : sums) least = std::min(least, sum);
        if (least >= nearest.back()) continue;
        Part nearer[kTile / 32];
        mark(kTile, nearer, [&](int i) { return sums[i] < nearest.back(); });
        for_each_bit(nearer, kTile / 32, [&](std::size_t i) {
            if (sums[i] >= nearest.back() || first + i >= groups_.size() || groups_[first + i] == group) return;
            nearest.back() = sums[i];
            for (int k = kNearest - 1; k && nearest[k] < nearest[k - 1]; --k) std::swap(nearest[k], nearest[k - 1]);
        });
    }
    double total = 0, weights = 0;
    for (int k = 0; k < kNearest && nearest[k] != kNone; ++k) {
        total += std::sqrt(static_cast<double>(nearest[k])) / (k + 1);
        weights += 1.0 / (k + 1);
    }
    return weights ? total / weights : 0;
}

}  // namespace unseen
