// The linear system for the weights that keep a diagram's facets in place after its sites move.
//
// Each facet asks that its two sites still tie at a point in its middle. Weighted by the
// conductances, the least-squares answer changes no mass to first order.
#pragma once

#include "diagram/hessian.hpp"

namespace geomot {

struct Realignment {
  Buffer<float> conductances;  // By facet, for the distances between the moved sites.
  Buffer<double> mass_losses;  // By cell, with the potentials of the moved sites as they are.
};

// Both are times `scale`. The cells have their moments, and `moved` is not wrapped again.
template <int D>
Realignment realignment(const Diagram<D>& diagram, const DensityIntegrals* density,
                        std::span<const Site<D>> moved, double scale, Team& team) {
  constexpr std::size_t kCellsPerTask = 512;
  const Frame<D>& frame = diagram.frame;
  const FacetTable& table = diagram.facets;
  const CellIntegrals& cells = density ? density->cells : diagram.integrals;
  const auto centroid = [&](std::size_t cell) { return Vec<D>::load(&cells.centroids[D * cell]); };
  Realignment system{Buffer<float>(table.size()), Buffer<double>(diagram.size())};

  team.for_ranges(diagram.size(), kCellsPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const AnchoredSite<D> before = frame.anchored(diagram.sites[i]);
      const AnchoredSite<D> after = frame.anchored(moved[i]);
      // A cell that a ball caps moves with its site, and gains at its rim what its facets lose.
      const bool is_capped = density && !density->rim_masses.empty() && density->rim_masses[i] > 0;
      const Vec<D> carried = is_capped ? after.point - before.point : Vec<D>::filled(0);
      std::size_t facet = table.first_index(i);
      const double* mass = density ? density->facet_masses.data() + facet : table.sizes(i);
      double loss = 0;
      for (const Link link : table.links(i)) {
        const HalfSpace<D> old_half = frame.bisector(before, diagram.sites[link.site], link.image);
        const HalfSpace<D> new_half = frame.bisector(after, moved[link.site], link.image);
        const Vec<D> across =
            link.image == 0 ? centroid(link.site) : centroid(link.site) + frame.shift(link.image);
        const Vec<D> between = 0.5 * (centroid(i) + across) - before.anchor;
        const double height = dot(old_half.normal, between) - old_half.offset;
        const Vec<D> middle = between - height / squared_norm(old_half.normal) * old_half.normal;
        const Vec<D> point = middle + (before.anchor - after.anchor) + carried;
        const double power_gap = 2 * (dot(new_half.normal, point) - new_half.offset);
        const double conductance = 0.5 * scale * *mass++ / norm(new_half.normal);
        // A cell without mass has no centroid, and sites may have moved to one place.
        const bool counts = conductance < kLargestFloatConductance && std::isfinite(power_gap) &&
                            link.site != static_cast<std::int32_t>(i);
        system.conductances[facet++] = counts ? conductance : 0;
        loss += counts ? conductance * power_gap : 0;
      }
      system.mass_losses[i] = loss;
    }
  });
  return system;
}

}  // namespace geomot
