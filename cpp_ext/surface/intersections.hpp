// The intersections of a surface's triangles with each other, apart from shared corners and edges.
#pragma once

#include <algorithm>
#include <atomic>
#include <span>
#include <vector>

#include "surface/patches.hpp"

namespace geomot {

// Two triangles intersect in the convex hull of the points that are listed for them.
struct IntersectionPoint {
  std::int32_t first;
  std::int32_t second;
  Vec<3> point;
};

// A triangle as a slab and three half-spaces. What is within `tolerance` of it touches it.
class ThickTriangle {
 public:
  ThickTriangle(const std::array<Vec<3>, 3>& corners, double tolerance)
      : corners_(corners), tolerance_(tolerance) {
    const Vec<3> normal = cross(corners[1] - corners[0], corners[2] - corners[0]);
    normal_ = 1 / norm(normal) * normal;
  }

  // Zero within the tolerance of the plane.
  double height(const Vec<3>& x) const {
    const double exact = dot(normal_, x - corners_[0]);
    return std::fabs(exact) <= tolerance_ ? 0 : exact;
  }

  // How far a point is on the inner side of the edge opposite corner `k`.
  double depth(int k, const Vec<3>& x) const {
    const Vec<3>& start = corners_[(k + 1) % 3];
    const Vec<3> edge = corners_[(k + 2) % 3] - start;
    return dot(cross(normal_, edge), x - start) / norm(edge);
  }

  // Calls `emit` on the ends of the part of a segment that touches the triangle.
  template <class Emit>
  void clip(Vec<3> from, Vec<3> to, Emit emit) const {
    // Both faces of an edge must get the same bits, whichever way they run along it.
    if (std::ranges::lexicographical_compare(to.coordinates, from.coordinates)) std::swap(from, to);
    const double from_height = height(from);
    const double to_height = height(to);
    if (from_height * to_height > 0) return;
    const bool is_coplanar = from_height == 0 && to_height == 0;
    if (!is_coplanar) {  // Only the point where it meets the plane is left.
      if (to_height != 0) to = zero_between(from, from_height, to, to_height);
      from = to;
    }
    for (int k = 0; k < 3; ++k) {
      const double from_depth = depth(k, from);
      const double to_depth = depth(k, to);
      if (greater(from_depth, to_depth) < -tolerance_) return;
      if (from_depth < -tolerance_) from = zero_between(to, greater(to_depth, 0), from, from_depth);
      if (to_depth < -tolerance_) to = zero_between(from, greater(from_depth, 0), to, to_depth);
    }
    emit(from);
    emit(to);
  }

 private:
  static Vec<3> zero_between(const Vec<3>& a, double at_a, const Vec<3>& b, double at_b) {
    return a + at_a / (at_a - at_b) * (b - a);
  }

  std::array<Vec<3>, 3> corners_;
  Vec<3> normal_;
  double tolerance_;
};

inline constexpr int kNotShared = 3;

// The position of each corner of `other` among those of `own`, or `kNotShared`. A corner is a point
// or a vertex number.
template <class Corner>
std::array<int, 3> shared_corners(const std::array<Corner, 3>& other,
                                  const std::array<Corner, 3>& own) {
  std::array<int, 3> shared;
  for (int k = 0; k < 3; ++k) {
    shared[k] = other[k] == own[0]   ? 0
                : other[k] == own[1] ? 1
                : other[k] == own[2] ? 2
                                     : kNotShared;
  }
  return shared;
}

enum class Relation { kSeparatedByPlane, kNoEdgeTouches, kTouches };

// How triangle `other` lies to `thick`, apart from shared corners: `shared[k]` is the corner of
// `thick` that corner `k` is. Triangles with one shared corner meet elsewhere only if an opposite
// edge touches, and those with two only if they are folded flat.
inline Relation relation_of(const std::array<Vec<3>, 3>& other, const ThickTriangle& thick,
                            const std::array<int, 3>& shared) {
  int above = 0;
  int below = 0;
  int unshared = 0;
  for (int k = 0; k < 3; ++k) {
    const double height = thick.height(other[k]);
    const bool counts = shared[k] == kNotShared;
    unshared += counts;
    above += height > 0 && counts;
    below += height < 0 && counts;
  }
  if (unshared == 0) return Relation::kTouches;
  if (above == unshared || below == unshared) return Relation::kSeparatedByPlane;
  bool touches = false;
  for (int k = 0; k < 3; ++k) {
    const int next = (k + 1) % 3;
    if (shared[k] == kNotShared && shared[next] == kNotShared) {
      thick.clip(other[k], other[next], [&](const Vec<3>&) { touches = true; });
    } else if (shared[k] != kNotShared && shared[next] != kNotShared) {
      const int third_corner = 3 - shared[k] - shared[next];
      touches |= thick.depth(third_corner, other[(k + 2) % 3]) > 0;
    }
  }
  return touches ? Relation::kTouches : Relation::kNoEdgeTouches;
}

// The triangles near one leaf of their tree, found by one search for all that are in it.
class LeafNeighbours {
 public:
  // `first` is the leaf's first triangle. Earlier ones are left out.
  void gather(const Triangles& triangles, std::size_t first, double tolerance) {
    const BoxTree<3>& tree = triangles.tree();
    const KdShape& shape = tree.shape();
    const std::size_t leaf = shape.leaf_of(first);
    const Bounds<3> reach = tree.box(leaf).padded(tolerance);
    numbers_.clear();
    boxes_.clear();
    const auto descend = [&](const auto& self, std::size_t node) -> void {
      if (!tree.box(node).meets(reach)) return;
      if (!shape.is_leaf(node)) {
        self(self, 2 * node);
        self(self, 2 * node + 1);
        return;
      }
      shape.for_each_item(node, [&](std::size_t k) {
        const Bounds<3> box = triangles[k].bounds();
        if (!box.meets(reach)) return;
        numbers_.push_back(k);
        boxes_.push_back(box);
      });
    };
    descend(descend, leaf);
    for (std::size_t node = leaf; node != KdShape::kRoot; node /= 2) {
      if (node % 2 == 0) descend(descend, node + 1);
    }
  }

