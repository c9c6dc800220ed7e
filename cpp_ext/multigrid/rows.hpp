// Products with a graph Laplacian, and Gauss-Seidel sweeps over it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <vector>

#include "base/team.hpp"
#include "multigrid/graph.hpp"

namespace geomot {

// Rows are cut into blocks whose size depends on the graph alone. A sweep is Gauss-Seidel within a
// block and Jacobi between blocks, so its result is the same for any number of threads.
//
// Within a block, rows are stored by their length. The inner loops are short, and would otherwise
// spend most of their time on mispredicted ends.
class Rows {
 public:
  Rows(const GraphView& graph, Team& team)
      : block_size_(graph.starts.back() < kWorthThreads ? graph.size() + 1 : block_size_for(graph)),
        rows_(graph.size()),
        entries_(graph.starts.back()) {
    team.for_ranges(size(), block_size_,
                    [&](std::size_t begin, std::size_t end) { arrange(graph, begin, end); });
    for (std::size_t i = 0; i < size(); i += block_size_) block_starts_.push_back(graph.starts[i]);
    block_starts_.push_back(graph.starts.back());
  }

  std::size_t size() const { return rows_.size(); }
  std::size_t block_size() const { return block_size_; }

  // Calls `use(i, (A x)[i])` for the rows of the block from `begin` to `end`.
  template <class Use>
  void multiply(const double* x, std::size_t begin, std::size_t end, Use use) const {
    const Entry* entries = entries_.data() + block_starts_[begin / block_size_];
    for (std::size_t k = begin; k < end; ++k) {
      const Row row = rows_[k];
      const double sum = add_up(entries, row.length, [=](std::uint32_t j) { return x[j]; });
      use(row.index, row.diagonal * x[row.index] - sum);
      entries += row.length;
    }
  }

  // A sweep over one block of `A x = b`, which starts from `old` and leaves its result in `x`.
  template <bool kForward>
  void sweep(const double* b, const double* old, double* x, std::size_t begin,
             std::size_t end) const {
    std::copy(old + begin, old + end, x + begin);
    const auto newest = [=](std::uint32_t j) { return (j - begin < end - begin ? x : old)[j]; };
    if (end - begin == size()) {
      relax<kForward>(b, x, begin, end, [=](std::uint32_t j) { return x[j]; });
    } else {
      relax<kForward>(b, x, begin, end, newest);
    }
  }

 private:
  static constexpr std::int64_t kWorthThreads = 20'000;

  struct Entry {
    std::uint32_t column;
    float value;
  };
  struct Row {
    std::uint32_t index;
    std::uint32_t length;
    double diagonal;
    double relaxation;
  };

  static std::size_t block_size_for(const GraphView& graph) {
    return std::clamp<std::size_t>(std::bit_floor(graph.size() / 8), 512, 4096);
  }

  template <class Value>
  static double add_up(const Entry* entries, std::uint32_t length, Value value) {
    double even = 0;
    double odd = 0;
    const Entry* const last = entries + length;
    for (; last - entries > 1; entries += 2) {
      even += entries[0].value * value(entries[0].column);
      odd += entries[1].value * value(entries[1].column);
    }
    if (entries != last) even += entries->value * value(entries->column);
    return even + odd;
  }

  template <bool kForward, class Value>
  void relax(const double* b, double* x, std::size_t begin, std::size_t end, Value value) const {
    const Entry* entries = entries_.data() + block_starts_[begin / block_size_ + !kForward];
    for (std::size_t k = 0; k < end - begin; ++k) {
      const Row row = rows_[kForward ? begin + k : end - 1 - k];
      if (!kForward) entries -= row.length;
      const double own = b[row.index] - row.diagonal * x[row.index];
      x[row.index] += row.relaxation * (own + add_up(entries, row.length, value));
      if (kForward) entries += row.length;
    }
  }

  void arrange(const GraphView& graph, std::size_t begin, std::size_t end) {
    const auto length = [&](std::size_t i) {
      return static_cast<std::uint32_t>(graph.starts[i + 1] - graph.starts[i]);
    };
    std::array<std::size_t, 65> next{begin};
    for (std::size_t i = begin; i < end; ++i) ++next[std::min(length(i), 63u) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (std::size_t i = begin; i < end; ++i) {
      rows_[next[std::min(length(i), 63u)]++] = {static_cast<std::uint32_t>(i), length(i), 0, 0};
    }

    Entry* entry = entries_.data() + graph.starts[begin];
    for (Row& row : std::span(rows_).subspan(begin, end - begin)) {
      double sums[2] = {0, graph.leaks[row.index]};
      for (std::int64_t k = graph.starts[row.index], stop = k + row.length; k < stop;
           ++k, ++entry) {
        *entry = {static_cast<std::uint32_t>(graph.columns[k]), graph.values[k]};
        sums[0] += entry->value * static_cast<float>(entry->column - begin >= end - begin);
        sums[1] += entry->value;
      }
      // Edges to other blocks damp the sweep, or the ends of a strong one would just swap values.
      row.diagonal = sums[1];
      row.relaxation = row.diagonal > 0 ? 1 / (row.diagonal + 0.5 * sums[0]) : 0;
    }
  }

  std::size_t block_size_;
  Buffer<Row> rows_;
  Buffer<Entry> entries_;
  std::vector<std::int64_t> block_starts_;
};

}  // namespace geomot
