// A frontal matrix: dense and symmetric, with its first columns eliminated by a blocked,
// right-looking L D Lᵀ without pivoting.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/dispatch.hpp"
#include "base/team.hpp"

namespace geomot {

// Only the lower triangle has a meaning. Each sum has a fixed order, whatever the threads.
class Front {
 public:
  Front() = default;
  // Tiles run past the last row and column, so there is room for them.
  explicit Front(std::size_t size)
      : size_(size), stride_(size + kRows), values_(stride_ * (size + kColumns)) {}

  double* column(std::size_t j) { return values_.data() + j * stride_; }

  // Leaves L in the first `count` columns, with the inverse of D on its diagonal, and the Schur
  // complement in the rest.
  void eliminate(std::size_t count, Team& team) {
    std::vector<double> panel;
    for (std::size_t begin = 0; begin < count; begin += kPanel) {
      const std::size_t end = std::min(begin + kPanel, count);
      const std::size_t tiles = (size_ - end + kRows - 1) / kRows;
      double pivots[kPanel];
      panel.resize(tiles * kRows * (end - begin));
      vectorised([&] {
        eliminate_panel(begin, end, pivots);
        pack(begin, end, tiles, panel.data());
      });
      team.for_ranges(size_ - end, kColumnsPerTask, [&](std::size_t first, std::size_t last) {
        vectorised([&] {
          for (std::size_t j = first; j < last; j += kColumns) {
            update_columns(end, j, tiles, panel.data(), pivots, end - begin);
          }
        });
      });
    }
  }

 private:
  static constexpr std::size_t kPanel = 32;  // The columns that are eliminated between updates.
  static constexpr std::size_t kRows = 16;   // A tile of the update fills eight AVX-512 registers.
  static constexpr std::size_t kColumns = 4;
  static constexpr std::size_t kColumnsPerTask = 16 * kColumns;
  // Entries of L under this become zero. Their products would soon be subnormal, and slow.
  static constexpr double kNegligible = 1e-100;

  void eliminate_panel(std::size_t begin, std::size_t end, double* pivots) {
    for (std::size_t j = begin; j < end; ++j) {
      double* __restrict own = column(j);
      for (std::size_t k = begin; k < j; ++k) {
        const double* __restrict earlier = column(k);
        const double factor = earlier[j] * pivots[k - begin];
        for (std::size_t i = j; i < size_; ++i) own[i] -= factor * earlier[i];
      }
      pivots[j - begin] = own[j];
      const double inverse = own[j] == 0 ? 0 : 1 / own[j];
      own[j] = inverse;
      for (std::size_t i = j + 1; i < size_; ++i) {
        const double entry = own[i] * inverse;
        own[i] = std::fabs(entry) < kNegligible ? 0 : entry;
      }
    }
  }

  // Copies the rows below a panel, tile by tile.
  void pack(std::size_t begin, std::size_t end, std::size_t tiles, double* __restrict panel) {
    for (std::size_t tile = 0; tile < tiles; ++tile) {
      for (std::size_t k = begin; k < end; ++k) {
        std::copy_n(column(k) + end + tile * kRows, kRows, panel);
        panel += kRows;
      }
    }
  }

  // Subtracts the panel's L D Lᵀ from a few columns, which start `j` past its `end`.
  void update_columns(std::size_t end, std::size_t j, std::size_t tiles, const double* panel,
                      const double* pivots, std::size_t depth) {
    double factors[kPanel][kColumns];
    const double* own = panel + j / kRows * kRows * depth + j % kRows;
    for (std::size_t k = 0; k < depth; ++k) {
      for (std::size_t c = 0; c < kColumns; ++c) factors[k][c] = pivots[k] * own[k * kRows + c];
    }
    for (std::size_t tile = j / kRows; tile < tiles; ++tile) {
      const double* __restrict rows = panel + tile * kRows * depth;
      double sums[kColumns][kRows] = {};
      for (std::size_t k = 0; k < depth; ++k) {
#pragma GCC unroll 4
        for (std::size_t c = 0; c < kColumns; ++c) {
#pragma GCC unroll 2
          for (std::size_t i = 0; i < kRows; ++i) sums[c][i] += factors[k][c] * rows[k * kRows + i];
        }
      }
      for (std::size_t c = 0; c < kColumns; ++c) {
        double* __restrict target = column(end + j + c) + end + tile * kRows;
        for (std::size_t i = 0; i < kRows; ++i) target[i] -= sums[c][i];
      }
    }
  }

  std::size_t size_ = 0;
  std::size_t stride_ = 0;
  std::vector<double> values_;
};

}  // namespace geomot
