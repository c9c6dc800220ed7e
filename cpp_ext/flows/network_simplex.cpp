// Each round prices all arcs, and pivots on the candidates that are still violated when their turn
// comes.
//
// Artificial arcs to the root cost the guessed potential of their node. Those from the root, which
// meet demand that the basis does not, cost a penalty on top. It starts small and grows, so that
// near demands are met first, and the subtrees of the root stay small for long. No such arc stays
// in the basis without flow, so the penalty takes no digits from the final potentials.
#include "flows/network_simplex.hpp"

#include "flows/potentials.hpp"
#include "flows/pricing.hpp"

namespace geomot {
namespace {

constexpr double kPenaltyGrowth = 1.15;  // After a round with pivots.
constexpr double kPenaltyLeap = 4;       // After one without.
constexpr std::size_t kPenaltySample = 256;
constexpr std::size_t kFirstPenaltyOctile = 1;  // Of the positive reduced costs in that sample.
constexpr std::size_t kPivotsPerPoll = 64;

class NetworkSimplex {
 public:
  NetworkSimplex(const ArcList& arcs, Crash start, Team& team)
      : arcs_(arcs),
        team_(team),
        guess_(std::move(start.guess)),
        tree_(std::move(start.tree)),
        potentials_(tree_),
        pricing_(arcs, guess_.size()) {}

  void solve() {
    const double sufficient = sufficient_penalty();
    double penalty = std::min(first_penalty(), sufficient);
    bool has_unmet_demand = price_artificial_arcs(penalty);
    while (true) {
      team_.poll();
      potentials_.refresh();
      const bool has_pivoted = pivot_on(pricing_.candidates(potentials_.values(), team_));
      if (has_unmet_demand && penalty < sufficient) {
        penalty *= has_pivoted ? kPenaltyGrowth : kPenaltyLeap;
        has_unmet_demand = price_artificial_arcs(penalty);
      } else if (!has_pivoted) {
        return;
      }
    }
  }

  FlowBasis result() const {
    FlowBasis basis;
    basis.potentials.assign(potentials_.values().begin(), potentials_.values().end() - 1);
    for (std::int32_t node = 0; node < tree_.root(); ++node) {
      const TreeArc& arc = tree_.arc(node);
      basis.stranded.push_back(arc.number == kArtificial ? arc.flow : 0);
      if (arc.number == kArtificial) continue;
      basis.arcs.push_back(arc.number);
      basis.amounts.push_back(std::abs(arc.flow));
    }
    return basis;
  }

 private:
  double guessed_reduced_cost(std::size_t number) const {
    return arcs_.costs[number] - guess_[arcs_.tails[number]] + guess_[arcs_.heads[number]];
  }

  // Above the reduced cost of any path, by more than the rounding of the guess.
  double sufficient_penalty() const {
    double largest = DBL_MIN;
    for (const double cost : arcs_.costs) largest = std::max(largest, std::abs(cost));
    for (const double potential : guess_) largest = std::max(largest, std::abs(potential));
    return 2 * largest * (tree_.root() + 2);
  }

  double first_penalty() const {
    std::vector<double> sample;
    for (std::size_t k = 0; k < arcs_.size(); k += arcs_.size() / kPenaltySample + 1) {
      if (const double cost = guessed_reduced_cost(k); cost > DBL_MIN) sample.push_back(cost);
    }
    std::ranges::sort(sample);
    return sample.empty() ? INFINITY : sample[sample.size() * kFirstPenaltyOctile / 8];
  }

  // Returns whether any of them meets a demand.
  bool price_artificial_arcs(double penalty) {
    bool has_unmet_demand = false;
    for (std::int32_t node = 0; node < tree_.root(); ++node) {
      if (tree_.parent(node) != tree_.root()) continue;
      const bool is_unmet = tree_.arc(node).flow < 0;
      tree_.set_potential(node, guess_[node] - (is_unmet ? penalty : 0));
      has_unmet_demand |= is_unmet;
    }
    return has_unmet_demand;
  }

  // Returns whether any entered the basis.
  bool pivot_on(std::span<const Candidate> candidates) {
    bool has_pivoted = false;
    for (std::size_t k = 0; k < candidates.size(); ++k) {
      team_.poll_every(kPivotsPerPoll, k);
      const Arc arc = pricing_.arc_of(candidates[k]);
      if (!potentials_.is_violated(arc)) continue;
      if (const auto exchange = tree_.pivot(arc)) {
        potentials_.follow(*exchange);
        has_pivoted = true;
      }
    }
    return has_pivoted;
  }

  const ArcList& arcs_;
  Team& team_;
  std::vector<double> guess_;
  BasisTree tree_;
  Potentials potentials_;
  Pricing pricing_;
};

}  // namespace

FlowBasis min_cost_flow(std::span<const std::int64_t> supply, const ArcList& arcs,
                        const WarmStart& start, Team& team) {
  NetworkSimplex simplex(arcs, crash(supply, arcs, start), team);
  simplex.solve();
  return simplex.result();
}

}  // namespace geomot
