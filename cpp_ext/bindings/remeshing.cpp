// Binds the remesher, whose passes Python schedules.
#include <memory>

#include "bindings/arrays.hpp"
#include "remeshing/correspondence.hpp"
#include "remeshing/passes.hpp"

namespace geomot {
namespace {

struct Remesher {
  Source source;
  Mesh mesh;
  int workers;
};

template <class T>
std::vector<T> copy_of(std::span<const T> values) {
  return {values.begin(), values.end()};
}

std::unique_ptr<Remesher> make_remesher(const IndexedSurface& surface, const Ints& twins,
                                        const Ints& patches, const Array<double>& sizes,
                                        int workers) {
  const std::size_t vertex_count = surface.points().size();
  require_size(twins, 3 * surface.size());
  Source source{surface, copy_of(numbers_below(twins, twins.size(), kNone)),
                copy_of(span_of(patches, surface.size())), copy_of(span_of(sizes, vertex_count))};
  return with_team(workers, [&](Team&) {
    constexpr std::size_t kUsualValence = 8;
    Mesh mesh;
    mesh.vertices.resize(mesh.count = vertex_count);
    for (Vertex& vertex : mesh.vertices) vertex.ring.reserve(kUsualValence);
    for (Id f = 0; f < surface.size(); ++f) {
      mesh.add_face(surface.face(f), source.patches[f], f);
      for (const Id v : surface.face(f)) {
        mesh.vertices[v].point = surface.points()[v];
        mesh.vertices[v].face = f;
      }
    }
    return std::make_unique<Remesher>(std::move(source), std::move(mesh), workers);
  });
}

void add_features(Remesher& self, const Ints& vertices, const Ints& faces,
                  const Array<bool>& starts, const Ints& corners) {
  Mesh& mesh = self.mesh;
  const auto chain = numbers_below(vertices, mesh.vertices.size());
  const auto holders = numbers_below(faces, mesh.faces.size());
  const auto is_start = span_of(starts, chain.size());
  require_size(faces, chain.size());
  for (std::size_t k = 0; k < chain.size(); ++k) {
    mesh.vertices[chain[k]].node = static_cast<Id>(k);
    mesh.curves.append(chain[k], {mesh.point(chain[k]), holders[k]}, k == 0 || is_start[k]);
  }
  const auto pin = [&](Id v) {
    mesh.vertices[v].node = Vertex::kCorner;
    mesh.vertices[v].origin = v;
  };
  for (Id node = 0; node < static_cast<Id>(chain.size()); ++node) {
    if (!mesh.curves.is_end(node)) continue;
    pin(chain[node]);
    mesh.vertices[chain[node]].ends.push_back(node);
  }
  for (const Id v : numbers_below(corners, mesh.vertices.size())) {
    require(!mesh.vertices[v].is_on_curve(), "a corner is inside a curve");
    pin(v);
  }
}

void add_samples(Remesher& self, const Array<double>& points, const Ints& source_faces,
                 const Ints& faces) {
  Mesh& mesh = self.mesh;
  const std::size_t count = rows_of(points, 3);
  require_size(faces, count);
  require_size(source_faces, count);
  const auto homes = numbers_below(source_faces, self.source.surface.size());
  const auto owners = numbers_below(faces, mesh.faces.size());
  for (std::size_t k = 0; k < count; ++k) {
    Triangle& owner = mesh.faces[owners[k]];
    if (owner.is_gone() || owner.is_frozen()) continue;
    const Vec<3> point = Vec<3>::load(points.data() + 3 * k);
    mesh.add_sample({point, homes[k]}, owners[k]);
    owner.error =
        greater(owner.error, std::sqrt(mesh.facet(owner.corners).squared_distance(point)));
  }
}

void crowd(Remesher& self, const Ints& vertices, double factor, double length) {
  for (const Id v : numbers_below(vertices, self.mesh.vertices.size())) {
    Vertex& vertex = self.mesh.vertices[v];
    vertex.length /= factor;
    vertex.crowding = greater(vertex.crowding, length / vertex.length);
  }
}

void tighten(Remesher& self, const Ints& vertices, double factor) {
  for (const Id v : numbers_below(vertices, self.mesh.vertices.size())) {
    self.mesh.vertices[v].strictness *= factor;
    self.mesh.vertices[v].limit /= factor;
  }
}

void compact(const Job& job) { job.mesh.compact(job.team); }

// Turns a pass into a method that runs without the GIL.
template <class Result, class... Arguments>
auto method(Result (*pass)(const Job&, Arguments...)) {
  return [=](Remesher& self, Arguments... arguments) {
    return with_team(self.workers, [&](Team& team) {
      return pass({self.mesh, self.source, team}, arguments...);
    });
  };
}

py::array untangle(Remesher& self, const IndexedSurface& before, const Ints& faces, double angle,
                   const Guard& guard) {
  require(before.size() == self.mesh.face_slots(), "the copy is of another mesh");
  const auto listed = copy_of(numbers_below(faces, before.size()));
  return array_from(method(&untangle_faces)(self, before, listed, angle, guard));
}

std::size_t split_listed(Remesher& self, const Ints& faces) {
  return method(&split_faces)(self, copy_of(numbers_below(faces, self.mesh.faces.size())));
}

py::array points_of(const Remesher& self) {
  std::vector<double> points;
  for (const Vertex& vertex : self.mesh.vertices) {
    if (vertex.ring.empty()) continue;
    points.insert(points.end(), vertex.point.coordinates, vertex.point.coordinates + 3);
  }
  return array_from(std::move(points), 3);
}

py::tuple arrays_of(Remesher& self) {
  method (&compact)(self);
  std::vector<Id> faces;
  for (const Triangle& triangle : self.mesh.faces) {
    faces.insert(faces.end(), triangle.corners.begin(), triangle.corners.end());
  }
  return py::make_tuple(points_of(self), array_from(std::move(faces), 3));
}

py::tuple sources_of(const Remesher& self) {
  const Mesh& mesh = self.mesh;
  require(mesh.count == mesh.vertices.size(), "the mesh is not compact");
  std::vector<Id> by_vertex;
  for (const Vertex& vertex : mesh.vertices) {
    by_vertex.insert(by_vertex.end(), {vertex.face, vertex.origin, vertex.is_free()});
  }
  std::vector<Id> by_face;
  const Correspondence correspondence(mesh, self.source);
  for (Id f = 0; f < mesh.face_slots(); ++f) {
    Face under;
    for (int k = 0; k < 3; ++k) under[k] = correspondence.under_corner(f, k);
    by_face.insert(by_face.end(), under.begin(), under.end());
    by_face.push_back(correspondence.under_centroid(f, under));
  }
  return py::make_tuple(array_from(std::move(by_vertex), 3), array_from(std::move(by_face), 4));
}

}  // namespace

void bind_remeshing(py::module_& module) {
  py::class_<Guard>(module, "Guard")
      .def(py::init<double, double>(), py::kw_only(), "cosine"_a = Guard().cosine,
           "slack"_a = Guard().slack);
  py::class_<Sizing>(module, "Sizing")
      .def(py::init<double, double, double, double, double, double, double>(), py::kw_only(),
           "length"_a, "error"_a, "limit"_a, "max_error"_a, "max_limit"_a, "shortest"_a, "slope"_a);
  py::class_<Slivers>(module, "Slivers")
      .def(py::init<double, double, double, double>(), py::kw_only(), "angle"_a, "shortest"_a,
           "angle_in_strip"_a, "shortest_in_strip"_a);
  py::class_<Remesher>(module, "Remesher")
      .def(py::init(&make_remesher), py::keep_alive<1, 2>())
      .def("add_features", &add_features)
      .def("add_samples", &add_samples)
      .def("__len__", [](const Remesher& self) { return self.mesh.count; })
      .def("points", &points_of)
      .def("arrays", &arrays_of)
      .def("sources", &sources_of)
      .def("untangle_faces", &untangle)
      .def("split_faces", &split_listed)
      .def("crowd", &crowd)
      .def("tighten", &tighten)
      .def("compact", method(&compact))
      .def("measure_curvatures", method(&measure_curvatures))
      .def("error_quantile", method(&error_quantile))
      .def("set_lengths", method(&set_lengths))
      .def("crowd_slivers", method(&crowd_slivers))
      .def("split_edges", method(&split_edges))
      .def("bisect_edges", method(&bisect_edges))
      .def("collapse_edges", method(&collapse_edges))
      .def("collapse_slivers", method(&collapse_slivers))
      .def("flip_to_delaunay", method(&flip_to_delaunay))
      .def("even_valences", method(&even_valences))
      .def("relax_vertices", method(&relax_vertices))
      .def("polish_vertices", method(&polish_vertices))
      .def("approach_source", method(&approach_source));
}

}  // namespace geomot
