// A dense factorisation of the coarsest graph.
#pragma once

#include <vector>

#include "linalg/laplacian.hpp"

namespace geomot {

// Each pivot is summed from the edges that remain (Grassmann, Taksar and Heyman), so nothing is
// subtracted and the last node of a floating component has a pivot of exactly zero. It is grounded.
class Elimination {
 public:
  explicit Elimination(const GraphView& graph)
      : size_(graph.size()), edges_(size_ * size_), inverse_pivots_(size_) {
    std::vector<double> leaks(graph.leaks, graph.leaks + size_);
    for (std::size_t i = 0; i < size_; ++i) {
      for (std::int64_t k = graph.starts[i]; k < graph.starts[i + 1]; ++k) {
        row(i)[graph.columns[k]] += graph.values[k];
      }
    }
    for (std::size_t k = 0; k < size_; ++k) {
      double pivot = leaks[k];
      for (std::size_t j = k + 1; j < size_; ++j) pivot += row(k)[j];
      inverse_pivots_[k] = pivot > 0 ? 1 / pivot : 0;
      for (std::size_t i = k + 1; i < size_; ++i) {
        const double share = row(k)[i] * inverse_pivots_[k];
        if (share == 0) continue;
        leaks[i] += share * leaks[k];
        for (std::size_t j = i + 1; j < size_; ++j) row(i)[j] += share * row(k)[j];
      }
    }
  }

  void solve(const double* b, double* x) {
    std::copy(b, b + size_, x);
    for (std::size_t k = 0; k < size_; ++k) {
      const double flow = x[k] * inverse_pivots_[k];
      for (std::size_t i = k + 1; i < size_; ++i) x[i] += row(k)[i] * flow;
    }
    for (std::size_t k = size_; k-- > 0;) {
      double sum = x[k];
      for (std::size_t j = size_; --j > k;) sum += row(k)[j] * x[j];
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
