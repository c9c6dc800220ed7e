// A smooth c-transform, which interpolates the potentials of a coarse solution at finer sites.
//
// A site *ties* for sample k at the potential tₖ that gives it the sample's power there. The
// c-transform is the least tₖ. Its Brenier potential is piecewise affine, so the sites of one piece
// crowd round one sample. The soft minimum w that solves
//
//     Σ max(0, 1 + (w - tₖ) / softnessₖ)² = level
//
// has a Brenier potential that is smooth, and is convex whatever the softnesses are. Its gradient
// is a mean of the samples nearby, so each site gets a place of its own between them.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "base/team.hpp"
#include "kernel/frame.hpp"

namespace geomot {

// One point in each coarse cell, and the graph of the cells in compressed rows.
struct SoftSamples {
  std::span<const double> points;
  std::span<const double> powers;
  std::span<const double> softnesses;
  std::span<const std::int64_t> starts;
  std::span<const std::int32_t> neighbours;
  double level;

  std::size_t size() const { return powers.size(); }
};

template <int D>
class alignas(kCacheLine) SoftTransform {
 public:
  SoftTransform(const Frame<D>& frame, const SoftSamples& samples)
      : frame_(frame),
        samples_(samples),
        root_level_(std::sqrt(samples.level)),
        last_query_(samples.size(), -1) {}

  // `query` must differ from call to call. The search spreads from the sample `seed`.
  double potential(const Vec<D>& site, std::int32_t query, std::int32_t seed) {
    return solve(gather(site, query, seed));
  }

 private:
  // A term of the sum, which is ((w - onset) / softness)² where that ratio is positive.
  struct Term {
    double onset;
    double inverse_softness;
    std::int32_t sample;
  };

  // Searches the graph, breadth first, for the terms that may count. Returns a bound on the root.
  double gather(const Vec<D>& site, std::int32_t query, std::int32_t seed) {
    const Vec<D> anchor = frame_.walls.nearest_to(site);
    const Vec<D> beyond = 2.0 * (site - anchor);
    const bool is_periodic = frame_.is_periodic();
    double bound = kInfinity;
    const auto visit = [&](std::int32_t k) {
      last_query_[k] = query;
      Vec<D> arm = Vec<D>::load(samples_.points.data() + D * k) - anchor;
      if (is_periodic) arm = shortest(arm);
      const double softness = samples_.softnesses[k];
      const double onset = dot(arm, arm - beyond) - samples_.powers[k] - softness;
      if (!(onset < bound)) return;
      bound = lesser(bound, onset + root_level_ * softness);
      terms_.push_back({onset, 1 / softness, k});
    };
    terms_.clear();
    visit(seed);
    for (std::size_t next = 0; next < terms_.size(); ++next) {
      const Term term = terms_[next];
      if (term.onset >= bound) continue;
      for (auto e = samples_.starts[term.sample]; e < samples_.starts[term.sample + 1]; ++e) {
        if (last_query_[samples_.neighbours[e]] != query) visit(samples_.neighbours[e]);
      }
    }
    return bound;
  }

  // Newton's method on the square root of the sum, which is convex, falls to the root from above.
  double solve(double potential) const {
    constexpr int kMaxSteps = 12;
    constexpr double kLastExcess = 1e-6;  // The step from there leaves its square.
    for (int step = 0; step < kMaxSteps; ++step) {
      double sum = 0;
      double half_slope = 0;
      for (const Term& term : terms_) {
        const double ratio = greater(potential - term.onset, 0) * term.inverse_softness;
        sum += ratio * ratio;
        half_slope += ratio * term.inverse_softness;
      }
      if (!(half_slope > 0)) break;
      const double root = std::sqrt(sum);
      potential -= (root - root_level_) * root / half_slope;
      if (root - root_level_ < kLastExcess) break;
    }
    return potential;
  }

  Vec<D> shortest(const Vec<D>& arm) const {
    Vec<D> result = arm;
    for (int k = 0; k < D; ++k) result += -std::rint(dot(frame_.duals[k], arm)) * frame_.periods[k];
    return result;
  }

  const Frame<D>& frame_;
  const SoftSamples& samples_;
  const double root_level_;
  std::vector<std::int32_t> last_query_;  // That visited each sample.
  std::vector<Term> terms_;
};

// Writes a potential for each site. `seeds` holds a sample near each.
template <int D>
void soft_transform(const Frame<D>& frame, const SoftSamples& samples, const double* sites,
                    std::span<const std::int32_t> seeds, std::span<double> potentials, Team& team) {
  constexpr std::size_t kSitesPerTask = 512;
  PerWorker<SoftTransform<D>> workers(team);
  const std::size_t tasks = (seeds.size() + kSitesPerTask - 1) / kSitesPerTask;
  team.for_each(tasks, [&](std::size_t task, int number) {
    SoftTransform<D>& worker = workers.get(number, frame, samples);
    const std::size_t end = std::min(seeds.size(), (task + 1) * kSitesPerTask);
    for (std::size_t i = task * kSitesPerTask; i < end; ++i) {
      const auto query = static_cast<std::int32_t>(i);
      potentials[i] = worker.potential(Vec<D>::load(sites + D * i), query, seeds[i]);
    }
  });
}

}  // namespace geomot
