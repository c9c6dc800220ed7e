// Binds the triangle mesh that does not change, and what is measured on it.
#include "bindings/arrays.hpp"
#include "remeshing/flatness.hpp"
#include "remeshing/tangles.hpp"
#include "surface/hausdorff.hpp"

namespace geomot {
namespace {

constexpr std::size_t kQueriesPerTask = 1024;

IndexedSurface make_surface(const Array<double>& points, const Ints& faces, const Ints& twins,
                            int workers) {
  std::vector<Vec<3>> vertices(rows_of(points, 3));
  std::vector<Face> triangles(rows_of(faces, 3));
  require(!triangles.empty(), "there are no faces");
  require_size(twins, faces.size());
  const auto corners = numbers_below(faces, vertices.size());
  const auto opposite = numbers_below(twins, faces.size(), kNone);
  for (std::size_t v = 0; v < vertices.size(); ++v)
    vertices[v] = Vec<3>::load(points.data() + 3 * v);
  for (std::size_t k = 0; k < corners.size(); ++k) triangles[k / 3][k % 3] = corners[k];
  return with_team(workers, [&](Team& team) {
    return IndexedSurface(std::move(vertices), std::move(triangles),
                          {opposite.begin(), opposite.end()}, team);
  });
}

// Returns `measure(halfedge, k)` for the half-edge in each place `k`.
template <class Measure>
py::array measure_halfedges(const IndexedSurface& surface, const Ints& halfedges, int workers,
                            Measure measure) {
  const auto sides = numbers_below(halfedges, 3 * surface.size());
  Buffer<double> values(sides.size());
  with_team(workers, [&](Team& team) {
    team.for_ranges(sides.size(), kQueriesPerTask, [&](std::size_t begin, std::size_t end) {
      for (std::size_t k = begin; k < end; ++k) values[k] = measure(sides[k], k);
    });
  });
  return array_from(std::move(values));
}

py::array flat_widths(const IndexedSurface& surface, const Ints& halfedges,
                      const Array<double>& angles, const Array<double>& reaches, int workers) {
  const auto angle = span_of(angles, halfedges.size());
  const auto reach = span_of(reaches, halfedges.size());
  return measure_halfedges(surface, halfedges, workers, [&](Id side, std::size_t k) {
    return flat_width(surface, side, angle[k], reach[k]);
  });
}

py::array turns_within(const IndexedSurface& surface, const Ints& halfedges,
                       const Array<double>& reaches, int workers) {
  const auto reach = span_of(reaches, halfedges.size());
  return measure_halfedges(surface, halfedges, workers, [&](Id side, std::size_t k) {
    return turn_within(surface, side, reach[k]);
  });
}

py::tuple list_points_beyond(const IndexedSurface& from, const IndexedSurface& to, double distance,
                             int workers) {
  const auto witnesses =
      with_team(workers, [&](Team& team) { return points_beyond(from, to, distance, team); });
  std::vector<double> points;
  std::vector<Id> faces;
  for (const Witness& witness : witnesses) {
    for (const SurfacePoint& end : {witness.from, witness.to}) {
      points.insert(points.end(), end.point.coordinates, end.point.coordinates + 3);
      faces.push_back(end.face);
    }
  }
  return py::make_tuple(array_from(std::move(points), 6), array_from(std::move(faces), 2));
}

double distance_to(const IndexedSurface& from, const IndexedSurface& to, double resolution,
                   int workers) {
  return with_team(workers,
                   [&](Team& team) { return hausdorff_distance(from, to, resolution, team); });
}

py::array new_crossings(const IndexedSurface& mesh, const IndexedSurface& source, double reach,
                        int workers) {
  return array_from(with_team(
      workers, [&](Team& team) { return new_crossing_faces(mesh, source, reach, team); }));
}

}  // namespace

void bind_surfaces(py::module_& module) {
  module.attr("HAUSDORFF_GAP") = kHausdorffGap;
  py::class_<IndexedSurface>(module, "IndexedSurface")
      .def(py::init(&make_surface))
      .def("flat_widths", &flat_widths)
      .def("turns_within", &turns_within)
      .def("points_beyond", &list_points_beyond)
      .def("distance_to", &distance_to)
      .def("new_crossings", &new_crossings);
}

}  // namespace geomot
