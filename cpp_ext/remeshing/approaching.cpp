// A local search that lowers the largest distances. It draws vertices onto tips, and edges along
// the ridges that are too round or too ragged to be creases.
#include "remeshing/passes.hpp"

namespace geomot {
namespace {

// An edit counts if it leaves no more than this share of the error.
constexpr double kRemaining = 0.97;

constexpr double kSharesOfWay[] = {1, 0.4, 0.15};  // The moves that are tried, toward a sample.
// A split that is needed may turn faces by nearly 90°, and raise the error for a while.
constexpr Guard kForced = {.cosine = 0.1, .slack = kInfinity};

class Approach {
 public:
  Approach(const Job& job, double angle)
      : mesh_(job.mesh),
        source_(job.source),
        editor_(job.mesh, job.source, {.remaining = kRemaining}),
        forcer_(job.mesh, job.source, kForced),
        least_sin2_(squared_sine(angle)) {}

  bool improve(Id face) {
    const Face c = mesh_.faces[face].corners;
    for (int k = 0; k < 3; ++k) {
      if (flip(c[k], c[(k + 1) % 3])) return true;
    }
    const Vec<3> target = furthest_sample(face).point;
    std::array<Id, 3> nearest = c;
    std::ranges::sort(nearest, {}, [&](Id v) { return squared_norm(mesh_.point(v) - target); });
    for (const double share : kSharesOfWay) {
      for (const Id v : nearest) {
        if (move(v, share * (target - mesh_.point(v)))) return true;
      }
    }
    return false;
  }

  // Splits an edge at its middle, or at the furthest sample: only that reaches the bottom of a
  // groove that the face bridges. It takes the least error, with a penalty for thin faces.
  bool split(Id face) {
    const Triangle triangle = mesh_.faces[face];
    std::optional<Place> furthest;
    if (triangle.first_sample != kNone) {
      const Sample& sample = furthest_sample(face);
      if (source_.patches[sample.face] == triangle.patch)
        furthest = Place{{sample.point, sample.face}};
    }
    double least = kInfinity;
    std::tuple<Id, Id, Place> best;
    for (int k = 0; k < 3; ++k) {
      const Id a = triangle.corners[k];
      const Id b = triangle.corners[(k + 1) % 3];
      const bool is_feature = mesh_.feature_node(a, b) != kNone;
      for (const auto& place : {forcer_.middle_of(a, b), is_feature ? std::nullopt : furthest}) {
        const auto error = place ? forcer_.error_after_split(a, b, *place) : std::nullopt;
        if (!error) continue;
        const double cost = (*error + triangle.error + kTiny) /
                            std::pow(sin2_after_split(a, b, place->point), 0.25);
        if (!(cost < least)) continue;
        least = cost;
        best = {a, b, *place};
      }
    }
    return least < kInfinity &&
           forcer_.try_split(std::get<0>(best), std::get<1>(best), std::get<2>(best));
  }

 private:
  const Sample& furthest_sample(Id face) const {
    const Facet facet = mesh_.facet(mesh_.faces[face].corners);
    Id furthest = mesh_.faces[face].first_sample;
    double most = 0;
    for (Id k = furthest; k != kNone; k = mesh_.samples[k].next) {
      const double square = facet.squared_distance(mesh_.samples[k].point);
      if (square <= most) continue;
      most = square;
      furthest = k;
    }
    return mesh_.samples[furthest];
  }

  bool keeps_shape(double before, double after) const {
    return after >= lesser(before, least_sin2_);
  }

  double sin2_after_split(Id a, Id b, const Vec<3>& place) const {
    double least = 1;
    for (const Wedge& w : mesh_.vertices[a].ring) {
      if (!w.has(b)) continue;
      for (const Id end : {a, b}) {
        least =
            lesser(least, Shape(place, mesh_.point(end), mesh_.point(w.other(b))).sin2_min_angle());
      }
    }
    return least;
  }

  bool flip(Id a, Id b) {
    const auto [left, right] = mesh_.wedges_on(a, b);
    if (!left || !right) return false;
    const Id c = left->to;
    const Id d = right->from;
    return keeps_shape(mesh_.least_sin2({a, b, c}, {a, d, b}),
                       mesh_.least_sin2({a, d, c}, {b, c, d})) &&
           editor_.try_flip(a, *left, *right);
  }

  bool move(Id v, const Vec<3>& step) {
    if (mesh_.vertices[v].is_corner()) return false;
    const std::optional<Place> place = editor_.place_after(v, step);
    return place &&
           keeps_shape(mesh_.least_sin2(v, mesh_.point(v)), mesh_.least_sin2(v, place->point)) &&
           editor_.try_move(v, *place);
  }

  Mesh& mesh_;
  const Source& source_;
  Editor editor_;
  Editor forcer_;
  double least_sin2_;
};

// Splits each edge of a curve that sags by more than the limit.
std::size_t split_sagging_edges(const Job& job) {
  Mesh& mesh = job.mesh;
  Editor editor(mesh, job.source, kForced);
  std::size_t made = 0;
  mesh.for_each_curve_edge([&](Id node, Id a, Id b) {
    const double limit = greater(mesh.vertices[a].limit, mesh.vertices[b].limit);
    if (mesh.sag_after(node) > limit) made += editor.try_split(a, b, *editor.middle_of(a, b));
  });
  return made;
}

}  // namespace

std::size_t approach_source(const Job& job, double angle, bool may_split) {
  constexpr int kEditsPerFace = 4;
  Mesh& mesh = job.mesh;
  const auto excess = [&](Id f) { return mesh.faces[f].error / mesh.limit(mesh.faces[f].corners); };
  std::vector<std::pair<double, Id>> worst_first;
  mesh.for_each_face([&](Id f) {
    if (excess(f) > 1) worst_first.emplace_back(-excess(f), f);
  });
  std::ranges::sort(worst_first);
  Approach approach(job, angle);
  std::size_t made = may_split ? split_sagging_edges(job) : 0;
  for (const auto& [key, f] : worst_first) {
    job.team.poll();
    int edits = 0;
    while (edits < kEditsPerFace && excess(f) > 1 && approach.improve(f)) ++edits;
    made += edits;
    if (may_split && edits == 0 && excess(f) > 1) made += approach.split(f);
  }
  return made;
}

std::size_t split_faces(const Job& job, std::vector<Id> faces) {
  Mesh& mesh = job.mesh;
  std::erase_if(faces, [&](Id f) { return mesh.faces[f].is_gone(); });
  const auto squared_size = [&](Id f) { return mesh.shape(mesh.faces[f].corners).longest(); };
  std::ranges::stable_sort(faces, std::greater{}, squared_size);
  Approach approach(job, 0);
  const Id first_new = mesh.vertex_slots();
  return std::ranges::count_if(faces, [&](Id f) {
    job.team.poll();
    return std::ranges::max(mesh.faces[f].corners) < first_new && approach.split(f);
  });
}

}  // namespace geomot
