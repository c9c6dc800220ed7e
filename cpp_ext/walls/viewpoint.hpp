// Tells inside from outside in a convex place by the few walls in it, as seen from one point.
#pragma once

#include <span>
#include <vector>

#include "integration/enclosure.hpp"

namespace geomot {

template <int D>
class Viewpoint {
 public:
  explicit Viewpoint(const Enclosure<D>& enclosure) : enclosure_(enclosure) {}

  // Returns the enclosure's indicator at `x`, and looks from there at some of its walls.
  double move_to(const Vec<D>& x, std::span<const std::int32_t> walls) {
    place_ = x;
    indicator_ = enclosure_.values_at(x, Vec<D>::filled(0)).indicator;
    is_generic_ = true;
    shadows_.clear();
    for (const std::int32_t number : walls) {
      const auto& wall = enclosure_.walls[number];
      const auto c = wall.corners_from(x);
      const Vec<D> normal = Enclosure<D>::normal(c);
      if (normal == Vec<D>::filled(0)) continue;
      const double facing = dot(normal, c[0]);
      is_generic_ &= facing != 0;
      const double sign = facing > 0 ? 1 : -1;
      Shadow shadow{sign * normal, sign * facing, sign * wall.values[0], sides_of(c)};
      for (Vec<D>& side : shadow.sides) side = sign * side;
      shadows_.push_back(shadow);
    }
    return indicator_;
  }

  // Whether it lies in the plane of none of those walls.
  bool is_generic() const { return is_generic_; }

  // From a generic viewpoint, the indicator at a point that no other wall hides.
  double indicator_at(const Vec<D>& x) const {
    const Vec<D> sight = x - place_;
    double indicator = indicator_;
    for (const Shadow& shadow : shadows_) {
      bool is_hidden = dot(shadow.away, sight) > shadow.offset;
      for (const Vec<D>& side : shadow.sides) is_hidden &= dot(side, sight) > 0;
      indicator -= is_hidden ? shadow.drop : 0;
    }
    return indicator;
  }

 private:
  struct Shadow {
    Vec<D> away;
    double offset;
    double drop;
    std::array<Vec<D>, D> sides;
  };

  // The inward normals of the cone over a wall that faces away from the origin.
  static std::array<Vec<D>, D> sides_of(const std::array<Vec<D>, D>& c) {
    if constexpr (D == 2) {
      return {Vec<2>{{-c[0][1], c[0][0]}}, Vec<2>{{c[1][1], -c[1][0]}}};
    } else {
      return {cross(c[0], c[1]), cross(c[1], c[2]), cross(c[2], c[0])};
    }
  }

  const Enclosure<D>& enclosure_;
  Vec<D> place_{};
  double indicator_ = 0;
  bool is_generic_ = false;
  std::vector<Shadow> shadows_;
};

}  // namespace geomot
