// Integrates an `Enclosure` over a diagram, and builds only the cells that its walls meet.
//
// Those are found breadth first, across the facets that walls cross, from cells that hold the
// middle of a wall. The other cells are *clear*. Clear cells that touch have the same density, so
// one ray serves a whole component of them, and the diagram has their integrals at unit density.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "integration/enclosure_integrator.hpp"
#include "integration/integrate.hpp"

namespace geomot {

template <int D>
class WallSweep {
 public:
  // Whether the cells cover all the walls, and have the integrals that are asked for.
  static bool suits(const Diagram<D>& diagram, const Enclosure<D>& enclosure, bool moments) {
    const Bounds<D>& walls = enclosure.walls.tree().box(KdShape::kRoot);
    const Frame<D>& frame = diagram.frame;
    return !frame.is_periodic() && frame.walls.padded(norm(frame.rounding)).contains(walls) &&
           (!moments || diagram.integrals.has_moments());
  }

  WallSweep(const Diagram<D>& diagram, const Enclosure<D>& enclosure, bool moments, Team& team)
      : diagram_(diagram),
        walls_(enclosure.walls),
        team_(team),
        integration_(diagram, enclosure, {}, moments, team),
        is_listed_(diagram.size()),
        is_met_(walls_.size()) {}

  DensityIntegrals run() {
    // A sample of the walls leads to nearly all of the rest.
    constexpr std::size_t kCellsPerSeed = 8;
    const std::size_t sparse = kCellsPerSeed * walls_.size() / diagram_.size() + 2;
    for (const std::size_t stride : {sparse, std::size_t{1}}) {
      std::vector<std::int32_t> front = cells_on_unmet_walls(stride);
      while (!front.empty()) front = advance(front);
    }
    fill_clear_cells();
    // The density does not jump on a facet of a clear cell.
    return integration_.finish([&](std::size_t i) -> bool { return is_listed_[i]; });
  }

 private:
  using Flags = std::vector<std::atomic<bool>>;
  using Lists = std::vector<std::vector<std::int32_t>>;
  using Worker = CellIntegrator<D, Enclosure<D>>;

  // Each cell joins one list, once. Which list depends on the threads, but their union does not.
  void list(std::int32_t cell, std::vector<std::int32_t>& cells) {
    if (!is_listed_[cell] && !is_listed_[cell].exchange(true)) cells.push_back(cell);
  }

  static std::vector<std::int32_t> joined(const Lists& lists) {
    std::vector<std::int32_t> all;
    for (const auto& some : lists) all.insert(all.end(), some.begin(), some.end());
    std::ranges::sort(all);
    return all;
  }

  std::vector<std::int32_t> cells_on_unmet_walls(std::size_t stride) {
    constexpr std::size_t kWallsPerTask = 2048;
    const std::size_t count = (walls_.size() + stride - 1) / stride;
    const auto first = static_cast<std::int32_t>(
        std::ranges::find_if_not(diagram_.sites, &Site<D>::absent) - diagram_.sites.begin());
    Lists found(count / kWallsPerTask + 1);
    team_.for_ranges(count, kWallsPerTask, [&](std::size_t begin, std::size_t end) {
      std::int32_t cell = first;
      std::size_t steps = 0;
      for (std::size_t k = begin; k < end; ++k) {
        if (is_met_[k * stride]) continue;
        cell = walk(cell, walls_[k * stride], steps);
        list(cell, found[begin / kWallsPerTask]);
      }
    });
    return joined(found);
  }

  // Goes on to the neighbour of least power at the middle of a wall, until none has less.
  std::int32_t walk(std::int32_t cell, const auto& wall, std::size_t& steps) const {
    const Frame<D>& frame = diagram_.frame;
    for (std::size_t left = diagram_.size(); left > 0; --left) {
      const AnchoredSite<D> owner = frame.anchored(diagram_.sites[cell]);
      auto middle = Vec<D>::filled(0);
      for (const Vec<D>& corner : wall.corners_from(owner.anchor)) middle += 1.0 / D * corner;
      double greatest_lead = 0;
      for (const Link link : diagram_.facets.links(cell)) {
        team_.poll_every(1 << 16, steps++);
        const HalfSpace<D> half = frame.bisector(owner, diagram_.sites[link.site], 0);
        const double lead = dot(half.normal, middle) - half.offset - half.tolerance;
        cell = lead > greatest_lead ? link.site : cell;
        greatest_lead = greater(lead, greatest_lead);
      }
      if (greatest_lead == 0) break;
    }
    return cell;
  }

