#include "linalg/aggregation.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace geomot {
namespace {

constexpr std::int32_t kFree = -2;

void list_members(Aggregates& groups, std::int32_t count) {
  groups.starts.resize(count + 2);
  std::ranges::fill(groups.starts, 0);
  for (const std::int32_t parent : groups.parents) {
    if (parent >= 0) ++groups.starts[parent + 2];
  }
  std::partial_sum(groups.starts.begin(), groups.starts.end(), groups.starts.begin());
  groups.members.resize(groups.starts.back());
  for (std::size_t i = 0; i < groups.parents.size(); ++i) {
    const std::int32_t parent = groups.parents[i];
    if (parent >= 0) groups.members[groups.starts[parent + 1]++] = static_cast<std::int32_t>(i);
  }
  groups.starts.pop_back();
}

// Each node takes its strongest free neighbour. If that is weak beside its strongest of all, it
// joins the group of the strongest instead.
//
// `weights` is empty, or the weight of the edges that each node has swallowed. A sweep cannot move
// two heavy nodes against each other across a light edge, so those stay apart for the coarse level
// to move.
Aggregates pair_up(const GraphView& graph, std::span<const float> weights, Team& team) {
  const auto may_join = [&](std::size_t i, std::size_t j, float value) {
    return weights.empty() || 40 * value > std::min(weights[i], weights[j]);
  };
  Aggregates groups;
  Buffer<std::int32_t>& parents = groups.parents;
  parents.resize(graph.size());
  std::ranges::fill(parents, kFree);
  std::int32_t count = 0;
  for (std::size_t i = 0; i < graph.size(); ++i) {
    if (i % 65536 == 0) team.poll();
    if (parents[i] != kFree) continue;
    float strongest = 0;
    float strongest_free = 0;
    std::int32_t partner = 0;
    std::int32_t free_partner = 0;
    for (std::int64_t k = graph.starts[i]; k < graph.starts[i + 1]; ++k) {
      const std::int32_t j = graph.columns[k];
      const float value = graph.values[k];
      const float value_if_free = parents[j] == kFree ? value : 0;
      partner = value > strongest ? j : partner;
      strongest = std::max(strongest, value);
      free_partner = value_if_free > strongest_free ? j : free_partner;
      strongest_free = std::max(strongest_free, value_if_free);
    }
    if (8 * strongest <= graph.leaks[i]) {
      parents[i] = Aggregates::kNone;
    } else if (strongest_free > 0.25f * strongest && may_join(i, free_partner, strongest_free)) {
      parents[i] = parents[free_partner] = count++;
    } else if (parents[partner] != kFree && may_join(i, partner, strongest)) {
      parents[i] = parents[partner];
    } else {
      parents[i] = count++;
    }
  }
  list_members(groups, count);
  return groups;
}

// Adds up the edges of one aggregate after another.
class alignas(64) RowMerger {
 public:
  std::vector<std::int32_t> columns;
  std::vector<float> values;
  float inner_weight = 0;  // Of the last aggregate.

  // Appends the row of an aggregate, and returns its leak.
  double append(const GraphView& graph, const Aggregates& groups, std::int32_t group) {
    // Entry 0 of the row takes the edges inside the aggregate, and entry 1 those to nodes without
    // one. `places_` is zero for a column that the row does not have yet.
    places_.resize(groups.size() + 1);
    std::int32_t* const places = places_.data() + 1;
    places[group] = 1;
    places[Aggregates::kNone] = 2;
    std::size_t size = 2;
    double leak = 0;
    for (std::int32_t m = groups.starts[group]; m < groups.starts[group + 1]; ++m) {
      const std::size_t i = groups.members[m];
      const std::size_t needed = size + (graph.starts[i + 1] - graph.starts[i]);
      if (row_.size() < needed) row_.resize(2 * needed);
      leak += graph.leaks[i];
      for (std::int64_t k = graph.starts[i]; k < graph.starts[i + 1]; ++k) {
        const std::int32_t column = groups.parents[graph.columns[k]];
        const bool is_new = places[column] == 0;
        size += is_new;
        places[column] |= static_cast<std::int32_t>(size) & -is_new;
        Entry& entry = row_[places[column] - 1];
        entry = {column, entry.value + graph.values[k]};
      }
    }
    leak += row_[1].value;
    inner_weight = row_[0].value;
    row_[0] = row_[1] = {};
    places[group] = 0;
    for (std::size_t k = 2; k < size; ++k) {
      columns.push_back(row_[k].column);
      values.push_back(row_[k].value);
      places[row_[k].column] = 0;
      row_[k] = {};
    }
    return leak;
  }

 private:
  struct Entry {
    std::int32_t column = 0;
    float value = 0;
  };
  std::vector<Entry> row_;
  std::vector<std::int32_t> places_;
};

}  // namespace

Graph contract(const GraphView& graph, const Aggregates& groups, Team& team,
               std::vector<float>* weights) {
  constexpr std::size_t kGrain = 512;
  struct Part {
    std::vector<std::int32_t> columns;
    std::vector<float> values;
  };
  std::vector<Part> parts((groups.size() + kGrain - 1) / kGrain);
  PerWorker<RowMerger> mergers(team);
  Graph coarse;
  coarse.starts.resize(groups.size() + 1);
  coarse.leaks.resize(groups.size());
  coarse.starts[0] = 0;
  if (weights) weights->resize(groups.size());

  team.for_each(parts.size(), [&](std::size_t task, int worker) {
    RowMerger& merger = mergers.get(worker);
    merger.columns.clear();
    merger.values.clear();
    for (std::size_t g = task * kGrain; g < std::min(groups.size(), (task + 1) * kGrain); ++g) {
      const std::size_t before = merger.columns.size();
      coarse.leaks[g] = merger.append(graph, groups, static_cast<std::int32_t>(g));
      if (weights) (*weights)[g] = merger.inner_weight;
      coarse.starts[g + 1] = merger.columns.size() - before;
    }
    parts[task] = {merger.columns, merger.values};
  });
  std::partial_sum(coarse.starts.begin(), coarse.starts.end(), coarse.starts.begin());
  coarse.columns.resize(coarse.starts.back());
  coarse.values.resize(coarse.starts.back());
  team.for_each(parts.size(), [&](std::size_t task, int) {
    std::ranges::copy(parts[task].columns, coarse.columns.begin() + coarse.starts[task * kGrain]);
    std::ranges::copy(parts[task].values, coarse.values.begin() + coarse.starts[task * kGrain]);
  });
  return coarse;
}

// Pairs of pairs, after Notay, "An aggregation-based algebraic multigrid method" (2010).
Aggregates aggregate(const GraphView& graph, Team& team) {
  Aggregates groups = pair_up(graph, {}, team);
  std::vector<float> weights;
  const Graph pairs = contract(graph, groups, team, &weights);
  const Aggregates outer = pair_up(pairs.view(), weights, team);
  for (std::int32_t& parent : groups.parents) {
    if (parent >= 0) parent = outer.parents[parent];
  }
  list_members(groups, static_cast<std::int32_t>(outer.size()));
  return groups;
}

}  // namespace geomot
