// Labels a grid of points with their cells.
#pragma once

#include <span>

#include "diagram/diagram.hpp"
#include "search/power_tree.hpp"

namespace geomot {

// Walks along a row of points from the cell `at`, and labels each cell's run of points at once. A
// point outside the current cell sends the walk across the bisector that it violates most.
template <int D>
void label_row(const Diagram<D>& diagram, Link at, const Vec<D>& start, const Vec<D>& step,
               const std::int32_t* names, std::span<std::int32_t> labels) {
  const Frame<D>& frame = diagram.frame;
  // Rounding could send the walk round a vertex for ever. The extra moves are for periodic images.
  const std::size_t max_moves = diagram.size() + 64;
  std::size_t moves = 0;
  for (std::size_t k = 0; k < labels.size();) {
    const AnchoredSite<D> owner = frame.anchored(diagram.sites[at.site]);
    const Vec<D> x = (start - owner.anchor) - frame.shift(at.image) + static_cast<double>(k) * step;
    auto run = static_cast<double>(labels.size() - k);
    double least_slack = 0;
    Link next = at;
    for (const Link link : diagram.facets.links(at.site)) {
      const HalfSpace<D> half = frame.bisector(owner, diagram.sites[link.site], link.image);
      const double slack = half.offset + half.tolerance - dot(half.normal, x);
      const double speed = dot(half.normal, step);
      run = speed > 0 ? lesser(run, slack / speed + 1) : run;
      next = slack < least_slack ? Link{link.site, at.image + link.image} : next;
      least_slack = lesser(least_slack, slack);
    }
    if (least_slack < 0 && ++moves <= max_moves) {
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
  const Link first = tree.first_present();
  const std::size_t rows = starts.size() / D;
  const std::size_t length = labels.size() / rows;
  constexpr std::size_t kRowsPerTask = 32;
  team.for_ranges(rows, kRowsPerTask, [&](std::size_t begin, std::size_t end) {
    Link at = first;
    for (std::size_t row = begin; row < end; ++row) {
      const Vec<D> start = Vec<D>::load(&starts[D * row]);
      at = tree.locate(start, at, team);
      label_row(diagram, at, start, step, names, labels.subspan(row * length, length));
    }
  });
}

}  // namespace geomot
