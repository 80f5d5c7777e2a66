// The core as the module unseen._core.
#include "binding.hpp"

using namespace unseen;

NB_MODULE(_core, module) {
    nb::set_leak_warnings(false);  // A daemon thread rightly holds its index until the process ends.
    bind_run(module);
    bind_search(module);
    bind_covering(module);
    bind_beam(module);
    bind_text(module);
    bind_boxes(module);
    bind_neighbours(module);
    bind_disclosure(module);
    bind_measures(module);
    bind_drift(module);
    bind_forest(module);
}
