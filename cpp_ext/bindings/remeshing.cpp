// Binds the remesher, whose passes Python schedules.
#include <memory>

#include "bindings/arrays.hpp"
#include "remeshing/passes.hpp"

namespace geomot {
namespace {

struct Remesher {
  Source source;
  Mesh mesh;
  int workers;
};

std::unique_ptr<Remesher> make_remesher(const Array<double>& points, const Array<double>& sizes,
                                        const Ints& faces, const Ints& across, const Ints& patches,
                                        int workers) {
  const std::size_t vertex_count = rows_of(points, 3);
  const std::size_t face_count = rows_of(faces, 3);
  require(face_count > 0, "there are no faces");
  require_size(across, 3 * face_count);
  const auto corners = numbers_below(faces, vertex_count);
  const auto beyond = numbers_below(across, face_count, /*least=*/-1);
  const auto labels = span_of(patches, face_count);
  const auto vertex_sizes = span_of(sizes, vertex_count);
  return with_team(workers, [&](Team& team) {
    Mesh mesh;
    mesh.vertices.resize(mesh.count = vertex_count);
    std::vector<double> soup, corner_sizes;
    for (std::size_t k = 0; k < corners.size(); ++k) {
      const double* point = points.data() + 3 * static_cast<std::size_t>(corners[k]);
      Mesh::Vertex& vertex = mesh.vertices[corners[k]];
      static_cast<SurfacePoint&>(vertex) = {Vec<3>::load(point), static_cast<std::int32_t>(k / 3),
                                            vertex_sizes[corners[k]]};
      vertex.ring.reserve(8);
      soup.insert(soup.end(), point, point + 3);
      corner_sizes.push_back(vertex.size);
      if (k % 3 == 2) mesh.add_face({corners[k - 2], corners[k - 1], corners[k]}, labels[k / 3]);
    }
    return std::unique_ptr<Remesher>(
        new Remesher{Source(soup, corner_sizes, beyond, labels, team), std::move(mesh), workers});
  });
}

void add_features(Remesher& self, const Ints& vertices, const Ints& faces,
                  const Array<double>& sizes, const Array<bool>& starts, const Ints& corners) {
  Mesh& mesh = self.mesh;
  const std::size_t count = vertices.size();
  const auto chain = numbers_below(vertices, mesh.vertices.size());
  require_size(faces, count);
  numbers_below(faces, mesh.patches.size());
  for (std::size_t k = 0; k < count; ++k) {
    Mesh::Vertex& vertex = mesh.vertices[chain[k]];
    vertex.size = lesser(vertex.size, span_of(sizes, count)[k]);
    vertex.node = static_cast<Mesh::Id>(k);
    mesh.curves.append(chain[k], {vertex.point, faces.data()[k], sizes.data()[k]},
                       k == 0 || span_of(starts, count)[k]);
  }
  for (Mesh::Id node = 0; node < static_cast<Mesh::Id>(count); ++node) {
    if (!mesh.curves.is_end(node)) continue;
    mesh.vertices[chain[node]].node = Mesh::kCorner;
    mesh.vertices[chain[node]].ends.push_back(node);
  }
  for (const Mesh::Id v : numbers_below(corners, mesh.vertices.size())) {
    require(mesh.vertices[v].node < 0, "a corner is inside a curve");
    mesh.vertices[v].node = Mesh::kCorner;
  }
}

py::tuple arrays_of(Remesher& self) {
  std::vector<double> points;
  std::vector<std::int32_t> faces, homes, free;
  with_team(self.workers, [&](Team& team) { self.mesh.compact(team); });
  for (const Mesh::Vertex& vertex : self.mesh.vertices) {
    points.insert(points.end(), vertex.point.coordinates, vertex.point.coordinates + 3);
    homes.push_back(vertex.face);
    free.push_back(vertex.node == Mesh::kFree);
  }
  self.mesh.for_each_face(
      [&](Mesh::Id, const Face& c) { faces.insert(faces.end(), c.begin(), c.end()); });
  return py::make_tuple(array_from(std::move(points), 3), array_from(std::move(faces), 3),
                        array_from(std::move(homes)), array_from(std::move(free)));
}

// A method that runs `pass(remesher, team, arguments...)` without the GIL.
template <class... Arguments>
auto method(auto pass) {
  return [=](Remesher& self, Arguments... arguments) {
    return with_team(self.workers, [&](Team& team) { return pass(self, team, arguments...); });
  };
}

}  // namespace

void bind_remeshing(py::module_& module) {
  using Size = std::size_t;
  py::class_<Remesher>(module, "Remesher")
      .def(py::init(&make_remesher))
      .def("add_features", &add_features)
      .def("__len__", [](const Remesher& self) { return self.mesh.count; })
      .def("arrays", &arrays_of)
      .def("refine",
           [](Remesher& self, const Ints& vertices, double factor) {
             for (const Mesh::Id v : numbers_below(vertices, self.mesh.vertices.size()))
               self.mesh.vertices[v].refinement *= factor;
           })
      .def("compact", method<>([](Remesher& r, Team& t) { r.mesh.compact(t); }))
      .def("set_lengths", method<double, double>([](Remesher& r, Team& t, auto... a) {
             return set_lengths(r.mesh, a..., t);
           }))
      .def("split", method<double, Size, double>([](Remesher& r, Team& t, auto... a) {
             return split_edges(r.mesh, r.source, a..., t);
           }))
      .def("collapse", method<double, double, Size, double>([](Remesher& r, Team& t, auto... a) {
             return collapse_edges(r.mesh, a..., t);
           }))
      .def("flip",
           method<bool>([](Remesher& r, Team& t, bool a) { return flip_edges(r.mesh, a, t); }))
      .def("relax", method<double>([](Remesher& r, Team& t, double a) {
             return relax_vertices(r.mesh, r.source, a, t);
           }))
      .def("polish", method<double>([](Remesher& r, Team& t, double a) {
             return polish_vertices(r.mesh, r.source, a, t);
           }));
}

}  // namespace geomot
