// Each new row's most under-represented pair of values.
//
// One dirty reference row is enough to make an impossible pair "seen". Such a pair still stands out by its shortfall,
// expected / (seen + 1), where `expected` is the count that independent columns would give.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "query.hpp"
#include "run.hpp"

namespace unseen {

struct RarePair {
    Item first{-1, -1}, second{-1, -1};  // In column order; -1 if no pair's shortfall is above the floor.
    std::int64_t seen = 0;
    double expected = 0;
};

// Counting a pair takes a pass over the rows, so counts are kept for later rows and batches while there is room.
class RarePairs {
  public:
    explicit RarePairs(const Index& index);
    RarePairs(const RarePairs&) = delete;
    const Index& index() const { return index_; }

    // Of pairs with equal shortfalls, gives the first in column order. Unknown cells are in no pair, and pairs
    // that fewer than `min_seen` rows hold are passed over. A row that the clock kept from being searched is seen -1
    // times.
    std::vector<RarePair> find(const Batch& batch, double floor, std::size_t min_seen, Run& run);

  private:
    class LeftOut;

    RarePair find(const Query& query, LeftOut& left_out, double floor, std::size_t min_seen, const Run& run);
    std::size_t count(const Query& query, int a, int b, double enough);
    int slot_of(Item item) const { return slots_[item.column][item.code]; }
    std::atomic<std::uint32_t>* kept_count(int slot_a, int slot_b);  // Null if it has no room.

    const Index& index_;
    std::vector<std::vector<int>> slots_;              // By column and code, the item's number in the cache, or -1.
    std::vector<std::atomic<std::uint32_t>> counted_;  // A triangle of counts, each plus 1; 0 until it is counted.
};

}  // namespace unseen
