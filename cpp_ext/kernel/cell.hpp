// What polygons and polyhedra have in common.
//
// A cell starts as a box, is cut down by `clip`, and is then *measured* by `measure`, which its
// queries about faces need. If `overflowed()`, it must be built again with a greater capacity.
#pragma once

#include <type_traits>

#include "kernel/polygon.hpp"
#include "kernel/polyhedron.hpp"

namespace geomot {

// The convex cell that fills a space of dimension `D`.
template <int D>
using Cell = std::conditional_t<D == 2, Polygon<2>, Polyhedron>;

// The moments of a measured cell at unit density. They are summed about a vertex, so a small cell
// far from the origin loses no digits.
template <class Shape>
Moments<Shape::kDim> uniform_moments(const Shape& cell) {
  Moments<Shape::kDim> sum;
  auto origin = Vec<Shape::kDim>::filled(0);
  cell.for_each_simplex([&](int, double size, const auto& apex, const auto& base) {
    origin = apex;
    sum.add_simplex(size, base);
  });
  return sum.translated(origin);
}

}  // namespace geomot
