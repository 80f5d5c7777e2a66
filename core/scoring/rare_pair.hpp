// Each new row's most under-represented pair of values.
//
// One dirty reference row is enough to make an impossible pair "seen". Such a pair still stands out by its shortfall,
// expected / (seen + 1), where `expected` is the count that independent columns would give.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "run.hpp"
#include "search/query.hpp"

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
    class Search;
    using Kept = std::atomic<std::uint32_t>;  // A pair's count plus 1; 0 until it is counted.

    const Index& index_;
    std::vector<std::vector<std::uint32_t>> ranks_;  // By column and code, the item's place from the commonest.
    std::vector<Kept> counted_;                      // A triangle, by the greater rank and then the lesser.
};

}  // namespace unseen
