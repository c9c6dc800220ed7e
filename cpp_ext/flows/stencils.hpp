// Differences on an open grid, a tile of consecutive pixels at a time.
//
// A pixel has an element for each choice of a neighbour, behind or ahead, along every axis. The
// slope through a wall is zero.
#pragma once

#include <algorithm>

#include "base/dispatch.hpp"
#include "base/team.hpp"
#include "flows/pixel_lattice.hpp"

// Spares the next loop its tests for overlapping arrays, of which too many stop vectorisation.
#if defined(__clang__)
#define GEOMOT_INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#elif defined(__GNUC__)
#define GEOMOT_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#else
#define GEOMOT_INDEPENDENT_ITERATIONS
#endif

namespace geomot {

// A tile's slopes and fluxes stay in the first-level cache.
inline constexpr std::int32_t kTilePixels = 256;
inline constexpr std::int32_t kTaskPixels = 16 * kTilePixels;

struct Tile {
  std::int64_t begin;
  int size;

  std::int64_t end() const { return begin + size; }
  std::size_t number() const { return begin / kTilePixels; }
};

template <int D>
std::size_t tile_count(const PixelLattice<D>& lattice) {
  return (lattice.size() - 1) / kTilePixels + 1;
}

enum Side { kBehind, kAhead };

// The side that an element looks to along an axis. Elements are in C order of their sides.
template <int D>
constexpr int side_of(int element, int axis) {
  return (element >> (D - 1 - axis)) & 1;
}

// Turns the rise towards a neighbour into a slope along the axis.
template <int D>
double rate_towards(const PixelLattice<D>& lattice, int axis, int side) {
  return (side == kAhead ? 1 : -1) / lattice.steps[axis];
}

// Where a tile's components of one element start, in vectors by axis, element and pixel.
template <int D, class Real>
std::array<Real*, D> components_of(Real* vectors, std::size_t pixels, int element, Tile tile) {
  std::array<Real*, D> starts;
  for (int k = 0; k < D; ++k) starts[k] = vectors + ((k << D) + element) * pixels + tile.begin;
  return starts;
}

// By axis, side and pixel of a tile.
template <class Real, int D>
struct alignas(kCacheLine) BySide {
  Real values[D][2][kTilePixels];

  auto& operator[](int axis) { return values[axis]; }
  const auto& operator[](int axis) const { return values[axis]; }

  // Copies the tile into an array for all pixels.
  void store(Real* whole, std::size_t pixels, Tile tile) const {
    for (int axis = 0; axis < D; ++axis) {
      for (const int side : {kBehind, kAhead}) {
        std::copy_n(values[axis][side], tile.size, whole + (2 * axis + side) * pixels + tile.begin);
      }
    }
  }
};

// Calls `body(tile)`, vectorised, on all tiles. They do not depend on the size of the team.
template <int D, class Body>
void for_tiles(const PixelLattice<D>& lattice, Team& team, Body body) {
  team.for_ranges(lattice.size(), kTaskPixels, [&](std::size_t begin, std::size_t end) {
    vectorised([&] {
      for (std::size_t first = begin; first < end; first += kTilePixels) {
        const std::size_t last = std::min(end, first + kTilePixels);
        body(Tile{static_cast<std::int64_t>(first), static_cast<int>(last - first)});
      }
    });
  });
}

// Calls `body(pixel, neighbour)` for the pixels of a tile that have a neighbour on a side.
template <int D, class Body>
void for_neighbours(const PixelLattice<D>& lattice, Tile tile, int axis, int side, Body body) {
  const auto run = [&](std::int64_t begin, std::int64_t end, std::int64_t offset) {
    const std::int64_t stop = std::min(end, tile.end());
    for (std::int64_t i = std::max(begin, tile.begin); i < stop; ++i) {
      body(i, i + offset);
    }
  };
  const std::int64_t stride = lattice.stride(axis);
  const std::int64_t period = stride * lattice.shape[axis];
  const std::int64_t across = period - stride;  // From the first layer to the last.
  for (std::int64_t start = tile.begin / period * period; start < tile.end(); start += period) {
    if (side == kAhead) {
      run(start, start + across, stride);
      if (lattice.periodic[axis]) run(start + across, start + period, -across);
    } else {
      run(start + stride, start + period, -stride);
      if (lattice.periodic[axis]) run(start, start + stride, across);
    }
  }
}

// Differences are taken in double precision, since the potential is far greater than its slopes.
template <class Real, int D>
BySide<Real, D> slopes_on(const PixelLattice<D>& lattice, Tile tile, const double* potential) {
  BySide<Real, D> slopes{};
  for (int axis = 0; axis < D; ++axis) {
    for (const int side : {kBehind, kAhead}) {
      const double rate = rate_towards(lattice, axis, side);
      Real* found = slopes[axis][side];
      for_neighbours(lattice, tile, axis, side, [=](auto pixel, auto neighbour) {
        found[pixel - tile.begin] =
            static_cast<Real>(rate * (potential[neighbour] - potential[pixel]));
      });
    }
  }
  return slopes;
}

}  // namespace geomot
