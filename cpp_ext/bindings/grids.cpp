// Binds the densities that fill their frame: uniform, and on pixels or voxels.
#include "bindings/densities.hpp"
#include "integration/image.hpp"
#include "integration/voxels.hpp"

namespace geomot {
namespace {

template <int D>
struct BackedGrid : PixelGrid<D> {
  Array<double> values;  // Keeps alive what the grid reads.
};

template <int D>
void bind_grid(py::module_& module, const char* name, const char* uniform_name) {
  bind_density<D, Uniform<D>>(module, uniform_name).def(py::init<>());
  bind_density<D, PixelGrid<D>, BackedGrid<D>>(module, name)
      .def(py::init([](const Array<double>& values, const Array<double>& lower,
                       const Array<double>& upper) {
        require(values.ndim() == D && values.size() > 0, "the grid has the wrong number of axes");
        Pixel<D> shape;
        std::copy_n(values.shape(), D, shape.begin());
        const Bounds<D> box{vec_of<D>(lower), vec_of<D>(upper)};
        return BackedGrid<D>{PixelGrid<D>(values.data(), shape, box), values};
      }));
}

}  // namespace

void bind_grids(py::module_& module) {
  bind_grid<2>(module, "Grid2", "Uniform2");
  bind_grid<3>(module, "Grid3", "Uniform3");
}

}  // namespace geomot
