#include "nearest.hpp"

#include <algorithm>

namespace unseen {

std::vector<Neighbour> find_nearest(const Index& index, const Batch& batch, Run& run) {
    std::vector<Neighbour> neighbours(batch.rows);
    std::vector<Query> queries(run.threads, Query(index, run.kernel));
    Batch known = batch;
    known.choices = nullptr;
    run.for_each(batch.rows, [&](std::size_t row, int thread) {
        Query& query = queries[thread];
        query.load(known, row);
        query.measure();
        if (query.take_nearest(1))
            neighbours[row] = {static_cast<std::int64_t>(query.nearest_row()), query.nearest_distance()};
    });
    return neighbours;
}

}  // namespace unseen
