// A local search that parts the faces that cross each other, as the two sides of a thin wall may.
#include "remeshing/passes.hpp"
#include "remeshing/tangles.hpp"

namespace geomot {
namespace {

constexpr double kSharesOfEdge[] = {0.1, 0.25, 0.45};  // The moves that are tried.

class Untangler {
 public:
  Untangler(const Job& job, const IndexedSurface& before, double angle, const Guard& guard)
      : mesh_(job.mesh),
        before_(before),
        editor_(job.mesh, job.source, guard),
        least_sin2_(squared_sine(angle)) {}

  // It is taken to be, once the search has cost too much.
  bool is_crossed(Id face) {
    if (mesh_.faces[face].is_gone()) return false;
    if (is_spent()) return true;
    const Face& corners = mesh_.faces[face].corners;
    gather_near(corners, [=](Id other) { return other == face; });
    return count_meetings(corners, kNone, {}) > 0;
  }

  // Moves a vertex to where its faces meet the fewest others.
  void move(Id v) {
    const Vertex& vertex = mesh_.vertices[v];
    if (vertex.is_corner()) return;
    if (!gather_round(v)) return;
    const auto meetings_at = [&](const Vec<3>& place) {
      int count = 0;
      for (const Wedge& w : vertex.ring) count += count_meetings({v, w.from, w.to}, v, place);
      return count;
    };
    const int now = meetings_at(vertex.point);
    if (now == 0) return;
    const double least_sin2 = lesser(least_sin2_, mesh_.least_sin2(v, vertex.point));
    std::vector<std::pair<int, Place>> better;
    for (const double share : kSharesOfEdge) {
      for (const Wedge& w : vertex.ring) {
        const auto place = editor_.place_after(v, share * (mesh_.point(w.from) - vertex.point));
        if (!place || mesh_.least_sin2(v, place->point) < least_sin2) continue;
        const int count = meetings_at(place->point);
        if (count == 0 && editor_.try_move(v, *place)) return;
        if (0 < count && count < now) better.emplace_back(count, *place);
      }
    }
    std::ranges::stable_sort(better, {}, &std::pair<int, Place>::first);
    for (const auto& [count, place] : better) {
      if (editor_.try_move(v, place)) return;
    }
  }

  // Flips an edge if its faces then meet fewer others.
  bool flip(Id a, Id b) {
    const auto [left, right] = mesh_.wedges_on(a, b);
    if (!left || !right || is_spent()) return false;
    const Id c = left->to;
    const Id d = right->from;
    if (mesh_.least_sin2({a, d, c}, {b, c, d}) <
        lesser(least_sin2_, mesh_.least_sin2({a, b, c}, {a, d, b})))
      return false;
    gather_near(Face{a, b, c},
                [&](Id other) { return other == left->face || other == right->face; });
    const auto count = [&](const Face& face) { return count_meetings(face, kNone, {}); };
    if (count({a, d, c}) + count({b, c, d}) >= count({a, b, c}) + count({a, d, b})) return false;
    return editor_.try_flip(a, *left, *right);
  }

  // Merges `a` into `b` if its faces then meet no more others. That irons out a pleat.
  bool collapse(Id a, Id b) {
    const Vertex& gone = mesh_.vertices[a];
    const double least_sin2 = lesser(least_sin2_, mesh_.least_sin2(a, gone.point));
    if (editor_.collapse_merit(a, b, kInfinity) < least_sin2) return false;
    if (!gather_round(a)) return false;
    int before = 0;
    int after = 0;
    for (const Wedge& w : gone.ring) {
      before += count_meetings({a, w.from, w.to}, kNone, {});
      if (!w.has(b)) after += count_meetings({b, w.from, w.to}, kNone, {});
    }
    return before > 0 && after <= before && editor_.try_collapse(a, b);
  }

 private:
  // Bounds a hopeless search, by the faces that it has listed.
  bool is_spent() const {
    constexpr std::size_t kWorkPerVertex = 100;
    constexpr std::size_t kLeastWork = 500000;
    return work_ > std::max(kWorkPerVertex * mesh_.count, kLeastWork);
  }

