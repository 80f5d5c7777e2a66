// Items that a smallest witness can do without.
//
// If every row that holds item a also holds item b, then a can replace b in any witness. One-hot and threshold codes
// are full of such pairs (`red = 1` implies `blue = 0`), and each multiplies the search tree. Those codes keep a
// value's bits side by side, so only nearby binary columns are compared, which keeps the cost linear in the width.
#pragma once

#include <vector>

#include "index.hpp"

namespace unseen {

class Dominance {
  public:
    Dominance(const Index& index, Kernel kernel);

    // Takes out of `columns` each one whose item in this row can be replaced by that of another one in it.
    void drop_dominated(const Code* row, Part* columns) const;

  private:
    struct Implication {
        int column;
        std::vector<Item> implied[2];  // By the column's code.
    };
    std::vector<Implication> implications_;
};

}  // namespace unseen
