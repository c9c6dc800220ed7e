// Chooses the arcs that may enter the basis: the most violated one out of each node.
#pragma once

#include <bit>
#include <vector>

#include "base/compressed_rows.hpp"
#include "base/team.hpp"
#include "flows/potentials.hpp"

namespace geomot {

struct Candidate {
  std::uint64_t priority;
  std::int32_t tail;
  std::int32_t slot;
};

class Pricing {
 public:
  Pricing(const ArcList& arcs, std::size_t nodes) {
    Buffer<std::int32_t> starts;
    const auto tail = [&](std::size_t k) { return arcs.tails[k]; };
    const auto entry = [&](std::size_t k) {
      return OutArc{arcs.heads[k], static_cast<std::int32_t>(k), arcs.costs[k]};
    };
    sort_into_rows(arcs.size(), nodes, tail, entry, starts, arcs_);
    for (std::size_t node = 0; node < nodes; ++node) {
      for (std::int64_t first = starts[node]; first < starts[node + 1]; first += kLongestRun) {
        runs_.push_back({static_cast<std::int32_t>(node), static_cast<std::int32_t>(first)});
      }
    }
    found_.resize((runs_.size() + kRunsPerTask - 1) / kRunsPerTask);
    runs_.push_back({.first = starts.back()});
  }

  // The worst first.
  std::span<const Candidate> candidates(const Buffer<double>& potentials, Team& team) {
    team.for_ranges(runs_.size() - 1, kRunsPerTask, [&](std::size_t begin, std::size_t end) {
      price(begin, end, potentials.data(), found_[begin / kRunsPerTask]);
    });
    candidates_.clear();
    for (const auto& some : found_) candidates_.insert(candidates_.end(), some.begin(), some.end());
    std::ranges::sort(candidates_, std::greater(), &Candidate::priority);
    return candidates_;
  }

  Arc arc_of(const Candidate& candidate) const {
    const OutArc& arc = arcs_[candidate.slot];
    return {.tail = candidate.tail, .head = arc.head, .number = arc.number, .cost = arc.cost};
  }

 private:
  // A node offers one candidate for each run of this many arcs, or a hub would take a round for
  // each of its neighbours.
  static constexpr int kLongestRun = 32;
  static constexpr std::size_t kRunsPerTask = 2048;

  struct OutArc {
    std::int32_t head;
    std::int32_t number;
    double cost;
  };

  struct Run {
    std::int32_t tail;
    std::int32_t first;
  };

  // The leading bits of the violation. Ties, which on a grid are the rule, go by Fibonacci hashing:
  // taken in the order of the nodes, they need twice the pivots.
  static std::uint64_t priority_of(double violation, std::uint32_t slot) {
    constexpr std::uint32_t kGoldenRatio = 0x9E3779B1;
    return std::bit_cast<std::uint64_t>(violation) >> 32 << 32 | std::uint32_t{slot * kGoldenRatio};
  }

  void price(std::size_t begin, std::size_t end, const double* potentials,
             std::vector<Candidate>& found) const {
    const OutArc* const arcs = arcs_.data();
    const auto bound = [=](std::int32_t k) { return arcs[k].cost + potentials[arcs[k].head]; };
    found.clear();
    for (std::size_t run = begin; run < end; ++run) {
      const auto [tail, first] = runs_[run];
      double least = INFINITY;
      for (auto k = first; k < runs_[run + 1].first; ++k) least = std::min(least, bound(k));
      const double own = potentials[tail];
      if (!Potentials::is_negative(least - own, std::abs(least) + std::abs(own))) continue;
      std::int32_t slot = first;
      while (bound(slot) > least) ++slot;
      found.push_back({priority_of(own - least, slot), tail, slot});
    }
  }

  Buffer<OutArc> arcs_;
  Buffer<Run> runs_;                           // And one more, where the last ends.
  std::vector<std::vector<Candidate>> found_;  // By task.
  std::vector<Candidate> candidates_;
};

}  // namespace geomot
