// An extension with hooks of its own, which knows nothing of the package.
#include <pybind11/pybind11.h>
#include <scopestats.hpp>

PYBIND11_MODULE(native, module) {
    module.def("run", [](const pybind11::object &callback) {
        SCOPESTATS_SCOPE("native");
        SCOPESTATS_COUNT("calls", 1);
        callback();
    });
}
