#include "bindings/arrays.hpp"

namespace geomot {

void bind_splitting(py::module_&) {}

}  // namespace geomot
