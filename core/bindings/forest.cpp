// The votes of the second opinion's forest.
#include "trust/forest.hpp"

#include "binding.hpp"

namespace unseen {

void bind_forest(nb::module_& module) {
    using Ints = Array<std::int32_t>;
    module.def(
        "forest_votes",
        [](Ints roots, Ints column, Array<float> threshold, Ints right, Array<float, 2> cells) {
            const Forest forest{span_of(roots), span_of(column), span_of(threshold), span_of(right)};
            require(forest.fits(cells.shape(1)), "the trees do not fit the cells");
            return to_numpy(without_gil([&] { return forest.votes(span_of(cells), cells.shape(0)); }));
        },
        "roots"_a.noconvert(), "column"_a.noconvert(), "threshold"_a.noconvert(), "right"_a.noconvert(),
        "cells"_a.noconvert());
}

}  // namespace unseen
