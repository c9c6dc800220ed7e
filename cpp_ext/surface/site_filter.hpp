// Rules out the sites that one other site beats all over a convex set, as in the filtering
// algorithm of Kanungo and others (2002).
#pragma once

#include <algorithm>
#include <span>

#include "base/buffer.hpp"
#include "surface/power_table.hpp"

namespace geomot {

// The sites whose cells can meet a set.
struct SiteList {
  Buffer<std::int32_t> sites;  // Ascending.
  PowerTable powers;           // Either empty, or theirs,
  Vec<3> origin;               // about this point.
};

class SiteFilter {
 public:
  SiteFilter(const Frame<3>& frame, std::span<const Site<3>> sites)
      : frame_(frame), sites_(sites) {}

  // Writes the list for a part of a set. The part's middle is `origin + middle`, and
  // `support(normal)` is its support function about that. Sites that tie with the best are kept,
  // since they may share a border with it.
  template <class Support>
  void filter(SiteList& whole, const Vec<3>& origin, const Vec<3>& middle, Support support,
              SiteList& part) {
    if (whole.powers.empty()) load(whole, origin + middle);
    const PowerTable& table = whole.powers;
    const std::size_t size = table.padded_size();
    if (is_kept_.size() < size) {
      is_kept_.resize(size);
      kept_.resize(size);
    }
    const Vec<3> x = (origin - whole.origin) + middle;
    const std::size_t best = table.least_at(x);
    const Vec<3> best_normal = table.normal(best);
    const double limit = table.power(best, x) + table.tolerance();
    const Vec<3> tie_width = 2 * kTieWidth * frame_.rounding;
    std::int64_t* const is_kept = is_kept_.data();
    std::int64_t wide_ties = 0;  // Sites whose ties are wider than the rounding of the table.
    const double tolerance = table.tolerance();
#pragma GCC ivdep
    for (std::size_t k = 0; k < size; ++k) {
      const Vec<3> normal = table.normal(k) - best_normal;
      const double tie = dot(absolute(normal), tie_width);
      const bool keeps = table.power(k, x) - support(normal) - tie <= limit;
      is_kept[k] = keeps;
      wide_ties += keeps & (tie > tolerance);
    }

    std::int32_t* end = kept_.data();
    for (std::size_t k = 0; k < whole.sites.size(); ++k) {
      *end = static_cast<std::int32_t>(k);
      end += is_kept[k];
    }
    const std::span<const std::int32_t> kept(kept_.data(), end);
    part.sites.resize(kept.size());
    std::ranges::transform(kept, part.sites.begin(), [&](int k) { return whole.sites[k]; });
    part.origin = whole.origin;
    // A table of sites that are much closer together has less rounding.
    const bool is_too_rough = wide_ties == 0 && kept.size() > 1;
    part.powers.select(table, is_too_rough ? kept.first(0) : kept);
  }

 private:
  // Powers are taken from the site of the greatest potential, so that none is far below zero.
  void load(SiteList& list, const Vec<3>& origin) const {
    std::int32_t reference = list.sites[0];
    double greatest = -kInfinity;
    for (const std::int32_t site : list.sites) {
      reference = sites_[site].potential > greatest ? site : reference;
      greatest = greater(sites_[site].potential, greatest);
    }
    list.origin = origin;
    list.powers.load(frame_, sites_, list.sites, reference, origin);
  }

  const Frame<3>& frame_;
  std::span<const Site<3>> sites_;
  Buffer<std::int64_t> is_kept_;
  Buffer<std::int32_t> kept_;  // Indices in the whole's list.
};

}  // namespace geomot
