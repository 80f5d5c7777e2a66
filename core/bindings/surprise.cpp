// The numbers, levels, boxes and distances behind surprise.
#include <cstring>

#include "binding.hpp"
#include "coding/levels.hpp"
#include "scoring/box_counts.hpp"
#include "scoring/boxes.hpp"
#include "scoring/crowd.hpp"
#include "scoring/neighbours.hpp"
#include "tables/decimals.hpp"

namespace unseen {
namespace {

// Centres that keep their arrays alive.
struct CentreArrays {
    Array<std::uint8_t, 2> levels;
    Array<std::int32_t> groups;

    Centres against(const Boxes& boxes) const {
        require(levels.size() == groups.size() * boxes.columns(), "the centres are not as wide as the sample");
        return {groups.size(), levels.data(), groups.data()};
    }
};

using Cells = Array<std::int16_t, 2>;

// With no early end, so that it is vectorized.
template <class T>
bool all_within(std::span<const T> numbers, int least, int greatest) {
    T low = static_cast<T>(least), high = static_cast<T>(greatest);
    for (const T each : numbers) low = std::min(low, each), high = std::max(high, each);
    return low == least && high == greatest;
}

// Points that keep their arrays alive.
struct PointArrays {
    Cells cells, caps;
    Array<std::uint8_t, 2> stretches;
    Array<std::int32_t> groups;

