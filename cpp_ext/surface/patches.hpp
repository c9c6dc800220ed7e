// Splits a surface into patches, each with the few sites that can own a part of it.
//
// A site is ruled out where one other site has less power all over the patch, as in the filtering
// algorithm of Kanungo and others (2002). Patches are nodes of a tree of triangles, then single
// triangles, then halves of those. Nothing is guessed, so nothing has to be proved.
#pragma once

#include <vector>

#include "kernel/frame.hpp"
#include "search/simplex_set.hpp"

namespace geomot {

// The values are the density at the corners.
using Triangles = SimplexSet<3, 3, 3>;

// In units of rounding. Ties are wide enough that it cannot put the sites that do not tie in a
// cycle.
inline constexpr double kTieWidth = 1e4;

// Whether two sites tie all over a triangle.
inline bool lies_in_bisector(const std::array<Vec<3>, 3>& corners, const HalfSpace<3>& half) {
  return std::ranges::all_of(corners, [&](const Vec<3>& x) {
    return std::fabs(dot(half.normal, x) - half.offset) <= kTieWidth * half.tolerance;
  });
}

struct Patch {
  std::size_t node = 1;  // Or 0, for a triangle or a part of one.
  std::size_t triangle = 0;
  std::array<Vec<3>, 3> corners{};  // Relative to the triangle's first.
  int setbacks = 0;                 // Splits that ruled out too few sites to be worth going on.
  std::vector<std::int32_t> sites;
};

class PatchSplitter {
 public:
  PatchSplitter(const Triangles& triangles, const Frame<3>& frame, std::span<const Site<3>> sites)
      : triangles_(triangles), frame_(frame), sites_(sites) {}

  static bool is_final(const Patch& patch) {
    return patch.node == 0 && (patch.sites.size() <= kFewSites || patch.setbacks > 5);
  }

  // Calls `visit()` each time that it has written a part of `patch` to `part`.
  template <class Visit>
  void split(const Patch& patch, Patch& part, Visit visit) const {
    const KdShape& shape = triangles_.tree().shape();
    part.setbacks = 0;
    if (patch.node == 0) {
      for (int half = 0; half < 2; ++half) {
        halve(patch, half, part);
        filter_triangle(patch, part);
        part.setbacks = 10 * part.sites.size() > 9 * patch.sites.size() ? patch.setbacks + 1 : 0;
        part.setbacks += patch.setbacks > 0 && 4 * part.sites.size() > 3 * patch.sites.size();
        visit();
      }
    } else if (shape.is_leaf(patch.node)) {
      for (std::size_t k = shape.begin(patch.node); k < shape.end(patch.node); ++k) {
        part.node = 0;
        part.triangle = k;
        part.corners = triangles_[k].corners_from(triangles_[k].corners[0]);
        filter_triangle(patch, part);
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

 private:
  static constexpr std::size_t kFewSites = 64;

  static void halve(const Patch& patch, int half, Patch& part) {
    const auto length = [&](int k) {
      return squared_norm(patch.corners[(k + 1) % 3] - patch.corners[k]);
    };
    const int longest = std::max({0, 1, 2}, [&](int a, int b) { return length(a) < length(b); });
    part.node = 0;
    part.triangle = patch.triangle;
    part.corners = patch.corners;
    // Off the middle, so that the cut does not run along the borders of sites on a lattice.
    part.corners[(longest + half) % 3] =
        0.4871 * patch.corners[longest] + (1 - 0.4871) * patch.corners[(longest + 1) % 3];
  }

  void filter_triangle(const Patch& patch, Patch& part) const {
    const std::array<Vec<3>, 3>& c = part.corners;
    const Vec<3> middle = (1.0 / 3) * (c[0] + c[1] + c[2]);
    const Vec<3> arms[3] = {c[0] - middle, c[1] - middle, c[2] - middle};
    filter(patch, triangles_[part.triangle].corners[0], middle, part, [&](const Vec<3>& normal) {
      return greater(greater(dot(normal, arms[0]), dot(normal, arms[1])), dot(normal, arms[2]));
    });
  }

  void filter_box(const Patch& patch, Patch& part) const {
    const Bounds<3>& box = triangles_.tree().box(part.node);
    const Vec<3> half = 0.5 * (box.upper - box.lower);
    filter(patch, box.lower, half, part,
           [&](const Vec<3>& normal) { return dot(absolute(normal), half); });
  }

  // The part's middle is `origin + middle`, and `reach(normal)` is how far it extends from there.
  // Sites that tie with the best are kept, since they may share a border with it.
  template <class Reach>
  void filter(const Patch& patch, const Vec<3>& origin, const Vec<3>& middle, Patch& part,
              Reach reach) const {
    // Any site would be right here, so a sample of a long list will do.
    std::int32_t best = patch.sites[0];
    double least = kInfinity;
    for (std::size_t k = 0; k < patch.sites.size(); k += patch.sites.size() / 64 + 1) {
      const double power = frame_.power(sites_[patch.sites[k]], origin, middle);
      best = power < least ? patch.sites[k] : best;
      least = lesser(power, least);
    }
    const Centre<3> centre = frame_.centre(sites_[best]);
    const Vec<3> x = (origin - centre.anchor) + middle;
    part.sites.resize(patch.sites.size());
    std::int32_t* end = part.sites.data();
    for (const std::int32_t site : patch.sites) {
      const HalfSpace<3> half = frame_.bisector(centre, sites_[site], 0);
      *end = site;
      end +=
          dot(half.normal, x) + reach(half.normal) - half.offset >= -2 * kTieWidth * half.tolerance;
    }
    part.sites.resize(end - part.sites.data());
  }

  const Triangles& triangles_;
  const Frame<3>& frame_;
  std::span<const Site<3>> sites_;
};

}  // namespace geomot
