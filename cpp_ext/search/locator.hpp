// Point location in a power diagram: finds the site of least power at each of many points.
#pragma once

#include <span>

#include "search/power_tree.hpp"

namespace geomot {

// Along periodic axes the points must be wrapped, like the sites, of which one must be present.
// It is fastest when each point is near the one before. Calls `found(k, link)` for point `k`.
template <int D, class Found>
void locate(const Frame<D>& frame, std::span<const Site<D>> sites, std::span<const double> points,
            Team& team, Found found) {
  const PowerTree<D> tree(frame, sites, team);
  const Link start = tree.first_present();
  constexpr std::size_t kPointsPerTask = 256;
  team.for_ranges(points.size() / D, kPointsPerTask, [&](std::size_t begin, std::size_t end) {
    Link link = start;
    for (std::size_t k = begin; k < end; ++k) {
      link = tree.locate(Vec<D>::load(&points[D * k]), link, team);
      found(k, link);
    }
  });
}

}  // namespace geomot
