// The core as the module unseen._core. Arrays are never converted, and every search releases the GIL.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>
#include <thread>

#include "beam.hpp"
#include "boxes.hpp"
#include "clusters.hpp"
#include "coverage.hpp"
#include "covering.hpp"
#include "drift.hpp"
#include "lattice.hpp"
#include "levels.hpp"
#include "nearest.hpp"
#include "neighbours.hpp"
#include "rare_pair.hpp"
#include "shattering.hpp"
#include "similarity.hpp"
#include "sparse_shattering.hpp"
#include "text.hpp"
#include "witness.hpp"

namespace nb = nanobind;
using namespace nb::literals;
using namespace unseen;

namespace {

template <class T, int Dimensions = 1>
using Array = nb::ndarray<const T, nb::ndim<Dimensions>, nb::c_contig, nb::device::cpu>;

// Hands a vector's memory to NumPy.
template <class T>
nb::object to_numpy(std::vector<T> values) {
    auto* const owned = new std::vector<T>(std::move(values));
    const nb::capsule owner(owned, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
    return nb::ndarray<nb::numpy, T, nb::ndim<1>>(owned->data(), {owned->size()}, owner).cast();
}

// One field of each struct, as an array.
template <class Struct, class Field>
nb::object gather(const std::vector<Struct>& structs, Field field) {
    std::vector<std::decay_t<std::invoke_result_t<Field, const Struct&>>> values;
    values.reserve(structs.size());
    for (const Struct& each : structs) values.push_back(std::invoke(field, each));
    return to_numpy(std::move(values));
}

// While Python shuts down, it ends any other thread that asks for the GIL by unwinding its stack. Through C++ frames
// that aborts the process, so such a thread sleeps here instead until the process is gone. `call` throws nothing.
template <class Call>
void outliving_python(Call&& call) {
    struct Sleeper {
        bool returned = false;
        ~Sleeper() {
            while (!returned) std::this_thread::sleep_for(std::chrono::hours(1));
        }
    } sleeper;
    call();
    sleeper.returned = true;
}

// Python's state for this thread. Looking it up again, as nanobind's guards do, fails once Python has shut down.
thread_local PyThreadState* python_thread = nullptr;

void release_gil() { python_thread = PyEval_SaveThread(); }

void take_gil() {
    outliving_python([] { PyEval_RestoreThread(python_thread); });
}

// Calls one function now, and the other at the end of the scope.
template <auto enter, auto leave>
struct Scope {
    Scope() { enter(); }
    Scope(const Scope&) = delete;
    ~Scope() { leave(); }
};

template <class Body>
auto without_gil(Body&& body) {
    const Scope<release_gil, take_gil> released;
    return body();
}

// Lets Python handle signals and tell of progress, in the middle of a call to `without_gil` on this thread.
void poll_python(nb::handle progress, std::size_t done) {
    const Scope<take_gil, release_gil> taken;
    outliving_python([&] {  // Python code gives up the GIL now and then, and asks for it again.
        if (PyErr_CheckSignals() || progress.is_none()) return;
        Py_XDECREF(PyObject_CallFunction(progress.ptr(), "n", static_cast<Py_ssize_t>(done)));
    });
    if (PyErr_Occurred()) throw nb::python_error();
}

void require(bool holds, const char* message) {
    if (!holds) throw std::invalid_argument(message);
}

template <class Cells>
auto span_of(const Cells& array) {
    return std::span(array.data(), array.size());
}

bool all_below(const auto& values, std::size_t end) {
    return std::ranges::all_of(values, [&](auto value) { return value >= 0 && std::cmp_less(value, end); });
}

void bind_run(nb::module_& module) {
    module.def("kernels", &kernel_names);
    nb::class_<Run>(module, "Run")
        .def(
            "__init__",
            [](Run* run, const std::string& kernel, int threads, double seconds, nb::object progress) {
                new (run) Run(kernel_named(kernel), threads, seconds,
                              [progress](std::size_t done) { poll_python(progress, done); });
            },
            "kernel"_a, "threads"_a, "seconds"_a, "progress"_a.none());
}

// A Batch that keeps its arrays alive.
struct Rows {
    Array<Code, 2> codes;
    std::optional<Array<std::int64_t>> without;
    std::optional<Array<bool>> columns;
    std::optional<Array<Code>> choices;
    std::optional<Array<std::int32_t>> groups;

    Batch against(const Index& index) const {
        const std::size_t rows = codes.shape(0), width = index.columns();
        require(codes.shape(1) == width, "the rows are not as wide as the index");
        require(!columns || columns->size() == width, "columns is not as wide as the index");
        require(!choices || choices->size() == width, "choices is not as wide as the index");
        const auto outside = [&](std::int64_t row) { return row < 0 || std::cmp_greater_equal(row, index.rows()); };
        require(!without || (without->size() == rows && std::none_of(without->data(), without->data() + rows, outside)),
                "without must name one reference row for each row");
        require(!groups || groups->size() == index.rows(), "groups must have one for each reference row");
        return {rows,
                codes.data(),
                without ? without->data() : nullptr,
                columns ? columns->data() : nullptr,
                choices ? choices->data() : nullptr,
                groups ? groups->data() : nullptr};
    }
};

nb::dict to_arrays(const std::vector<Answer>& answers) {
    std::vector<std::int32_t> sizes;
    std::vector<double> expected;
    std::vector<Item> items;
    for (const Answer& answer : answers)
        for (const Witness& witness : answer.witnesses) {
            sizes.push_back(static_cast<std::int32_t>(witness.items.size()));
            expected.push_back(witness.expected);
            items.insert(items.end(), witness.items.begin(), witness.items.end());
        }
    nb::dict arrays;
    arrays["lower"] = gather(answers, &Answer::lower);
    arrays["upper"] = gather(answers, &Answer::upper);
    arrays["count"] = gather(answers, &Answer::count);
    arrays["work"] = gather(answers, &Answer::work);
    arrays["finished"] = gather(answers, [](const Answer& answer) { return std::uint8_t{answer.finished}; });
    arrays["witnesses"] = gather(answers, [](const Answer& answer) { return std::int64_t(answer.witnesses.size()); });
    arrays["sizes"] = to_numpy(std::move(sizes));
    arrays["expected"] = to_numpy(std::move(expected));
    arrays["columns"] = gather(items, &Item::column);
    arrays["codes"] = gather(items, &Item::code);
    return arrays;
}

void bind_search(nb::module_& module) {
    module.attr("NO_WITNESS") = kNoWitness;
    nb::enum_<Goal>(module, "Goal")
        .value("size", Goal::size)
        .value("best", Goal::best)
        .value("count", Goal::count)
        .value("minimal", Goal::minimal);

    nb::class_<Rows>(module, "Rows")
        .def(nb::init<Array<Code, 2>, std::optional<Array<std::int64_t>>, std::optional<Array<bool>>,
                      std::optional<Array<Code>>, std::optional<Array<std::int32_t>>>(),
             "codes"_a.noconvert(), "without"_a.noconvert().none(), "columns"_a.noconvert().none(),
             "choices"_a.noconvert().none(), "groups"_a.noconvert() = nb::none());

    nb::class_<Index>(module, "Index")
        .def(
            "__init__",
            [](Index* index, std::size_t rows, Array<Code> levels) {
                new (index) Index(rows, {levels.data(), levels.size()});
            },
            "rows"_a, "levels"_a.noconvert())
        .def(
            "fill",
            [](Index& index, std::size_t first, Array<Code, 2> codes, const std::string& kernel) {
                require(std::cmp_equal(codes.shape(1), index.columns()), "the rows are not as wide as the index");
                without_gil([&] { index.fill(kernel_named(kernel), first, codes.shape(0), codes.data()); });
            },
            "first"_a, "codes"_a.noconvert(), "kernel"_a)
        .def("item_counts",
             [](const Index& index) {
                 std::vector<std::int64_t> counts;
                 for (int column = 0; column < index.columns(); ++column)
                     for (Item item{column, 0}; index.has(item); ++item.code)
                         counts.push_back(static_cast<std::int64_t>(index.count(item)));
                 return to_numpy(std::move(counts));
             })
        .def(
            "count",
            [](const Index& index, const Rows& rows, const std::string& kernel) {
                const Batch batch = rows.against(index);
                return to_numpy(without_gil([&] {
                    std::vector<std::int64_t> counts;
                    Query query(index, kernel_named(kernel));
                    for (std::size_t row = 0; row < batch.rows; ++row) {
                        query.load(batch, row);
                        counts.push_back(static_cast<std::int64_t>(query.select(query.known())));
                    }
                    return counts;
                }));
            },
            "rows"_a, "kernel"_a)
        .def(
            "witnesses",
            [](const Index& index, const Rows& rows, Goal goal, std::size_t min_count, int max_size,
               std::int64_t budget, Run& run) {
                const Batch batch = rows.against(index);
                const Request request{goal, min_count, max_size, budget};
                return to_arrays(without_gil([&] { return find_witnesses(index, batch, request, run); }));
            },
            "rows"_a, "goal"_a, "min_count"_a, "max_size"_a, "budget"_a, "run"_a)
        .def(
            "nearest",
            [](const Index& index, const Rows& rows, Run& run) {
                const Batch batch = rows.against(index);
                const auto found = without_gil([&] { return find_nearest(index, batch, run); });
                return nb::make_tuple(gather(found, &Neighbour::row), gather(found, &Neighbour::distance));
            },
            "rows"_a, "run"_a);

    module.attr("MOST_OWN_LEVELS") = kMostOwnLevels;
    module.def(
        "similarities",
        [](Array<Code, 2> rows, Array<Code, 2> reference, Run& run) {
            const auto columns = static_cast<int>(reference.shape(1));
            require(columns && rows.shape(1) == reference.shape(1), "the tables must have the same columns");
            auto found = without_gil([&] { return similarities(span_of(rows), span_of(reference), columns, run); });
            return found ? to_numpy(std::move(*found)) : nb::none();
        },
        "rows"_a.noconvert(), "reference"_a.noconvert(), "run"_a);

    nb::class_<RarePairs>(module, "RarePairs")
        .def(nb::init<const Index&>(), "index"_a, nb::keep_alive<1, 2>())
        .def(
            "find",
            [](RarePairs& pairs, const Rows& rows, double floor, std::size_t min_seen, Run& run) {
                const Batch batch = rows.against(pairs.index());
                const auto found = without_gil([&] { return pairs.find(batch, floor, min_seen, run); });
                std::vector<Item> items;
                for (const RarePair& pair : found) items.insert(items.end(), {pair.first, pair.second});
                return nb::make_tuple(gather(items, &Item::column), gather(items, &Item::code),
                                      gather(found, &RarePair::seen), gather(found, &RarePair::expected));
            },
            "rows"_a, "floor"_a, "min_seen"_a, "run"_a);
}

// Centres that keep their arrays alive.
struct CentreArrays {
    Array<std::uint8_t, 4> windows;
    Array<std::uint8_t, 2> widths;
    Array<std::int32_t> groups;

    Centres against(const Boxes& boxes) const {
        const std::size_t rows = groups.size(), width = boxes.columns();
        require(windows.size() == rows * width * kWidths * 2 && widths.size() == rows * width,
                "the centres are not as wide as the sample");
        require(std::all_of(widths.data(), widths.data() + widths.size(), [](int each) { return each <= kWidths; }),
                "a cell has too many windows");
        return {rows, reinterpret_cast<const Window*>(windows.data()), widths.data(), groups.data()};
    }
};

nb::tuple to_arrays(const std::vector<Box>& boxes) {
    std::vector<Step> steps;
    for (const Box& box : boxes) steps.insert(steps.end(), box.steps.begin(), box.steps.end());
    return nb::make_tuple(gather(steps, &Step::column), gather(steps, &Step::width), gather(boxes, &Box::count),
                          gather(boxes, &Box::expected));
}

std::span<const std::int64_t> bounds_in(const Array<std::uint8_t>& text, const Array<std::int64_t>& offsets) {
    const auto bounds = span_of(offsets);
    require(!bounds.empty() && bounds.front() >= 0 && std::ranges::is_sorted(bounds) &&
                static_cast<std::size_t>(bounds.back()) <= text.size(),
            "the offsets must rise within the text");
    return bounds;
}

void bind_text(nb::module_& module) {
    module.def(
        "hashes_of",
        [](Array<std::uint8_t> text, Array<std::int64_t> offsets) {
            return to_numpy(hashes_of(span_of(text), bounds_in(text, offsets)));
        },
        "text"_a.noconvert(), "offsets"_a.noconvert());
    module.def(
        "places_of",
        [](Array<std::uint8_t> text, std::uint8_t byte) { return to_numpy(places_of(span_of(text), byte)); },
        "text"_a.noconvert(), "byte"_a);
    module.def(
        "number_shapes",
        [](Array<std::uint8_t> text, Array<std::int64_t> offsets, std::uint8_t mark) {
            NumberShapes shapes = number_shapes(span_of(text), bounds_in(text, offsets), mark);
            return nb::make_tuple(to_numpy(std::move(shapes.places)), to_numpy(std::move(shapes.endings)),
                                  shapes.floats);
        },
        "text"_a.noconvert(), "offsets"_a.noconvert(), "mark"_a);
}

void bind_boxes(nb::module_& module) {
    nb::class_<CentreArrays>(module, "Centres")
        .def(nb::init<Array<std::uint8_t, 4>, Array<std::uint8_t, 2>, Array<std::int32_t>>(), "windows"_a.noconvert(),
             "widths"_a.noconvert(), "groups"_a.noconvert());

    nb::class_<Boxes>(module, "Boxes")
        .def(
            "__init__",
            [](Boxes* boxes, Array<std::uint8_t, 2> cells, Array<std::int32_t> groups) {
                require(cells.shape(1) == groups.size() && groups.size(), "each row of the sample needs a group");
                new (boxes) Boxes(span_of(cells), static_cast<int>(cells.shape(0)), span_of(groups));
            },
            "cells"_a.noconvert(), "groups"_a.noconvert())
        .def(
            "rarest_pairs",
            [](const Boxes& boxes, const CentreArrays& arrays, Array<std::int32_t, 2> pairs, double floor, Run& run) {
                require(pairs.shape(1) == 2 && all_below(span_of(pairs), boxes.columns()), "a pair is two columns");
                const Centres centres = arrays.against(boxes);
                return to_arrays(without_gil([&] { return boxes.rarest_pairs(centres, span_of(pairs), floor, run); }));
            },
            "centres"_a, "pairs"_a.noconvert(), "floor"_a, "run"_a)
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

bool all_within(std::span<const std::int16_t> values, int least, int most) {
    return std::ranges::all_of(values, [=](int value) { return least <= value && value <= most; });
}

void bind_neighbours(nb::module_& module) {
    using Coordinates = Array<std::int16_t, 2>;
    constexpr int kFarthest = Neighbours::kFarthest;
    module.attr("FARTHEST") = kFarthest;
    module.attr("GREATEST_CAP") = Neighbours::kGreatestCap;
    module.attr("NO_LEVEL") = kNoLevel;
    module.def(
        "levels_of",
        [](Array<double> numbers, Array<double> cuts) {
            require(cuts.size() < kNoLevel, "there are too many cuts");
            return to_numpy(levels_of(span_of(numbers), span_of(cuts)));
        },
        "numbers"_a.noconvert(), "cuts"_a.noconvert());

    nb::class_<Neighbours>(module, "Neighbours")
        .def(
            "__init__",
            [](Neighbours* neighbours, Coordinates cells, Array<std::int32_t> groups) {
                require(cells.shape(1) == groups.size(), "each row of the sample needs a group");
                require(cells.shape(0) <= Neighbours::kMostColumns && all_within(span_of(cells), -kFarthest, kFarthest),
                        "the sample is too wide, or a coordinate too far");
                new (neighbours) Neighbours(span_of(cells), static_cast<int>(cells.shape(0)), span_of(groups));
            },
            "cells"_a.noconvert(), "groups"_a.noconvert())
        .def(
            "distances",
            [](const Neighbours& neighbours, Coordinates cells, Coordinates caps, Array<std::uint8_t, 2> stretches,
               Array<std::int32_t> groups, Run& run) {
                require(cells.size() == groups.size() * neighbours.columns() && caps.size() == cells.size() &&
                            stretches.size() == cells.size(),
                        "the rows are not as wide as the sample");
                require(all_within(span_of(cells), -kFarthest, kFarthest) &&
                            all_within(span_of(caps), 0, Neighbours::kGreatestCap),
                        "a coordinate or a cap is out of range");
                const Points points{groups.size(), cells.data(), caps.data(), stretches.data(), groups.data()};
                return to_numpy(without_gil([&] { return neighbours.distances(points, run); }));
            },
            "cells"_a.noconvert(), "caps"_a.noconvert(), "stretches"_a.noconvert(), "groups"_a.noconvert(), "run"_a);
}

WeightedRows weighted_rows(const Array<std::int32_t, 2>& cells, const Array<std::int32_t>& weights) {
    require(cells.shape(1) == weights.size(), "each row needs a weight");
    return {span_of(cells), span_of(weights)};
}

void bind_lattice(nb::module_& module) {
    module.def(
        "count_matches",
        [](Array<std::int32_t, 2> cells, Array<std::int32_t> weights, Run& run) {
            return to_numpy(without_gil([&] { return count_matches(weighted_rows(cells, weights), run); }));
        },
        "cells"_a.noconvert(), "weights"_a.noconvert(), "run"_a);
    module.attr("MOST_LATTICE_COLUMNS") = kMostLatticeColumns;
    module.def(
        "find_rare",
        [](Array<std::int32_t, 2> cells, Array<std::int32_t> weights, Array<bool> asked, std::int64_t k, bool wild,
           int max_size, std::int64_t budget, Run& run) {
            require(cells.size() && cells.shape(0) <= kMostLatticeColumns, "the table is empty or too wide");
            require(asked.size() == weights.size(), "asked must have one for each row");
            const RareQuestion question{span_of(asked), k, wild, max_size, budget};
            auto rare = without_gil([&] { return find_rare(weighted_rows(cells, weights), question, run); });
            return nb::make_tuple(to_numpy(std::move(rare.rows)), to_numpy(std::move(rare.columns)), rare.work,
                                  rare.finished);
        },
        "cells"_a.noconvert(), "weights"_a.noconvert(), "asked"_a.noconvert(), "k"_a, "wild"_a, "max_size"_a,
        "budget"_a, "run"_a);
}

RowSets row_sets(Array<std::uint64_t, 2> bits, std::size_t rows) {
    const RowSets sets{bits.data(), static_cast<int>(bits.shape(0)), rows};
    require(bits.shape(1) == sets.words(), "the bitsets do not have one bit for each row");
    return sets;
}

// For each key of some plain dicts: its distinct texts and each row's place among them, or None unless every row has a
// text there and at most `most` differ. It reads Python's own objects, which is why it is not in the core.
nb::list repeated_texts(const nb::list& rows, const nb::list& keys, std::size_t most) {
    struct Texts {
        nb::handle key;
        nb::dict places;
        std::vector<std::int32_t> index;
        bool fits = true;
        // Equal texts are often one object, whose address then saves a look-up.
        std::array<std::pair<PyObject*, std::int32_t>, 61> recent{};
    };
    std::vector<Texts> columns;
    for (const nb::handle key : keys) columns.push_back({key, {}, {}});
    for (const nb::handle row : rows) {
        require(PyDict_CheckExact(row.ptr()), "the rows must be dicts");
        for (auto& [key, places, index, fits, recent] : columns) {
            PyObject* const text = fits ? PyDict_GetItem(row.ptr(), key.ptr()) : nullptr;
            if (!(fits = text && PyUnicode_CheckExact(text))) continue;
            auto& [last, place] = recent[reinterpret_cast<std::uintptr_t>(text) % recent.size()];
            if (std::exchange(last, text) != text) {
                PyObject* const known = PyDict_GetItem(places.ptr(), text);
                place = static_cast<std::int32_t>(known ? PyLong_AsLong(known) : places.size());
                if (!known) places[nb::handle(text)] = place;
                fits = places.size() <= most;
            }
            index.push_back(place);
        }
    }
    nb::list found;
    for (auto& [key, places, index, fits, recent] : columns)
        found.append(fits ? nb::make_tuple(places.keys(), to_numpy(std::move(index))) : nb::object(nb::none()));
    return found;
}

// A Covering that keeps its arrays alive.
struct Problem {
    std::vector<int> levels;
    Array<int> rules;
    Array<int, 2> columns, codes;

    bool has(int column, int code) const {
        return column >= 0 && column < std::ssize(levels) && code >= 0 && code < levels[column];
    }

    Covering checked() const {
        require(codes.shape(1) && codes.shape(1) == columns.shape(1) && codes.size() == columns.size(),
                "a gap must have a code for each column");
        for (std::size_t i = 0; i < codes.size(); ++i) require(has(columns.data()[i], codes.data()[i]), "no such code");
        return {levels, {rules.data(), rules.size()}, {columns.data(), codes.data(), codes.shape(0), codes.shape(1)}};
    }

    std::vector<int> cells(Array<int, 2> rows) const {
        require(rows.shape(1) == levels.size(), "the rows must have a cell for each column");
        for (std::size_t i = 0; i < rows.size(); ++i) require(has(i % levels.size(), rows.data()[i]), "no such code");
        return {rows.data(), rows.data() + rows.size()};
    }
};

void bind_covering(nb::module_& module) {
    nb::class_<Problem>(module, "Covering")
        .def(nb::init<std::vector<int>, Array<int>, Array<int, 2>, Array<int, 2>>(), "levels"_a, "rules"_a.noconvert(),
             "columns"_a.noconvert(), "codes"_a.noconvert())
        .def(
            "fill",
            [](const Problem& problem, Array<int, 2> rows, Array<int, 2> valid, Run& run) {
                require(valid.shape(0) == 1, "valid must be one row");
                const auto start = problem.cells(rows), any = problem.cells(valid);
                Suite suite = without_gil([&] { return fill_gaps(problem.checked(), start, any, run); });
                return nb::make_tuple(to_numpy(std::move(suite.cells)), suite.open);
            },
            "rows"_a.noconvert(), "valid"_a.noconvert(), "run"_a)
        .def(
            "shrink",
            [](const Problem& problem, Array<int, 2> rows, std::size_t fewest, const std::vector<int>& weights,
               std::int64_t budget, Run& run) {
                std::size_t values = 0;
                for (const int count : problem.levels) values += count;
                require(weights.empty() || weights.size() == values, "there must be a weight for each value");
                const auto start = problem.cells(rows);
                Suite suite =
                    without_gil([&] { return shrink_suite(problem.checked(), start, fewest, weights, budget, run); });
                return nb::make_tuple(to_numpy(std::move(suite.cells)), suite.work);
            },
            "rows"_a.noconvert(), "fewest"_a, "weights"_a, "budget"_a, "run"_a);
}

void bind_beam(nb::module_& module) {
    using Terms = const std::vector<Term>&;
    using Set = Array<Word>;
    static constexpr auto checked = [](const TermSearch& search, Terms terms) -> Terms {
        for (const Term& term : terms) require(all_below(term, search.literals().size()), "no such literal");
        return terms;
    };
    static constexpr auto objective = [](const TermSearch& search, Set wanted, Set unwanted, double penalty,
                                         double price, bool is_exact) {
        const RowBits all = search.literals().all_rows();
        require(wanted.size() == all.size() && unwanted.size() == all.size(), "a set must have a bit for each row");
        for (std::size_t w = 0; w < all.size(); ++w)
            require(!(wanted(w) & unwanted(w)) && !((wanted(w) | unwanted(w)) & ~all[w]), "the sets do not fit");
        require(penalty >= 0 && price >= 0, "the penalty and the price must not be negative");
        const auto copy = [](Set rows) { return RowBits(rows.data(), rows.data() + rows.size()); };
        return Objective{copy(wanted), copy(unwanted), penalty, price, is_exact};
    };
    nb::class_<Literals>(module, "Literals")
        .def(nb::init<int>(), "rows"_a)
        .def(
            "add_bitsets",
            [](Literals& literals, Array<Word, 2> holds) {
                require(holds.shape(0) == literals.words(), "holds must have a line for each 64 rows");
                literals.add_bitsets(holds.data(), holds.shape(1));
            },
            "holds"_a.noconvert())
        .def(
            "add_coded",
            [](Literals& literals, Array<std::int32_t> codes, int bits, bool ordered) {
                const auto fits = [&](std::int32_t code) { return -1 <= code && code <= bits; };
                require(codes.size() == literals.rows() && std::ranges::all_of(span_of(codes), fits), "no such code");
                literals.add_coded({span_of(codes), bits, ordered});
            },
            "codes"_a.noconvert(), "bits"_a, "ordered"_a);
    nb::class_<TermSearch>(module, "TermSearch")
        .def(
            "__init__",
            [](TermSearch* search, Literals& literals, std::vector<int> families, std::vector<double> costs,
               std::size_t max_length) {
                require(families.size() == literals.size() && costs.size() == literals.size(),
                        "each literal needs a family and a cost");
                new (search) TermSearch(std::exchange(literals, Literals(0)), families, costs, max_length);
            },
            "literals"_a, "families"_a, "costs"_a, "max_length"_a)
        .def("description",
             [](const TermSearch& search, const Term& term) { return search.description(checked(search, {term})[0]); })
        .def("covered",
             [](TermSearch& search, Terms terms) { return to_numpy(search.covered(checked(search, terms))); })
        .def("cover",
             [](TermSearch& search, Set wanted, Set unwanted, double penalty, double price, bool is_exact, Terms given,
                std::size_t most, std::size_t width, Run& run) {
                 const Objective aim = objective(search, wanted, unwanted, penalty, price, is_exact);
                 return without_gil([&] { return search.cover(aim, checked(search, given), most, width, run); });
             })
        .def("revise", [](TermSearch& search, Set wanted, Set unwanted, double penalty, double price, bool is_exact,
                          Terms terms, std::size_t width, Run& run) {
            const Objective aim = objective(search, wanted, unwanted, penalty, price, is_exact);
            return without_gil([&] { return search.revise(aim, checked(search, terms), width, run); });
        });
}

void bind_measures(nb::module_& module) {
    using Bits = Array<std::uint64_t, 2>;
    using Ints = const std::vector<int>&;
    module.attr("VALUE_LANES") = kValueLanes;
    module.def(
        "scan_coverage",
        [](Bits bits, std::size_t rows, Ints starts, Ints first, std::size_t count, Run& run) {
            require(!starts.empty() && starts[0] == 0 && std::ranges::is_sorted(starts), "starts must rise from 0");
            require(bits.shape(0) == (rows + 63) / 64 && std::cmp_equal(bits.shape(1), starts.back() + kValueLanes),
                    "bits must have a line for each 64 rows, and a word for each value");
            require(!first.empty() && all_below(first, starts.size() - 1) &&
                        std::ranges::adjacent_find(first, std::greater_equal{}) == first.end(),
                    "first must list columns in ascending order");
            Scan scan = without_gil([&] { return scan_coverage({bits.data(), rows, starts}, first, count, run); });
            return nb::make_tuple(to_numpy(std::move(scan.columns)), to_numpy(std::move(scan.present)), scan.work);
        },
        "bits"_a.noconvert(), "rows"_a, "starts"_a, "first"_a, "count"_a, "run"_a);

    nb::class_<Branch>(module, "Branch")
        .def_ro("value", &Branch::value)
        .def_ro("columns", &Branch::columns)
        .def_ro("work", &Branch::work)
        .def_ro("finished", &Branch::finished);
    module.def(
        "most_patterns",
        [](Bits bits, std::size_t rows, Ints branches, int size, std::int64_t floor, std::int64_t ceiling,
           std::int64_t budget, Run& run) {
            require(size >= 1 && all_below(branches, bits.shape(0)), "a branch and a size of 1 or more are needed");
            return without_gil(
                [&] { return most_patterns(row_sets(bits, rows), branches, size, floor, ceiling, budget, run); });
        },
        "bits"_a.noconvert(), "rows"_a, "branches"_a, "size"_a, "floor"_a, "ceiling"_a, "budget"_a, "run"_a);
    module.def(
        "count_shattered",
        [](Bits bits, std::size_t rows, Ints branches, Ints copies, std::int64_t budget, Run& run) {
            require(all_below(branches, bits.shape(0)) && copies.size() == bits.shape(0),
                    "branches and copies must match the columns");
            return without_gil([&] { return count_shattered(row_sets(bits, rows), branches, copies, budget, run); });
        },
        "bits"_a.noconvert(), "rows"_a, "branches"_a, "copies"_a, "budget"_a, "run"_a);

    using Longs = Array<std::int64_t>;
    using Members = Array<std::int32_t>;
    module.def(
        "sparse_shattered",
        [](Longs row_starts, Members points, Longs point_starts, Members rows, Ints firsts, Ints ends, int size,
           Longs copies, std::int64_t budget, Run& run) {
            const SparseClass concepts{{span_of(row_starts), span_of(points)}, {span_of(point_starts), span_of(rows)}};
            require(row_starts.size() && point_starts.size() && points.size() == rows.size(), "the lists must match");
            require(firsts.size() == ends.size() && all_below(firsts, point_starts.size()) &&
                        all_below(ends, point_starts.size()) &&
                        (!copies.size() || copies.size() + 1 == point_starts.size()),
                    "branches and copies must match the points");
            require(2 <= size && size <= 30, "the size must be from 2 to 30");
            return without_gil(
                [&] { return sparse_shattered(concepts, firsts, ends, size, span_of(copies), budget, run); });
        },
        "row_starts"_a.noconvert(), "points"_a.noconvert(), "point_starts"_a.noconvert(), "rows"_a.noconvert(),
        "firsts"_a, "ends"_a, "size"_a, "copies"_a.noconvert(), "budget"_a, "run"_a);
}

void bind_drift(nb::module_& module) {
    using Bytes = Array<std::uint8_t, 2>;
    using Ints = const std::vector<int>&;
    const auto rise_from_zero = [](Ints starts) {
        return !starts.empty() && !starts[0] && std::ranges::is_sorted(starts);
    };
    module.attr("SPLITS") = kSplits;
    module.attr("MOST_CLUSTER_COLUMNS") = kMostClusterColumns;

    nb::class_<Splits>(module, "Splits")
        .def(
            "__init__",
            [](Splits* splits, Bytes is_new) {
                require(is_new.shape(0) == kSplits && is_new.shape(1) - 1 < Splits::kMostRows, "the splits do not fit");
                new (splits) Splits(span_of(is_new));
            },
            "is_new"_a.noconvert())
        .def(
            "tally",
            [=](const Splits& splits, Array<std::uint16_t, 2> cells, Ints starts, Run& run) {
                const std::size_t rows = splits.rows();
                require(rise_from_zero(starts) && cells.size() == (starts.size() - 1) * rows, "the cells do not fit");
                for (std::size_t c = 0; c + 1 < starts.size(); ++c)
                    require(std::ranges::max(span_of(cells).subspan(c * rows, rows)) < starts[c + 1] - starts[c],
                            "a cell has no level");
                return to_numpy(without_gil([&] { return splits.tally(span_of(cells), starts, run); }));
            },
            "cells"_a.noconvert(), "starts"_a, "run"_a)
        .def(
            "clusters",
            [](const Splits& splits, Bytes places, Array<bool> ordered, Ints centres, Ints sizes, Run& run) {
                require(ordered.size() - 1 < kMostClusterColumns && places.size() == ordered.size() * splits.rows(),
                        "the places do not fit");
                require(all_below(centres, splits.rows()) && !sizes.empty() && std::ranges::is_sorted(sizes),
                        "centres must be rows, and sizes must rise");
                Clusters found = without_gil(
                    [&] { return scan_clusters(splits, span_of(places), span_of(ordered), centres, sizes, run); });
                return nb::make_tuple(to_numpy(std::vector(found.strongest.begin(), found.strongest.end())),
                                      to_numpy(std::move(found.rows)));
            },
            "places"_a.noconvert(), "ordered"_a.noconvert(), "centres"_a, "sizes"_a, "run"_a);

    nb::class_<DriftScan>(module, "DriftScan")
        .def(
            "__init__",
            [=](DriftScan* scan, const Splits& splits, Bytes cells, Bytes spans, Ints starts, double min_size) {
                require(rise_from_zero(starts) && cells.size() == (starts.size() - 1) * splits.rows() &&
                            std::cmp_equal(spans.size(), starts.back() * sizeof(Span)),
                        "the cells or the spans do not fit");
                const std::span all(reinterpret_cast<const Span*>(spans.data()), starts.back());
                require(std::ranges::all_of(all, [](Span s) { return s.first <= s.last; }), "a span runs backwards");
                new (scan) DriftScan(splits, span_of(cells), all, starts, min_size);
            },
            "splits"_a, "cells"_a.noconvert(), "spans"_a.noconvert(), "starts"_a, "min_size"_a, nb::keep_alive<1, 2>())
        .def("scan_pairs",
             [](DriftScan& scan, Run& run) { return to_numpy(without_gil([&] { return scan.scan_pairs(run); })); })
        .def("scan_triples",
             [](DriftScan& scan, Array<std::int32_t, 2> triples, Run& run) {
                 require(triples.shape(1) == 3 && all_below(span_of(triples), scan.columns()), "a triple is 3 columns");
                 for (std::size_t i = 0; i < triples.shape(0); ++i)
                     require(triples(i, 0) < triples(i, 1) && triples(i, 1) < triples(i, 2), "a triple must rise");
                 without_gil([&] { scan.scan_triples(span_of(triples), run); });
             })
        .def("strongest", [](const DriftScan& scan) { return to_numpy(scan.strongest()); })
        .def("loads", [](const DriftScan& scan) { return to_numpy(scan.loads()); })
        .def("load_scores", [](const DriftScan& scan,
                               Run& run) { return to_numpy(without_gil([&] { return scan.load_scores(run); })); })
        .def("leads", [](const DriftScan& scan) {
            const std::vector<Lead> leads = scan.leads();
            std::vector<std::int32_t> spans;
            for (const Lead& lead : leads) spans.insert(spans.end(), lead.spans.begin(), lead.spans.end());
            return nb::make_tuple(to_numpy(std::move(spans)), gather(leads, [](Lead lead) { return +lead.family; }),
                                  gather(leads, &Lead::strength));
        });
}

}  // namespace

NB_MODULE(_core, module) {
    nb::set_leak_warnings(false);  // A daemon thread rightly holds its index until the process ends.
    bind_run(module);
    bind_search(module);
    bind_covering(module);
    bind_beam(module);
    module.def("repeated_texts", &repeated_texts, "rows"_a, "keys"_a, "most"_a);
    bind_text(module);
    bind_boxes(module);
    bind_neighbours(module);
    bind_lattice(module);
    bind_measures(module);
    bind_drift(module);
}
