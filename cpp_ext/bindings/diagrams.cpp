// Binds frames, which compute power diagrams, and what can be asked of a diagram.
#include <optional>

#include "bindings/frames.hpp"
#include "diagram/capped_outlines.hpp"
#include "diagram/contacts.hpp"
#include "diagram/hessian.hpp"
#include "diagram/outlines.hpp"
#include "diagram/raster.hpp"
#include "diagram/realignment.hpp"
#include "diagram/tessellate.hpp"
#include "search/locator.hpp"
#include "search/shortlist.hpp"
#include "surface/outlines.hpp"

namespace geomot {
namespace {

template <int D>
Frame<D> make_frame(const Array<double>& lower, const Array<double>& upper,
                    const Array<double>& periods, const Array<double>& duals,
                    const Array<int>& reach, const Array<double>& half_widths, double volume) {
  Frame<D> frame;
  frame.walls = {vec_of<D>(lower), vec_of<D>(upper)};
  frame.half_widths = vec_of<D>(half_widths);
  frame.volume = volume;
  for (int k = 0; k < D; ++k) {
    frame.periods[k] = Vec<D>::load(span_of(periods, D * D).data() + D * k);
    frame.duals[k] = Vec<D>::load(span_of(duals, D * D).data() + D * k);
    frame.reach[k] = span_of(reach, D)[k];
    require(frame.reach[k] >= 0 && frame.reach[k] <= Frame<D>::kMaxReach, "reach is out of range");
    // Cells are built about their anchors, so the frame's size sets the rounding, not its position.
    const double width = frame.walls.upper[k] - frame.walls.lower[k];
    frame.rounding[k] = 4 * kEpsilon * lesser(width, frame.half_widths[k]);
  }
  return frame;
}

template <int D>
py::tuple locate_points(const Frame<D>& frame, const Array<double>& points,
                        const Array<double>& potentials, const Array<double>& queries,
                        int workers) {
  const Buffer<Site<D>> sites = sites_of<D>(points, potentials);
  Buffer<std::int32_t> cells(rows_of(queries, D));
  Buffer<std::int8_t> shifts(D * cells.size());
  with_team(workers, [&](Team& team) {
    locate<D>(frame, sites, span_of(queries), team, [&](std::size_t query, Link link) {
      cells[query] = link.site;
      for (int k = 0; k < D; ++k) shifts[D * query + k] = image_steps(link.image, k);
    });
  });
  return py::make_tuple(array_from(std::move(cells)), array_from(std::move(shifts), D));
}

template <int D>
py::array least_powers_at(const Frame<D>& frame, const Array<double>& points,
                          const Array<double>& potentials, const Array<double>& queries,
                          std::size_t length, int workers) {
  constexpr std::size_t kPointsPerThread = 500;
  const Buffer<Site<D>> sites = sites_of<D>(points, potentials);
  require(length > 0 && length <= sites.size(), "there are not that many sites");
  const std::size_t count = rows_of(queries, D);
  Buffer<std::int32_t> found(length * count);
  with_team(useful_workers(workers, count, kPointsPerThread), [&](Team& team) {
    least_powers<D>(frame, sites, span_of(queries), length, found.data(), team);
  });
  return array_from(std::move(found), length);
}

// It returns a value, since pybind11 frees a `unique_ptr` twice if it runs out of memory in
// wrapping one.
template <int D>
std::optional<Diagram<D>> make_diagram(const Frame<D>& frame, const Array<double>& points,
                                       const Array<double>& potentials, const Diagram<D>* guess,
                                       const std::optional<Array<double>>& floors, bool moments,
                                       int workers) {
  Buffer<Site<D>> sites = sites_of<D>(points, potentials);
  const std::size_t count = sites.size();
  require(!guess || guess->size() == count, "the guess has other sites");
  const auto least = span_or_empty(floors, count);
  constexpr std::size_t kCellsPerThread = D == 2 ? 400 : 100;
  return with_team(useful_workers(workers, count, kCellsPerThread), [&](Team& team) {
    std::optional<Diagram<D>> diagram(std::in_place, frame, std::move(sites));
    diagram->integrals.allocate(count, D, moments);
    if (!tessellate(*diagram, guess, least, team)) diagram.reset();
    return diagram;
  });
}

template <int D>
void check_density(const Diagram<D>& diagram, const DensityIntegrals* density) {
  require(!density || density->facet_masses.size() == diagram.facets.size(),
          "the integrals are of another diagram");
}

template <int D>
py::tuple contacts_of(const Diagram<D>& diagram, const DensityIntegrals* density) {
  check_density(diagram, density);
  Contacts found = with_team(1, [&](Team& team) { return list_contacts(diagram, density, team); });
  return py::make_tuple(array_from(std::move(found.cells), 2),
                        array_from(std::move(found.shifts), D), array_from(std::move(found.sizes)),
                        array_from(std::move(found.distances)));
}

template <int D>
py::tuple realignment_of(const Diagram<D>& diagram, const DensityIntegrals* density,
                         const Array<double>& points, const Array<double>& potentials, double scale,
                         int workers) {
  constexpr std::size_t kCellsPerThread = 1000;
  check_density(diagram, density);
  require((density ? density->cells : diagram.integrals).has_moments(), "there are no centroids");
  const Buffer<Site<D>> moved = sites_of<D>(points, potentials);
  require(moved.size() == diagram.size(), "the diagram has other sites");
  Realignment system =
      with_team(useful_workers(workers, diagram.size(), kCellsPerThread),
                [&](Team& team) { return realignment<D>(diagram, density, moved, scale, team); });
  return py::make_tuple(array_from(std::move(system.conductances)),
                        array_from(std::move(system.mass_losses)));
}

template <class Value, int D>
py::tuple conductances_of(const Diagram<D>& diagram, const DensityIntegrals* density, double scale,
                          int workers) {
  check_density(diagram, density);
  constexpr std::size_t kCellsPerThread = 2000;
  auto graph = with_team(useful_workers(workers, diagram.size(), kCellsPerThread), [&](Team& team) {
    return conductances<Value>(diagram, density, scale, team);
  });
  return py::make_tuple(array_from(std::move(graph.starts)), array_from(std::move(graph.columns)),
                        array_from(std::move(graph.values)));
}

template <int D>
py::tuple tuple_of(Outlines outlines) {
  return py::make_tuple(array_from(std::move(outlines.corners), D),
                        array_from(std::move(outlines.sizes)),
                        array_from(std::move(outlines.cells)));
}

template <int D>
py::tuple outlines_of(const Diagram<D>& diagram, const Array<double>& origin) {
  const Vec<D> from = vec_of<D>(origin);
  return tuple_of<D>(with_team(1, [&](Team& team) { return outline_cells(diagram, from, team); }));
}

template <int D>
std::span<const std::int32_t> nonempty_cells(const Diagram<D>& diagram, const Ints& cells) {
  for (const std::int32_t cell : numbers_below(cells, diagram.size())) {
    require(!diagram.sites[cell].absent(), "a cell is empty");
  }
  return span_of(cells);
}

template <int D>
std::vector<HalfSpace<D>> walls_of(const Diagram<D>& diagram, const Array<double>& planes) {
  // A vertex that lies on a wall, and has been moved by a period, must not be cut off by rounding.
  constexpr double kRoundings = 4;
  std::vector<HalfSpace<D>> walls;
  for (std::size_t k = 0; k < rows_of(planes, D + 1); ++k) {
    const Vec<D> normal = Vec<D>::load(planes.data(k));
    walls.push_back({normal, planes.at(k, D), kRoundings * diagram.frame.tolerance(normal)});
  }
  return walls;
}

template <int D>
py::tuple copies_of(const Diagram<D>& diagram, const Ints& cells, const Array<double>& shifts,
                    const Array<double>& planes, const Array<double>& origin) {
  const double* moves = span_of(shifts, D * cells.size()).data();
  const auto copied = nonempty_cells(diagram, cells);
  const auto walls = walls_of(diagram, planes);
  const Vec<D> from = vec_of<D>(origin);
  return tuple_of<D>(with_team(
      1, [&](Team& team) { return outline_copies<D>(diagram, copied, moves, walls, from, team); }));
}

py::tuple capped_of(const Diagram<3>& diagram, const Ints& cells, const Array<double>& shifts,
                    const Array<double>& radii, const Array<double>& ball_vertices,
                    const Ints& ball_faces, const Array<double>& planes,
                    const Array<double>& origin) {
  const double* moves = span_of(shifts, 3 * cells.size()).data();
  const double* scales = span_of(radii, cells.size()).data();
  const auto copied = nonempty_cells(diagram, cells);
  const auto walls = walls_of(diagram, planes);
  const Vec<3> from = vec_of<3>(origin);
  PolygonMesh ball;
  for (std::size_t k = 0; k < rows_of(ball_vertices, 3); ++k) {
    ball.vertices.push_back(Vec<3>::load(ball_vertices.data(k)));
  }
  const auto corners = numbers_below(ball_faces, ball.vertices.size());
  ball.corners.assign(corners.begin(), corners.end());
  ball.sizes.assign(rows_of(ball_faces, 3), 3);
  CappedOutlines found = with_team(1, [&](Team& team) {
    return outline_capped(diagram, copied, moves, scales, ball, walls, from, team);
  });
  return py::make_tuple(array_from(std::move(found.vertices), 3),
                        array_from(std::move(found.corners)), array_from(std::move(found.sizes)),
                        array_from(std::move(found.cells)));
}

py::tuple pieces_of(const Diagram<3>& diagram, const Array<double>& triangles, const Ints& cells,
                    const Array<double>& origin) {
  const double* corners = span_of(triangles, 9 * cells.size()).data();
  const auto owners = numbers_below(cells, diagram.size());
  const Vec<3> from = vec_of<3>(origin);
  return tuple_of<3>(with_team(
      1, [&](Team& team) { return outline_pieces(diagram, corners, owners, from, team); }));
}

template <int D>
py::array labels_of(const Diagram<D>& diagram, const Array<double>& starts,
                    const Array<double>& step, std::size_t length, std::size_t stride,
                    const Ints& names, int workers) {
  py::array_t<std::int32_t> labels(rows_of(starts, D) * length);
  require(labels.size() > 0, "there is nothing to label");
  require(stride > 0 && starts.shape(0) % stride == 0, "the stride does not divide the rows");
  const std::span<std::int32_t> out(labels.mutable_data(), labels.size());
  const std::int32_t* rows = span_of(names, diagram.size()).data();
  const Vec<D> along = vec_of<D>(step);
  with_team(workers, [&](Team& team) {
    label_rows(diagram, span_of(starts), along, stride, rows, out, team);
  });
  return labels;
}

template <int D>
void bind_dimension(py::module_& module, const char* frame_name, const char* diagram_name) {
  py::class_<Diagram<D>> diagram(module, diagram_name);
  diagram.def_readonly("integrals", &Diagram<D>::integrals)
      .def("contacts", &contacts_of<D>)
      .def("conductances", &conductances_of<float, D>)
      .def("realignment", &realignment_of<D>)
      .def("exact_conductances", &conductances_of<double, D>)
      .def("outlines", &outlines_of<D>)
      .def("outline_copies", &copies_of<D>)
      .def("label_rows", &labels_of<D>);
  if constexpr (D == 3) {
    diagram.def("outline_pieces", &pieces_of).def("outline_capped", &capped_of);
  }

  py::class_<Frame<D>>(module, frame_name)
      .def(py::init(&make_frame<D>))
      .def("tessellate", &make_diagram<D>)
      .def("locate", &locate_points<D>)
      .def("least_powers", &least_powers_at<D>);
}

}  // namespace

void bind_diagrams(py::module_& module) {
  py::class_<CellIntegrals>(module, "CellIntegrals")
      .def_property_readonly("masses", viewer(&CellIntegrals::masses))
      .def_property_readonly("centroids", viewer(&CellIntegrals::centroids))
      .def_property_readonly("costs", viewer(&CellIntegrals::costs));
  py::class_<DensityIntegrals>(module, "DensityIntegrals")
      .def_readonly("cells", &DensityIntegrals::cells)
      .def_property_readonly("volumes", viewer(&DensityIntegrals::volumes))
      .def_property_readonly("rim_masses", viewer(&DensityIntegrals::rim_masses));
  bind_dimension<2>(module, "Frame2", "Diagram2");
  bind_dimension<3>(module, "Frame3", "Diagram3");
}

}  // namespace geomot
