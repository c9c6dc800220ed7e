// Finds where rows of pixels pass through the walls of an enclosure.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "integration/enclosure.hpp"
#include "walls/clipped_wall.hpp"

namespace geomot {

// Row `r` has `length` points, from `starts[r]` and `step` apart along `axis`. Returns, in
// ascending order, `r * length + k` for each point `k` that starts a run with no wall near it.
// A point that is within rounding of a wall is a run of its own.
template <int D>
std::vector<std::int64_t> run_starts(const Enclosure<D>& enclosure, std::span<const double> starts,
                                     int axis, double step, std::int64_t length, Team& team) {
  const Vec<D> margin = rounding_margin(enclosure.walls.tree().box(KdShape::kRoot));
  std::vector<std::int64_t> found;
  for (std::size_t row = 0; row < starts.size() / D; ++row) {
    team.poll_every(64, row);
    const Vec<D> start = Vec<D>::load(&starts[D * row]);
    Bounds<D> line = widened<D>({start, start}, margin);
    line.upper[axis] = kInfinity;
    const auto first_beyond = [&](double place) {
      const double steps = std::ceil((place - start[axis]) / step);
      return static_cast<std::int64_t>(clamped(steps, 0, static_cast<double>(length)));
    };
    const std::size_t earlier = found.size();
    const auto offset = static_cast<std::int64_t>(row) * length;
    found.push_back(offset);
    enclosure.walls.near(line, [&](const auto& wall) {
      const ClippedWall<D> part(wall.corners, line);
      if (part.corners().empty()) return;
      Bounds<D> span;
      for (const Vec<D>& corner : part.corners()) span.add(corner);
      const std::int64_t last = std::min(first_beyond(span.upper[axis] + margin[axis]), length - 1);
      for (std::int64_t k = first_beyond(span.lower[axis] - margin[axis]); k <= last; ++k) {
        found.push_back(offset + k);
      }
    });
    std::sort(found.begin() + earlier, found.end());
    found.erase(std::unique(found.begin() + earlier, found.end()), found.end());
  }
  return found;
}

}  // namespace geomot
