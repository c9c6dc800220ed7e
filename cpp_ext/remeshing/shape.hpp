// Measures of a triangle's shape, and the test that keeps edits from folding the surface.
#pragma once

#include "remeshing/mesh.hpp"

namespace geomot {

struct Shape {
  Vec<3> normal;  // As long as twice the area.
  double squares[3];

  Shape(const Vec<3>& a, const Vec<3>& b, const Vec<3>& c)
      : normal(cross(b - a, c - a)),
        squares{squared_norm(c - b), squared_norm(a - c), squared_norm(b - a)} {}

  double longest() const { return greater(greater(squares[0], squares[1]), squares[2]); }

  // The squared sine of the smallest angle.
  double sin2_min_angle() const {
    const double shortest = lesser(lesser(squares[0], squares[1]), squares[2]);
    return squared_norm(normal) * shortest / (squares[0] * squares[1] * squares[2] + 1e-300);
  }

  // 1 if equilateral: the inradius over the longest side, scaled.
  double quality() const {
    const double perimeter = std::sqrt(squares[0]) + std::sqrt(squares[1]) + std::sqrt(squares[2]);
    return std::sqrt(12 * squared_norm(normal) / (longest() + 1e-300)) / (perimeter + 1e-300);
  }

  // Too thin for its normal to mean anything.
  bool is_flat() const { return squared_norm(normal) <= 1e-12 * longest() * longest(); }
};

// Whether the angle between two vectors has at least this cosine, which is not negative.
inline bool is_within(const Vec<3>& a, const Vec<3>& b, double cosine) {
  const double product = dot(a, b);
  return product > 0 && product * product >= cosine * cosine * squared_norm(a) * squared_norm(b);
}

// Whether a face may change like this. A negative `cosine` allows anything.
inline bool keeps_facing(const Shape& before, const Shape& after, double cosine) {
  if (cosine < 0 || before.is_flat()) return true;
  return !after.is_flat() && is_within(before.normal, after.normal, cosine);
}

inline Shape shape_of(const Mesh& mesh, const Vec<3>& apex, const Mesh::Wedge& wedge) {
  return {apex, mesh.point(wedge.from), mesh.point(wedge.to)};
}

// Calls `visit(a, b)` once for each edge, or more often for one with over two faces.
template <class Visit>
void for_each_edge(const Mesh& mesh, Visit visit) {
  for (Mesh::Id a = 0; a < static_cast<Mesh::Id>(mesh.vertices.size()); ++a) {
    for (const Mesh::Wedge& w : mesh.vertices[a].ring) {
      if (a < w.from || mesh.feature_node(a, w.from) >= 0) visit(a, w.from);
    }
  }
}

}  // namespace geomot
