// Tangential relaxation (Botsch and Kobbelt, 2004) by Lloyd steps, and moves that raise small
// angles.
#include <numeric>

#include "remeshing/passes.hpp"

namespace geomot {
namespace {

// Adds up `move(editor, v)` over the vertices that can move, each seeing its neighbours' newest
// places. Vertices with a neighbour in another block go last and on one thread, so threads do not
// change the result.
template <class Move>
double for_each_vertex(const Job& job, Vertex::Pass pass, const Guard& guard, Move move) {
  constexpr std::size_t kLeastBlock = 512;
  constexpr std::size_t kLargestBlock = 8192;
  std::vector<Vertex>& vertices = job.mesh.vertices;
  const std::size_t block =
      std::clamp(std::bit_floor(vertices.size() / 4), kLeastBlock, kLargestBlock);
  std::vector<char> waiting(vertices.size());
  std::vector<double> sums(vertices.size() / block + 2);
  job.team.for_ranges(vertices.size(), block, [&](std::size_t begin, std::size_t end) {
    const auto leaves = [=](const Wedge& w) {
      return w.from - begin >= block || w.to - begin >= block;
    };
    Editor editor(job.mesh, job.source, guard);
    double sum = 0;
    for (std::size_t v = begin; v < end; ++v) {
      if (vertices[v].ring.empty() || vertices[v].is_corner() || !vertices[v].is_due(pass))
        continue;
      waiting[v] = std::ranges::any_of(vertices[v].ring, leaves);
      if (!waiting[v]) sum += move(editor, static_cast<Id>(v));
    }
    sums[begin / block] = sum;
  });
  Editor editor(job.mesh, job.source, guard);
  for (std::size_t v = 0; v < waiting.size(); ++v) {
    if (waiting[v]) sums.back() += move(editor, static_cast<Id>(v));
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

// From a vertex to the centroid of its Voronoi cell, within its tangent plane. The cell is cut out
// of its own faces, so it cannot reach the far side of a wall. The density is length^-4.
Vec<3> lloyd_step(const Mesh& mesh, Id v) {
  // The centroid of the cell's part of an equilateral face has 2/9 of each other corner.
  constexpr double kOther = 2.0 / 9;
  const Vertex& vertex = mesh.vertices[v];
  auto moment = Vec<3>::filled(0);
  auto normal = Vec<3>::filled(0);
  double mass = 0;
  for (const Wedge& w : vertex.ring) {
    const Vec<3> a = mesh.point(w.from) - vertex.point;
    const Vec<3> b = mesh.point(w.to) - vertex.point;
    const double aa = squared_norm(a);
    const double bb = squared_norm(b);
    const double ab = dot(a, b);
    const Vec<3> facing = cross(a, b);
    // The circumcentre in barycentric coordinates, pulled back into the face.
    const double at_a = greater(bb * (aa - ab), 0);
    const double at_b = greater(aa * (bb - ab), 0);
    const double scale = 1 / (at_a + at_b + greater((aa + bb - 2 * ab) * ab, 0) + kTiny);
    const double alpha = scale * at_a;
    const double beta = scale * at_b;
    const double others = mesh.vertices[w.from].length + mesh.vertices[w.to].length;
    const double ratio = vertex.length / ((1 - 2 * kOther) * vertex.length + kOther * others);
    const double weight = norm(facing) * (ratio * ratio) * (ratio * ratio);
    const double both = alpha + beta;
    moment +=
        (weight * (both * alpha + 0.5 * beta)) * a + (weight * (both * beta + 0.5 * alpha)) * b;
    mass += weight * both;
    normal += facing;
  }
  const Vec<3> step = 1 / (3 * mass + kTiny) * moment;
  return step - dot(step, normal) / (squared_norm(normal) + kTiny) * normal;
}

// On a curve, the Lloyd step fits a vertex to the faces beside it. It is also drawn to where its
// two edges are in proportion to their lengths.
Vec<3> curve_step(const Mesh& mesh, Id v) {
  constexpr double kPull = 0.25;
  const Vertex& vertex = mesh.vertices[v];
  const Curves::Node& node = mesh.curves.nodes[vertex.node];
  const Vertex& before = mesh.vertices[mesh.curves.nodes[node.previous].vertex];
  const Vertex& after = mesh.vertices[mesh.curves.nodes[node.next].vertex];
  const double share =
      (before.length + vertex.length) / (before.length + 2 * vertex.length + after.length);
  const Vec<3> spaced = before.point + share * (after.point - before.point);
  return lloyd_step(mesh, v) + kPull * (spaced - vertex.point);
}

// Grows with poor quality, and steeply with angles under 38°.
double badness(const Mesh& mesh, Id v, const Vec<3>& place) {
  constexpr double kSin2OfGoodAngle = 0.38;
  constexpr double kWeightOfAngles = 3;
  double sum = 0;
  for (const Wedge& w : mesh.vertices[v].ring) {
    const Shape shape = mesh.shape(place, w);
    const double lack = greater(kSin2OfGoodAngle / (shape.sin2_min_angle() + kEpsilon) - 1, 0);
    sum += 1 - shape.quality() + kWeightOfAngles * lack * (1 + lack);
  }
  return sum;
}

bool polish(const Mesh& mesh, Editor& editor, Id v, double least_sin2) {
  const Vertex& vertex = mesh.vertices[v];
  const Wedge* worst = nullptr;
  auto arms = Vec<3>::filled(0);
  for (const Wedge& w : vertex.ring) {
    const double sin2 = mesh.shape(vertex.point, w).sin2_min_angle();
    if (sin2 < least_sin2) {
      least_sin2 = sin2;
      worst = &w;
    }
    arms += mesh.point(w.from) + mesh.point(w.to) - 2.0 * vertex.point;
  }
  if (!worst) return false;

  // Part of the way to the mean of the neighbours, or to where the worst face is equilateral.
  const Vec<3> to_mean = 0.5 / vertex.ring.size() * arms;
  const Vec<3>& from = mesh.point(worst->from);
  const Vec<3>& to = mesh.point(worst->to);
  const Vec<3> normal = mesh.shape(vertex.point, *worst).normal;
  const Vec<3> altitude = kEquilateralAltitude / (norm(normal) + kTiny) * cross(normal, to - from);
  const Vec<3> to_ideal = 0.5 * (from + to) + altitude - vertex.point;
  constexpr double kLeastGain = 1e-3;
  const double wanted = badness(mesh, v, vertex.point) - kLeastGain;
  return std::ranges::any_of(
      std::array{0.7 * to_mean, 0.25 * to_ideal, 0.06 * to_ideal}, [&](const Vec<3>& step) {
        const std::optional<Place> place = editor.place_after(v, step);
        return place && badness(mesh, v, place->point) < wanted && editor.try_move(v, *place);
      });
}

}  // namespace

double relax_vertices(const Job& job, double relaxation) {
  constexpr double kSecondTry = 0.3;  // Of the step, if the whole is refused.
  Mesh& mesh = job.mesh;
  for_each_vertex(job, Vertex::kRelax, Guard{}, [&](Editor& editor, Id v) {
    Vertex& vertex = mesh.vertices[v];
    const Vec<3> start = vertex.point;
    const Vec<3> step = vertex.is_free() ? lloyd_step(mesh, v) : curve_step(mesh, v);
    for (const double fraction : {relaxation, kSecondTry * relaxation}) {
      const std::optional<Place> place = editor.place_after(v, fraction * step);
      if (place && editor.try_move(v, *place)) break;
    }
    vertex.offset = norm(vertex.point - start) / (relaxation * vertex.length);
    return 0;
  });
  double squares = 0;
  for (const Vertex& vertex : mesh.vertices)
    squares += !vertex.ring.empty() * vertex.offset * vertex.offset;
  return std::sqrt(squares / mesh.count);
}

std::size_t polish_vertices(const Job& job, double angle, const Guard& guard) {
  const double least_sin2 = squared_sine(angle);
  if (std::exchange(job.mesh.polished_to, angle) != angle) {
    for (Vertex& vertex : job.mesh.vertices) vertex.pending |= Vertex::kPolish;
  }
  const auto move = [&](Editor& editor, Id v) { return polish(job.mesh, editor, v, least_sin2); };
  return static_cast<std::size_t>(for_each_vertex(job, Vertex::kPolish, guard, move));
}

}  // namespace geomot
