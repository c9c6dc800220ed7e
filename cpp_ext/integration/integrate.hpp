// Integrates a density over all cells of a diagram, which restricts the diagram to its domain.
//
// A new kind of domain is a type like `Uniform`, in a header of this folder, bound by
// `bind_density`. It says whether it `kFillsBox`, and has an `Integrator`, of which each thread
// gets one. The method `integrate` of that takes a measured convex cell and its volume, and adds to
// a `CellSums`.
#pragma once

#include "diagram/cell_builder.hpp"
#include "diagram/contacts.hpp"
#include "integration/cell_sums.hpp"

namespace geomot {

template <int D, class Domain>
class alignas(kCacheLine) CellIntegrator {
 public:
  explicit CellIntegrator(const Domain& domain) : integrator_(domain) {}

  void run(const Diagram<D>& diagram, std::size_t i, double squared_radius,
           DensityIntegrals& result, Team& team) {
    const AnchoredSite<D> owner = diagram.frame.anchored(diagram.sites[i]);
    sums_.frame = &diagram.frame;
    sums_.sites = diagram.sites.data();
    sums_.builder = &builder_;
    sums_.anchor = owner.anchor;
    sums_.ball = {owner.point - owner.anchor, squared_radius};
    sums_.wants_moments = result.cells.has_moments();
    sums_.clear(0);
    if (!diagram.sites[i].absent() && squared_radius > 0) {
      const Cell<D>& cell = builder_.rebuild(diagram, i, team);
      sums_.capacity = builder_.capacity();
      sums_.clear(cell.face_count());
      if (!cell.empty()) integrator_.integrate(cell, diagram.integrals.masses[i], sums_, team);
    }

    result.cells.set(i, owner, sums_.moments);
    scatter(diagram.facets, i, sums_.face_masses, result.facet_masses);
    if (!result.volumes.empty()) {
      result.volumes[i] = greater(sums_.volume, 0);
      scatter(diagram.facets, i, sums_.face_sizes, result.facet_sizes);
    }
    if (!result.rim_masses.empty()) result.rim_masses[i] = greater(sums_.rim_mass, 0);
  }

 private:
  // Copies values from the faces of the rebuilt cell to its facets in the table.
  void scatter(const FacetTable& table, std::size_t i, const std::vector<double>& by_face,
               Buffer<double>& by_facet) {
    double* const values = by_facet.data() + table.first_index(i);
    std::fill_n(values, table.links(i).size(), 0.0);
    if (by_face.empty()) return;
    builder_.for_each_facet(
        [&](int face, std::size_t k) { values[k] = greater(by_face[face], 0); });
  }

  CellBuilder<D> builder_;
  typename Domain::Integrator integrator_;
  CellSums<D> sums_;
};

// `squared_radii` is empty, or caps each cell by a ball about its site.
template <int D, class Domain>
DensityIntegrals integrate(const Diagram<D>& diagram, const Domain& domain,
                           std::span<const double> squared_radii, bool moments, Team& team) {
  const FacetTable& table = diagram.facets;
  const bool capped = !squared_radii.empty();
  DensityIntegrals result;
  result.cells.allocate(diagram.size(), D, moments);
  result.facet_masses.resize(table.size());
  result.rim_masses.resize(squared_radii.size());
  if (capped || !Domain::kFillsBox) {
    result.volumes.resize(diagram.size());
    result.facet_sizes.resize(table.size());
  }

  // A few large cells can hold much work each, so their tasks are smaller than a block.
  PerWorker<CellIntegrator<D, Domain>> workers(team);
  constexpr std::size_t kMinTasks = 64;
  const std::size_t grain =
      std::clamp<std::size_t>(diagram.size() / kMinTasks, 1, FacetTable::kBlockSize);
  team.for_each((diagram.size() + grain - 1) / grain, [&](std::size_t task, int number) {
    CellIntegrator<D, Domain>& worker = workers.get(number, domain);
    const std::size_t end = std::min(diagram.size(), (task + 1) * grain);
    vectorised([&] {
      for (std::size_t i = task * grain; i < end; ++i) {
        worker.run(diagram, i, capped ? squared_radii[i] : kInfinity, result, team);
      }
    });
  });
  if (!capped) average_twins<D>(table, result.facet_masses, [](std::size_t) { return true; }, team);
  return result;
}

}  // namespace geomot
