// The rows of a table, divided into cells by the values of some columns.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace unseen {

// A cell keeps only its non-zero words. A few cells are then as quick as plain bitsets, and however many there are,
// they hold at most a few words for each row of the table.
class Cells {
  public:
    struct Piece {
        std::uint64_t bits;
        std::size_t index;
    };
    struct Cell {
        std::size_t begin, end;
        std::int64_t rows;
    };

    std::vector<Cell> cells;  // None is empty.

    Cells() = default;

    // One cell of all the rows, if there are any.
    explicit Cells(std::size_t rows) {
        for (std::size_t first = 0; first < rows; first += 64)
            words_.push_back({rows - first < 64 ? (1ULL << (rows - first)) - 1 : ~0ULL, used_++});
        if (rows) cells.push_back({0, used_, static_cast<std::int64_t>(rows)});
    }

    std::span<const Piece> words(const Cell& cell) const { return {words_.data() + cell.begin, cell.end - cell.begin}; }

    void clear() {
        cells.clear();
        used_ = 0;
    }

    // Adds the cell of those rows of `from` that are in a set, of which set(i) gives word i.
    void add(std::span<const Piece> from, auto set) {
        if (words_.size() < used_ + from.size()) words_.resize(2 * (used_ + from.size()));
        Cell cell{used_, used_, 0};
        for (const Piece word : from) {
            const std::uint64_t bits = word.bits & set(word.index);
            words_[cell.end] = {bits, word.index};
            cell.end += (bits != 0) | (from.size() <= kShort);
            cell.rows += std::popcount(bits);
        }
        if (!cell.rows) return;
        used_ = cell.end;
        cells.push_back(cell);
    }

  private:
    // Cells this short keep their zero words too. Loops over them then have one length, which the processor predicts.
    static constexpr std::size_t kShort = 4;

    std::vector<Piece> words_;
    std::size_t used_ = 0;
};

}  // namespace unseen
