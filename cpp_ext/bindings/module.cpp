// The extension module `geomot._core`. Each `bind_` function is in the file of its name.
#include "bindings/arrays.hpp"

namespace geomot {
void bind_points(py::module_& module);
void bind_diagrams(py::module_& module);
void bind_grids(py::module_& module);
void bind_meshes(py::module_& module);
void bind_walls(py::module_& module);
void bind_linalg(py::module_& module);
void bind_surfaces(py::module_& module);
void bind_remeshing(py::module_& module);
void bind_flows(py::module_& module);
void bind_splitting(py::module_& module);
void bind_lattices(py::module_& module);
void bind_geodesics(py::module_& module);

namespace {

py::object call_with_check(const py::function& work, const py::function& check) {
  struct Restore {
    py::handle outer;
    ~Restore() { stop_check = outer; }
  } const restore{std::exchange(stop_check, check)};
  return work();
}

}  // namespace
}  // namespace geomot

PYBIND11_MODULE(_core, module) {
  module.doc() = "The hot kernels of geomot. Their types and meaning are in _core.pyi.";
  module.def("call_with_check", &geomot::call_with_check);
  geomot::bind_points(module);
  geomot::bind_diagrams(module);
  geomot::bind_grids(module);
  geomot::bind_meshes(module);
  geomot::bind_walls(module);
  geomot::bind_linalg(module);
  geomot::bind_surfaces(module);
  geomot::bind_remeshing(module);
  geomot::bind_flows(module);
  geomot::bind_splitting(module);
  geomot::bind_lattices(module);
  geomot::bind_geodesics(module);
}
