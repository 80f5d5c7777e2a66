// The loops over the text of files and of lists of rows.
#include "text.hpp"

#include "binding.hpp"

namespace unseen {
namespace {

std::span<const std::int64_t> bounds_in(const Array<std::uint8_t>& text, const Array<std::int64_t>& offsets) {
    const auto bounds = span_of(offsets);
    require(!bounds.empty() && bounds.front() >= 0 && std::ranges::is_sorted(bounds) &&
                static_cast<std::size_t>(bounds.back()) <= text.size(),
            "the offsets must rise within the text");
    return bounds;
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

}  // namespace

void bind_text(nb::module_& module) {
    module.def("repeated_texts", &repeated_texts, "rows"_a, "keys"_a, "most"_a);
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

}  // namespace unseen
