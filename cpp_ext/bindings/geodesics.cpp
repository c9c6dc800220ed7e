#include "bindings/arrays.hpp"

namespace geomot {

void bind_geodesics(py::module_&) {}

}  // namespace geomot
