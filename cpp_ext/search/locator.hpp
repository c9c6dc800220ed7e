// Finds the sites with the least power at given points.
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
  const auto present = std::ranges::find_if_not(sites, &Site<D>::absent);
  const Link start{static_cast<std::int32_t>(present - sites.begin()), 0};
  team.for_ranges(points.size() / D, 256, [&](std::size_t begin, std::size_t end) {
    Link link = start;
    for (std::size_t k = begin; k < end; ++k) {
      link = tree.locate(Vec<D>::load(&points[D * k]), link, team);
      found(k, link);
    }
  });
}

}  // namespace geomot
