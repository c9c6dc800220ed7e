#include "bindings/arrays.hpp"
#include "integration/image.hpp"
#include "integration/integrate.hpp"

namespace geomot {
namespace {

// A domain with the array that it reads.
template <class Domain>
struct Backed {
  Array<double> values;
  Domain domain;
};

template <int D>
Bounds<D> bounds_of(const Array<double>& lower, const Array<double>& upper) {
  return {Vec<D>::load(span_of(lower, D).data()), Vec<D>::load(span_of(upper, D).data())};
}

}  // namespace

void bind_densities(py::module_& module) {
  py::class_<Backed<Image>>(module, "Image")
      .def(py::init(
          [](const Array<double>& values, const Array<double>& lower, const Array<double>& upper) {
            require(values.ndim() == 2 && values.size() > 0, "an image has two axes");
            const std::int64_t shape[2] = {values.shape(0), values.shape(1)};
            return Backed<Image>{values, Image(values.data(), shape, bounds_of<2>(lower, upper))};
          }))
      .def("integrate",
           [](const Backed<Image>& self, const Diagram<2>& diagram, bool moments, int workers) {
             return with_team(workers, [&](Team& team) {
               return integrate(diagram, self.domain, moments, team);
             });
           });
}

}  // namespace geomot
