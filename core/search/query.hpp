// One new row laid against the index: which reference rows match some of its items, and which are nearest.
//
// Everything here is a pass over row bitsets, so it handles hundreds of rows per instruction. The search sees only
// the few rows that it asks for, as difference sets.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "row_sets.hpp"
#include "search/dominance.hpp"
#include "search/groups.hpp"
#include "search/index.hpp"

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
    const Groups* groups = nullptr;         // A row that is left out takes its group with it; null for none.

    bool counts(int column) const { return !columns || columns[column]; }
    // Whether a row's cell is known, and its column counts.
    bool knows(const Code* row, int column) const { return row[column] != kUnknown && counts(column); }
};

// A query's items are numbered: first one for each known cell that counts, in column order, and then one for each
// value that an unknown cell may take. Columns that are left out thus cost the search nothing.
class Query {
  public:
    Query(const Index& index, Kernel kernel);

    // With `dominance`, leaves out the items that a smallest witness can do without.
    void load(const Batch& batch, std::size_t row, const Dominance* dominance = nullptr);

    const Index& index() const { return index_; }
    int size() const { return static_cast<int>(items_.size()); }
    Item item(int i) const { return items_[i]; }
    const Word* rows_with(int i) const { return rows_with_[i]; }
    std::size_t words() const { return index_.words(); }

    // The items of the known cells, and the runs of items of those that are unknown.
    struct Choice {
        int first, last;
    };
    std::span<const int> known() const { return {numbers_.data(), known_}; }
    const std::vector<Choice>& choices() const { return choices_; }

    // Whether two items, of which the first may be -1 for none, are values of one unknown cell.
    bool clash(int a, int b) const { return a >= static_cast<int>(known_) && item(a).column == item(b).column; }

    // The reference rows, and those of them that hold an item, for expected counts. A row that is left out still
    // counts here: quantiles give each interval its share of all the rows, so without it that row's intervals would
    // always look rarer than a new row's, and p-values would be too small.
    std::size_t rows() const { return index_.rows(); }
    std::size_t count(int i) const { return index_.count(item(i)); }

    // Works out each item's share of those rows. A query that is never weighed has shares of 1, as has item -1.
    void weigh();
    double share(int i) const { return shares_[i + 1]; }
    const float* rounded_shares() const { return rounded_shares_.data() + 1; }  // Padded to whole parts.
    double product(std::span<const int> items) const {
        double product = 1;
        for (const int i : items) product *= share(i);
        return product;
    }

    // The reference rows that are left out, in order.
    std::span<const std::size_t> without() const { return is_alone_ ? std::span(&own_, 1) : members_; }

    // From now on, considers only the rows that hold these items.
    void require(std::span<const int> items);

    // Selects the rows that hold all these items, and counts them.
    std::size_t select(std::span<const int> items);

    // Whether any row holds all these items. It is for a few words, and reads them all.
    template <int Bytes>
    [[gnu::always_inline]] bool any_holds(std::span<const int> items) const {
        typename row_sets::Vector<Bytes>::Type any{};
        for_each_holding<Bytes>(items, [&](std::size_t, const auto& rows) { any |= rows; });
        return row_sets::in_any_lane(any);
    }

    // Lists the first rows that hold all these items, `most` at most. Returns how many, and the cache lines of each
    // item's bitset that were read.
    std::pair<std::size_t, std::size_t> list_matching(std::span<const int> items, std::size_t most);

    // Counts for every row the known items that it holds. `take_nearest` needs it.
    void measure();

    // Takes the `count` nearest rows that were not taken before, and returns how many there were.
    std::size_t take_nearest(std::size_t count);
    // The same for all the rows that `list_matching` has just listed.
    std::size_t take_listed();
    void forget_taken();

    // Writes one part of the difference set of each row that was last taken: the items that it lacks. The nearest row
    // comes first, and rows at equal distance in the reference's order.
    void write_differences(int part, Part* out) const;

    // The first of those rows, and how many known items it lacks.
    std::size_t nearest_row() const { return rows_[order_[0]]; }
    int nearest_distance() const { return distances_[order_[0]]; }

    // A value for every unknown cell such that fewer than `min_count` rows hold them and all known items, if any.
    std::optional<std::vector<int>> unseen_completion(std::size_t min_count);

  private:
    // Calls `visit(first word, a vector of the rows from there that hold all these items)`.
    template <int Bytes, class Visit>
    [[gnu::always_inline]] void for_each_holding(std::span<const int> items, Visit visit) const {
        using V = typename row_sets::Vector<Bytes>::Type;
        constexpr std::size_t kVectors = kLine / Bytes;
        for (std::size_t w = 0, words = this->words(); w < words; w += kLineWords) {
            const auto line = [w](const Word* bitset) { return reinterpret_cast<const V*>(bitset + w); };
            V rows[kVectors];
            for (std::size_t v = 0; v < kVectors; ++v) rows[v] = line(considered_.data())[v];
            for (const int i : items)
                for (std::size_t v = 0; v < kVectors; ++v) rows[v] &= line(rows_with_[i])[v];
            for (std::size_t v = 0; v < kVectors; ++v) visit(w + v * Bytes / sizeof(Word), rows[v]);
        }
    }

    void leave_out(const Batch& batch, std::size_t row);
    bool measure_from_zeros();
    void add_operands(int digits, const Word* base, Aligned<Word>& counts);
    void choose_nearest(std::size_t count);
    std::size_t take();
    template <class K>
    void find_differences();
    void sort_by_distance();
    bool complete(std::span<const std::size_t> rows, std::size_t min_count, std::vector<int>& chosen) const;

    const Index& index_;
    const Kernel kernel_;
    std::size_t own_ = 0;
    std::span<const std::size_t> members_;  // Those of a group that is left out.
    bool is_alone_ = false;                 // Whether row `own_` is left out, and has no group.
    std::vector<Item> items_;
    std::vector<double> shares_;
    std::vector<float> rounded_shares_;
    std::vector<int> numbers_;  // 0, 1, 2 and so on.
    std::size_t known_ = 0;
    std::vector<Choice> choices_;
    std::vector<const Word*> rows_with_, operands_;
    // By column: the query's codes, its known cells that count, and its values with no level.
    std::vector<Part> packed_, counted_, unseen_;

    int digits_ = 0;
    Aligned<Word> agreement_;  // digits_ bitsets: bit r of the d-th is binary digit d of row r's count.
    Aligned<Word> zeros_;      // The same for a row of zeros in the columns of two values; empty until needed.
    Aligned<Word> considered_, selected_, untaken_, nearer_, scratch_;

    std::vector<std::size_t> rows_;  // Those that were last listed or taken.
    std::vector<Word> differing_;    // For each of them, 64 columns.
    std::vector<Word> differences_;  // For each 64 items, a word for each of them.
    std::vector<int> distances_;
    std::vector<std::uint32_t> order_, starts_;
};

}  // namespace unseen