    Points of_width(int columns) const {
        require(
            cells.size() == groups.size() * columns && caps.size() == cells.size() && stretches.size() == cells.size(),
            "the rows are not as wide as the reference");
        require(all_within(span_of(cells), -kFarthest, kFarthest) && all_within(span_of(caps), 0, kGreatestCap),
                "a coordinate or a cap is out of range");
        return {groups.size(), cells.data(), caps.data(), stretches.data(), groups.data()};
    }
};

Coordinates coordinates_of(const Cells& cells, const Array<std::int32_t>& groups) {
    require(cells.shape(0) == groups.size(), "each row of the reference needs a group");
    require(
        0 < cells.shape(1) && cells.shape(1) <= kMostCoordinates && all_within(span_of(cells), -kFarthest, kFarthest),
        "the reference is too wide, or a coordinate too far");
    return {span_of(cells), span_of(groups), static_cast<int>(cells.shape(1))};
}

nb::tuple to_arrays(const std::vector<Box>& boxes) {
    std::vector<Step> steps;
    for (const Box& box : boxes) steps.insert(steps.end(), box.steps.begin(), box.steps.end());
    return nb::make_tuple(gather(steps, &Step::column), gather(steps, &Step::width), gather(boxes, &Box::count),
                          gather(boxes, &Box::expected));
}

// `kinds` has the levels of each axis, whether it is ordered, and whether it is fine.
nb::tuple counted_boxes(Array<std::int32_t, 2> cells, Array<std::int32_t, 2> kinds, Array<std::int32_t> groups,
                        Array<std::int32_t, 3> boxes, Array<std::int32_t> left_out, Run& run) {
    require(cells.shape(1) == groups.size() && kinds.size() == 3 * cells.shape(0), "each axis needs every row");
    require(boxes.shape(0) == left_out.size() && boxes.shape(1) <= kMostWindows && boxes.shape(2) == 3,
            "each box needs a few windows and a group");
    std::vector<Axis> axes;
    for (std::size_t i = 0; i < cells.shape(0); ++i) {
        const Axis axis =
            axes.emplace_back(Axis{cells.data() + i * groups.size(), kinds(i, 0), kinds(i, 1) > 0, kinds(i, 2) > 0});
        require(all_within(std::span(axis.cells, groups.size()), kMissingLevel, axis.levels - 1),
                "a cell has no level");
    }
    const std::span windows(reinterpret_cast<const Stretch*>(boxes.data()), boxes.size() / 3);
    for (const auto [axis, first, last] : windows)
        require(0 <= axis && axis < std::ssize(axes) && kMissingLevel <= first && first <= last &&
                    last <= axes[axis].levels,
                "a window is off its axis");
    const auto found = without_gil(
        [&] { return count_boxes(axes, span_of(groups), windows, boxes.shape(1), span_of(left_out), run); });
    std::vector<std::int32_t> widened, commonest;
    for (const BoxCount& box : found) {
        for (const auto [axis, first, last] : std::span(box.windows).first(boxes.shape(1)))
            widened.insert(widened.end(), {axis, first, last});
        for (const auto [first, last, rows] : box.commonest) commonest.insert(commonest.end(), {first, last, rows});
    }
    return nb::make_tuple(to_numpy(std::move(widened)), gather(found, &BoxCount::rows),
                          gather(found, &BoxCount::expected), gather(found, &BoxCount::other_axis),
                          gather(found, &BoxCount::other_rows), to_numpy(std::move(commonest)));
}

}  // namespace

void bind_boxes(nb::module_& module) {
    module.attr("MOST_NAMED") = kMostNamed;
    module.def("count_boxes", &counted_boxes, "cells"_a.noconvert(), "kinds"_a.noconvert(), "groups"_a.noconvert(),
               "boxes"_a.noconvert(), "left_out"_a.noconvert(), "run"_a);
    nb::class_<CentreArrays>(module, "Centres")
        .def(nb::init<Array<std::uint8_t, 2>, Array<std::int32_t>>(), "levels"_a.noconvert(), "groups"_a.noconvert());

    nb::class_<Boxes>(module, "Boxes")
        .def(
            "__init__",
            [](Boxes* boxes, Array<std::uint8_t, 2> cells, Array<std::uint8_t, 4> windows,
               Array<std::uint8_t, 2> widths, Array<std::int32_t> groups, Array<std::int32_t, 2> pairs) {
                require(cells.shape(1) == groups.size() && groups.size(), "each row of the sample needs a group");
                require(widths.size() == cells.shape(0) * kBoxLevels && windows.size() == widths.size() * kWidths * 2 &&
                            all_below(span_of(widths), kWidths + 1),
                        "each level needs its windows");
                require(pairs.shape(1) == 2 && all_below(span_of(pairs), cells.shape(0)), "a pair is two columns");
                std::vector<Around> around(widths.size());
                for (std::size_t i = 0; i < around.size(); ++i) {
                    std::memcpy(&around[i].windows, windows.data() + i * kWidths * 2, kWidths * 2);
                    around[i].widths = widths.data()[i];
                }
                new (boxes) Boxes(span_of(cells), around, span_of(groups), span_of(pairs));
            },
            "cells"_a.noconvert(), "windows"_a.noconvert(), "widths"_a.noconvert(), "groups"_a.noconvert(),
            "pairs"_a.noconvert())
        .def(
            "rarest_pairs",
            [](const Boxes& boxes, const CentreArrays& arrays, double floor, Run& run) {
                const Centres centres = arrays.against(boxes);
                return to_arrays(without_gil([&] { return boxes.rarest_pairs(centres, floor, run); }));
            },
            "centres"_a, "floor"_a, "run"_a)
        .def(
            "narrowest",
            [](const Boxes& boxes, const CentreArrays& arrays, Array<std::int32_t, 2> pairs, Run& run) {
                const Centres centres = arrays.against(boxes);
                require(pairs.size() == 2 * centres.rows &&
                            std::ranges::all_of(span_of(pairs), [&](int column) { return column < boxes.columns(); }),
                        "each row needs two columns");
                return to_arrays(without_gil([&] { return boxes.narrowest(centres, pairs.data(), run); }));
            },
            "centres"_a, "pairs"_a.noconvert(), "run"_a)
        .def(
            "sparsest",
            [](const Boxes& boxes, const CentreArrays& arrays, Run& run) {
                const Centres centres = arrays.against(boxes);
                return to_arrays(without_gil([&] { return boxes.sparsest(centres, run); }));
            },
            "centres"_a, "run"_a);
}

void bind_neighbours(nb::module_& module) {
    module.attr("FARTHEST") = kFarthest;
    module.attr("GREATEST_CAP") = kGreatestCap;
    module.attr("NO_LEVEL") = kNoLevel;
    module.def(
        "levels_of",
        [](Array<double> numbers, Array<double> cuts) {
            require(cuts.size() < kNoLevel, "there are too many cuts");
            return to_numpy(without_gil([&] { return levels_of(span_of(numbers), span_of(cuts)); }));
        },
        "numbers"_a.noconvert(), "cuts"_a.noconvert());
    module.def(
        "decimals_of", [](Array<float> numbers) { return to_numpy(decimals_of(span_of(numbers))); },
        "numbers"_a.noconvert());
    module.def(
        "totals_of",
        [](Array<std::uint8_t> levels, Array<double> numbers, double divisor) {
            require(levels.size() == numbers.size(), "each number needs a level");
            const std::vector<Total> totals = totals_of(span_of(levels), span_of(numbers), divisor);
            return nb::make_tuple(gather(totals, &Total::count), gather(totals, &Total::sum));
        },
        "levels"_a.noconvert(), "numbers"_a.noconvert(), "divisor"_a);

    nb::class_<PointArrays>(module, "Points")
        .def(nb::init<Cells, Cells, Array<std::uint8_t, 2>, Array<std::int32_t>>(), "cells"_a.noconvert(),
             "caps"_a.noconvert(), "stretches"_a.noconvert(), "groups"_a.noconvert());
    nb::class_<Neighbours>(module, "Neighbours")
        .def(
            "__init__",
            [](Neighbours* neighbours, Cells cells, Array<std::int32_t> groups, Array<std::int16_t> caps) {
                const Coordinates reference = coordinates_of(cells, groups);
                require(caps.size() == cells.shape(1) && all_within(span_of(caps), 0, kGreatestCap),
                        "each column needs a cap");
                new (neighbours) Neighbours(without_gil([&] { return Neighbours(reference, span_of(caps)); }));
            },
            "cells"_a.noconvert(), "groups"_a.noconvert(), "caps"_a.noconvert())
        .def(
            "distances",
            [](const Neighbours& neighbours, const PointArrays& arrays, std::size_t most_rows, Run& run) {
                const Points points = arrays.of_width(neighbours.columns());
                return to_numpy(without_gil([&] { return neighbours.distances(points, most_rows, run); }));
            },
            "points"_a, "most_rows"_a, "run"_a);
    module.attr("DRAWS") = kTile;
    nb::class_<Crowd>(module, "Crowd")
        .def(
            "__init__",
            [](Crowd* crowd, Cells cells, Array<std::int32_t> groups) {
                require(groups.size() % kTile == 0, "each draw needs as many rows");
                new (crowd) Crowd(coordinates_of(cells, groups));
            },
            "cells"_a.noconvert(), "groups"_a.noconvert())
        .def(
            "distances",
            [](const Crowd& crowd, const PointArrays& arrays, Run& run) {
                const Points points = arrays.of_width(crowd.columns());
                return to_numpy(without_gil([&] { return crowd.distances(points, run); }));
            },
            "points"_a, "run"_a);
}

}  // namespace unseen
