// The loops over the text of files and of lists of rows.
#include "tables/text.hpp"

#include "binding.hpp"
#include "tables/plain_numbers.hpp"
#include "tables/texts.hpp"

namespace unseen {
namespace {

// The memory of an object that does not move it, as bytes and Arrow's buffers do not.
Text bytes_of(nb::handle object) {
    Py_buffer view;
    if (PyObject_GetBuffer(object.ptr(), &view, PyBUF_SIMPLE)) throw nb::python_error();
    const Text bytes(static_cast<const std::uint8_t*>(view.buf), view.len);
    PyBuffer_Release(&view);
    return bytes;
}

// A view of Arrow's arrays of large strings.
Texts view_of(const nb::list& arrays) {
    Texts texts{{}, 0, std::make_shared<nb::tuple>(arrays)};
    for (const nb::handle array : arrays) {
        const std::size_t size = nb::len(array), start = nb::cast<std::size_t>(array.attr("offset"));
        if (size == 0) continue;
        const nb::object buffers = array.attr("buffers")();
        const Text bounds = bytes_of(buffers[1]), bytes = buffers[2].is_none() ? Text() : bytes_of(buffers[2]);
        require(bounds.size() / sizeof(std::int64_t) > start + size, "the offsets must have 64 bits");
        const std::span offsets(reinterpret_cast<const std::int64_t*>(bounds.data()) + start, size + 1);
        std::uint64_t signs = offsets[0];
        for (std::size_t i = 0; i < size; ++i) signs |= offsets[i + 1] | (std::uint64_t(offsets[i + 1]) - offsets[i]);
        require(signs >> 63 == 0 && offsets.back() <= std::ssize(bytes), "the offsets must rise within the text");
        texts.pieces.push_back({reinterpret_cast<const char*>(bytes.data()), offsets});
        texts.size += size;
    }
    return texts;
}

nb::object to_string(std::string_view text) {
    PyObject* const string = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), nullptr);
    if (!string) throw nb::python_error();
    return nb::steal(string);
}

// The first result of `tell` that is not None, for the texts that `find` shows it.
template <auto find>
nb::object first_told(const Texts& texts, const nb::callable& tell) {
    nb::object told = nb::none();
    find(texts, [&](std::string_view text) { return !(told = tell(to_string(text))).is_none(); });
    return told;
}

void bind_texts(nb::module_& module) {
    nb::class_<Texts>(module, "Texts")
        .def("__init__", [](Texts* self, const nb::list& arrays) { new (self) Texts(view_of(arrays)); })
        .def("__len__", [](const Texts& texts) { return texts.size; })
        .def("strings",
             [](const Texts& texts) {
                 nb::list strings;
                 texts.each([&](std::size_t, std::string_view text) { strings.append(to_string(text)); });
                 return strings;
             })
        .def("buffers",
             [](const Texts& texts) {
                 require(texts.pieces.size() == 1, "the texts must be in one piece");
                 const auto [bytes, offsets] = texts.pieces[0];
                 return nb::make_tuple(nb::bytes(bytes, offsets.back()),
                                       nb::bytes(offsets.data(), offsets.size_bytes()));
             })
        .def("take",
             [](const Texts& texts, Array<std::int64_t> rows) {
                 require(all_below(span_of(rows), texts.size) && std::ranges::is_sorted(span_of(rows)),
                         "the rows must rise within the texts");
                 return take(texts, span_of(rows));
             })
        .def("hashes", [](const Texts& texts) { return to_numpy(hashes_of(texts)); })
        .def("glance",
             [](const Texts& texts) {
                 const Glance found = glance(texts);
                 return nb::make_tuple(found.beyond_ascii, found.has_empty, found.has_padding);
             })
        .def("rows_holding",
             [](const Texts& texts, const std::vector<std::uint32_t>& characters) {
                 return to_numpy(rows_holding(texts, characters));
             })
        .def("emptied",
             [](const Texts& texts, const std::vector<std::string>& markers) -> nb::object {
                 auto found = emptied(texts, markers);
                 if (!found) return nb::none();
                 return nb::make_tuple(std::move(found->texts), found->found);
             })
        .def("packed",
             [](const Texts& texts, std::size_t widest) -> nb::object {
                 auto found = packed(texts, widest);
                 if (!found) return nb::none();
                 return to_numpy(std::move(found->bytes)).attr("view")("S" + std::to_string(found->width));
             })
        .def("plain_numbers",
             [](const Texts& texts, char mark) {
                 auto [integers, places, endings, kept] = without_gil([&] { return plain_numbers(texts, mark); });
                 return nb::make_tuple(integers ? nb::object(to_numpy(std::move(*integers))) : nb::none(),
                                       to_numpy(std::move(places)), to_numpy(std::move(endings)), take(texts, kept));
             })
        .def("first_of_marked_numbers", &first_told<find_marked_number>)
        .def("first_of_years_last", &first_told<find_year_last>);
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
    bind_texts(module);
    nb::class_<ByteCounts>(module, "ByteCounts")
        .def_ro("line_feeds", &ByteCounts::line_feeds)
        .def_ro("quotes", &ByteCounts::quotes)
        .def_ro("returns", &ByteCounts::returns)
        .def_ro("has_nul", &ByteCounts::has_nul)
        .def_ro("is_ascii", &ByteCounts::is_ascii);
    module.def("count_bytes", [](nb::handle text) { return count_bytes(bytes_of(text)); });
    module.def("count_lone_returns", [](nb::handle text) { return count_lone_returns(bytes_of(text)); });
    module.def("outline", [](nb::handle object, char separator, std::int64_t first_line) -> nb::object {
        const Text text = bytes_of(object);
        require(text.empty() || text.back() == '\n', "the text must end with a line feed");
        auto found = outline(text, separator, first_line);
        if (!found) return nb::none();
        return nb::make_tuple(to_numpy(std::move(found->lines)), to_numpy(std::move(found->padding)), found->width,
                              found->longest, found->quoted, found->line_breaks);
    });
}

}  // namespace unseen
