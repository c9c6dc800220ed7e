// Double pairwise aggregation, after Notay, "An aggregation-based algebraic multigrid method"
// (2010).
#include "linalg/aggregation.hpp"

#include <algorithm>
#include <cfloat>
#include <numeric>
#include <utility>
#include <vector>

namespace geomot {
namespace {

constexpr std::int32_t kUnassigned = -2;

// An edge is strong if its coupling is over this share of its node's best. It is Notay's β.
constexpr float kStrongCoupling = 0.45f;
// A node whose shift is this many times its strongest edge is diagonally dominant.
constexpr float kDominance = 8;

// The least couplings at which a node may pair up, and may join an aggregate.
struct Limits {
  float to_pair;
  float to_join;
};
constexpr Limits kNoLimits = {0, 0};  // So that each level is at most half the size of the last.
constexpr Limits kLimitsForPairs = {.to_pair = 1.0f / 16, .to_join = 1.0f / 4};

void list_members(Aggregates& aggregates, std::size_t count) {
  const auto label_of = [&](std::size_t node) { return aggregates.labels[node]; };
  const auto member = [](std::size_t node) { return static_cast<std::int32_t>(node); };
  sort_into_rows(aggregates.labels.size(), count, label_of, member, aggregates.starts,
                 aggregates.members);
}

// The heaviest of some edges from one node.
struct StrongestEdge {
  std::int32_t node = 0;
  float value = 0;

  void consider(std::int32_t other, float other_value) {
    node = other_value > value ? other : node;
    value = std::max(value, other_value);
  }
};

// One over the sum of the diagonal entries of the fine nodes within each node.
Buffer<float> inverse_masses(const LaplacianView& matrix, std::span<const float> inner_weights,
                             Team& team) {
  constexpr std::size_t kRowsPerTask = 4096;
  Buffer<float> inverses(matrix.size());
  team.for_ranges(matrix.size(), kRowsPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const float inner = inner_weights.empty() ? 0 : inner_weights[i];
      const float* const values = matrix.values;
      const float sum =
          std::accumulate(values + matrix.starts[i], values + matrix.starts[i + 1], inner);
      inverses[i] = 1 / std::max(sum, FLT_MIN);
    }
  });
  return inverses;
}

// Greedy matching. Each node pairs with its best coupled unassigned neighbour. If that edge is
// weak, it joins the aggregate of its best neighbour of all instead.
//
// The coupling of two nodes is their edge times the sum of their `inverse_masses`: the rate at
// which the smoother evens out a difference between them (Napov and Notay, 2012). Heavy nodes
// across a light edge stay apart, for the coarse level to move.
Aggregates match_pairs(const LaplacianView& matrix, Buffer<float> inverses, Limits limits,
                       Team& team) {
  Aggregates aggregates;
  Buffer<std::int32_t>& labels = aggregates.labels;
  labels.resize(matrix.size());
  std::ranges::fill(labels, kUnassigned);
  std::int32_t count = 0;
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    team.poll_every(65536, i);
    if (labels[i] != kUnassigned) continue;
    StrongestEdge any;
    StrongestEdge unassigned;
    float heaviest = 0;
    for (std::int64_t k = matrix.starts[i]; k < matrix.starts[i + 1]; ++k) {
      const std::int32_t j = matrix.columns[k];
      const float coupling = matrix.values[k] * (inverses[i] + inverses[j]);
      heaviest = std::max(heaviest, matrix.values[k]);
      any.consider(j, coupling);
      unassigned.consider(j, coupling * (labels[j] == kUnassigned));
    }
    // A member of an aggregate counts as heavy as the heaviest that it has met there.
    const auto join = [&](std::int32_t j) {
      labels[i] = labels[j];
      inverses[i] = inverses[j] = std::min(inverses[i], inverses[j]);
    };
    if (kDominance * heaviest <= matrix.shifts[i]) {
      labels[i] = Aggregates::kNone;
    } else if (unassigned.value > std::max(kStrongCoupling * any.value, limits.to_pair)) {
      labels[unassigned.node] = count++;
      join(unassigned.node);
    } else if (labels[any.node] != kUnassigned && any.value > limits.to_join) {
      join(any.node);
    } else {
      labels[i] = count++;
    }
  }
  list_members(aggregates, count);
  return aggregates;
}

// Forms one coarse row after another in a sparse accumulator.
class alignas(kCacheLine) RowAccumulator {
 public:
  std::vector<std::int32_t> columns;
  std::vector<float> values;
  float inner_weight = 0;  // Of the last aggregate.

