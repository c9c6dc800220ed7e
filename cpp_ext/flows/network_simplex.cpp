#include "flows/network_simplex.hpp"

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <stdexcept>

#include "base/compressed_rows.hpp"
#include "flows/basis_tree.hpp"

namespace geomot {
namespace {

double env(const char* name, double otherwise) {
  const char* text = std::getenv(name);
  return text ? std::atof(text) : otherwise;
}

struct OutArc {
  std::int32_t head;
  std::int32_t number;
  double cost;
};

struct Dual {
  double value;
  float error;
  std::uint32_t stamp;
};

class NetworkSimplex {
 public:
  NetworkSimplex(const FlowProblem& problem, const WarmStart& start, Team& team)
      : problem_(problem), start_(start), team_(team), count_(problem.supply.size()), tree_(count_),
        duals_(count_ + 1), stack_(count_) {
    sort_into_rows(
        problem.tails.size(), count_, [&](std::size_t k) { return problem.tails[k]; },
        [&](std::size_t k) {
          return OutArc{problem.heads[k], static_cast<std::int32_t>(k), problem.costs[k]};
        },
        starts_, arcs_);
    std::ranges::fill(duals_, Dual{});
    double total = 0;
    for (double c : problem.costs) total = std::max(total, std::abs(c));
    double most = 0;
    for (double c : start.potentials) most = std::max(most, std::abs(c));
    big_ = 2 * (total * count_ + most);
    if (big_ == 0) big_ = 1;
    penalty_ = env("M", 0) ? env("M", 0) : big_;
    crash();
  }

  double guess(std::int32_t node) const {
    return start_.potentials.empty() ? 0 : start_.potentials[node];
  }

  // Peels leaves off the forest.
  void crash() {
    std::vector<std::int32_t> group(count_), degree(count_), incident(count_);
    std::iota(group.begin(), group.end(), 0);
    const auto find = [&](std::int32_t x) {
      while (group[x] != x) x = group[x] = group[group[x]];
      return x;
    };
    for (const std::int32_t arc : start_.arcs) {
      const std::int32_t t = problem_.tails[arc], h = problem_.heads[arc];
      const std::int32_t a = find(t), b = find(h);
      if (a == b) continue;
      group[std::max(a, b)] = std::min(a, b);
      ++degree[t], ++degree[h];
      incident[t] ^= arc, incident[h] ^= arc;
    }
    for (std::int32_t i = 0; i < count_; ++i)
      tree_[i] = {tree_.root(), 1, problem_.supply[i], 0, kArtificial};
    const bool flip = env("FLIP", 1);
    for (std::int32_t i = 0; i < count_; ++i) {
      for (std::int32_t node = i; node <= i && degree[node] == 1;) {
        std::int32_t arc = incident[node];
        const bool up = problem_.tails[arc] == node;
        const std::int32_t parent = up ? problem_.heads[arc] : problem_.tails[arc];
        degree[node] = 0, --degree[parent], incident[parent] ^= arc;
        TreeNode& self = tree_[node];
        bool ok = up == (self.flow >= 0);
        if (!ok && flip) {
          const std::int32_t from = up ? parent : node, to = up ? node : parent;
          for (auto k = starts_[from]; k < starts_[from + 1] && !ok; ++k)
            if (arcs_[k].head == to) ok = true, arc = arcs_[k].number;
        }
        if (ok) {
          self.parent = parent;
          self.arc = arc;
          self.rise = self.flow >= 0 ? problem_.costs[arc] : -problem_.costs[arc];
          tree_[parent].flow += self.flow;
          tree_[parent].size += self.size;
        }
        node = parent;
      }
    }
    price_artificials();
  }

  std::size_t price_artificials() {
    std::size_t deficits = 0;
    for (std::int32_t i = 0; i < count_; ++i) {
      if (tree_[i].arc != kArtificial) continue;
      tree_[i].rise = guess(i) - (tree_[i].flow < 0 ? penalty_ : 0);
      deficits += tree_[i].flow < 0;
    }
    return deficits;
  }

  const Dual& dual(std::int32_t node) {
    if (duals_[node].stamp != stamp_) {
      int size = 0;
      std::int32_t at = node;
      for (; duals_[at].stamp != stamp_; at = tree_[at].parent) stack_[size++] = at;
      Dual d = duals_[at];
      climbs_ += size;
      while (size > 0) {
        at = stack_[--size];
        d.value += tree_[at].rise;
        duals_[at] = d;
      }
    }
    return duals_[node];
  }

