// The core as the module unseen._core. Arrays are never converted, and every search releases the GIL.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "kernel.hpp"

NB_MODULE(_core, module) { module.def("kernels", &unseen::kernel_names); }
