// What the bindings of all kinds of density share.
#pragma once

#include <optional>

#include "bindings/frames.hpp"
#include "integration/integrate.hpp"

namespace geomot {

// Binds a class that holds a `Domain`, as a base or by being one, with its method `integrate`.
template <int D, class Domain, class Holder = Domain>
py::class_<Holder> bind_density(py::module_& module, const char* name) {
  py::class_<Holder> bound(module, name);
  bound.def("integrate",
            [](const Holder& self, const Diagram<D>& diagram,
               const std::optional<Array<double>>& squared_radii, bool moments, int workers) {
              const auto caps = span_or_empty(squared_radii, diagram.size());
              return with_team(workers, [&](Team& team) {
                return integrate(diagram, static_cast<const Domain&>(self), caps, moments, team);
              });
            });
  return bound;
}

// A constructor from an array of corners and one of values, for a class made of a `SimplexSet`.
template <class Class, class Set>
auto from_simplices() {
  return py::init([](const Array<double>& corners, const Array<double>& values, int workers) {
    using Simplex = typename Set::Simplex;
    const std::size_t count = rows_of(values, sizeof(Simplex::values) / sizeof(double));
    const auto flat = span_of(corners, count * sizeof(Simplex::corners) / sizeof(double));
    require(count > 0, "there are no simplices");
    return with_team(workers, [&](Team& team) { return Class{Set(flat, values.data(), team)}; });
  });
}

}  // namespace geomot
