// One new row laid against the index: which reference rows match some of its items, and which are nearest.
//
// Everything here is a pass over row bitsets, so it handles hundreds of rows per instruction. The search sees only
// the few rows that it asks for, as difference sets.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "dominance.hpp"
#include "index.hpp"

namespace unseen {

// In a query, a cell that may stand for any of its column's values.
constexpr Code kUnknown = -1;

// New rows, and what each is compared with.
struct Batch {
    std::size_t rows = 0;
    const Code* codes = nullptr;            // Row after row, as wide as the index.
    const std::int64_t* without = nullptr;  // For each row, a reference row to leave out; null for none.
    const bool* columns = nullptr;          // For each column, whether it counts; null for all.
    const Code* choices = nullptr;          // For each column, how many values kUnknown stands for; null for none.
    const std::int32_t* groups = nullptr;  // For each reference row, the group that is left out with it; null for none.
};

// A query's items are numbered: first one per column, then one for each value that an unknown cell may take.
class Query {
  public:
    Query(const Index& index, Kernel kernel);

    // With `dominance`, leaves out the items that a smallest witness can do without.
    void load(const Batch& batch, std::size_t row, const Dominance* dominance = nullptr);

    int size() const { return static_cast<int>(rows_with_.size()); }
    Item item(int i) const { return i < index_.columns() ? Item{i, codes_[i]} : guesses_[i - index_.columns()]; }
    const Word* rows_with(int i) const { return rows_with_[i]; }
    std::size_t words() const { return index_.words(); }

    // The items of the columns that count and are known, and the runs of items of those that are unknown.
    struct Choice {
        int first, last;
    };
    const std::vector<int>& known() const { return known_; }
    std::span<const Part> known_set() const { return counted_; }
    const std::vector<Choice>& choices() const { return choices_; }

    // The reference rows, and those of them that hold an item, for expected counts. A row that is left out still
    // counts here: quantiles give each interval its share of all the rows, so without it that row's intervals would
    // always look rarer than a new row's, and p-values would be too small.
    std::size_t rows() const { return index_.rows(); }
    std::size_t count(int i) const { return index_.count(item(i)); }

    // The reference rows that are left out, in order.
    std::span<const std::size_t> without() const { return without_; }

    // From now on, considers only the rows that hold these items.
    void require(std::span<const int> items);

    // Selects the rows that hold all these items, and counts them.
    std::size_t select(std::span<const int> items);

    // Counts for every row the known items that it holds. `take_nearest` needs it.
    void measure();

    // Takes the `count` nearest selected rows that were not taken before, and returns their difference sets: for
    // each row, nearest first, the `parts` parts that mark the items that it lacks.
    std::span<const Part> take_nearest(std::size_t count, int parts);
    void forget_taken();

    // The first of the rows that `take_nearest` last took. Rows at equal distance come in the reference's order.
    std::size_t nearest_row() const { return taken_rows_[order_[0]]; }

    // A value for every unknown cell such that fewer than `min_count` rows hold them and all known items, if any.
    std::optional<std::vector<int>> unseen_completion(std::size_t min_count);

  private:
    void leave_out(const Batch& batch, std::size_t row);
    void choose_nearest(std::size_t count);
    void write_differences(int parts);
    bool complete(std::span<const std::size_t> rows, std::size_t min_count, std::vector<int>& chosen) const;

    const Index& index_;
    const Kernel kernel_;
    std::vector<std::size_t> without_;
    const Code* codes_ = nullptr;
    std::vector<Item> guesses_;  // The items past the columns.
    std::vector<int> known_;
    std::vector<Choice> choices_;
    std::vector<const Word*> rows_with_, operands_;
    std::vector<Part> packed_, counted_,
        unseen_;  // The query's codes, its known columns, and its values with no level.

    int digits_ = 0;
    Aligned<Word> agreement_;  // digits_ bitsets: bit r of the d-th is binary digit d of row r's count.
    Aligned<Word> considered_, selected_, untaken_, nearer_, scratch_;

    std::vector<std::size_t> taken_rows_, order_, starts_;
    std::vector<int> distances_;
    std::vector<Part> unsorted_, differences_;
};

}  // namespace unseen