  // Those after triangle `i` whose boxes meet `box`, in ascending order.
  std::span<const std::size_t> after(std::size_t i, const Bounds<3>& box) {
    chosen_.resize(numbers_.size());
    std::size_t count = 0;
    for (std::size_t k = 0; k < numbers_.size(); ++k) {
      chosen_[count] = numbers_[k];
      count += (numbers_[k] > i) & boxes_[k].meets(box);
    }
    return {chosen_.data(), count};
  }

 private:
  std::vector<std::size_t> numbers_;
  std::vector<Bounds<3>> boxes_;
  std::vector<std::size_t> chosen_;
};

// Lists the points for each pair that meets, with the lower row first. Triangles must have an area.
// It stops early once it has more than `limit` points.
inline std::vector<IntersectionPoint> self_intersections(const Triangles& triangles,
                                                         double tolerance, std::size_t limit,
                                                         Team& team) {
  constexpr std::size_t kGrain = 32 * KdShape::kLeafSize;
  const std::size_t count = triangles.size();
  Buffer<ThickTriangle> thick;
  thick.reserve(count);
  for (std::size_t k = 0; k < count; ++k) thick.emplace_back(triangles[k].corners, tolerance);

  std::vector<std::vector<IntersectionPoint>> found((count + kGrain - 1) / kGrain);
  const auto intersect = [&](std::size_t i, std::size_t j, std::vector<IntersectionPoint>& points) {
    const auto& a = triangles[i];
    const auto& b = triangles[j];
    Relation relation = relation_of(b.corners, thick[i], shared_corners(b.corners, a.corners));
    if (relation == Relation::kNoEdgeTouches) {
      relation = relation_of(a.corners, thick[j], shared_corners(a.corners, b.corners));
    }
    if (relation != Relation::kTouches) return;
    const auto emit = [&](const Vec<3>& point) {
      points.push_back({std::min(a.number, b.number), std::max(a.number, b.number), point});
    };
    for (int k = 0; k < 3; ++k) {
      thick[i].clip(b.corners[k], b.corners[(k + 1) % 3], emit);
      thick[j].clip(a.corners[k], a.corners[(k + 1) % 3], emit);
    }
  };
  std::atomic<std::size_t> total = 0;
  team.for_ranges(count, kGrain, [&](std::size_t begin, std::size_t end) {
    std::vector<IntersectionPoint>& points = found[begin / kGrain];
    LeafNeighbours neighbours;
    for (std::size_t i = begin; i < end && total <= limit; ++i) {
      if (i % KdShape::kLeafSize == 0) neighbours.gather(triangles, i, tolerance);
      const std::size_t before = points.size();
      const Bounds<3> box = triangles[i].bounds().padded(tolerance);
      for (const std::size_t j : neighbours.after(i, box)) intersect(i, j, points);
      if (points.size() > before) total += points.size() - before;
    }
  });

  std::vector<IntersectionPoint> all;
  for (const auto& some : found) all.insert(all.end(), some.begin(), some.end());
  return all;
}

}  // namespace geomot
