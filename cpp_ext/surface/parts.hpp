// The pieces of Laguerre cells on a surface, and their borders, before they are summed by cell.
#pragma once

#include <cstdint>
#include <vector>

#include "kernel/moments.hpp"

namespace geomot {

// What one task found. Sites have their numbers in the diagram.
struct SurfaceParts {
  struct Piece {
    std::int32_t site;
    double area;
    Moments<3> moments;  // About the site's anchor.
  };
  struct Border {
    std::int32_t site;
    std::int32_t other;
    double length;
    // ∫ ρ over the sine of the angle between bisector and surface, as the Hessian needs: the border
    // moves that much faster than the bisector (Mérigot, Meyron and Thibert, 2018).
    double mass;
  };

  bool wants_overlaps = false;
  std::vector<Piece> pieces;
  std::vector<Border> borders;
  std::vector<std::int32_t> overlaps;  // A triangle and a site for each piece.
};

}  // namespace geomot
