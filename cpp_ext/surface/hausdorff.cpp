// The distance to one triangle is convex, so a convex polygon is within a bound of a mesh if its
// corners are within that bound of one face. Each face is cut up until that holds for every piece.
#include "surface/hausdorff.hpp"

#include <algorithm>

namespace geomot {
namespace {

constexpr std::size_t kFacesPerTask = 1024;

// A convex part of a face, and a point of the other mesh near it.
struct Piece {
  static constexpr int kCapacity = 10;
  std::array<Vec<3>, kCapacity> corners;
  int count = 0;
  SurfacePoint near;

  void add(const Vec<3>& corner) { corners[count++] = corner; }
  Vec<3> middle() const {
    Vec<3> sum = corners[0];
    for (int k = 1; k < count; ++k) sum += corners[k];
    return 1.0 / count * sum;
  }
};

class Prover {
 public:
  Prover(const IndexedSurface& from, const IndexedSurface& to, Team& team)
      : from_(from), to_(to), team_(team), last_{to.facet(0).corner(0), 0} {}

  // Calls `found(witness)` on points of a face that are over `distance` from the other mesh. That
  // either raises `distance` to the witness's and returns true, or returns false to stop.
  template <class Found>
  void examine(Id face, const double& distance, Found found) {
    pieces_.assign(1, {});
    for (const Vec<3>& corner : from_.corners(face)) pieces_[0].add(corner);
    pieces_[0].near = last_;
    const auto locate = [&](const Vec<3>& x, SurfacePoint& near) {
      near = to_.walk(near, x, to_.twins());
      if (squared_norm(near.point - x) <= distance * distance) return true;
      near = to_.nearest(x, near.face);
      return squared_norm(near.point - x) <= distance * distance || found(Witness{{x, face}, near});
    };
    while (!pieces_.empty()) {
      constexpr std::size_t kPiecesPerPoll = 4096;
      team_.poll_every(kPiecesPerPoll, steps_++);
      Piece piece = pieces_.back();
      pieces_.pop_back();
      if (!locate(piece.middle(), piece.near)) return;
      last_ = piece.near;
      const Facet& facet = to_.facet(piece.near.face);
      const Vec<3>* far = corner_beyond(piece, facet, kHausdorffGap * distance);
      if (!far || cut_at_side(piece, facet, *far, distance)) continue;
      SurfacePoint under_far = piece.near;
      if (!locate(*far, under_far)) return;
      bisect(piece);
    }
  }

 private:
  // The corner furthest from a facet, if that is beyond the bound.
  static const Vec<3>* corner_beyond(const Piece& piece, const Facet& facet, double bound) {
    const Vec<3>* furthest = nullptr;
    double most = bound * bound;
    for (int k = 0; k < piece.count; ++k) {
      const double square = facet.squared_distance(piece.corners[k]);
      if (square <= most) continue;
      most = square;
      furthest = &piece.corners[k];
    }
    return furthest;
  }

  // Cuts off what lies over other faces, along the side of the facet that `far` is most beyond.
  bool cut_at_side(const Piece& piece, const Facet& facet, const Vec<3>& far, double distance) {
    if (facet.is_degenerate()) return false;
    const double least_width = (kHausdorffGap - 1) * distance;
    const Barycentric weights = facet.barycentric(far);
    double furthest = least_width;
    std::optional<Vec<3>> normal;
    Vec<3> origin = far;
    for (int k = 0; k < 3; ++k) {
      if (weights[k] >= 0) continue;
      const double slope = norm(facet.gradient(k));
      const Vec<3> inward = 1 / slope * facet.gradient(k);
      const Vec<3> on_side = facet.corner((k + 1) % 3);
      const auto is_inside = [&](const Vec<3>& c) {
        return dot(inward, c - on_side) > least_width;
      };
      if (-weights[k] / slope <= furthest) continue;
      if (std::none_of(&piece.corners[0], &piece.corners[0] + piece.count, is_inside)) continue;
      furthest = -weights[k] / slope;
      normal = inward;
      origin = on_side;
    }
    if (normal) cut(piece, origin, *normal);
    return normal.has_value();
  }

