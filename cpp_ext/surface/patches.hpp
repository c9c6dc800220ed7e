// Splits a surface into *patches*, each with the few sites whose cells can meet it.
//
// Patches are nodes of the triangles' box tree, then single triangles, then halves of those. The
// filter of sites is conservative, so the result needs no certificate.
#pragma once

#include "base/dispatch.hpp"
#include "search/simplex_set.hpp"
#include "surface/site_filter.hpp"

namespace geomot {

// The values are the density at the corners.
using Triangles = SimplexSet<3, 3, 3>;

// A triangle of the surface, or a part of one.
struct SubTriangle {
  std::size_t triangle = 0;
  std::array<Vec<3>, 3> corners{};  // Relative to the triangle's first.
  std::array<double, 3> densities{};

  static SubTriangle whole(const Triangles& triangles, std::size_t k) {
    return {k, triangles[k].corners_from(triangles[k].corners[0]), triangles[k].values};
  }
};

struct Patch : SubTriangle, SiteList {
  static constexpr std::size_t kNoNode = 0;

  std::size_t node = KdShape::kRoot;  // Or `kNoNode`, for a triangle or a part of one.
  int stagnation = 0;                 // Grows while splits rule out few sites.
};

class PatchSplitter {
 public:
  PatchSplitter(const Triangles& triangles, const Frame<3>& frame, std::span<const Site<3>> sites)
      : triangles_(triangles), filter_(frame, sites) {}

  // Whether a patch is ready for the `PatchCutter`, whose work is quadratic in its sites.
  static bool is_final(const Patch& patch) {
    constexpr std::size_t kFewSites = 64;
    constexpr int kMaxStagnation = 5;  // No split separates sites whose cells meet in one point.
    if (patch.node != Patch::kNoNode) return false;
    return patch.sites.size() <= kFewSites || patch.stagnation > kMaxStagnation;
  }

  // Calls `visit()` each time that it has written a part of `patch` to `part`.
  template <class Visit>
  void split(Patch& patch, Patch& part, Visit visit) {
    const KdShape& shape = triangles_.tree().shape();
    part.stagnation = 0;
    if (patch.node == Patch::kNoNode) {
      for (int half = 0; half < 2; ++half) {
        halve(patch, half, part);
        filter_triangle(patch, part);
        part.stagnation = stagnation_after(patch, part);
        visit();
      }
    } else if (shape.is_leaf(patch.node)) {
      for (std::size_t k = shape.begin(patch.node); k < shape.end(patch.node); ++k) {
        select_triangle(patch, k, part);
        visit();
      }
    } else {
      for (const std::size_t child : {2 * patch.node, 2 * patch.node + 1}) {
        if (shape.begin(child) == shape.end(child)) continue;
        part.node = child;
        filter_box(patch, part);
        visit();
      }
    }
  }

  // Writes triangle `k` of a leaf to `part`.
  void select_triangle(Patch& leaf, std::size_t k, Patch& part) {
    static_cast<SubTriangle&>(part) = SubTriangle::whole(triangles_, k);
    part.node = Patch::kNoNode;
    part.stagnation = 0;
    filter_triangle(leaf, part);
  }

 private:
  // A split that keeps over 9/10 of the sites adds to the count, and any other restarts it. After
  // a poor split, one that keeps over 3/4 adds one more.
  static int stagnation_after(const Patch& patch, const Patch& part) {
    const bool keeps_nearly_all = 10 * part.sites.size() > 9 * patch.sites.size();
    const bool keeps_most = 4 * part.sites.size() > 3 * patch.sites.size();
    const int count = keeps_nearly_all ? patch.stagnation + 1 : 0;
    return count + (patch.stagnation > 0 && keeps_most);
  }

  // Longest-edge bisection.
  static void halve(const Patch& patch, int half, Patch& part) {
    // Off the middle, so that the cut does not run along the borders of sites on a lattice.
    constexpr double kNearHalf = 0.4871;
    const auto length = [&](int k) {
      return squared_norm(patch.corners[(k + 1) % 3] - patch.corners[k]);
    };
    const int longest = std::max({0, 1, 2}, [&](int a, int b) { return length(a) < length(b); });
    part.node = Patch::kNoNode;
    static_cast<SubTriangle&>(part) = patch;
    const auto on_longest = [&](const auto& values) {
      return kNearHalf * values[longest] + (1 - kNearHalf) * values[(longest + 1) % 3];
    };
    part.corners[(longest + half) % 3] = on_longest(patch.corners);
    part.densities[(longest + half) % 3] = on_longest(patch.densities);
  }

  void filter_triangle(Patch& patch, Patch& part) {
    const std::array<Vec<3>, 3>& c = part.corners;
    const Vec<3> middle = (1.0 / 3) * (c[0] + c[1] + c[2]);
    const std::array<Vec<3>, 3> arms = {c[0] - middle, c[1] - middle, c[2] - middle};
    const auto support = [arms](const Vec<3>& normal) {
      return greater(greater(dot(normal, arms[0]), dot(normal, arms[1])), dot(normal, arms[2]));
    };
    const Vec<3>& origin = triangles_[part.triangle].corners[0];
    vectorised([&] { filter_.filter(patch, origin, middle, support, part); });
  }

  void filter_box(Patch& patch, Patch& part) {
    const Bounds<3>& box = triangles_.tree().box(part.node);
    const Vec<3> half = 0.5 * (box.upper - box.lower);
    const auto support = [half](const Vec<3>& normal) { return dot(absolute(normal), half); };
    vectorised([&] { filter_.filter(patch, box.lower, half, support, part); });
  }

  const Triangles& triangles_;
  SiteFilter filter_;
};

}  // namespace geomot
