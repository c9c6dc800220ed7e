// Binds the domains that are made of simplices: enclosures, elements and surfaces in space.
#include "bindings/densities.hpp"
#include "integration/elements.hpp"
#include "integration/wall_sweep.hpp"
#include "surface/closest.hpp"
#include "surface/crossings.hpp"
#include "surface/intersections.hpp"
#include "surface/restrict.hpp"

namespace geomot {
namespace {

constexpr std::size_t kQueriesPerTask = 256;

template <int D>
py::array values_at(const Enclosure<D>& enclosure, const Array<double>& points, int workers) {
  const std::size_t count = rows_of(points, D);
  Buffer<double> table(2 * count);
  with_team(workers, [&](Team& team) {
    team.for_ranges(count, kQueriesPerTask, [&](std::size_t begin, std::size_t end) {
      for (std::size_t k = begin; k < end; ++k) {
        const Vec<D> point = Vec<D>::load(points.data() + D * k);
        const Values values = enclosure.values_at(point, Vec<D>::filled(0));
        table[2 * k] = values.indicator;
        table[2 * k + 1] = values.density;
      }
    });
  });
  return array_from(std::move(table), 2);
}

template <int D>
void bind_dimension(py::module_& module, const char* enclosure_name, const char* elements_name) {
  bind_density<D, Enclosure<D>>(module, enclosure_name)
      .def(from_simplices<Enclosure<D>, typename Enclosure<D>::Walls>())
      .def("values_at", &values_at<D>);
  bind_density<D, Elements<D>>(module, elements_name)
      .def(from_simplices<Elements<D>, typename Elements<D>::Simplices>());
}

py::object restrict_diagram(const Triangles& triangles, const Frame<3>& frame,
                            const Array<double>& points, const Array<double>& potentials,
                            const std::optional<Array<double>>& floors, bool moments,
                            bool list_overlaps, int workers) {
  constexpr int kCellRank = 2;
  Diagram<3> diagram(frame, sites_of<3>(points, potentials), kCellRank);
  require(std::ranges::all_of(span_of(potentials), [](double each) { return each < kInfinity; }),
          "a potential is not a number, or is infinite");
  std::vector<std::int32_t> overlaps;
  const SurfaceRequest request{.floors = span_or_empty(floors, diagram.size()),
                               .moments = moments,
                               .overlaps = list_overlaps ? &overlaps : nullptr};
  std::optional<DensityIntegrals> density = with_team(
      workers, [&](Team& team) { return restrict_to(triangles, diagram, request, team); });
  if (!density) return py::none();
  return py::make_tuple(std::move(diagram), std::move(*density),
                        array_from(std::move(overlaps), 2));
}

py::tuple closest_points(const Triangles& triangles, const Array<double>& points, bool needs_mass,
                         int workers) {
  const auto count = static_cast<py::ssize_t>(rows_of(points, 3));
  py::array_t<double> found({count, py::ssize_t{3}});
  double* const out = found.mutable_data();
  py::array_t<std::int32_t> homes(count);
  std::int32_t* const rows = homes.mutable_data();
  with_team(workers, [&](Team& team) {
    team.for_ranges(count, kQueriesPerTask, [&](std::size_t begin, std::size_t end) {
      std::size_t triangle = 0;  // Each search starts from the last one's result.
      for (std::size_t k = begin; k < end; ++k) {
        const Vec<3> point = Vec<3>::load(points.data() + 3 * k);
        closest_point(triangles, point, needs_mass, triangle).store(out + 3 * k);
        rows[k] = triangles[triangle].number;
      }
    });
  });
  return py::make_tuple(found, homes);
}

py::array pierced_by(const Triangles& triangles, const Array<double>& segments, int workers) {
  Buffer<std::int8_t> found(rows_of(segments, 6));
  with_team(workers, [&](Team& team) {
    team.for_ranges(found.size(), 2 * kQueriesPerTask, [&](std::size_t begin, std::size_t end) {
      for (std::size_t k = begin; k < end; ++k) {
        const double* ends = segments.data() + 6 * k;
        found[k] = pierces(triangles, Vec<3>::load(ends), Vec<3>::load(ends + 3));
      }
    });
  });
  return array_from(std::move(found));
}

py::tuple list_intersections(const Triangles& triangles, double tolerance, std::size_t limit,
                             int workers) {
  const auto found = with_team(
      workers, [&](Team& team) { return self_intersections(triangles, tolerance, limit, team); });
  Buffer<std::int32_t> pairs(2 * found.size());
  Buffer<double> points(3 * found.size());
  for (std::size_t k = 0; k < found.size(); ++k) {
    pairs[2 * k] = found[k].first;
    pairs[2 * k + 1] = found[k].second;
    found[k].point.store(&points[3 * k]);
  }
  return py::make_tuple(array_from(std::move(pairs), 2), array_from(std::move(points), 3));
}

}  // namespace

void bind_meshes(py::module_& module) {
  bind_dimension<2>(module, "Enclosure2", "Elements2");
  bind_dimension<3>(module, "Enclosure3", "Elements3");
  py::class_<Triangles>(module, "Triangles")
      .def(from_simplices<Triangles, Triangles>())
      .def("closest", &closest_points)
      .def("pierced_by", &pierced_by)
      .def("self_intersections", &list_intersections)
      .def("restrict", &restrict_diagram);
}

}  // namespace geomot