  // Cuts across the longest diagonal.
  void bisect(const Piece& piece) {
    Vec<3> start = piece.corners[0];
    Vec<3> along = Vec<3>::filled(0);
    for (int i = 0; i < piece.count; ++i) {
      for (int j = 0; j < i; ++j) {
        if (squared_norm(piece.corners[i] - piece.corners[j]) <= squared_norm(along)) continue;
        start = piece.corners[j];
        along = piece.corners[i] - start;
      }
    }
    cut(piece, start + 0.5 * along, along);
  }

  void cut(const Piece& piece, const Vec<3>& origin, const Vec<3>& normal) {
    // With rounding, a plane may cross every side.
    if (piece.count + piece.count / 2 > Piece::kCapacity) return cut_along_diagonal(piece);
    Piece sides[2];
    sides[0].near = sides[1].near = piece.near;
    const Vec<3>* previous = &piece.corners[piece.count - 1];
    double previous_height = dot(normal, *previous - origin);
    for (int k = 0; k < piece.count; ++k) {
      const Vec<3>& corner = piece.corners[k];
      const double height = dot(normal, corner - origin);
      if ((height > 0) != (previous_height > 0)) {
        const Vec<3> crossing = corner + height / (height - previous_height) * (*previous - corner);
        for (Piece& side : sides) side.add(crossing);
      }
      sides[height > 0].add(corner);
      previous = &corner;
      previous_height = height;
    }
    for (const Piece& side : sides) {
      if (side.count > 0) pieces_.push_back(side);
    }
  }

  void cut_along_diagonal(const Piece& piece) {
    const int half = piece.count / 2;
    pieces_.push_back(piece);
    pieces_.back().count = half + 1;
    pieces_.push_back(piece);
    pieces_.back().count = 1;
    for (int k = half; k < piece.count; ++k) pieces_.back().add(piece.corners[k]);
  }

  const IndexedSurface& from_;
  const IndexedSurface& to_;
  Team& team_;
  SurfacePoint last_;  // Each walk starts where the last one ended.
  std::vector<Piece> pieces_;
  std::size_t steps_ = 0;
};

}  // namespace

std::vector<Witness> points_beyond(const IndexedSurface& from, const IndexedSurface& to,
                                   double distance, Team& team) {
  std::vector<std::vector<Witness>> by_task(from.size() / kFacesPerTask + 1);
  team.for_ranges(from.size(), kFacesPerTask, [&](std::size_t begin, std::size_t end) {
    Prover prover(from, to, team);
    for (std::size_t k = begin; k < end; ++k) {
      prover.examine(from.in_tree_order(k), distance, [&](const Witness& witness) {
        by_task[begin / kFacesPerTask].push_back(witness);
        return false;
      });
    }
  });
  std::vector<Witness> all;
  for (const auto& some : by_task) all.insert(all.end(), some.begin(), some.end());
  return all;
}

double hausdorff_distance(const IndexedSurface& from, const IndexedSurface& to, double resolution,
                          Team& team) {
  // A few points give a distance to start from, which saves most of the cuts.
  constexpr Id kProbes = 1000;
  double start = 0;
  for (Id f = 0; f < from.size(); f += 1 + from.size() / kProbes) {
    const Vec<3> middle = from.facet(f).at({1.0 / 3, 1.0 / 3, 1.0 / 3});
    start = greater(start, norm(to.nearest(middle, 0).point - middle));
  }
  std::vector<double> largest(from.size() / kFacesPerTask + 1, start);
  team.for_ranges(from.size(), kFacesPerTask, [&](std::size_t begin, std::size_t end) {
    Prover prover(from, to, team);
    double distance = greater(start, resolution);
    for (std::size_t k = begin; k < end; ++k) {
      prover.examine(from.in_tree_order(k), distance, [&](const Witness& witness) {
        largest[begin / kFacesPerTask] = distance = witness.distance();
        return true;
      });
    }
  });
  return std::ranges::max(largest);
}

}  // namespace geomot
