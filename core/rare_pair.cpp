#include "rare_pair.hpp"

#include <algorithm>
#include <utility>

namespace unseen {

constexpr std::size_t kMostSlots = 4096;  // 32 MB of counts.
constexpr std::size_t kWordsAtATime = 4 * kLineWords;

RarePairs::RarePairs(const Index& index) : index_(index), slots_(index.columns()) {
    std::vector<Item> items;
    for (int column = 0; column < index.columns(); ++column)
        for (Item item{column, 0}; index.has(item); ++item.code) {
            items.push_back(item);
            slots_[column].push_back(-1);
        }
    std::ranges::stable_sort(items, std::greater{}, [&](Item item) { return index.count(item); });
    const std::size_t slots = std::min(items.size(), kMostSlots);
    for (std::size_t i = 0; i < slots; ++i) slots_[items[i].column][items[i].code] = static_cast<int>(i);
    counted_ = std::vector<std::atomic<std::uint32_t>>(slots * slots / 2);
}

std::vector<RarePair> RarePairs::find(const Batch& batch, double floor, std::size_t min_seen, Run& run) {
    std::vector<RarePair> pairs(batch.rows);
    std::vector<Query> queries(run.threads, Query(index_, run.kernel));
    Batch known = batch;
    known.choices = nullptr;
    run.for_each(batch.rows, [&](std::size_t row, int thread) {
        queries[thread].load(known, row);
        pairs[row] = run_on(run.kernel, [&] { return find(queries[thread], floor, min_seen, run); });
    });
    return pairs;
}

RarePair RarePairs::find(const Query& query, double floor, std::size_t min_seen, const Run& run) {
    std::vector<std::pair<double, int>> items;  // Count and item, rarest first.
    for (const int item : query.known())
        if (query.count(item)) items.emplace_back(static_cast<double>(query.count(item)), item);
    std::ranges::sort(items);

    const double rows = static_cast<double>(query.rows());
    RarePair rarest;
    double greatest = floor;
    for (auto a = items.begin(); a != items.end() && !run.stopped(); ++a) {
        if (a->first < greatest) continue;
        for (auto b = a + 1; b != items.end(); ++b) {
            // Two items that are common enough must overlap. Once they do, the bound only falls as `b` grows.
            const double expected = a->first * b->first / rows,
                         overlap = std::max(0.0, a->first + b->first - rows - (query.without() >= 0));
            if (expected / (overlap + 1) < greatest) {
                if (overlap > 0) break;
                continue;
            }
            const std::size_t seen = count(query, a->second, b->second, expected / greatest);
            if (seen < min_seen) continue;
            const double shortfall = expected / static_cast<double>(seen + 1);
            const Item first = query.item(std::min(a->second, b->second));
            const Item second = query.item(std::max(a->second, b->second));
            const bool earlier = std::pair(first, second) < std::pair(rarest.first, rarest.second);
            if (shortfall > greatest || (shortfall == greatest && earlier))
                rarest = {first, second, static_cast<std::int64_t>(seen), expected}, greatest = shortfall;
        }
    }
    return run.stopped() ? RarePair{} : rarest;
}

// A count that is not kept may stop anywhere above `enough`.
std::size_t RarePairs::count(const Query& query, int a, int b, double enough) {
    const Word *const rows_a = query.rows_with(a), *const rows_b = query.rows_with(b);
    const bool left_out = query.without() >= 0 && has_bit(rows_a, query.without()) && has_bit(rows_b, query.without());
    const auto [low, high] = std::minmax(slots_[a][query.item(a).code], slots_[b][query.item(b).code]);
    if (low < 0) {
        std::size_t seen = 0;
        for (std::size_t w = 0; w < query.words() && !(seen > enough + 1); w += kWordsAtATime)
            seen += count_common(rows_a + w, rows_b + w, std::min(kWordsAtATime, query.words() - w));
        return seen - left_out;
    }
    // Threads that race here store the same number.
    auto& slot = counted_[static_cast<std::size_t>(high) * (high - 1) / 2 + low];
    std::uint32_t stored = slot.load(std::memory_order_relaxed);
    if (!stored) {
        stored = static_cast<std::uint32_t>(count_common(rows_a, rows_b, query.words()) + 1);
        slot.store(stored, std::memory_order_relaxed);
    }
    return stored - 1 - left_out;
}

}  // namespace unseen
