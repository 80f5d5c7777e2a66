// Boxes centred on a row, counted on a sample of the reference.
//
// A cell of the sample is a level, and a condition is a window: a run of levels. Each column keeps, for every level,
// the rows below it, so a window is the difference of two bitsets, and a box is the AND of its windows.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "bits.hpp"
#include "run.hpp"

namespace unseen {

constexpr int kWidths = 4;  // A row has this many windows on each column, each holding the one before.

// The levels from `first` up to, but without, `last`.
struct Window {
    std::uint8_t first, last;
};

// One of a row's windows.
struct Step {
    std::int32_t column = -1, width = -1;
};

// The windows around one level of a column, and how many of them may be used.
struct Around {
    std::array<Window, kWidths> windows;
    std::uint8_t widths;
};
constexpr std::size_t kBoxLevels = 256;

// Rows to centre boxes on.
struct Centres {
    std::size_t rows = 0;
    const std::uint8_t* levels = nullptr;  // Row after row, as wide as the sample.
    const std::int32_t* groups = nullptr;  // For each row, the group of the sample's rows that it is not compared with.
};

// Up to three windows, in column order and then padded, with the rows that pass them all.
struct Box {
    std::array<Step, 3> steps;
    std::int64_t count = 0;
    double expected = 0;  // If the columns were independent.
};

class Boxes {
  public:
    // For each column in turn, `cells` has the level of each row, and `around` the windows of each of kBoxLevels.
    // `pairs` holds columns, two by two.
    Boxes(std::span<const std::uint8_t> cells, std::span<const Around> around, std::span<const std::int32_t> groups,
          std::span<const std::int32_t> pairs);
    Boxes(const Boxes&) = delete;

    int columns() const { return static_cast<int>(starts_.size()) - 1; }

    // Gives each row's two windows on one of the pairs with the greatest expected / (count + 1), if that is above
    // `floor`. A row that the clock kept from being counted gets a count of -1.
    std::vector<Box> rarest_pairs(const Centres& centres, double floor, Run& run) const;

    // `pairs` holds two columns for each row. Gives the row's narrowest windows on them, or no box if either column is
    // negative or has no window.
    std::vector<Box> narrowest(const Centres& centres, const std::int32_t* pairs, Run& run) const;

    // Gives each row a box of its narrowest windows, with few rows and then a high expected count: an empty window, or
    // else an empty pair, or else the best pair or the best extension of one of the kBeam best by a third window.
    std::vector<Box> sparsest(const Centres& centres, Run& run) const;

    static constexpr std::size_t kBeam = 64;  // Also the most windows that `sparsest` tries: those with fewest rows.

  private:
    class Centre;
    class Ceilings;
    struct Member {
        std::int32_t group, row;
    };

    // A level's windows within the sample's levels, and their rows. One that may not be used is empty.
    struct Cell {
        std::array<Window, kWidths> windows{};
        std::array<std::int32_t, kWidths> counts{};
        int widths = 0;
    };
    struct Pair {
        int a, b;
        mutable std::vector<std::atomic<std::uint8_t>> ceilings;  // By the two levels; 0 until it is worked out.
    };

    void place(int column, std::span<const Around> around);
    std::size_t slot(int column, std::uint8_t level) const {
        return std::min<std::size_t>(level, around_[column].size() - 1);
    }
    std::span<const Member> members_of(std::int32_t group) const;
    int levels(int column) const { return static_cast<int>(starts_[column + 1] - starts_[column]) - 1; }
    const Word* below(int column, int level) const { return below_.data() + (starts_[column] + level) * words_; }
    template <class Find>
    std::vector<Box> for_each_centre(const Centres& centres, Run& run, Find find) const;

    std::vector<Member> members_;  // The sample's rows, by group.
    std::size_t words_;
    std::vector<std::size_t> starts_;  // Where each column's bitsets begin. Its last one has all the rows.
    Aligned<Word> below_;
    std::vector<std::uint8_t> cells_;
    std::vector<std::vector<Cell>> around_;  // By column and level. The last has no window, and stands for all later.
    std::vector<Pair> pairs_;
};

}  // namespace unseen
