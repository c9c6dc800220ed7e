// Measures of a triangle's shape.
#pragma once

#include "kernel/vec.hpp"

namespace geomot {

inline constexpr double kEquilateralAltitude = 0.8660254037844386;  // Over the side.

struct Shape {
  Vec<3> normal;      // As long as twice the area.
  double squares[3];  // Of the sides opposite each corner.

  Shape(const Vec<3>& a, const Vec<3>& b, const Vec<3>& c)
      : normal(cross(b - a, c - a)),
        squares{squared_norm(c - b), squared_norm(a - c), squared_norm(b - a)} {}

  // These three are squared.
  double longest() const { return greater(greater(squares[0], squares[1]), squares[2]); }
  double shortest() const { return lesser(lesser(squares[0], squares[1]), squares[2]); }
  double least_altitude() const { return squared_norm(normal) / (longest() + kTiny); }

  double sin2_min_angle() const {
    return squared_norm(normal) * shortest() / (squares[0] * squares[1] * squares[2] + kTiny);
  }

  // 1 if equilateral: the inradius over the longest side, scaled.
  double quality() const {
    const double perimeter = std::sqrt(squares[0]) + std::sqrt(squares[1]) + std::sqrt(squares[2]);
    return std::sqrt(12 * least_altitude()) / (perimeter + kTiny);
  }

  // Too thin for its normal to mean anything.
  bool is_degenerate() const {
    constexpr double kLeastAspect = 1e-7;
    return squared_norm(normal) <= kLeastAspect * kLeastAspect * longest() * longest();
  }
};

inline double squared_sine(double angle) { return std::sin(angle) * std::sin(angle); }

// Whether the angle between two vectors has at least this cosine, which is not negative.
inline bool is_within(const Vec<3>& a, const Vec<3>& b, double cosine) {
  const double product = dot(a, b);
  return product > 0 && product * product >= cosine * cosine * squared_norm(a) * squared_norm(b);
}

inline double cosine_between(const Vec<3>& a, const Vec<3>& b) {
  return dot(a, b) / std::sqrt(squared_norm(a) * squared_norm(b) + kTiny);
}

}  // namespace geomot
