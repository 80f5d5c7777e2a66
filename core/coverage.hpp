// How many combinations of values occur in each of a run of column sets.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cells.hpp"
#include "run.hpp"

namespace unseen {

struct Scan {
    std::vector<int> columns;           // The column sets, one after another.
    std::vector<std::int64_t> present;  // For each of them, the number of combinations that some row holds.
    std::int64_t work = 0;
};

// Scans `count` column sets in lexicographic order from `first`, or fewer if they run out or the run is stopped.
// The rows that hold each value of column c are values[starts[c]] up to, but without, values[starts[c + 1]].
Scan scan_coverage(RowSets values, std::span<const int> starts, std::vector<int> first, std::size_t count, Run& run);

}  // namespace unseen
