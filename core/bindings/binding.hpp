// What all bindings share. Arrays are never converted, and every search releases the GIL.
#pragma once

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
#include <span>
#include <stdexcept>
#include <thread>
#include <utility>

#include "run.hpp"

namespace unseen {

namespace nb = nanobind;
using namespace nb::literals;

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
inline thread_local PyThreadState* python_thread = nullptr;

inline void release_gil() { python_thread = PyEval_SaveThread(); }

inline void take_gil() {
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
inline void poll_python(nb::handle progress, std::size_t done) {
    const Scope<take_gil, release_gil> taken;
    outliving_python([&] {  // Python code gives up the GIL now and then, and asks for it again.
        if (PyErr_CheckSignals() || progress.is_none()) return;
        Py_XDECREF(PyObject_CallFunction(progress.ptr(), "n", static_cast<Py_ssize_t>(done)));
    });
    if (PyErr_Occurred()) throw nb::python_error();
}

inline void require(bool holds, const char* message) {
    if (!holds) throw std::invalid_argument(message);
}

template <class Cells>
auto span_of(const Cells& array) {
    return std::span(array.data(), array.size());
}

bool all_below(const auto& values, std::size_t end) {
    return std::ranges::all_of(values, [&](auto value) { return value >= 0 && std::cmp_less(value, end); });
}
void bind_run(nb::module_& module);
void bind_search(nb::module_& module);
void bind_boxes(nb::module_& module);
void bind_neighbours(nb::module_& module);
void bind_text(nb::module_& module);
void bind_disclosure(nb::module_& module);
void bind_covering(nb::module_& module);
void bind_measures(nb::module_& module);
void bind_beam(nb::module_& module);
void bind_drift(nb::module_& module);
void bind_forest(nb::module_& module);

}  // namespace unseen
