// The pixels of a box, numbered in C order.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <optional>

namespace geomot {

template <int D>
struct PixelLattice {
  using Position = std::array<std::int32_t, D>;

  Position shape;
  std::array<double, D> steps;
  std::array<bool, D> periodic;

  // The difference in number between neighbours along an axis.
  std::int32_t stride(int axis) const {
    std::int32_t product = 1;
    for (int k = axis + 1; k < D; ++k) product *= shape[k];
    return product;
  }

  std::int32_t size() const { return shape[0] * stride(0); }

  Position position(std::int32_t pixel) const {
    Position found;
    for (int k = D - 1; k > 0; --k) {
      found[k] = pixel % shape[k];
      pixel /= shape[k];
    }
    found[0] = pixel;
    return found;
  }

  std::int32_t number(const Position& position) const {
    std::int32_t pixel = position[0];
    for (int k = 1; k < D; ++k) pixel = pixel * shape[k] + position[k];
    return pixel;
  }

  // Nothing, if that is beyond a wall.
  std::optional<Position> shifted(Position position, const Position& offset) const {
    for (int k = 0; k < D; ++k) {
      position[k] += offset[k];
      if (0 <= position[k] && position[k] < shape[k]) continue;
      if (!periodic[k]) return std::nullopt;
      position[k] = (position[k] % shape[k] + shape[k]) % shape[k];
    }
    return position;
  }

  // Between centres, the short way round a periodic axis.
  double distance(const Position& from, const Position& to) const {
    double squared = 0;
    for (int k = 0; k < D; ++k) {
      std::int32_t apart = std::abs(to[k] - from[k]);
      if (periodic[k] && apart > shape[k] - apart) apart = shape[k] - apart;
      squared += (apart * steps[k]) * (apart * steps[k]);
    }
    return std::sqrt(squared);
  }
};

}  // namespace geomot
