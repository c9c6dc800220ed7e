// The splits and collapses that bring edges to their lengths (Botsch and Kobbelt, 2004).
#include <numeric>

#include "remeshing/passes.hpp"

namespace geomot {
namespace {

constexpr std::size_t kEditsPerPoll = 1024;

struct Edge {
  Id a;
  Id b;
};

// The edges whose `rank(a, b)` is under 1, in the order of that number as far as it matters.
// Within a bucket they stay in the mesh's order, which is kind to the cache.
template <class Rank>
std::vector<Edge> ranked_edges(const Mesh& mesh, Rank rank) {
  constexpr int kBuckets = 256;
  std::vector<std::pair<Edge, double>> found;
  double lowest = 1;
  mesh.for_each_edge([&](Id a, Id b) {
    const double value = rank(a, b);
    if (value < 1) found.push_back({{a, b}, value});
    lowest = lesser(lowest, value);
  });
  const double scale = kBuckets / greater(1 - lowest, kEpsilon);
  const auto bucket = [&](double value) {
    return std::min(static_cast<int>(scale * (value - lowest)), kBuckets - 1);
  };
  std::array<std::size_t, kBuckets + 1> starts{};
  for (const auto& [edge, value] : found) ++starts[bucket(value) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Edge> edges(found.size());
  for (const auto& [edge, value] : found) edges[starts[bucket(value)]++] = edge;
  return edges;
}

// Calls `edit(a, b)` on edges until it has succeeded `budget` times. If they are to be kept
// `apart`, no two that were edited share a vertex.
template <class Edit>
std::size_t edit_edges(const Job& job, const std::vector<Edge>& edges, std::size_t budget,
                       bool apart, Edit edit) {
  std::vector<char> touched(job.mesh.vertices.size());
  std::size_t made = 0;
  for (std::size_t k = 0; k < edges.size() && made < budget; ++k) {
    job.team.poll_every(kEditsPerPoll, k);
    const auto [a, b] = edges[k];
    if ((apart && (touched[a] || touched[b])) || !job.mesh.are_joined(a, b) || !edit(a, b))
      continue;
    touched[a] = touched[b] = true;
    ++made;
  }
  return made;
}

// Merges either end into the other: first the way that leaves better faces.
bool collapse_either_way(Editor& editor, Id a, Id b, double longest, double least_merit) {
  double merit = editor.collapse_merit(a, b, longest);
  double reverse = editor.collapse_merit(b, a, longest);
  if (reverse > merit) {
    std::swap(a, b);
    std::swap(merit, reverse);
  }
  return (merit >= least_merit && editor.try_collapse(a, b)) ||
         (reverse >= least_merit && editor.try_collapse(b, a));
}

}  // namespace

std::size_t split_edges(const Job& job, double ratio, std::size_t budget, const Guard& guard) {
  Editor editor(job.mesh, job.source, guard);
  const auto edges =
      ranked_edges(job.mesh, [&](Id a, Id b) { return ratio / job.mesh.stretch(a, b); });
  // Splits of edges that are not long add to the count, and should be spread out.
  constexpr double kLong = 1.3;
  return edit_edges(job, edges, budget, /*apart=*/ratio < kLong, [&](Id a, Id b) {
    const std::optional<Place> place = editor.middle_of(a, b);
    return place && editor.try_split(a, b, *place);
  });
}

std::size_t bisect_edges(const Job& job, double ratio, double length, const Guard& guard) {
  const Mesh& mesh = job.mesh;
  const auto wanted = [&](Id v) {
    return greater(mesh.vertices[v].length, length * job.source.size_at(mesh.vertices[v]));
  };
  const auto edges = ranked_edges(mesh, [&](Id a, Id b) {
    return 0.5 * ratio * (wanted(a) + wanted(b)) / norm(mesh.point(a) - mesh.point(b));
  });
  Editor editor(job.mesh, job.source, guard);
  return edit_edges(job, edges, edges.size(), /*apart=*/false, [&](Id a, Id b) {
    const std::optional<Place> place = editor.middle_of(a, b);
    if (!place) return false;
    // Over a gap, the nearest point may be beside one end, and such splits would never stop.
    constexpr double kMostShare = 0.95;
    const double most = kMostShare * norm(mesh.point(a) - mesh.point(b));
    const auto is_near = [&](Id v) { return norm(mesh.point(v) - place->point) < most; };
    const auto shortens = [&](const Wedge& w) { return !w.has(b) || is_near(w.other(b)); };
    return is_near(a) && is_near(b) && std::ranges::all_of(mesh.vertices[a].ring, shortens) &&
           editor.try_split(a, b, *place);
  });
}

std::size_t collapse_edges(const Job& job, double ratio, double longest, std::size_t budget,
                           const Guard& guard) {
  Editor editor(job.mesh, job.source, guard);
  const auto rank = [&](Id a, Id b) {
    const bool is_held = job.mesh.vertices[a].is_held || job.mesh.vertices[b].is_held;
    return is_held && !guard.is_bold() ? 1 : std::sqrt(job.mesh.stretch(a, b) / ratio);
  };
  return edit_edges(job, ranked_edges(job.mesh, rank), budget, /*apart=*/true,
                    [&](Id a, Id b) { return collapse_either_way(editor, a, b, longest, 0); });
}

std::size_t collapse_slivers(const Job& job, double angle, const Guard& guard) {
  constexpr double kLongest = 1.7;
  constexpr double kLeastGain = 1.1;
  Mesh& mesh = job.mesh;
  Editor editor(mesh, job.source, guard);
  const double least = squared_sine(angle);
  std::size_t made = 0;
  mesh.for_each_face([&](Id f) {
    job.team.poll_every(kEditsPerPoll, f);
    const Face c = mesh.faces[f].corners;
    const Shape shape = mesh.shape(c);
    if (shape.sin2_min_angle() >= least) return;
    std::array<int, 3> apexes = {0, 1, 2};
    std::ranges::sort(apexes, {}, [&](int k) { return shape.squares[k]; });
    made += std::any_of(apexes.begin(), apexes.begin() + 2, [&](int k) {
      return collapse_either_way(editor, c[(k + 1) % 3], c[(k + 2) % 3], kLongest,
                                 kLeastGain * shape.sin2_min_angle());
    });
  });
  return made;
}

}  // namespace geomot
