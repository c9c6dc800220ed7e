// Tangential relaxation (Botsch and Kobbelt, 2004) by Lloyd steps, and moves that raise small
// angles.
#include <numeric>

#include "remeshing/passes.hpp"
#include "remeshing/shape.hpp"

namespace geomot {
namespace {

using Id = Mesh::Id;

// Runs `move(v)` on every vertex, each seeing its neighbours' newest places. Vertices with a
// neighbour in another block go last and on one thread, so threads do not change the result.
template <class Move>
double for_each_vertex(Mesh& mesh, Team& team, Move move) {
  const std::size_t size = std::max<std::size_t>(std::bit_floor(mesh.vertices.size() / 4), 512);
  const std::size_t block = std::min<std::size_t>(size, 8192);
  std::vector<char> waiting(mesh.vertices.size());
  std::vector<double> sums(mesh.vertices.size() / block + 2);
  team.for_ranges(mesh.vertices.size(), block, [&](std::size_t begin, std::size_t end) {
    const auto leaves = [=](const Mesh::Wedge& w) {
      return w.from - begin >= block || w.to - begin >= block;
    };
    double sum = 0;
    for (std::size_t v = begin; v < end; ++v) {
      waiting[v] = std::ranges::any_of(mesh.vertices[v].ring, leaves);
      if (!waiting[v] && !mesh.vertices[v].ring.empty()) sum += move(static_cast<Id>(v));
    }
    sums[begin / block] = sum;
  });
  for (std::size_t v = 0; v < waiting.size(); ++v) {
    if (waiting[v]) sums.back() += move(static_cast<Id>(v));
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

// A place that a vertex could move to.
struct Move {
  SurfacePoint location;
  double arc = 0;
};

std::optional<Move> move_by(const Mesh& mesh, const Source& source, Id v, const Vec<3>& step) {
  const Mesh::Vertex& vertex = mesh.vertices[v];
  if (vertex.node == Mesh::kFree) {
    const std::optional<SurfacePoint> location = source.walk(vertex.face, vertex.point + step);
    return location ? std::optional(Move{*location}) : std::nullopt;
  }
  const Curves::Node& node = mesh.curves.nodes[vertex.node];
  const Curves::Node& before = mesh.curves.nodes[node.previous];
  const Curves::Node& after = mesh.curves.nodes[node.next];
  const Vec<3> chord = mesh.point(after.vertex) - mesh.point(before.vertex);
  const double along = dot(step, chord) / greater(norm(chord), 1e-300);
  const double arc =
      node.arc + clamped(along, 0.5 * (before.arc - node.arc), 0.5 * (after.arc - node.arc));
  return Move{mesh.curves.at(arc), arc};
}

void apply(Mesh& mesh, Id v, const Move& move) {
  Mesh::Vertex& vertex = mesh.vertices[v];
  static_cast<SurfacePoint&>(vertex) = move.location;
  if (vertex.node >= 0) mesh.curves.nodes[vertex.node].arc = move.arc;
}

// No face turns far, and none that is poor gets much poorer.
bool is_safe(const Mesh& mesh, Id v, const Vec<3>& place) {
  return std::ranges::all_of(mesh.vertices[v].ring, [&](const Mesh::Wedge& w) {
    const Vec<3> side = mesh.point(w.to) - mesh.point(w.from);
    const Vec<3> before = cross(side, mesh.point(v) - mesh.point(w.from));
    const Vec<3> after = cross(side, place - mesh.point(w.from));
    const double base = squared_norm(side) * squared_norm(side);
    if (squared_norm(before) <= 1e-12 * base) return true;
    return is_within(before, after, 0.7) &&
           squared_norm(after) > lesser(0.02 * base, 0.5 * squared_norm(before));
  });
}

// From a vertex to the centroid of its Voronoi cell, within its tangent plane. The cell is cut out
// of its own faces, so it cannot reach the far side of a wall. The density is length^-4.
Vec<3> lloyd_step(const Mesh& mesh, Id v) {
  const Mesh::Vertex& vertex = mesh.vertices[v];
  Vec<3> moment = Vec<3>::filled(0), normal = moment;
  double mass = 0;
  for (const Mesh::Wedge& w : vertex.ring) {
    const Vec<3> a = mesh.point(w.from) - vertex.point, b = mesh.point(w.to) - vertex.point;
    const double aa = squared_norm(a), bb = squared_norm(b), ab = dot(a, b);
    const Vec<3> facing = cross(a, b);
    // The circumcentre in barycentric coordinates, pulled back into the face.
    const double at_a = greater(bb * (aa - ab), 0), at_b = greater(aa * (bb - ab), 0);
    const double scale = 1 / (at_a + at_b + greater((aa + bb - 2 * ab) * ab, 0) + 1e-300);
    const double alpha = scale * at_a, beta = scale * at_b;
    const double ratio =
        1 /
        (0.56 + 0.22 * (mesh.vertices[w.from].length + mesh.vertices[w.to].length) / vertex.length);
    const double weight = norm(facing) * (ratio * ratio) * (ratio * ratio);
    moment += weight * (1.0 / 3) *
              ((alpha + beta) * (alpha * a + beta * b) + 0.5 * (beta * a + alpha * b));
    mass += weight * (alpha + beta);
    normal += facing;
  }
  const Vec<3> step = 1 / (mass + 1e-300) * moment;
  return step - dot(step, normal) / (squared_norm(normal) + 1e-300) * normal;
}

// Along a curve, to where the two edges are in proportion to their lengths.
Vec<3> spacing_step(const Mesh& mesh, Id v) {
  const Mesh::Vertex& vertex = mesh.vertices[v];
  const Curves::Node& node = mesh.curves.nodes[vertex.node];
  const Mesh::Vertex& before = mesh.vertices[mesh.curves.nodes[node.previous].vertex];
  const Mesh::Vertex& after = mesh.vertices[mesh.curves.nodes[node.next].vertex];
  const double share =
      (before.length + vertex.length) / (before.length + 2 * vertex.length + after.length);
  return 0.5 * (before.point + share * (after.point - before.point) - vertex.point);
}

// Grows with poor quality, and steeply with angles under 38°.
double badness(const Mesh& mesh, Id v, const Vec<3>& place) {
  double sum = 0;
  for (const Mesh::Wedge& w : mesh.vertices[v].ring) {
    const Shape shape = shape_of(mesh, place, w);
    const double lack = greater(0.38 / (shape.sin2_min_angle() + 1e-30) - 1, 0);
    sum += 1 - shape.quality() + 3 * lack * (1 + lack);
  }
  return sum;
}

bool polish(Mesh& mesh, const Source& source, Id v, double sine_squared) {
  const Mesh::Vertex& vertex = mesh.vertices[v];
  const Mesh::Wedge* worst = nullptr;
  auto middle = Vec<3>::filled(0);
  for (const Mesh::Wedge& w : vertex.ring) {
    const double sin2 = shape_of(mesh, vertex.point, w).sin2_min_angle();
    if (sin2 < sine_squared) {
      sine_squared = sin2;
      worst = &w;
    }
    middle +=
        0.5 / vertex.ring.size() * (mesh.point(w.from) + mesh.point(w.to) - 2.0 * vertex.point);
  }
  if (!worst) return false;

  // Toward the mean of the neighbours, or where the worst face would be equilateral.
  const Vec<3>&from = mesh.point(worst->from), &to = mesh.point(worst->to);
  const Vec<3> normal = shape_of(mesh, vertex.point, *worst).normal;
  const Vec<3> ideal =
      0.5 * (from + to) + 0.866 / (norm(normal) + 1e-300) * cross(normal, to - from) - vertex.point;
  const double now = badness(mesh, v, vertex.point);
  for (const Vec<3>& step : {0.7 * middle, 0.25 * ideal, 0.06 * ideal}) {
    const std::optional<Move> move = move_by(mesh, source, v, step);
    if (!move || badness(mesh, v, move->location.point) > now - 1e-3 ||
        !is_safe(mesh, v, move->location.point))
      continue;
    apply(mesh, v, *move);
    return true;
  }
  return false;
}

}  // namespace

double relax_vertices(Mesh& mesh, const Source& source, double relaxation, Team& team) {
  const double squares = for_each_vertex(mesh, team, [&](Id v) {
    const Mesh::Vertex& vertex = mesh.vertices[v];
    if (vertex.node == Mesh::kCorner) return 0.0;
    const Vec<3> step = vertex.node == Mesh::kFree ? lloyd_step(mesh, v) : spacing_step(mesh, v);
    for (const double fraction : {relaxation, 0.3 * relaxation}) {
      const std::optional<Move> move = move_by(mesh, source, v, fraction * step);
      if (!move || !is_safe(mesh, v, move->location.point)) continue;
      const double way = norm(move->location.point - vertex.point) / (fraction * vertex.length);
      apply(mesh, v, *move);
      return way * way;
    }
    return 0.0;
  });
  return std::sqrt(squares / mesh.count);
}

std::size_t polish_vertices(Mesh& mesh, const Source& source, double angle, Team& team) {
  const double sine = std::sin(angle);
  return for_each_vertex(mesh, team, [&](Id v) {
    return mesh.vertices[v].node != Mesh::kCorner && polish(mesh, source, v, sine * sine);
  });
}

}  // namespace geomot
