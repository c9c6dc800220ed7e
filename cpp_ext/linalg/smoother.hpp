// Consecutive rows of a graph Laplacian, with Gauss-Seidel sweeps over them.
#pragma once

#include <cstdint>

#include "linalg/laplacian.hpp"

namespace geomot {

// A sweep is Gauss-Seidel within a block and Jacobi between blocks, so its result is the same for
// any number of threads. Write the block's own part of the matrix as D - L - U, with D diagonal.
// The sweeps solve with D + E, where E is half the weight of the edges that leave the block: the
// ends of a strong one would otherwise just swap their values.
//
// Edges are in one flat list, since loops over short rows spend most of their time on mispredicted
// ends. Each sweep also gives the product that comes next, while the block is in cache.
//
// Vectors start at the block's first row, except those that `add_outer` reads.
class Block {
 public:
  static constexpr std::size_t kMaxSize = 4096;

  std::size_t begin = 0;
  std::size_t size = 0;

  void fill(const GraphView& graph, std::size_t first, std::size_t last) {
    begin = first;
    size = last - first;
    relaxation_.resize(size);
    excess_.resize(size);
    Buffer<Inner> inner(graph.starts[last] - graph.starts[first] + 1);
    Inner* end = inner.data();
    for (std::size_t i = first; i < last; ++i) {
      const auto row = static_cast<std::uint16_t>(i - first);
      excess_[row] = 0;
      for (std::int64_t k = graph.starts[i]; k < graph.starts[i + 1]; ++k) {
        const std::size_t j = graph.columns[k];
        if (j - first >= size) {
          outer_.push_back({row, graph.columns[k], graph.values[k]});
          excess_[row] += 0.5 * graph.values[k];
        } else {
          *end = {row, static_cast<std::uint16_t>(j - first), graph.values[k]};
          end += j > i;
        }
      }
    }
    inner_.assign(inner.data(), end);

    double* const diagonal = relaxation_.data();
    for (std::size_t i = 0; i < size; ++i) diagonal[i] = graph.leaks[first + i] + 3 * excess_[i];
    for (const Inner& edge : inner_) {
      diagonal[edge.low] += edge.value;
      diagonal[edge.high] += edge.value;
    }
    for (std::size_t i = 0; i < size; ++i) relaxation_[i] = diagonal[i] > 0 ? 1 / diagonal[i] : 0;
  }

  // Solves (D + E - L) x = b, and leaves b - (D - L - U) x in `residual`.
  void sweep_forward(const double* b, double* __restrict x, double* __restrict residual) const {
    const double* const relaxation = relaxation_.data();
    for (std::size_t i = 0; i < size; ++i) x[i] = b[i];
    for (const Inner& edge : inner_)
      x[edge.high] += edge.value * relaxation[edge.low] * x[edge.low];
    for (std::size_t i = 0; i < size; ++i) {
      x[i] *= relaxation[i];
      residual[i] = excess_[i] * x[i];
    }
    for (const Inner& edge : inner_) residual[edge.low] += edge.value * x[edge.high];
  }

  // Improves `x` by the adjoint sweep. `b` has the outer edges' terms added, and is replaced by
  // (D - L - U) x.
  void sweep_backward(double* __restrict b, double* __restrict x) const {
    const double* const relaxation = relaxation_.data();
    for (const Inner& edge : inner_) b[edge.high] += edge.value * x[edge.low];
    for (std::size_t i = 0; i < size; ++i) x[i] = b[i] += excess_[i] * x[i];
    for (auto edge = inner_.rbegin(); edge != inner_.rend(); ++edge) {
      x[edge->low] += edge->value * relaxation[edge->high] * x[edge->high];
    }
    for (std::size_t i = 0; i < size; ++i) {
      x[i] *= relaxation[i];
      b[i] = relaxation[i] > 0 ? b[i] - excess_[i] * x[i] : 0;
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
  Buffer<double> relaxation_;  // 1 / (D + E)
  Buffer<double> excess_;      // E
};

}  // namespace geomot
