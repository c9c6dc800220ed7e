// The Thomas algorithm for many systems at once, all with -1 beside the diagonal.
#pragma once

#include "base/dispatch.hpp"
#include "base/team.hpp"

namespace geomot {

// Each column of `values` is a right-hand side, which becomes `scale` times the solution.
// `inverse_pivots` has the same shape.
template <class Real>
void solve_tridiagonal(std::size_t rows, std::size_t columns, const Real* inverse_pivots,
                       Real scale, Real* values, Team& team) {
  constexpr std::size_t kTaskColumns = 512;
  team.for_ranges(columns, kTaskColumns, [=](std::size_t begin, std::size_t end) {
    vectorised([=] {
      for (std::size_t i = begin; i < end; ++i) values[i] *= scale * inverse_pivots[i];
      for (std::size_t row = 1; row < rows; ++row) {
        for (std::size_t i = row * columns + begin; i < row * columns + end; ++i) {
          values[i] = (scale * values[i] + values[i - columns]) * inverse_pivots[i];
        }
      }
      for (std::size_t row = rows - 1; row-- > 0;) {
        for (std::size_t i = row * columns + begin; i < row * columns + end; ++i) {
          values[i] += values[i + columns] * inverse_pivots[i];
        }
      }
    });
  });
}

}  // namespace geomot
