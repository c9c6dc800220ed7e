// The multigrid smoother: hybrid Gauss-Seidel on one block of consecutive rows.
#pragma once

#include <cstdint>

#include "linalg/laplacian.hpp"

namespace geomot {

// A sweep is Gauss-Seidel within a block and Jacobi between blocks, so its result is the same for
// any number of threads. Write the block's own part of the matrix as D - L - U, with D diagonal.
// The sweeps solve with D + E, where E is half the weight of the *outer* edges, those that leave
// the block. The ends of a strong one would otherwise just swap their values. This is the ℓ1
// smoother of Baker, Falgout, Kolev and Yang (2011).
//
// Edges are in one flat list, since loops over short rows spend most of their time on mispredicted
// ends. Each sweep also gives the product that comes next, while the block is in cache.
//
// Vectors start at the block's first row, except those that `add_outer` reads.
class SmootherBlock {
 public:
  static constexpr std::size_t kMaxSize = 4096;  // Rows fit in 16 bits, and a block in cache.

  std::size_t begin = 0;
  std::size_t size = 0;

  void fill(const LaplacianView& matrix, std::size_t first, std::size_t last) {
    begin = first;
    size = last - first;
    inverse_diagonal_.resize(size);
    l1_terms_.resize(size);
    Buffer<Inner> inner(matrix.starts[last] - matrix.starts[first] + 1);
    Inner* end = inner.data();
    for (std::size_t i = first; i < last; ++i) {
      const auto row = static_cast<std::uint16_t>(i - first);
      l1_terms_[row] = 0;
      for (std::int64_t k = matrix.starts[i]; k < matrix.starts[i + 1]; ++k) {
        const std::size_t j = matrix.columns[k];
        const bool is_outer = j - first >= size;  // A lower column wraps round to a huge number.
        if (is_outer) {
          outer_.push_back({row, matrix.columns[k], matrix.values[k]});
          l1_terms_[row] += 0.5 * matrix.values[k];
        } else {
          *end = {row, static_cast<std::uint16_t>(j - first), matrix.values[k]};
          end += j > i;  // Keeps the upper triangle.
        }
      }
    }
    inner_.assign(inner.data(), end);

    // The outer edges add their whole weight, 2 E, to D. So D + E has 3 E.
    double* const diagonal = inverse_diagonal_.data();
    for (std::size_t i = 0; i < size; ++i) {
      diagonal[i] = matrix.shifts[first + i] + 3 * l1_terms_[i];
    }
    for (const Inner& edge : inner_) {
      diagonal[edge.low] += edge.value;
      diagonal[edge.high] += edge.value;
    }
    for (std::size_t i = 0; i < size; ++i) {
      inverse_diagonal_[i] = diagonal[i] > 0 ? 1 / diagonal[i] : 0;
    }
  }

  // Solves (D + E - L) x = b, and leaves b - (D - L - U) x in `residual`.
  void sweep_forward(const double* b, double* __restrict x, double* __restrict residual) const {
    const double* const inverse = inverse_diagonal_.data();
    for (std::size_t i = 0; i < size; ++i) x[i] = b[i];
    for (const Inner& edge : inner_) {
      x[edge.high] += edge.value * inverse[edge.low] * x[edge.low];
    }
    for (std::size_t i = 0; i < size; ++i) {
      x[i] *= inverse[i];
      residual[i] = l1_terms_[i] * x[i];
    }
    for (const Inner& edge : inner_) residual[edge.low] += edge.value * x[edge.high];
  }

  // Improves `x` by the adjoint sweep. `b` has the outer edges' terms added, and is replaced by
  // (D - L - U) x.
  void sweep_backward(double* __restrict b, double* __restrict x) const {
    const double* const inverse = inverse_diagonal_.data();
    for (const Inner& edge : inner_) b[edge.high] += edge.value * x[edge.low];
    for (std::size_t i = 0; i < size; ++i) {
      b[i] += l1_terms_[i] * x[i];
      x[i] = b[i];
    }
    for (auto edge = inner_.rbegin(); edge != inner_.rend(); ++edge) {
      x[edge->low] += edge->value * inverse[edge->high] * x[edge->high];
    }
    for (std::size_t i = 0; i < size; ++i) {
      x[i] *= inverse[i];
      b[i] = inverse[i] > 0 ? b[i] - l1_terms_[i] * x[i] : 0;
    }
    for (const Inner& edge : inner_) b[edge.high] -= edge.value * x[edge.low];
  }

  // Adds `value * at(column)` to the row of each edge that leaves the block.
  template <class At>
  void add_outer(double* sums, At at) const {
    for (const Outer& edge : outer_) sums[edge.row] += edge.value * at(edge.column);
  }

 private:
  struct Inner {  // Sorted by `low`.
    std::uint16_t low;
    std::uint16_t high;
    float value;
  };
  struct Outer {
    std::int32_t row;
    std::int32_t column;
    float value;
  };

  std::vector<Inner> inner_;
  std::vector<Outer> outer_;
  Buffer<double> inverse_diagonal_;  // 1 / (D + E)
  Buffer<double> l1_terms_;          // E
};

}  // namespace geomot
