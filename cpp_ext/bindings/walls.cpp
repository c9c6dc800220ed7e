// Binds what is asked of an enclosure besides its integrals: samples, and runs of pixels.
#include "bindings/arrays.hpp"
#include "walls/poisson.hpp"
#include "walls/scan_lines.hpp"

namespace geomot {
namespace {

template <int D>
py::array poisson_points(const Enclosure<D>& enclosure, double intensity, std::uint64_t seed) {
  require(intensity > 0 && intensity < kInfinity, "the intensity is out of range");
  const auto draw = [&](Team& team) {
    return PoissonProcess<D>(enclosure, intensity, seed, team).draw();
  };
  return array_from(with_team(1, draw), D);
}

template <int D>
py::array runs_of(const Enclosure<D>& enclosure, const Array<double>& starts, int axis, double step,
                  std::int64_t length) {
  require(axis >= 0 && axis < D && step > 0 && length > 0, "the rows are malformed");
  const auto points = span_of(starts, D * rows_of(starts, D));
  return array_from(with_team(
      1, [&](Team& team) { return run_starts(enclosure, points, axis, step, length, team); }));
}

}  // namespace

void bind_walls(py::module_& module) {
  module.def("poisson_points", &poisson_points<2>);
  module.def("poisson_points", &poisson_points<3>);
  module.def("run_starts", &runs_of<2>);
  module.def("run_starts", &runs_of<3>);
}

}  // namespace geomot
