// The local part of Douglas-Rachford splitting for least flows on an open grid.
//
// The state has a vector z on each element, and is laid out by axis, element and pixel. Its
// projection p on the unit ball estimates the gradient of the potential, and p - z the flux over
// the penalty. The reflection 2p - z, less the gradient of the potential, is the flux that the next
// Poisson solve makes conservative.
#pragma once

#include "base/sums.hpp"
#include "flows/stencils.hpp"

namespace geomot {

// The factor that projects a vector on the unit ball.
template <int D>
float projection_factor(const float (&vector)[D]) {
  float squared = 0;
  for (const float component : vector) squared += component * component;
  return 1 / std::sqrt(std::max(squared, 1.0f));
}

struct StepSizes {
  float previous_relaxation;
  float relaxation;
  float flux_scale;  // The previous penalty over the new one.
};

// A step adds `relaxation` times (gradient - p) to the state. So that the state is read only once,
// this adds the gradient for the previous step and subtracts p for the new one. It writes the new
// step's `fluxes` by axis, side and pixel.
template <int D>
void reflect(const PixelLattice<D>& lattice, const double* potential, StepSizes sizes, float* state,
             float* fluxes, Team& team) {
  const std::size_t pixels = lattice.size();
  for_tiles(lattice, team, [=](Tile tile) {
    const auto slopes = slopes_on<float>(lattice, tile, potential);
    const auto [previous_relaxation, relaxation, flux_scale] = sizes;
    BySide<float, D> sums{};
    for (int element = 0; element < 1 << D; ++element) {
      const auto stored = components_of<D>(state, pixels, element, tile);
      GEOMOT_INDEPENDENT_ITERATIONS
      for (int i = 0; i < tile.size; ++i) {
        float z[D];
        for (int k = 0; k < D; ++k) {
          z[k] = stored[k][i] + previous_relaxation * slopes[k][side_of<D>(element, k)][i];
        }
        const float inside = projection_factor(z);
        const float outside = (1 - inside) * flux_scale;
        for (int k = 0; k < D; ++k) {
          const int side = side_of<D>(element, k);
          sums[k][side][i] += (inside - outside) * z[k] - slopes[k][side][i];
          stored[k][i] = ((1 - relaxation) * inside + outside) * z[k];
        }
      }
    }
    sums.store(fluxes, pixels, tile);
  });
}

// Adds the net inflow of each pixel to `scale` times its excess.
template <int D>
void find_imbalance(const PixelLattice<D>& lattice, const float* fluxes, const float* excess,
                    float scale, float* imbalance, Team& team) {
  const std::size_t pixels = lattice.size();
  for_tiles(lattice, team, [=](Tile tile) {
    for (auto i = tile.begin; i < tile.end(); ++i) imbalance[i] = scale * excess[i];
    for (int axis = 0; axis < D; ++axis) {
      for (const int side : {kBehind, kAhead}) {
        const auto rate = static_cast<float>(rate_towards(lattice, axis, side));
        const float* ours = fluxes + (2 * axis + side) * pixels;
        const float* theirs = fluxes + (2 * axis + 1 - side) * pixels;
        for_neighbours(lattice, tile, axis, side, [=](auto pixel, auto neighbour) {
          imbalance[pixel] -= rate * (ours[pixel] + theirs[neighbour]);
        });
      }
    }
  });
}

// Writes the `fluxes` of a state whose last step is complete, in double precision, and returns the
// sum of their lengths over all elements.
template <int D>
double measure_fluxes(const PixelLattice<D>& lattice, const double* potential, const float* state,
                      double* fluxes, Team& team) {
  const std::size_t pixels = lattice.size();
  std::vector<double> costs(tile_count(lattice));
  for_tiles(lattice, team, [=, &costs](Tile tile) {
    const auto slopes = slopes_on<double>(lattice, tile, potential);
    BySide<double, D> sums{};
    double lengths[kTilePixels] = {};
    for (int element = 0; element < 1 << D; ++element) {
      const auto stored = components_of<D>(state, pixels, element, tile);
      GEOMOT_INDEPENDENT_ITERATIONS
      for (int i = 0; i < tile.size; ++i) {
        float z[D];
        for (int k = 0; k < D; ++k) z[k] = stored[k][i];
        const float reflection = 2 * projection_factor(z) - 1;
        double squared = 0;
        for (int k = 0; k < D; ++k) {
          const int side = side_of<D>(element, k);
          const double flux = reflection * z[k] - slopes[k][side][i];
          sums[k][side][i] += flux;
          squared += flux * flux;
        }
        lengths[i] += std::sqrt(squared);
      }
    }
    sums.store(fluxes, pixels, tile);
    costs[tile.number()] = reduce(tile.size, [&](auto i) { return lengths[i]; }, std::plus{});
  });
  return std::accumulate(costs.begin(), costs.end(), 0.0);
}

// The length of the largest gradient on any element.
template <int D>
double steepest_gradient(const PixelLattice<D>& lattice, const double* potential, Team& team) {
  std::vector<double> squares(tile_count(lattice));
  for_tiles(lattice, team, [&](Tile tile) {
    const auto slopes = slopes_on<double>(lattice, tile, potential);
    const auto largest_square = [&](std::size_t i) {
      double squared = 0;
      for (int k = 0; k < D; ++k) {
        const double slope =
            std::max(std::abs(slopes[k][kBehind][i]), std::abs(slopes[k][kAhead][i]));
        squared += slope * slope;
      }
      return squared;
    };
    squares[tile.number()] = reduce(tile.size, largest_square, std::ranges::max);
  });
  return std::sqrt(std::ranges::max(squares));
}

}  // namespace geomot