  void forget() { duals_[count_].stamp = ++stamp_; }

  struct Candidate { double violation; std::int32_t tail; std::int32_t slot; };

  std::size_t round(std::int32_t begin, std::int32_t end) {
    forget();
    candidates_.clear();
    const bool whole = end - begin == count_;
    if (whole) for (std::int32_t i = begin; i < end; ++i) dual(i);
    for (std::int32_t i = begin; i < end; ++i) {
      double best = INFINITY;
      std::int64_t slot = -1;
      for (auto k = starts_[i]; k < starts_[i + 1]; ++k) {
        const double through = arcs_[k].cost + (whole ? duals_[arcs_[k].head] : dual(arcs_[k].head)).value;
        if (through < best) best = through, slot = k;
      }
      const double own = dual(i).value;
      if (best < own - 1e-14 * (std::abs(own) + std::abs(best))) candidates_.push_back({own - best, i, (int)slot});
    }
    priced_ += starts_[end] - starts_[begin];
    std::size_t take = candidates_.size();
    const auto cmp = [](auto& a, auto& b) { return a.violation > b.violation; };
    if (sort_) {
      take = std::min<std::size_t>(take, keep_ * take + 10);
      if (take < candidates_.size()) std::nth_element(candidates_.begin(), candidates_.begin() + take, candidates_.end(), cmp);
      std::sort(candidates_.begin(), candidates_.begin() + take, cmp);
    }
    std::size_t pivots = 0;
    for (std::size_t j = 0; j < candidates_.size() && (j < take || !pivots); ++j) {
      const auto& c = candidates_[j];
      const OutArc& a = arcs_[c.slot];
      team_.poll_every(256, ++tries_);
      const Pivot p = tree_.pivot({c.tail, a.head, a.number, a.cost});
      pivots += p == Pivot::kDone;
    }
    pivots_ += pivots;
    return pivots;
  }

  FlowBasis solve() {
    const int verbose = env("V", 0);
    const int window = env("W", 0), reps = env("REPS", 100);
    int rounds = 0;
    while (true) {
      while (true) {
        team_.poll();
        if (window) for (std::int32_t b = 0; b < count_; b += window)
          for (int r = 0; r < reps && round(b, std::min(count_, b + window)); ++r) {}
        const auto p = round(0, count_);
        ++rounds;
        if (verbose > 1 && (rounds & (rounds - 1)) == 0) std::printf("   round %d cands %zu pivots %zu total %zu steps %.1fM\n", rounds, candidates_.size(), p, pivots_, tree_.steps() / 1e6);
        if (!p) break;
      }
      if (penalty_ >= big_) break;
      penalty_ *= env("MG", 4);
      if (!price_artificials()) break;
    }
    if (verbose && count_ > 20000) std::printf("n %d m %zu rounds %d tries %zu pivots %zu (deg %zu) steps %.1fM climbs %.1fM priced %.1fM\n", count_, arcs_.size(), rounds, tries_, pivots_, tree_.degenerate, tree_.steps() / 1e6, climbs_ / 1e6, priced_ / 1e6);
    FlowBasis result;
    forget();
    for (std::int32_t i = 0; i < count_; ++i) {
      result.potentials.push_back(dual(i).value);
      const bool real = tree_[i].arc != kArtificial;
      result.stranded.push_back(real ? 0 : tree_[i].flow);
      if (real) result.arcs.push_back(tree_[i].arc), result.amounts.push_back(std::abs(tree_[i].flow));
    }
    return result;
  }

 private:
  const FlowProblem& problem_;
  const WarmStart& start_;
  Team& team_;
  std::int32_t count_;
  BasisTree tree_;
  Buffer<std::int64_t> starts_;
  Buffer<OutArc> arcs_;
  Buffer<Dual> duals_;
  Buffer<std::int32_t> stack_;
  std::vector<Candidate> candidates_;
  std::uint32_t stamp_ = 0;
  double big_, penalty_;
  bool sort_ = env("SORT", 1);
  double keep_ = env("KEEP", 1);
  std::size_t tries_ = 0, pivots_ = 0, climbs_ = 0, priced_ = 0;
};

}  // namespace

FlowBasis min_cost_flow(const FlowProblem& problem, const WarmStart& start, Team& team) {
  return NetworkSimplex(problem, start, team).solve();
}

}  // namespace geomot
