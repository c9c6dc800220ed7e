// Finds the few sites of least power at each of many points: the pairs that a plan is likely to
// use.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "search/power_tree.hpp"

namespace geomot {

// For sites that are all present, and within the walls of a frame that is not periodic.
template <int D>
class Shortlist {
 public:
  Shortlist(const Frame<D>& frame, std::span<const Site<D>> sites, std::size_t length)
      : frame_(frame), sites_(sites), entries_(length) {
    for (std::size_t k = 0; k < length; ++k) entries_[k].site = static_cast<std::int32_t>(k);
  }

  std::int32_t operator[](std::size_t rank) const { return entries_[rank].site; }

  // The list of the last point is the first guess, and its worst site narrows the search.
  void move_to(const Vec<D>& x, const PowerTree<D>& tree, Team& team) {
    x_ = x;
    for (Entry& entry : entries_) entry.power = power(entry.site);
    std::ranges::sort(entries_, {}, [](const Entry& e) { return std::pair(e.power, e.site); });
    set_worst();
    tree.search(worst_, from_worst_, entries_[0].site, [&](Link link) { offer(link.site); }, team);
  }

 private:
  struct Entry {
    double power;
    std::int32_t site;
  };

  double power(std::int32_t site) const {
    return squared_norm(x_ - sites_[site].point) - sites_[site].potential;
  }

  void set_worst() {
    worst_ = frame_.anchored(sites_[entries_.back().site]);
    from_worst_.x = x_ - worst_.anchor;
  }

  void offer(std::int32_t site) {
    const Entry offered{power(site), site};
    if (offered.power >= entries_.back().power) return;
    if (std::ranges::find(entries_, site, &Entry::site) != entries_.end()) return;
    std::size_t rank = entries_.size() - 1;
    for (; rank > 0 && entries_[rank - 1].power > offered.power; --rank) {
      entries_[rank] = entries_[rank - 1];
    }
    entries_[rank] = offered;
    set_worst();
  }

  const Frame<D>& frame_;
  std::span<const Site<D>> sites_;
  std::vector<Entry> entries_;  // By ascending power.
  Vec<D> x_;
  AnchoredSite<D> worst_;
  typename PowerTree<D>::OnePoint from_worst_;
};

// Writes `length` sites for each point, the best first.
template <int D>
void least_powers(const Frame<D>& frame, std::span<const Site<D>> sites,
                  std::span<const double> points, std::size_t length, std::int32_t* found,
                  Team& team) {
  const PowerTree<D> tree(frame, sites, team);
  constexpr std::size_t kPointsPerTask = 512;
  team.for_ranges(points.size() / D, kPointsPerTask, [&](std::size_t begin, std::size_t end) {
    Shortlist<D> list(frame, sites, length);
    for (std::size_t k = begin; k < end; ++k) {
      list.move_to(Vec<D>::load(&points[D * k]), tree, team);
      for (std::size_t rank = 0; rank < length; ++rank) found[length * k + rank] = list[rank];
    }
  });
}

}  // namespace geomot
