// A triangle that is set up for projecting many points onto it.
#pragma once

#include <array>

#include "kernel/vec.hpp"

namespace geomot {

using Barycentric = std::array<double, 3>;

// The point of the segment from the origin to `along` that is nearest to `x`.
inline Vec<3> nearest_on_segment(const Vec<3>& along, const Vec<3>& x) {
  return clamped(dot(x, along) / greater(squared_norm(along), kTiny), 0, 1) * along;
}

// Side `k` runs from corner `k` to the next, so it is opposite corner `k + 2`.
class Facet {
 public:
  Facet() = default;
  Facet(const Vec<3>& a, const Vec<3>& b, const Vec<3>& c) : origin_(a), arms_{b - a, c - a} {
    constexpr double kLeastAspect = 1e-10;  // The plane of a thinner one is mostly rounding.
    const Vec<3> doubled = normal();
    const double least = kLeastAspect * (squared_norm(arms_[0]) + squared_norm(arms_[1]));
    is_degenerate_ = !(squared_norm(doubled) > least * least);
    const double scale = is_degenerate_ ? 0 : 1 / squared_norm(doubled);
    duals_[0] = scale * cross(arms_[1], doubled);
    duals_[1] = scale * cross(doubled, arms_[0]);
  }

  bool is_degenerate() const { return is_degenerate_; }
  Vec<3> corner(int k) const { return k == 0 ? origin_ : origin_ + arms_[k - 1]; }
  Vec<3> normal() const { return cross(arms_[0], arms_[1]); }  // As long as twice the area.

  // Of the projection of `x` onto the plane.
  Barycentric barycentric(const Vec<3>& x) const {
    const double u = dot(duals_[0], x - origin_);
    const double v = dot(duals_[1], x - origin_);
    return {1 - u - v, u, v};
  }

  // The gradient of the barycentric coordinate of corner `k`.
  Vec<3> gradient(int k) const { return k == 0 ? -(duals_[0] + duals_[1]) : duals_[k - 1]; }

  Vec<3> at(const Barycentric& w) const { return origin_ + (w[1] * arms_[0] + w[2] * arms_[1]); }

  bool holds(const Barycentric& w) const {
    constexpr double kRounding = 1e-12;
    return lesser(lesser(w[0], w[1]), w[2]) >= -kRounding && !is_degenerate_;
  }

  Vec<3> nearest(const Vec<3>& x) const {
    const Barycentric w = barycentric(x);
    if (holds(w)) return at(w);
    Vec<3> best = origin_;
    const auto consider = [&](const Vec<3>& start, const Vec<3>& along) {
      const Vec<3> point = start + nearest_on_segment(along, x - start);
      if (squared_norm(point - x) < squared_norm(best - x)) best = point;
    };
    if (w[2] <= 0) consider(origin_, arms_[0]);
    if (w[1] <= 0) consider(origin_, arms_[1]);
    if (w[0] <= 0) consider(origin_ + arms_[0], arms_[1] - arms_[0]);
    return best;
  }

  double squared_distance(const Vec<3>& x) const { return squared_norm(nearest(x) - x); }

 private:
  Vec<3> origin_;
  Vec<3> arms_[2];
  Vec<3> duals_[2];
  bool is_degenerate_;
};

}  // namespace geomot
