// Dense Gaussian elimination for the coarsest level of multigrid.
#pragma once

#include <vector>

#include "linalg/laplacian.hpp"

namespace geomot {

// Each pivot is summed from the edges that remain, as by Grassmann, Taksar and Heyman (1985).
// Nothing is subtracted, so the last node of a singular component has a pivot of exactly zero, and
// its unknown is set to zero.
class CoarsestSolver {
 public:
  explicit CoarsestSolver(const LaplacianView& matrix)
      : size_(matrix.size()), edges_(size_ * size_), inverse_pivots_(size_) {
    std::vector<double> shifts(matrix.shifts, matrix.shifts + size_);
    for (std::size_t i = 0; i < size_; ++i) {
      for (std::int64_t k = matrix.starts[i]; k < matrix.starts[i + 1]; ++k) {
        row(i)[matrix.columns[k]] += matrix.values[k];
      }
    }
    for (std::size_t k = 0; k < size_; ++k) {
      double pivot = shifts[k];
      for (std::size_t j = k + 1; j < size_; ++j) pivot += row(k)[j];
      inverse_pivots_[k] = pivot > 0 ? 1 / pivot : 0;
      for (std::size_t i = k + 1; i < size_; ++i) {
        const double multiplier = row(k)[i] * inverse_pivots_[k];
        if (multiplier == 0) continue;
        shifts[i] += multiplier * shifts[k];
        for (std::size_t j = i + 1; j < size_; ++j) row(i)[j] += multiplier * row(k)[j];
      }
    }
  }

  // Forward and back substitution.
  void solve(const double* b, double* x) {
    std::copy(b, b + size_, x);
    for (std::size_t k = 0; k < size_; ++k) {
      const double scaled = x[k] * inverse_pivots_[k];
      for (std::size_t i = k + 1; i < size_; ++i) x[i] += row(k)[i] * scaled;
    }
    for (std::size_t k = size_; k-- > 0;) {
      double sum = x[k];
      for (std::size_t j = size_ - 1; j > k; --j) sum += row(k)[j] * x[j];
      x[k] = sum * inverse_pivots_[k];
    }
  }

 private:
  double* row(std::size_t i) { return edges_.data() + i * size_; }

  std::size_t size_;
  std::vector<double> edges_;  // Only the upper triangle is used.
  std::vector<double> inverse_pivots_;
};

}  // namespace geomot
