// What to do with the witnesses that a walk of the search tree meets: one class for each goal.
#pragma once

#include <span>
#include <vector>

#include "search/query.hpp"
#include "search/witness.hpp"

namespace unseen {

// Witnesses are given as the query's item numbers.
class Visitor {
  public:
    // Returns true to end the walk.
    virtual bool visit(std::span<const int> witness) = 0;

    // Bans items that cannot be in a wanted witness that adds `left` items to `chosen`. Returns the work done.
    virtual std::int64_t ban(std::span<const int> /*chosen*/, int /*left*/, Part* /*allowed*/) { return 0; }

    // A witness is wanted only if the shares of its items multiply to about this or more.
    double least_product = 0;

  protected:
    ~Visitor() = default;
};

// A witness as the caller gets it, with its expected count.
Witness describe(const Query& query, std::span<const int> items);

// Smallest first, then highest expected count, then column order.
void sort_by_size(std::vector<Witness>& witnesses);

// Keeps the first witness.
struct First final : Visitor {
    bool visit(std::span<const int> witness) override {
        items.assign(witness.begin(), witness.end());
        return true;
    }
    std::vector<int> items;
};

// Among witnesses of one size, keeps that with the highest expected count, and of equals the first in column order.
class Best final : public Visitor {
  public:
    // With `counting` it bans nothing, so that every witness is visited.
    Best(const Query& query, bool counting) : query_(query), counting_(counting) {}

    // Begins on the query's row.
    void reset() { visited = 0, least_product = 0, by_share_.clear(); }
    bool visit(std::span<const int> witness) override;
    std::int64_t ban(std::span<const int> chosen, int left, Part* allowed) override;

    std::vector<int> items;
    std::int64_t visited = 0;

  private:
    const Query& query_;
    const bool counting_;
    double product_ = 0;
    std::vector<std::int64_t> by_share_;  // Each item below its count, rarest first; empty until needed.
};

// Keeps every witness from which no item can be dropped.
class Minimal final : public Visitor {
  public:
    // Witnesses start with `forced` items, which are known to be needed.
    Minimal(Query& query, std::size_t min_count, std::size_t forced, std::int64_t& work)
        : query_(query), min_count_(min_count), forced_(forced), work_(work) {}
    bool visit(std::span<const int> witness) override;

    std::vector<Witness> witnesses;

  private:
    Query& query_;
    const std::size_t min_count_, forced_;
    std::int64_t& work_;
    std::vector<int> rest_;
};

}  // namespace unseen
