// Target edge lengths, and the splits and collapses that meet them (Botsch and Kobbelt, 2004).
#include "remeshing/passes.hpp"
#include "remeshing/shape.hpp"

namespace geomot {
namespace {

using Id = Mesh::Id;

double stretch(const Mesh& mesh, Id a, Id b) {
  return 2 * norm(mesh.point(a) - mesh.point(b)) /
         (mesh.vertices[a].length + mesh.vertices[b].length);
}

// Calls `edit(a, b, touched)`, lowest key first, on the edges whose `key(stretch)` is negative. An
// edit returns whether it was made, and may mark vertices that are to wait for the next pass.
template <class Key, class Edit>
std::size_t edit_edges(Mesh& mesh, std::size_t budget, Team& team, Key key, Edit edit) {
  struct Edge {
    float key;
    Id a;
    Id b;
  };
  std::vector<Edge> edges;
  for_each_edge(mesh, [&](Id a, Id b) {
    const double value = key(stretch(mesh, a, b));
    if (value < 0) edges.push_back({static_cast<float>(greater(value, -1e30)), a, b});
  });
  team.poll();
  std::ranges::stable_sort(edges, {}, &Edge::key);
  std::vector<char> touched(mesh.vertices.size());
  std::size_t made = 0;
  for (std::size_t k = 0; k < edges.size() && made < budget; ++k) {
    if (k % 1024 == 0) team.poll();
    made += edit(edges[k].a, edges[k].b, touched);
  }
  return made;
}

std::optional<SurfacePoint> middle_of(const Mesh& mesh, const Source& source, Id a, Id b) {
  if (const Id node = mesh.feature_node(a, b); node >= 0)
    return mesh.curves.at(mesh.curves.middle_after(node));
  const Vec<3> middle = 0.5 * (mesh.point(a) + mesh.point(b));
  const double half = norm(mesh.point(a) - middle);
  for (const Id end : {a, b}) {
    if (mesh.vertices[end].node != Mesh::kFree) continue;
    const std::optional<SurfacePoint> location = source.walk(mesh.vertices[end].face, middle);
    if (location && norm(location->point - middle) < 0.3 * half) return location;
  }
  auto normal = Vec<3>::filled(0);
  Id patch = 0;
  for (const Mesh::Wedge& w : mesh.vertices[a].ring) {
    if (!w.has(b)) continue;
    normal += shape_of(mesh, mesh.point(a), w).normal;
    patch = mesh.patches[w.face];
  }
  return source.search(middle, half, patch, normal);
}

bool try_split(Mesh& mesh, const Source& source, Id a, Id b, double cosine) {
  const std::optional<SurfacePoint> location = middle_of(mesh, source, a, b);
  if (!location) return false;
  for (const Mesh::Wedge& w : mesh.vertices[a].ring) {
    if (!w.has(b)) continue;
    const Shape before = shape_of(mesh, mesh.point(a), w);
    const auto corner = [&](Id v) { return v == b ? location->point : mesh.point(v); };
    for (const Shape& after :
         {shape_of(mesh, location->point, w), Shape(mesh.point(a), corner(w.from), corner(w.to))}) {
      if (cosine >= 0 && !before.is_flat() && !is_within(before.normal, after.normal, cosine))
        return false;
    }
  }
  mesh.split(a, b, *location);
  return true;
}

// The worst shape that merging `a` into `b` leaves, or a negative number if it is not allowed.
double collapse_merit(const Mesh& mesh, Id a, Id b, double longest, double cosine) {
  const Mesh::Vertex& gone = mesh.vertices[a];
  if (gone.node == Mesh::kCorner || (gone.node >= 0 && mesh.feature_node(a, b) < 0)) return -1;
  double worst = 1;
  for (const Mesh::Wedge& w : gone.ring) {
    if (w.has(b)) continue;
    const Shape before = shape_of(mesh, gone.point, w);
    const Shape after = shape_of(mesh, mesh.point(b), w);
    const double limit = 0.5 * longest * (mesh.vertices[b].length + mesh.vertices[w.from].length);
    if (after.squares[2] > greater(limit * limit, before.squares[2]) ||
        !keeps_facing(before, after, cosine))
      return -1;
    worst = lesser(worst, after.sin2_min_angle());
  }
  return worst;
}

}  // namespace

double set_lengths(Mesh& mesh, double scale, double slope, Team& team) {
  std::vector<Id> queue;
  double largest = 0;
  for (Mesh::Vertex& vertex : mesh.vertices)
    largest = greater(largest, vertex.length = scale * vertex.size * vertex.refinement);
  for (Id v = 0; v < static_cast<Id>(mesh.vertices.size()); ++v) {
    if (mesh.vertices[v].length < 0.99 * largest) queue.push_back(v);
  }
  for (std::size_t k = 0; k < queue.size(); ++k) {
    if (k % 4096 == 0) team.poll();
    const Mesh::Vertex& vertex = mesh.vertices[queue[k]];
    for (const Mesh::Wedge& w : vertex.ring) {
      for (const Id other : {w.from, w.to}) {
        const double limit = vertex.length + slope * norm(mesh.point(other) - vertex.point);
        if (limit > 0.99 * mesh.vertices[other].length) continue;
        mesh.vertices[other].length = limit;
        queue.push_back(other);
      }
    }
  }
  double faces = 0;
  mesh.for_each_face([&](Id, const Face& c) {
    const double length =
        (mesh.vertices[c[0]].length + mesh.vertices[c[1]].length + mesh.vertices[c[2]].length) / 3;
    faces += norm(Shape(mesh.point(c[0]), mesh.point(c[1]), mesh.point(c[2])).normal) /
             (std::sqrt(0.75) * length * length);
  });
  return faces / 2;
}

std::size_t split_edges(Mesh& mesh, const Source& source, double ratio, std::size_t budget,
                        double cosine, Team& team) {
  const bool sparing = budget < mesh.count;
  return edit_edges(
      mesh, budget, team, [=](double stretch) { return ratio - stretch; },
      [&](Id a, Id b, std::vector<char>& touched) {
        if ((sparing && (touched[a] || touched[b])) || !mesh.are_joined(a, b)) return false;
        if (!try_split(mesh, source, a, b, cosine)) return false;
        touched[a] = touched[b] = true;
        return true;
      });
}

std::size_t collapse_edges(Mesh& mesh, double ratio, double longest, std::size_t budget,
                           double cosine, Team& team) {
  return edit_edges(
      mesh, budget, team,
      [=](double stretch) { return stretch < ratio ? -1 / (stretch + 1e-20) : 0; },
      [&](Id a, Id b, std::vector<char>& touched) {
        if (touched[a] || touched[b] || !mesh.are_joined(a, b)) return false;
        double merit = collapse_merit(mesh, a, b, longest, cosine);
        double reverse = collapse_merit(mesh, b, a, longest, cosine);
        for (int attempt = 0; attempt < 2; ++attempt) {
          if (attempt == 1 || reverse > merit) {
            std::swap(a, b);
            std::swap(merit, reverse);
          }
          if (merit < 0 || !mesh.can_collapse(a, b)) continue;
          mesh.collapse(a, b);
          touched[a] = touched[b] = true;
          return true;
        }
        return false;
      });
}

}  // namespace geomot
