#include "scoring/rare_pair.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <numeric>
#include <utility>

namespace unseen {

constexpr std::size_t kMostKept = 4096;  // The commonest items, whose pairs take 32 MB of counts.
constexpr std::size_t kWordsAtATime = 4 * kLineWords;
constexpr RarePair kUnreached{{-1, -1}, {-1, -1}, -1, 0};

RarePairs::RarePairs(const Index& index) : index_(index), ranks_(index.columns()) {
    std::vector<Item> items;
    for (int column = 0; column < index.columns(); ++column)
        for (Item item{column, 0}; index.has(item); ++item.code) {
            items.push_back(item);
            ranks_[column].push_back(0);
        }
    std::ranges::stable_sort(items, std::greater{}, [&](Item item) { return index.count(item); });
    for (std::size_t i = 0; i < items.size(); ++i)
        ranks_[items[i].column][items[i].code] = static_cast<std::uint32_t>(i);
    const std::size_t kept = std::min(items.size(), kMostKept);
    counted_ = std::vector<Kept>(kept * kept / 2 + 1);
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

// One row's pairs. A thread reuses it from row to row. The query is loaded only when its bitsets are needed, which in a
// long batch of new rows is seldom.
class RarePairs::Search {
  public:
    Search(RarePairs& pairs, const Batch& batch, const Run& run)
        : pairs_(pairs),
          batch_(batch),
          run_(run),
          query_(pairs.index_, run.kernel),
          listed_(pairs.index_.columns()),
          keys_(listed_.size()),
          items_(listed_.size()) {}

    RarePair rarest(std::size_t row, double floor, std::size_t min_seen) {
        row_ = row, is_loaded_ = false;
        if (batch_.without) left_out_.load(query());
        const std::size_t absent = batch_.without ? query_.without().size() : 0;
        const std::span<const Held> items = held(absent);
        const double rows = static_cast<double>(pairs_.index_.rows()), left = static_cast<double>(absent);
        RarePair rarest;
        double greatest = floor;
        for (auto a = items.begin(); a != items.end() && !run_.stopped(); ++a) {
            if (a->count < greatest) continue;
            Kept* const kept =
                a->rank < kMostKept ? &pairs_.counted_[std::size_t{a->rank} * (a->rank - 1) / 2] : nullptr;
            const double share = a->count / rows * (1 + 1e-9);
            for (auto b = a + 1; b != items.end(); ++b) {
                // Most pairs have been counted before, and are clearly not rare.
                if (kept && share * b->count < greatest * (kept[b->rank].load(std::memory_order_relaxed) - left))
                    continue;

                // Two items that are common enough must overlap. Once they do, the bound only falls as `b` grows.
                const double expected = a->count * b->count / rows,
                             overlap = std::max(0.0, a->all + b->all - rows - left);
                if (overlap > 0 && a->all * b->all / rows / (overlap + 1) < greatest) break;
                if (expected / (overlap + 1) < greatest) continue;
                const double enough = expected / greatest + left;
                std::size_t seen = count(a->item, b->item, kept ? kept + b->rank : nullptr, enough);
                if (static_cast<double>(seen) > enough) continue;
                if (absent) seen -= left_out_.count(query_, a->item, b->item);
                if (seen < min_seen) continue;
                const double shortfall = expected / static_cast<double>(seen + 1);
                const Item first = listed_[std::min(a->item, b->item)], second = listed_[std::max(a->item, b->item)];
                const bool earlier = std::pair(first, second) < std::pair(rarest.first, rarest.second);
                if (shortfall > greatest || (shortfall == greatest && earlier))
                    rarest = {first, second, static_cast<std::int64_t>(seen), expected}, greatest = shortfall;
            }
        }
        return run_.stopped() ? kUnreached : rarest;
    }

  private:
    struct Held {
        int item;  // As the query numbers it.
        std::uint32_t rank;
        double all, count;
    };

    const Query& query() {
        if (!std::exchange(is_loaded_, true)) query_.load(batch_, row_);
        return query_;
    }

    // The row's items that some reference row holds, rarest first.
    std::span<const Held> held(std::size_t absent) {
        const Index& index = pairs_.index_;
        const Code* const codes = batch_.codes + row_ * listed_.size();
        std::size_t size = 0;
        for (int column = 0, item = 0; column < index.columns(); ++column) {
            if (!batch_.knows(codes, column)) continue;
            if (index.count(listed_[item] = {column, codes[column]}))
                keys_[size++] = std::int64_t{pairs_.ranks_[column][codes[column]]} << 32 | item;
            ++item;
        }
        sort_distinct(std::span(keys_).first(size));
        // As in `Query::count`, the rows that are left out still count towards the expected count. But a group may at
        // most double a value's count, or values that it alone has would be expected together and never seen.
        for (std::size_t i = 0; i < size; ++i) {
            const auto item = static_cast<int>(keys_[i]);
            const auto all = static_cast<std::int64_t>(index.count(listed_[item]));
            const auto others = absent > 1 ? all - static_cast<std::int64_t>(left_out_.count(query_, item, item)) : all;
            items_[size - 1 - i] = {item, static_cast<std::uint32_t>(keys_[i] >> 32), double(all),
                                    double(std::min(all, 2 * others + 1))};
        }
        return std::span(items_).first(size);
    }

    // Of all the reference's rows. A count that is not kept may stop anywhere above `enough`.
    std::size_t count(int a, int b, Kept* kept, double enough) {
        if (const std::uint32_t stored = kept ? kept->load(std::memory_order_relaxed) : 0) return stored - 1;
        const Word *const rows_a = query().rows_with(a), *const rows_b = query_.rows_with(b);
        std::size_t seen = 0;
        for (std::size_t w = 0; w < query_.words() && (kept || !(seen > enough)); w += kWordsAtATime)
            seen += count_common(rows_a + w, rows_b + w, std::min(kWordsAtATime, query_.words() - w));
        // Threads that race here store the same number.
        if (kept) kept->store(static_cast<std::uint32_t>(seen + 1), std::memory_order_relaxed);
        return seen;
    }

    RarePairs& pairs_;
    const Batch& batch_;
    const Run& run_;
    Query query_;
    LeftOut left_out_;
    std::size_t row_ = 0;
    bool is_loaded_ = false;
    std::vector<Item> listed_;
    std::vector<std::int64_t> keys_;  // Rank and item.
    std::vector<Held> items_;
};

std::vector<RarePair> RarePairs::find(const Batch& batch, double floor, std::size_t min_seen, Run& run) {
    std::vector<RarePair> pairs(batch.rows, kUnreached);
    Batch known = batch;
    known.choices = nullptr;
    std::vector<std::unique_ptr<Search>> searches(run.threads);
    std::vector<std::size_t> order(batch.rows);  // By group, since what is known of one lasts until the next.
    std::iota(order.begin(), order.end(), 0);
    if (batch.without && batch.groups)
        std::ranges::stable_sort(order, {}, [&](std::size_t row) { return batch.groups->of(batch.without[row]); });
    run.for_each(
        batch.rows,
        [&](std::size_t task, int thread) {
            if (!searches[thread]) searches[thread] = std::make_unique<Search>(*this, known, run);
            pairs[order[task]] =
                run_on(run.kernel, [&] { return searches[thread]->rarest(order[task], floor, min_seen); });
        },
        Run::Tasks::alike);
    return pairs;
}

}  // namespace unseen
