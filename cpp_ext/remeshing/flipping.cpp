// Edge flips, toward Delaunay or toward valence six (Botsch and Kobbelt, 2004).
#include "remeshing/passes.hpp"

namespace geomot {
namespace {

// How many more faces a vertex has, on one side of its curve if it has one, than fit round it.
int excess(const Mesh& mesh, Id v, Id patch) {
  const Vertex& vertex = mesh.vertices[v];
  const auto all = static_cast<int>(vertex.ring.size());
  if (vertex.is_free()) return all - 6;
  const auto in_patch = [&](const Wedge& w) { return mesh.faces[w.face].patch == patch; };
  return static_cast<int>(std::ranges::count_if(vertex.ring, in_patch)) - 3;
}

// Whether a flip lowers the sum of the squared excesses.
bool evens_valences(const Mesh& mesh, Id a, const Wedge& left, const Wedge& right) {
  const std::array vertices = {a, left.from, left.to, right.from};
  const Id patch = mesh.faces[left.face].patch;
  int gain = -2;
  for (int k = 0; k < 4; ++k) {
    if (mesh.vertices[vertices[k]].is_corner()) return false;
    gain += (k < 2 ? 1 : -1) * excess(mesh, vertices[k], patch);
  }
  return gain > 0;
}

// The least `sin2_min_angle` of the two faces after a flip, over that before.
double gain_of_flip(const Mesh& mesh, Id a, const Wedge& left, const Wedge& right) {
  const Id b = left.from;
  const Id c = left.to;
  const Id d = right.from;
  return mesh.least_sin2({a, d, c}, {b, c, d}) / (mesh.least_sin2({a, b, c}, {a, d, b}) + kTiny);
}

// Flips an edge opposite a wide angle at `apex`, if that raises the smallest angle.
bool flip_opposite(const Mesh& mesh, Editor& editor, Id apex) {
  // A flip gains only if the two opposite angles add up to nearly 180°, or more. The products of
  // their arms tell that cheaply, in units of the squared edge.
  constexpr double kNearRight = 0.12;
  constexpr double kLeastGain = 1.000001;
  for (const Wedge& w : mesh.vertices[apex].ring) {
    const Vec<3> from = mesh.point(w.from) - mesh.point(apex);
    const Vec<3> to = mesh.point(w.to) - mesh.point(apex);
    if (dot(from, to) > kNearRight * squared_norm(to - from)) continue;
    const auto [left, right] = mesh.wedges_on(w.from, w.to);
    if (!right) continue;
    const Vec<3>& across = mesh.point(right->from);
    const double other = dot(mesh.point(w.from) - across, mesh.point(w.to) - across);
    if (dot(from, to) > 0 && dot(from, to) + other > 2 * kNearRight * squared_norm(to - from))
      continue;
    if (gain_of_flip(mesh, w.from, *left, *right) <= kLeastGain) continue;
    if (editor.try_flip(w.from, *left, *right)) return true;
  }
  return false;
}

// Flips an edge at `a` for the valences.
bool flip_at(const Mesh& mesh, Editor& editor, Id a) {
  // That may halve the smallest angle, which the next relaxation restores.
  constexpr double kLeastGain = 0.3;
  for (const Wedge& w : mesh.vertices[a].ring) {
    if (w.from < a) continue;
    const auto [left, right] = mesh.wedges_on(a, w.from);
    if (!right || !evens_valences(mesh, a, *left, *right)) continue;
    if (gain_of_flip(mesh, a, *left, *right) > kLeastGain && editor.try_flip(a, *left, *right))
      return true;
  }
  return false;
}

template <class Flip>
std::size_t flip_at_each_vertex(const Job& job, Vertex::Pass pass, Flip flip) {
  constexpr std::size_t kVerticesPerPoll = 1024;
  Editor editor(job.mesh, job.source, Guard{});
  std::size_t made = 0;
  for (Id v = 0; v < job.mesh.vertex_slots(); ++v) {
    job.team.poll_every(kVerticesPerPoll, v);
    if (!job.mesh.vertices[v].is_due(pass)) continue;
    // Each flip gives the vertex an edge, or each takes one from it, so the loop ends.
    while (flip(job.mesh, editor, v)) ++made;
  }
  return made;
}

}  // namespace

std::size_t flip_to_delaunay(const Job& job) {
  return flip_at_each_vertex(job, Vertex::kFlip, flip_opposite);
}

std::size_t even_valences(const Job& job) {
  return flip_at_each_vertex(job, Vertex::kEvenValences, flip_at);
}

}  // namespace geomot
