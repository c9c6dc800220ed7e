// Tests many half-spaces against a cell at once.
#pragma once

#include "kernel/vertices.hpp"

namespace geomot {

// Most candidates cut nothing. With one half-space in each lane, ruling them out costs a fraction
// of what `clip` takes to find the same.
template <int D>
class HalfSpaceBatch {
 public:
  static constexpr int kSize = D == 2 ? 16 : 24;  // Two or three AVX-512 registers.

  void set(int lane, const HalfSpace<D>& half) {
    for (int k = 0; k < D; ++k) normals_[k][lane] = half.normal[k];
    offsets_[lane] = half.offset;
    tolerances_[lane] = half.tolerance;
  }

  HalfSpace<D> operator[](int lane) const {
    return {normal(lane), offsets_[lane], tolerances_[lane]};
  }

  // A bit for each of the first `count` lanes.
  static std::uint64_t first_lanes(int count) { return (std::uint64_t{1} << count) - 1; }

  // A bit for each of the first `count` half-spaces that has a vertex outside it.
  std::uint64_t cutting(const Vertices<D>& vertices, int count) const {
    alignas(64) double highest[kSize];
    for (double& value : highest) value = -kInfinity;
    vertices.for_each([&](int slot) {
      const Vec<D> point = vertices[slot];
#pragma GCC unroll 3
      for (int lane = 0; lane < kSize; ++lane) {
        highest[lane] = greater(dot(normal(lane), point), highest[lane]);
      }
    });
    std::uint64_t bits = 0;
#pragma GCC unroll 3
    for (std::uint64_t lane = 0; lane < kSize; ++lane) {
      bits |= std::uint64_t{highest[lane] - offsets_[lane] > tolerances_[lane]} << lane;
    }
    return bits & first_lanes(count);
  }

 private:
  Vec<D> normal(int lane) const {
    return Vec<D>::generate([&](int k) { return normals_[k][lane]; });
  }

  alignas(64) double normals_[D][kSize] = {};
  double offsets_[kSize] = {};
  double tolerances_[kSize] = {};
};

}  // namespace geomot
