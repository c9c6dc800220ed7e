#include "bindings/arrays.hpp"

namespace geomot {

void bind_flows(py::module_&) {}

}  // namespace geomot
