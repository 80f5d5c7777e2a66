#include "dominance.hpp"

#include <algorithm>

namespace unseen {

Dominance::Dominance(const Index& index, Kernel kernel)
    : implied_(index.columns()), implying_((index.columns() + 63) / 64) {
    run_on(kernel, [&] {
        for (int first = 0; first < index.columns(); first += 64) compare_block(index, first);
    });
}

void Dominance::compare_block(const Index& index, int first) {
    struct Binary {
        int bit;
        const Word* rows;
        std::size_t ones;
    };
    std::vector<Binary> columns;
    for (int column = first; column < std::min(first + 64, index.columns()); ++column)
        if (const Item one{column, 1}; index.has(one) && !index.has({column, 2}))
            columns.push_back({column - first, index.rows_with(one, nullptr), index.count(one)});

    for (auto a = columns.begin(); a != columns.end(); ++a)
        for (auto b = a + 1; b != columns.end(); ++b) {
            // How many rows have two ones gives all four counts of a pair of columns.
            const std::size_t both = count_common(a->rows, b->rows, index.words());
            const std::size_t only_a = a->ones - both, only_b = b->ones - both;
            const std::size_t rows[2][2] = {{index.rows() - both - only_a - only_b, only_b}, {only_a, both}};
            if (std::min({rows[0][0], only_a, only_b, both})) continue;
            for (const int x : {0, 1})
                for (const int y : {0, 1}) {
                    // Of two items with the same rows, only the first implies the other.
                    const bool forward = !rows[x][1 - y], backward = !forward && !rows[1 - x][y];
                    implied_[first + a->bit][x][y] |= Word{forward} << b->bit;
                    implied_[first + b->bit][y][x] |= Word{backward} << a->bit;
                }
        }
    for (const Binary& column : columns)
        if (implied_[first + column.bit] != decltype(implied_)::value_type{})
            set_bit(&implying_[first / 64], column.bit);
}

void Dominance::drop_dominated(std::span<const Part> odd, std::span<const Part> unseen, std::span<Part> columns) const {
    for (std::size_t block = 0; block < implying_.size(); ++block) {
        const std::size_t low = 2 * block, high = std::min(low + 1, columns.size() - 1);
        const auto word = [&](const auto& parts) { return parts[low] | (high > low ? Word{parts[high]} << 32 : 0); };
        const Word ones = word(odd) & ~word(unseen), zeros = ~word(odd) & ~word(unseen);
        // Implication is transitive and has no cycles, so whatever is dropped is implied by something that stays.
        Word dropped = 0;
        for (Word rest = implying_[block] & word(columns) & ~word(unseen); rest; rest &= rest - 1) {
            const int bit = std::countr_zero(rest);
            const auto& implied = implied_[64 * block + bit][ones >> bit & 1];
            dropped |= (implied[0] & zeros) | (implied[1] & ones);
        }
        columns[high] &= ~static_cast<Part>(dropped >> 32);
        columns[low] &= ~static_cast<Part>(dropped);
    }
}

}  // namespace unseen
