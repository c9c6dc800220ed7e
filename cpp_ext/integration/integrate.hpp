// Runs the integrator of one kind of domain over all cells of a diagram.
//
// A domain has a type `Integrator`, of which each thread gets one. Its `integrate` takes a convex
// cell, in coordinates relative to an anchor, and adds to a `CellSums`.
#pragma once

#include "diagram/cell_builder.hpp"
#include "diagram/contacts.hpp"
#include "integration/cell_sums.hpp"

namespace geomot {

template <int D, class Domain>
DensityIntegrals integrate(const Diagram<D>& diagram, const Domain& domain, bool moments,
                           Team& team) {
  struct alignas(64) Worker {
    CellBuilder<D> builder;
    typename Domain::Integrator integrator;
    CellSums<D> sums;
    explicit Worker(const Domain& of) : integrator(of) {}
  };
  const FacetTable& table = diagram.facets;
  PerWorker<Worker> workers(team);

  DensityIntegrals result;
  result.cells.allocate(diagram.size(), D, moments);
  result.facet_masses.resize(table.size());
  if (!Domain::kFillsBox) {
    result.volumes.resize(diagram.size());
    result.facet_sizes.resize(table.size());
  }

  const auto integrate_cell = [&](std::size_t i, Worker& worker) {
    CellSums<D>& sums = worker.sums;
    sums.reset(0, moments);
    if (!diagram.sites[i].absent()) {
      Cell<D>& cell = worker.builder.rebuild(diagram, i, team);
      sums.reset(cell.face_count(), moments);
      worker.integrator.integrate(cell, worker.builder.centre().anchor, sums, team);
    }
    result.cells.set(i, worker.builder.centre(), sums.moments);
    const auto scatter = [&](const Buffer<double>& by_face, Buffer<double>& by_facet) {
      double* values = by_facet.data() + table.first_index(i);
      std::fill_n(values, table.links(i).size(), 0.0);
      if (diagram.sites[i].absent()) return;
      worker.builder.for_each_facet(
          [&](int face, std::size_t k) { values[k] = greater(by_face[face], 0); });
    };
    scatter(sums.face_masses, result.facet_masses);
    if (!Domain::kFillsBox) {
      result.volumes[i] = greater(sums.volume, 0);
      scatter(sums.face_sizes, result.facet_sizes);
    }
  };
  team.for_each(table.block_count(), [&](std::size_t block, int number) {
    Worker& worker = workers.get(number, domain);
    vectorised([&] {
      for (std::size_t i = table.begin(block); i < table.end(block); ++i) {
        integrate_cell(i, worker);
      }
    });
  });
  average_twins<D>(table, result.facet_masses, team);
  return result;
}

}  // namespace geomot
