#include "bindings/arrays.hpp"

namespace geomot {

void bind_lattices(py::module_&) {}

}  // namespace geomot