  // Appends the row of an aggregate, and returns its shift.
  double append(const LaplacianView& matrix, const Aggregates& aggregates, std::int32_t label) {
    // For each column, from `kNone` on: one more than its position in `row_`, or else zero.
    places_.resize(aggregates.size() + 1);
    std::int32_t* const places = places_.data() + 1;
    places[label] = kInside + 1;
    places[Aggregates::kNone] = kToNone + 1;
    std::size_t size = kFirstColumn;
    double shift = 0;
    for (std::int32_t m = aggregates.starts[label]; m < aggregates.starts[label + 1]; ++m) {
      const std::size_t i = aggregates.members[m];
      const std::size_t needed = size + (matrix.starts[i + 1] - matrix.starts[i]);
      if (row_.size() < needed) row_.resize(2 * needed);
      shift += matrix.shifts[i];
      for (std::int64_t k = matrix.starts[i]; k < matrix.starts[i + 1]; ++k) {
        const std::int32_t column = aggregates.labels[matrix.columns[k]];
        const bool is_new = places[column] == 0;
        size += is_new;
        places[column] |= static_cast<std::int32_t>(size) & -is_new;  // Saves a branch.
        Entry& entry = row_[places[column] - 1];
        entry = {column, entry.value + matrix.values[k]};
      }
    }
    shift += std::exchange(row_[kToNone], {}).value;
    inner_weight = std::exchange(row_[kInside], {}).value;
    places[label] = 0;
    for (std::size_t k = kFirstColumn; k < size; ++k) {
      columns.push_back(row_[k].column);
      values.push_back(row_[k].value);
      places[row_[k].column] = 0;
      row_[k] = {};
    }
    return shift;
  }

 private:
  // The first positions in `row_` take the edges inside the aggregate, and those to nodes in none.
  enum Position { kInside, kToNone, kFirstColumn };

  struct Entry {
    std::int32_t column = 0;
    float value = 0;
  };
  std::vector<Entry> row_;
  std::vector<std::int32_t> places_;
};

// The coarse operator Pᵀ A P, for the piecewise constant prolongation P. `inner_weights`, if given,
// receives twice the weight of the edges inside each aggregate.
Laplacian galerkin_product(const LaplacianView& matrix, const Aggregates& aggregates, Team& team,
                           std::vector<float>* inner_weights = nullptr) {
  constexpr std::size_t kRowsPerTask = 512;
  struct Part {
    std::vector<std::int32_t> columns;
    std::vector<float> values;
  };
  const std::size_t size = aggregates.size();
  std::vector<Part> parts((size + kRowsPerTask - 1) / kRowsPerTask);
  PerWorker<RowAccumulator> accumulators(team);
  Laplacian coarse;
  coarse.starts.resize(size + 1);
  coarse.shifts.resize(size);
  coarse.starts[0] = 0;
  if (inner_weights) inner_weights->resize(size);

  team.for_each(parts.size(), [&](std::size_t task, int worker) {
    RowAccumulator& rows = accumulators.get(worker);
    rows.columns.clear();
    rows.values.clear();
    const std::size_t end = std::min(size, (task + 1) * kRowsPerTask);
    for (std::size_t row = task * kRowsPerTask; row < end; ++row) {
      const std::size_t before = rows.columns.size();
      coarse.shifts[row] = rows.append(matrix, aggregates, static_cast<std::int32_t>(row));
      if (inner_weights) (*inner_weights)[row] = rows.inner_weight;
      coarse.starts[row + 1] = rows.columns.size() - before;
    }
    parts[task] = {rows.columns, rows.values};
  });
  std::partial_sum(coarse.starts.begin(), coarse.starts.end(), coarse.starts.begin());
  coarse.columns.resize(coarse.starts.back());
  coarse.values.resize(coarse.starts.back());
  team.for_each(parts.size(), [&](std::size_t task, int) {
    const std::int64_t start = coarse.starts[task * kRowsPerTask];
    std::ranges::copy(parts[task].columns, coarse.columns.begin() + start);
    std::ranges::copy(parts[task].values, coarse.values.begin() + start);
  });
  return coarse;
}

}  // namespace

Coarsening coarsen(const LaplacianView& matrix, Team& team) {
  Aggregates aggregates = match_pairs(matrix, inverse_masses(matrix, {}, team), kNoLimits, team);
  std::vector<float> inner_weights;
  const Laplacian stored = galerkin_product(matrix, aggregates, team, &inner_weights);
  const LaplacianView of_pairs = stored.view();
  const Aggregates pairs_of_pairs =
      match_pairs(of_pairs, inverse_masses(of_pairs, inner_weights, team), kLimitsForPairs, team);
  for (std::int32_t& label : aggregates.labels) {
    if (label != Aggregates::kNone) label = pairs_of_pairs.labels[label];
  }
  list_members(aggregates, pairs_of_pairs.size());
  return {std::move(aggregates), galerkin_product(of_pairs, pairs_of_pairs, team)};
}

}  // namespace geomot
