// Labels a grid of points with their cells.
#pragma once

#include <span>

#include "diagram/diagram.hpp"
#include "search/power_tree.hpp"

namespace geomot {

// Walks a row of points through the cells, and labels each cell's stretch at once.
template <int D>
void label_row(const Diagram<D>& diagram, Link at, const Vec<D>& start, const Vec<D>& step,
               const std::int32_t* names, std::span<std::int32_t> labels) {
  const Frame<D>& frame = diagram.frame;
  std::size_t moves = 0;  // Rounding could send a point round a corner for ever.
  for (std::size_t k = 0; k < labels.size();) {
    const Centre<D> centre = frame.centre(diagram.sites[at.site]);
    const Vec<D> x =
        (start - centre.anchor) - frame.shift(at.image) + static_cast<double>(k) * step;
    auto run = static_cast<double>(labels.size() - k);
    double worst = 0;
    Link next = at;
    for (const Link link : diagram.facets.links(at.site)) {
      const HalfSpace<D> half = frame.bisector(centre, diagram.sites[link.site], link.image);
      const double room = half.offset + half.tolerance - dot(half.normal, x);
      const double speed = dot(half.normal, step);
      run = speed > 0 ? lesser(run, room / speed + 1) : run;
      next = room < worst ? Link{link.site, at.image + link.image} : next;
      worst = lesser(worst, room);
    }
    if (worst < 0 && ++moves <= diagram.size() + 64) {
      at = next;
      continue;
    }
    const auto count = static_cast<std::size_t>(greater(run, 1));
    std::fill_n(labels.begin() + k, count, names[at.site]);
    k += count;
    moves = 0;
  }
}

// Row `r` has the points `starts[r] + k * step`, all in the frame, whose edges they follow.
// Each gets the entry of `names` for its cell.
template <int D>
void label_rows(const Diagram<D>& diagram, std::span<const double> starts, const Vec<D>& step,
                const std::int32_t* names, std::span<std::int32_t> labels, Team& team) {
  const PowerTree<D> tree(diagram.frame, diagram.sites, team);
  const auto present = std::ranges::find_if_not(diagram.sites, &Site<D>::absent);
  const std::size_t rows = starts.size() / D;
  const std::size_t length = labels.size() / rows;
  team.for_ranges(rows, 32, [&](std::size_t begin, std::size_t end) {
    Link at{static_cast<std::int32_t>(present - diagram.sites.begin()), 0};
    for (std::size_t row = begin; row < end; ++row) {
      const Vec<D> start = Vec<D>::load(&starts[D * row]);
      at = tree.locate(start, at, team);
      label_row(diagram, at, start, step, names, labels.subspan(row * length, length));
    }
  });
}

}  // namespace geomot
