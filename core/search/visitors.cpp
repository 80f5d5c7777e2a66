#include "search/visitors.hpp"

#include <algorithm>

namespace unseen {

Witness describe(const Query& query, std::span<const int> items) {
    // The counts are multiplied in sorted order, so that equal counts tie exactly. Dividing at each step keeps the
    // product in range.
    const double rows = static_cast<double>(query.rows());
    Witness witness{std::vector<Item>(items.size()), rows};
    for (std::size_t i = 0; i < items.size(); ++i) witness.items[i] = query.item(items[i]);
    const auto count = [&](Item item) { return query.index().count(item); };
    std::ranges::sort(witness.items, {}, count);
    for (const Item item : witness.items) witness.expected = witness.expected * static_cast<double>(count(item)) / rows;
    std::ranges::sort(witness.items);
    return witness;
}

void sort_by_size(std::vector<Witness>& witnesses) {
    std::ranges::sort(witnesses, [](const Witness& a, const Witness& b) {
        if (a.items.size() != b.items.size()) return a.items.size() < b.items.size();
        return a.expected != b.expected ? a.expected > b.expected : a.items < b.items;
    });
}

// Products taken in another order differ in their last digits, so they only tell what is clearly less.
constexpr double kClearlyLess = 1 - 1e-9;

bool Best::visit(std::span<const int> witness) {
    const double product = query_.product(witness);
    if (visited++ && product_ >= product * kClearlyLess) {
        if (product < product_ * kClearlyLess) return false;
        const Witness other = describe(query_, witness), best = describe(query_, items);
        if (other.expected < best.expected || (other.expected == best.expected && best.items < other.items))
            return false;
    }
    items.assign(witness.begin(), witness.end());
    product_ = product;
    if (!counting_) least_product = product * kClearlyLess;
    return false;
}

// An item is of no use if it falls short of the best even beside the commonest items that are still allowed.
std::int64_t Best::ban(std::span<const int> chosen, int left, Part* allowed) {
    if (!(least_product > 0)) return 0;
    if (by_share_.empty()) {
        for (int item = 0; item < query_.size(); ++item)
            by_share_.push_back(static_cast<std::int64_t>(query_.count(item)) << 32 | item);
        sort_distinct(by_share_);
    }
    double most = query_.product(chosen);
    for (auto key = by_share_.rbegin(); left > 1 && key != by_share_.rend(); ++key)
        if (const auto item = static_cast<int>(*key); has_bit(allowed, item)) most *= query_.share(item), --left;
    auto key = by_share_.begin();
    for (; key != by_share_.end() && most * query_.share(static_cast<int>(*key)) < least_product; ++key)
        clear_bit(allowed, static_cast<int>(*key));
    return 16 + 2 * (key - by_share_.begin());
}

bool Minimal::visit(std::span<const int> witness) {
    // The tree went on past the others, so the last item is needed too.
    for (std::size_t dropped = forced_; dropped + 1 < witness.size(); ++dropped) {
        rest_.assign(witness.begin() + forced_, witness.end());
        rest_.erase(rest_.begin() + (dropped - forced_));
        work_ += 16 + rest_.size() * query_.words() / kLineWords;
        if (query_.select(rest_) < min_count_) return false;
    }
    witnesses.push_back(describe(query_, witness));
    work_ += 256;
    return false;
}

}  // namespace unseen
