// The minimal rare combinations of all rows at once, for a table of few columns. A combination is rare if fewer than k
// rows hold it.
//
// A search for one row reads the whole table, so a search for each is quadratic in the rows. Here each set of columns
// splits the rows into groups that agree on it, and one more column splits those groups further. A group is dropped if
//   - it is rare, since no longer combination of its rows is then minimal,
//   - the last column took no row from it, since that column could then be spared, or
//   - it holds no row that was asked about.
// Sizes are taken in turn. So a rare combination is minimal if it includes none that its row already has, and a search
// that is cut short is still complete up to a size. Walking down again for each size at most doubles the sets visited.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "run.hpp"

namespace unseen {

// Rows that each stand for `weights` equal ones. A negative cell is missing, and is in no combination of its own row.
struct WeightedRows {
    std::span<const std::int32_t> cells;  // Column after column.
    std::span<const std::int32_t> weights;

    std::size_t rows() const { return weights.size(); }
    int columns() const { return rows() ? static_cast<int>(cells.size() / rows()) : 0; }
    const std::int32_t* column(int c) const { return cells.data() + c * rows(); }
};

// For each row, the weight of the rows that agree with it wherever neither has a missing cell.
std::vector<std::int64_t> count_matches(const WeightedRows& table, Run& run);

class Lattice {
  public:
    using Columns = std::uint32_t;  // A bit for each.
    static constexpr int kMostColumns = 32;

    struct Level {
        std::vector<std::int32_t> rows;
        std::vector<Columns> columns;  // One combination for each of `rows`.
        std::int64_t work = 0;         // Cells read.
        bool finished = false;         // If not, nothing is listed.
        bool last = false;             // No larger combination is minimal.
    };

    // The table, which is copied, must weigh k or more. With `wild` a missing cell matches any value, and else none.
    Lattice(const WeightedRows& table, std::span<const bool> asked, std::int64_t k, bool wild);

    // The combinations of the next size, from 1. Whether `budget` suffices does not depend on the threads.
    Level next(std::int64_t budget, Run& run);

  private:
    class Walk;

    // Rows in groups, end to end.
    struct Groups {
        std::vector<std::uint32_t> entries;
        std::vector<std::uint32_t> ends;
    };

    const std::vector<std::int32_t> cells_, weights_;
    const std::int64_t k_;
    const bool wild_;
    Groups whole_;
    std::size_t values_ = 0;
    int size_ = 0;
    std::vector<std::vector<Columns>> found_;  // By row.
};

}  // namespace unseen
