#include "probe.hpp"

#include <algorithm>

namespace unseen {

constexpr int kColumnsPerTry = 64, kMostTries = 8;
constexpr std::size_t kMostRows = 256;  // An item with more rows is left to the search.

Probe::Probe(const Index& index, Kernel kernel)
    : index_(index),
      kernel_(kernel),
      keys_(index.columns()),
      packed_(static_cast<std::size_t>(index.planes()) * index.parts()),
      common_(index.parts()),
      differing_(index.parts()),
      scratch_(index.words()) {}

bool Probe::suits(const Index& index, const Batch& batch, const Request& request) {
    return request.goal == Goal::size && request.min_count == 1 && !batch.without && !batch.columns && !batch.choices &&
           index.rows() && index.columns();
}

std::optional<Answer> Probe::answer(const Code* row) {
    auto witness = run_on(kernel_, [&] { return find(row); });
    if (!witness) return std::nullopt;
    const auto size = static_cast<std::int32_t>(witness->items.size());
    Answer answer{.lower = size, .upper = size, .witnesses = {}, .count = 1, .finished = true};
    answer.witnesses.push_back(std::move(*witness));
    return answer;
}

std::optional<Witness> Probe::find(const Code* row) {
    const int width = index_.columns();
    std::uint64_t* const keys = keys_.data();  // Count, then column.
    for (int c = 0; c < width; ++c) keys[c] = std::uint64_t{index_.count({c, row[c]})} << 32 | c;
    index_.pack(row, packed_.data());
    for (int tries = std::min(1 + (width - 1) / kColumnsPerTry, kMostTries); tries--;) {
        std::uint64_t least = ~std::uint64_t{0};
        for (int c = 0; c < width; ++c) least = std::min(least, keys[c]);
        const auto column = static_cast<int>(least & 0xFFFFFFFF);
        const std::size_t count = least >> 32;
        const Item rare{column, row[column]};
        if (count == 0) return Witness{{rare}, 0};
        if (count > kMostRows) break;
        if (const int other = partner(rare); other >= 0) {
            const Item item{other, row[other]};
            const double expected = static_cast<double>(count * index_.count(item)) / index_.rows();
            return Witness{{std::min(rare, item), std::max(rare, item)}, expected};
        }
        keys[column] = ~std::uint64_t{0};
    }
    return std::nullopt;
}

// The first column in which every row with the item differs from the packed row, or -1.
int Probe::partner(Item item) {
    const int parts = index_.parts(), planes = index_.planes();
    const Word* const rows = index_.rows_with(item, scratch_.data());
    const Part* const query = packed_.data();
    Part* __restrict const common = common_.data();
    Part* __restrict const differing = differing_.data();
    std::fill_n(common, parts, ~Part{0});
    for (std::size_t w = 0; w < index_.words(); ++w)
        for (Word rest = rows[w]; rest; rest &= rest - 1) {
            const Part* const row = index_.packed_row(w * 64 + std::countr_zero(rest));
            for (int p = 0; p < parts; ++p) differing[p] = row[p] ^ query[p];
            for (int plane = 1; plane < planes; ++plane)
                for (int p = 0; p < parts; ++p) differing[p] |= row[plane * parts + p] ^ query[plane * parts + p];
            Part any = 0;
            for (int p = 0; p < parts; ++p) any |= common[p] &= differing[p];
            if (!any) return -1;
        }
    const Part* const part = std::find_if(common, common + parts, [](Part columns) { return columns; });
    return 32 * static_cast<int>(part - common) + std::countr_zero(*part);
}

}  // namespace unseen