  struct Near {
    Face vertices;
    Bounds<3> box;
    Facet facet;
  };

  // Lists the faces round some vertices, but for those that the edit is to replace. The search is
  // in the mesh as it was, with a margin for what has moved since.
  template <class IsReplaced>
  void gather_near(std::span<const Id> vertices, IsReplaced is_replaced) {
    constexpr double kMargin = 0.25;
    Bounds<3> box;
    for (const Id v : vertices) box.add(mesh_.point(v));
    near_.clear();
    before_.any_near(box.padded(kMargin * norm(box.upper - box.lower)), [&](Id face) {
      if (mesh_.faces[face].is_gone() || is_replaced(face)) return false;
      const Face& corners = mesh_.faces[face].corners;
      near_.push_back({corners, {}, mesh_.facet(corners)});
      for (const Id v : corners) near_.back().box.add(mesh_.point(v));
      return false;
    });
    work_ += near_.size();
  }

  // Says whether the search is worth its cost, which among fans of slivers it is not.
  bool gather_round(Id v) {
    constexpr std::size_t kMostValence = 12;
    constexpr std::size_t kMostNear = 400;
    const std::vector<Wedge>& ring = mesh_.vertices[v].ring;
    if (ring.size() > kMostValence || is_spent()) return false;
    std::vector<Id> around = {v};
    for (const Wedge& w : ring) around.insert(around.end(), {w.from, w.to});
    gather_near(around, [&](Id face) { return std::ranges::count(ring, face, &Wedge::face) > 0; });
    return near_.size() <= kMostNear;
  }

  // How many of the listed faces a face meets, if its vertex `moved` is at `place`.
  int count_meetings(const Face& vertices, Id moved, const Vec<3>& place) const {
    const auto corners_of = [&](const Face& face) {
      const auto at = [&](int k) { return face[k] == moved ? place : mesh_.point(face[k]); };
      return std::array{at(0), at(1), at(2)};
    };
    const auto corners = corners_of(vertices);
    const Facet facet(corners[0], corners[1], corners[2]);
    Bounds<3> box;
    for (const Vec<3>& corner : corners) box.add(corner);
    return std::ranges::count_if(near_, [&](const Near& other) {
      return other.box.meets(box) &&
             faces_meet({vertices, corners, facet},
                        {other.vertices, corners_of(other.vertices), other.facet});
    });
  }

  Mesh& mesh_;
  const IndexedSurface& before_;
  Editor editor_;
  double least_sin2_;
  std::vector<Near> near_;
  std::size_t work_ = 0;
};

}  // namespace

std::vector<Id> untangle_faces(const Job& job, const IndexedSurface& before, std::vector<Id> faces,
                               double angle, const Guard& guard) {
  constexpr int kMostPasses = 4;
  Untangler untangler(job, before, angle, guard);
  for (const Id face : faces) {
    for (const Id v : job.mesh.faces[face].corners) job.mesh.vertices[v].is_held = true;
  }
  for (int pass = 0; pass < kMostPasses; ++pass) {
    std::vector<char> tried(job.mesh.vertices.size());
    for (const Id face : faces) {
      job.team.poll();
      if (!untangler.is_crossed(face)) continue;
      const Face c = job.mesh.faces[face].corners;
      if (untangler.flip(c[0], c[1]) || untangler.flip(c[1], c[2]) || untangler.flip(c[2], c[0]))
        continue;
      for (const Id v : c) {
        if (!std::exchange(tried[v], true)) untangler.move(v);
      }
    }
    const auto is_parted = [&](Id face) { return !untangler.is_crossed(face); };
    if (std::erase_if(faces, is_parted) > 0 && pass < kMostPasses - 2) continue;
    if (!guard.is_bold()) break;
    for (const Id face : faces) {
      job.team.poll();
      if (is_parted(face)) continue;
      const Face c = job.mesh.faces[face].corners;
      for (int k = 0; k < 3; ++k) {
        if (untangler.collapse(c[k], c[(k + 1) % 3]) || untangler.collapse(c[(k + 1) % 3], c[k]))
          break;
      }
    }
    if (std::erase_if(faces, is_parted) == 0) break;
  }
  return faces;
}

}  // namespace geomot
