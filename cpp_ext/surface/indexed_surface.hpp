// A triangle mesh that does not change, and two ways to find a point on it: a walk and a search.
#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "search/box_tree.hpp"
#include "surface/facet.hpp"

namespace geomot {

using Id = std::int32_t;
using Face = std::array<Id, 3>;
inline constexpr Id kNone = -1;

struct SurfacePoint {
  Vec<3> point;
  Id face;
};

class IndexedSurface {
 public:
  // `twins[3 * f + k]` is the half-edge that runs back along side `k` of face `f`, or `kNone`.
  IndexedSurface(std::vector<Vec<3>> points, std::vector<Face> faces, std::vector<Id> twins,
                 Team& team)
      : points_(std::move(points)),
        faces_(std::move(faces)),
        twins_(std::move(twins)),
        order_(tree_order(team)),
        tree_(faces_.size(), team, [&](Bounds<3>& box, std::size_t k) {
          for (const Vec<3>& corner : corners(order_[k])) box.add(corner);
        }) {
    facets_.reserve(faces_.size());
    for (const auto& [a, b, c] : faces_) facets_.emplace_back(points_[a], points_[b], points_[c]);
  }

  Id size() const { return static_cast<Id>(faces_.size()); }
  const std::vector<Vec<3>>& points() const { return points_; }
  const Face& face(Id f) const { return faces_[f]; }
  const Facet& facet(Id f) const { return facets_[f]; }
  std::span<const Id> twins() const { return twins_; }

  std::array<Vec<3>, 3> corners(Id f) const {
    return {points_[faces_[f][0]], points_[faces_[f][1]], points_[faces_[f][2]]};
  }

  Bounds<3> bounds(Id f) const {
    Bounds<3> box;
    for (const Vec<3>& corner : corners(f)) box.add(corner);
    return box;
  }

  struct Walk : SurfacePoint {
    bool is_blocked;  // It ended at a side without a twin.
  };

  // Walks from `start` toward `x`, across the sides that have one of these `twins`, to the face
  // that `x` lies over. Unlike a search, it stays on its own side of a thin wall.
  Walk walk(const SurfacePoint& start, const Vec<3>& x, std::span<const Id> twins) const {
    Id face = start.face;
    Id entry = kNone;     // The half-edge by which it came.
    Id landmark = kNone;  // Above a peak the walk goes round in circles, which Brent's test finds.
    for (unsigned step = 1;; ++step) {
      const Facet& facet = facets_[face];
      const Barycentric weights = facet.barycentric(x);
      if (facet.holds(weights)) return {{facet.at(weights), face}, false};
      const auto [exit, meets_border] = way_out(face, entry, start.point, x, twins);
      if (exit == kNone || face == landmark) return {{facet.nearest(x), face}, meets_border};
      if (std::has_single_bit(step)) landmark = face;
      entry = twins[exit];
      face = entry / 3;
    }
  }

  // The nearest point within `radius`, on the faces for which `is_wanted(face)`.
  template <class IsWanted>
  std::optional<SurfacePoint> nearest(const Vec<3>& x, double radius, IsWanted is_wanted) const {
    double least = radius * radius;
    std::optional<SurfacePoint> best;
    tree_.scan_near(x, least, [&](std::size_t k) {
      const Id face = order_[k];
      if (!is_wanted(face)) return;
      const Vec<3> point = facets_[face].nearest(x);
      if (squared_norm(point - x) >= least) return;
      least = squared_norm(point - x);
      best = {point, face};
    });
    return best;
  }

  // The nearest point of all. `guess` is any face, and the nearer the faster.
  SurfacePoint nearest(const Vec<3>& x, Id guess) const {
    const SurfacePoint first{facets_[guess].nearest(x), guess};
    return nearest(x, norm(first.point - x), [](Id) { return true; }).value_or(first);
  }

  // Whether `holds(face)` for any face whose bounding box meets `query`.
  template <class Holds>
  bool any_near(const Bounds<3>& query, Holds holds) const {
    bool found = false;
    const auto visit = [&](std::size_t k) {
      found = found || (bounds(order_[k]).meets(query) && holds(order_[k]));
    };
    tree_.scan([&](const Bounds<3>& box) { return box.meets(query); }, visit,
               [&] { return !found; });
    return found;
  }

  const BoxTree<3>& tree() const { return tree_; }
  Id in_tree_order(std::size_t k) const { return order_[k]; }

 private:
  // The side by which the line from `from` to `x` leaves a face, or failing that another that has
  // `x` beyond it. Also says whether a border is in the way.
  std::pair<Id, bool> way_out(Id face, Id entry, const Vec<3>& from, const Vec<3>& x,
                              std::span<const Id> twins) const {
    const Facet& facet = facets_[face];
    const Barycentric at_start = facet.barycentric(from);
    const Barycentric at_end = facet.barycentric(x);
    Id exit = kNone;
    double earliest = kInfinity;
    bool meets_border = false;
    for (int k = 0; k < 3; ++k) {
      const int apex = (k + 2) % 3;
      const Id side = 3 * face + k;
      if (side == entry || (at_end[apex] >= 0 && !facet.is_degenerate())) continue;
      meets_border |= twins[side] == kNone;
      if (twins[side] == kNone) continue;
      const double time = facet.is_degenerate()
                              ? distance_to_side(facet, k, x)
                              : at_start[apex] / greater(at_start[apex] - at_end[apex], kTiny);
      if (exit != kNone && time >= earliest) continue;
      earliest = time;
      exit = side;
    }
    return {exit, meets_border};
  }

  static double distance_to_side(const Facet& facet, int k, const Vec<3>& x) {
    const Vec<3> offset = x - facet.corner(k);
    return norm(offset - nearest_on_segment(facet.corner((k + 1) % 3) - facet.corner(k), offset));
  }

  Buffer<Id> tree_order(Team& team) const {
    Buffer<double> corner_sums(3 * faces_.size());  // They sort as the centroids do.
    for (Id f = 0; f < size(); ++f) {
      const auto [a, b, c] = corners(f);
      (a + b + c).store(&corner_sums[3 * static_cast<std::size_t>(f)]);
    }
    Buffer<Id> order(faces_.size());
    kd_order<3>(corner_sums.data(), order, team);
    return order;
  }

  std::vector<Vec<3>> points_;
  std::vector<Face> faces_;
  std::vector<Id> twins_;
  Buffer<Id> order_;
  BoxTree<3> tree_;
  std::vector<Facet> facets_;
};

}  // namespace geomot