  // Integrates some cells, and returns the new ones that their walls lead to.
  std::vector<std::int32_t> advance(const std::vector<std::int32_t>& front) {
    Lists found(team_.size());
    const auto cell_at = [&](std::size_t k) { return front[k]; };
    integration_.run(front.size(), cell_at, [&](std::size_t k, Worker& worker, int number) {
      const auto list_neighbour = [&](Link link) { list(link.site, found[number]); };
      const std::span<const Link> links = diagram_.facets.links(front[k]);
      if (!worker.had_cell()) {
        std::ranges::for_each(links, list_neighbour);
        return;
      }
      worker.integrator().for_each_crossed_facet(links, worker.sums(), list_neighbour);
      for (const std::size_t wall : worker.integrator().met_walls()) {
        is_met_[wall].store(true, std::memory_order_relaxed);
      }
    });
    return joined(found);
  }

  // Numbers the components of clear cells, and returns the largest cell of each.
  std::vector<std::int32_t> label_components(std::vector<std::int32_t>& labels) {
    constexpr std::int32_t kUnlabelled = -1;
    constexpr std::int32_t kNotClear = -2;
    for (std::size_t i = 0; i < labels.size(); ++i) {
      labels[i] = is_listed_[i] ? kNotClear : kUnlabelled;
    }
    const auto volume = [&](std::int32_t cell) { return diagram_.integrals.masses[cell]; };
    std::vector<std::int32_t> largest;
    std::vector<std::int32_t> queue;
    for (std::size_t first = 0; first < labels.size(); ++first) {
      if (labels[first] != kUnlabelled) continue;
      const auto label = labels[first] = static_cast<std::int32_t>(largest.size());
      queue.assign(1, static_cast<std::int32_t>(first));
      for (std::size_t k = 0; k < queue.size(); ++k) {
        team_.poll_every(1 << 16, k);
        for (const Link link : diagram_.facets.links(queue[k])) {
          if (labels[link.site] != kUnlabelled) continue;
          labels[link.site] = label;
          queue.push_back(link.site);
        }
      }
      largest.push_back(std::ranges::max(queue, {}, volume));
    }
    return largest;
  }

  void fill_clear_cells() {
    std::vector<std::int32_t> labels(diagram_.size());
    const std::vector<std::int32_t> largest = label_components(labels);
    std::vector<Values> values(largest.size());
    const auto cell_at = [&](std::size_t k) { return largest[k]; };
    integration_.run(largest.size(), cell_at, [&](std::size_t k, Worker& worker, int) {
      if (worker.had_cell()) values[k] = worker.integrator().values_at_viewpoint();
    });
    constexpr std::size_t kCellsPerTask = 2048;
    team_.for_ranges(diagram_.size(), kCellsPerTask, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        if (!is_listed_[i]) integration_.set_constant(i, values[labels[i]]);
      }
    });
  }

  const Diagram<D>& diagram_;
  const typename Enclosure<D>::Walls& walls_;
  Team& team_;
  Integration<D, Enclosure<D>> integration_;
  Flags is_listed_;  // By cell.
  Flags is_met_;     // By wall: whether it is known to meet a listed cell.
};

template <int D>
DensityIntegrals integrate(const Diagram<D>& diagram, const Enclosure<D>& enclosure,
                           std::span<const double> squared_radii, bool moments, Team& team) {
  if (squared_radii.empty() && WallSweep<D>::suits(diagram, enclosure, moments)) {
    return WallSweep<D>(diagram, enclosure, moments, team).run();
  }
  return Integration<D, Enclosure<D>>(diagram, enclosure, squared_radii, moments, team).run_all();
}

}  // namespace geomot
