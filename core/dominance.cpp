#include "dominance.hpp"

#include <algorithm>

namespace unseen {

constexpr int kNearby = 32;

Dominance::Dominance(const Index& index, Kernel kernel) {
    std::vector<Implication> all;
    for (int column = 0; column < index.columns(); ++column)
        if (index.has({column, 1}) && !index.has({column, 2})) all.push_back({column, {}});

    // How many rows have two ones gives all four counts of a pair of columns.
    const auto compare = [&](Implication& a, Implication& b) {
        const Item one_a{a.column, 1}, one_b{b.column, 1};
        const std::size_t both =
            count_common(index.rows_with(one_a, nullptr), index.rows_with(one_b, nullptr), index.words());
        const std::size_t only_a = index.count(one_a) - both, only_b = index.count(one_b) - both;
        const std::size_t rows[2][2] = {{index.rows() - both - only_a - only_b, only_b}, {only_a, both}};
        if (rows[0][0] && only_a && only_b && both) return;
        for (const Code x : {0, 1})
            for (const Code y : {0, 1}) {
                // Of two items with the same rows, only the first implies the other, so that one of them stays.
                if (!rows[x][1 - y])
                    a.implied[x].push_back({b.column, y});
                else if (!rows[1 - x][y])
                    b.implied[y].push_back({a.column, x});
            }
    };
    run_on(kernel, [&] {
        for (std::size_t a = 0; a < all.size(); ++a)
            for (std::size_t b = a + 1; b < std::min(all.size(), a + 1 + kNearby); ++b) compare(all[a], all[b]);
    });
    for (Implication& each : all)
        if (!each.implied[0].empty() || !each.implied[1].empty()) implications_.push_back(std::move(each));
}

void Dominance::drop_dominated(const Code* row, Part* columns) const {
    for (const auto& [column, implied] : implications_) {
        const Code code = row[column];
        if ((code != 0 && code != 1) || !has_bit(columns, column)) continue;
        for (const Item item : implied[code])
            columns[item.column / 32] &= ~(Part{row[item.column] == item.code} << item.column % 32);
    }
}

}  // namespace unseen
