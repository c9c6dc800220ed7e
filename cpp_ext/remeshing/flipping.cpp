// Edge flips, toward Delaunay or toward valence six (Botsch and Kobbelt, 2004).
#include "remeshing/passes.hpp"
#include "remeshing/shape.hpp"

namespace geomot {
namespace {

using Id = Mesh::Id;

// How many more faces a vertex has than would give it angles of 60°. Only those inside a patch
// count.
int excess(const Mesh& mesh, Id v) { return static_cast<int>(mesh.vertices[v].ring.size()) - 6; }

bool evens_valences(const Mesh& mesh, Id a, Id b, Id c, Id d) {
  for (const Id v : {a, b, c, d}) {
    if (mesh.vertices[v].node != Mesh::kFree) return false;
  }
  return excess(mesh, a) + excess(mesh, b) - excess(mesh, c) - excess(mesh, d) > 2;
}

// The faces are (a, b, c) and (a, d, b).
bool should_flip(const Mesh& mesh, Id a, Id b, Id c, Id d, bool by_valence) {
  const Vec<3>&pa = mesh.point(a), &pb = mesh.point(b), &pc = mesh.point(c), &pd = mesh.point(d);
  // Unless an opposite angle is near 90° or over, the edge is Delaunay.
  const double near_right = 0.2 * squared_norm(pb - pa);
  const bool suspect = lesser(dot(pa - pc, pb - pc), dot(pa - pd, pb - pd)) < near_right;
  const bool evens = by_valence && evens_valences(mesh, a, b, c, d);
  if (!suspect && !evens) return false;

  const Shape left(pa, pb, pc), right(pa, pd, pb), top(pa, pd, pc), bottom(pb, pc, pd);
  const double before = lesser(left.sin2_min_angle(), right.sin2_min_angle());
  const double after = lesser(top.sin2_min_angle(), bottom.sin2_min_angle());
  if (!(after > (evens ? 0.3 : 1.000001) * before)) return false;

  // The new faces may meet at 30°, or as sharply as the old ones did, but must face their way.
  const Vec<3> facing = left.normal + right.normal;
  const bool known = !left.is_flat() && !right.is_flat();
  const double bend =
      known ? dot(left.normal, right.normal) / (norm(left.normal) * norm(right.normal)) : 1;
  const double new_bend = dot(top.normal, bottom.normal) / (norm(top.normal) * norm(bottom.normal));
  const double allowed = before < 0.3 && after > 1.3 * before && known ? 0.5 : 0.866;
  return new_bend >= lesser(bend, allowed) && dot(top.normal, facing) > 0 &&
         dot(bottom.normal, facing) > 0;
}

bool flip_one_at(Mesh& mesh, Id a, bool by_valence) {
  const std::vector<Mesh::Wedge>& ring = mesh.vertices[a].ring;
  for (const Mesh::Wedge& left : ring) {
    if (left.from < a) continue;
    const auto right = std::ranges::find(ring, left.from, &Mesh::Wedge::to);
    if (right == ring.end() || !should_flip(mesh, a, left.from, left.to, right->from, by_valence))
      continue;
    if (!mesh.can_flip(a, left, *right)) continue;
    mesh.flip(a, left, *right);
    return true;
  }
  return false;
}

}  // namespace

std::size_t flip_edges(Mesh& mesh, bool by_valence, Team& team) {
  std::size_t made = 0;
  for (Id a = 0; a < static_cast<Id>(mesh.vertices.size()); ++a) {
    if (a % 1024 == 0) team.poll();
    // Each flip takes an edge from this vertex, so the loop ends.
    while (flip_one_at(mesh, a, by_valence)) ++made;
  }
  return made;
}

}  // namespace geomot
