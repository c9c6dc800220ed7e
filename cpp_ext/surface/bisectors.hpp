// Bisectors in the coordinates of a triangle, and the degenerate case in which one contains it.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "kernel/frame.hpp"

namespace geomot {

// Two powers tie if they differ by at most this many times their rounding. It is so wide that
// rounding cannot order the sites that do not tie in a cycle.
inline constexpr double kTieWidth = 1e4;

// As `Frame::bisector`, relative to `origin`.
inline HalfSpace<3> bisector_about(const Vec<3>& origin, const Frame<3>& frame,
                                   const AnchoredSite<3>& owner, const Site<3>& other) {
  HalfSpace<3> half = frame.bisector(owner, other, 0);
  half.offset -= dot(half.normal, origin - owner.anchor);
  return half;
}

// As `bisector_about`, but the two sites get the two sides of one plane, bit for bit, and with no
// tolerance. Their pieces then neither overlap nor leave a gap, even if it nearly lies in the
// surface.
inline HalfSpace<3> symmetric_bisector(const Vec<3>& origin, const Frame<3>& frame,
                                       std::span<const Site<3>> sites, std::int32_t own,
                                       std::int32_t other) {
  const AnchoredSite<3> first = frame.anchored(sites[std::min(own, other)]);
  const HalfSpace<3> half = bisector_about(origin, frame, first, sites[std::max(own, other)]);
  const double sign = own < other ? 1 : -1;
  return {.normal = sign * half.normal, .offset = sign * half.offset, .tolerance = 0};
}

// Whether the two sites of a bisector tie all over a triangle.
inline bool lies_in_bisector(const Frame<3>& frame, const std::array<Vec<3>, 3>& corners,
                             const HalfSpace<3>& half) {
  const double width = kTieWidth * frame.tolerance(half.normal);
  return std::ranges::all_of(corners, [&](const Vec<3>& x) {
    return std::fabs(dot(half.normal, x) - half.offset) <= width;
  });
}

}  // namespace geomot
