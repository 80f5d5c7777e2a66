#include "rare_pair.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace unseen {

constexpr std::size_t kMostSlots = 4096;  // 32 MB of counts.
constexpr std::size_t kWordsAtATime = 4 * kLineWords;
constexpr RarePair kUnreached{{-1, -1}, {-1, -1}, -1, 0};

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

// The rows that a query leaves out, as short bitsets of their own. They last while the next rows are of the same group.
class RarePairs::LeftOut {
  public:
    void load(const Query& query) {
        const auto rows = query.without();
        if (rows.size() < 2 || rows[0] != first_ || holding_.size() * rows.size() > kMostBits) holding_.clear();
        first_ = rows.empty() ? 0 : rows[0];
    }

    // How many of them hold both items.
    std::size_t count(const Query& query, int a, int b) {
        const auto rows = query.without();
        if (rows.empty()) return 0;
        if (rows.size() == 1) return has_bit(query.rows_with(a), rows[0]) && has_bit(query.rows_with(b), rows[0]);
        const std::vector<Word>&with_a = holding(query, a), &with_b = holding(query, b);
        return count_common(with_a.data(), with_b.data(), with_a.size());
    }

  private:
    static constexpr std::size_t kMostBits = std::size_t{1} << 28;

    const std::vector<Word>& holding(const Query& query, int item) {
        const auto rows = query.without();
        const auto [found, is_new] = holding_.try_emplace(query.item(item), (rows.size() + 63) / 64);
        for (std::size_t i = 0; is_new && i < rows.size(); ++i)
            found->second[i / 64] |= Word{has_bit(query.rows_with(item), rows[i])} << i % 64;
        return found->second;
    }

    std::size_t first_ = 0;
    std::map<Item, std::vector<Word>> holding_;
};

std::vector<RarePair> RarePairs::find(const Batch& batch, double floor, std::size_t min_seen, Run& run) {
    std::vector<RarePair> pairs(batch.rows, kUnreached);
    std::vector<Query> queries(run.threads, Query(index_, run.kernel));
    std::vector<LeftOut> left_out(run.threads);
    Batch known = batch;
    known.choices = nullptr;
    run.for_each(batch.rows, [&](std::size_t row, int thread) {
        queries[thread].load(known, row);
        left_out[thread].load(queries[thread]);
        pairs[row] = run_on(run.kernel, [&] { return find(queries[thread], left_out[thread], floor, min_seen, run); });
    });
    return pairs;
}

RarePair RarePairs::find(const Query& query, LeftOut& left_out, double floor, std::size_t min_seen, const Run& run) {
    // As in `Query::count`, the rows that are left out still count towards the expected count. But a group may at most
    // double a value's count, or values that it alone has would be expected together and never seen.
    const std::size_t absent = query.without().size();
    std::vector<std::pair<double, int>> items;  // Count and item, rarest first.
    items.reserve(query.known().size());
    for (const int item : query.known()) {
        const std::size_t all = query.count(item), others = absent > 1 ? all - left_out.count(query, item, item) : all;
        if (all) items.emplace_back(static_cast<double>(std::min(all, 2 * others + 1)), item);
    }
    std::ranges::sort(items);

    std::vector<int> slots;
    slots.reserve(items.size());
    for (const auto& each : items) slots.push_back(slot_of(query.item(each.second)));

    const double rows = static_cast<double>(query.rows());
    RarePair rarest;
    double greatest = floor;
    for (auto a = items.begin(); a != items.end() && !run.stopped(); ++a) {
        if (a->first < greatest) continue;
        const int slot = slots[a - items.begin()];
        const double share = a->first / rows * (1 + 1e-9);
        for (auto b = a + 1; b != items.end(); ++b) {
            // Most pairs have been counted before, and are clearly not rare.
            const auto* const kept = kept_count(slot, slots[b - items.begin()]);
            const auto least =
                std::int64_t{kept ? kept->load(std::memory_order_relaxed) : 0} - static_cast<std::int64_t>(absent);
            if (share * b->first < greatest * static_cast<double>(least)) continue;

            // Two items that are common enough must overlap. Once they do, the bound only falls as `b` grows.
            const double expected = a->first * b->first / rows,
                         overlap = std::max(0.0, a->first + b->first - rows - static_cast<double>(absent));
            if (expected / (overlap + 1) < greatest) {
                if (overlap > 0) break;
                continue;
            }
            const double enough = expected / greatest + static_cast<double>(absent);
            std::size_t seen = count(query, a->second, b->second, enough);
            if (static_cast<double>(seen) > enough) continue;
            seen -= left_out.count(query, a->second, b->second);
            if (seen < min_seen) continue;
            const double shortfall = expected / static_cast<double>(seen + 1);
            const Item first = query.item(std::min(a->second, b->second));
            const Item second = query.item(std::max(a->second, b->second));
            const bool earlier = std::pair(first, second) < std::pair(rarest.first, rarest.second);
            if (shortfall > greatest || (shortfall == greatest && earlier))
                rarest = {first, second, static_cast<std::int64_t>(seen), expected}, greatest = shortfall;
        }
    }
    return run.stopped() ? kUnreached : rarest;
}

std::atomic<std::uint32_t>* RarePairs::kept_count(int slot_a, int slot_b) {
    const int low = std::min(slot_a, slot_b), high = std::max(slot_a, slot_b);
    return low < 0 ? nullptr : &counted_[static_cast<std::size_t>(high) * (high - 1) / 2 + low];
}

// Of all the reference's rows. A count that is not kept may stop anywhere above `enough`.
std::size_t RarePairs::count(const Query& query, int a, int b, double enough) {
    const Word *const rows_a = query.rows_with(a), *const rows_b = query.rows_with(b);
    auto* const slot = kept_count(slot_of(query.item(a)), slot_of(query.item(b)));
    if (!slot) {
        std::size_t seen = 0;
        for (std::size_t w = 0; w < query.words() && !(seen > enough); w += kWordsAtATime)
            seen += count_common(rows_a + w, rows_b + w, std::min(kWordsAtATime, query.words() - w));
        return seen;
    }
    // Threads that race here store the same number.
    std::uint32_t stored = slot->load(std::memory_order_relaxed);
    if (!stored) {
        stored = static_cast<std::uint32_t>(count_common(rows_a, rows_b, query.words()) + 1);
        slot->store(stored, std::memory_order_relaxed);
    }
    return stored - 1;
}

}  // namespace unseen
