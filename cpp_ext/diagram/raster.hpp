// Labels a grid of points with their cells.
#pragma once

#include <span>

#include "diagram/diagram.hpp"
#include "search/power_tree.hpp"

namespace geomot {

// Labels that lie `stride` apart in memory.
struct LabelRow {
  std::int32_t* first;
  std::size_t length;
  std::size_t stride;

  void fill(std::size_t begin, std::size_t count, std::int32_t name) const {
    if (stride == 1) {
      std::fill_n(first + begin, count, name);
    } else {
      for (std::size_t k = begin; k < begin + count; ++k) first[k * stride] = name;
    }
  }
};

// Walks along a row of points from the cell `at`, and labels each cell's run of points at once. A
// point outside the current cell sends the walk across the bisector that it violates most.
template <int D>
void label_row(const Diagram<D>& diagram, Link at, const Vec<D>& start, const Vec<D>& step,
               const std::int32_t* names, LabelRow labels) {
  const Frame<D>& frame = diagram.frame;
  // Rounding could send the walk round a vertex for ever. The extra moves are for periodic images.
  const std::size_t max_moves = diagram.size() + 64;
  std::size_t moves = 0;
  for (std::size_t k = 0; k < labels.length;) {
    const AnchoredSite<D> owner = frame.anchored(diagram.sites[at.site]);
    const Vec<D> x = (start - owner.anchor) - frame.shift(at.image) + static_cast<double>(k) * step;
    auto run = static_cast<double>(labels.length - k);
    double least_slack = 0;
    Link next = at;
    Link beyond = at;  // The cell that the row enters when it leaves this one.
    for (const Link link : diagram.facets.links(at.site)) {
      const HalfSpace<D> half = frame.bisector(owner, diagram.sites[link.site], link.image);
      const double slack = half.offset + half.tolerance - dot(half.normal, x);
      const double speed = dot(half.normal, step);
      const double reach = speed > 0 ? slack / speed + 1 : kInfinity;
      beyond = reach < run ? Link{link.site, at.image + link.image} : beyond;
      run = lesser(run, reach);
      next = slack < least_slack ? Link{link.site, at.image + link.image} : next;
      least_slack = lesser(least_slack, slack);
    }
    if (least_slack < 0 && ++moves <= max_moves) {
      at = next;
      continue;
    }
    const auto count = static_cast<std::size_t>(greater(run, 1));
    labels.fill(k, count, names[at.site]);
    k += count;
    at = beyond;
    moves = 0;
  }
}

// Row `r` has the points `starts[r] + k * step`, all in the frame, whose edges they follow.
// Each gets the entry of `names` for its cell. `labels` has the shape
// (rows / stride, length, stride).
template <int D>
void label_rows(const Diagram<D>& diagram, std::span<const double> starts, const Vec<D>& step,
                std::size_t stride, const std::int32_t* names, std::span<std::int32_t> labels,
                Team& team) {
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
      const std::size_t offset = row / stride * stride * length + row % stride;
      label_row(diagram, at, start, step, names, {&labels[offset], length, stride});
    }
  });
}

}  // namespace geomot
