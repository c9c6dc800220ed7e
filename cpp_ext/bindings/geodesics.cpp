// Binds the geodesic distance transforms.
#include <pybind11/functional.h>

#include "bindings/arrays.hpp"
#include "geodesics/sight_lines.hpp"
#include "geodesics/windows.hpp"

namespace geomot {
namespace {

py::tuple as_tuple(Distances found) {
  return py::make_tuple(array_from(std::move(found.values)), array_from(std::move(found.seeds)));
}

SurfaceGeodesics make_surface(const Array<double>& points, const Ints& faces, const Ints& edges,
                              const Array<bool>& is_singular) {
  const std::size_t count = rows_of(points, 3);
  require_size(edges, 3 * rows_of(faces, 3));
  return {span_of(points), numbers_below(faces, count), numbers_below(edges, edges.size()),
          span_of(is_singular, count)};
}

py::tuple on_surface(const SurfaceGeodesics& self, const Array<double>& offsets,
                     const SurfaceGeodesics::Guard& guard) {
  const auto given = span_of(offsets, self.is_pseudo_source.size());
  return as_tuple(with_team(1, [&](Team& team) { return self.transform(given, guard, team); }));
}

SolidGeodesics make_solid(const Array<double>& nodes, const Ints& corners, const Ints& neighbours,
                          const Ints& incidences, const Ints& links, const Array<double>& apart,
                          const Ints& order) {
  const std::size_t node_count = rows_of(nodes, 3);
  const std::size_t cell_count = rows_of(corners, 4);
  require(node_count > 0, "there are no nodes");
  require_size(order, node_count);
  require_size(neighbours, corners.size());
  const auto pairs = span_of(incidences, 2 * rows_of(incidences, 2));
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    const auto number = static_cast<std::size_t>(pairs[k]);
    require(number < (k % 2 ? cell_count : node_count), "a number is out of range");
  }
  return {span_of(nodes),
          numbers_below(corners, node_count),
          numbers_below(neighbours, cell_count, -1),
          pairs,
          numbers_below(links, node_count),
          span_of(apart, nodes.size()),
          numbers_below(order, node_count)};
}

py::tuple in_solid(const SolidGeodesics& self, const Array<double>& offsets) {
  const auto given = span_of(offsets);
  require(given.size() <= self.size(), "there are more offsets than nodes");
  return as_tuple(with_team(1, [&](Team& team) { return self.transform(given, team); }));
}

py::array locate(const Array<double>& points, const Ints& corners, const Array<double>& queries,
                 int workers) {
  constexpr std::size_t kQueriesPerThread = 2000;
  require(rows_of(corners, 4) > 0, "there are no tetrahedra");
  const auto cells = numbers_below(corners, rows_of(points, 3));
  const int useful = useful_workers(workers, rows_of(queries, 3), kQueriesPerThread);
  return array_from(with_team(useful, [&](Team& team) {
    return locate_in_tetrahedra(span_of(points), cells, span_of(queries), team);
  }));
}

}  // namespace

void bind_geodesics(py::module_& module) {
  py::class_<SurfaceGeodesics>(module, "SurfaceGeodesics")
      .def(py::init(&make_surface))
      .def("transform", &on_surface);
  py::class_<SolidGeodesics>(module, "SolidGeodesics")
      .def(py::init(&make_solid))
      .def("transform", &in_solid);
  module.def("locate_in_tetrahedra", &locate);
}

}  // namespace geomot
