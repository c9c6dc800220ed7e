// Integrates a density over all cells of a diagram, which restricts the diagram to its domain.
//
// A new kind of domain is a type like `Uniform`, in a header of this folder, bound by
// `bind_density`. It says whether it `kFillsBox`, and has an `Integrator`, of which each thread
// gets one. The method `integrate` of that takes a measured convex cell and its volume, and adds to
// a `CellSums`.
#pragma once

#include <functional>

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
    had_cell_ = false;
    if (!diagram.sites[i].absent() && squared_radius > 0) {
      const Cell<D>& cell = builder_.rebuild(diagram, i, team);
      sums_.capacity = builder_.capacity();
      sums_.clear(cell.face_count());
      had_cell_ = !cell.empty();
      if (had_cell_) integrator_.integrate(cell, diagram.integrals.masses[i], sums_, team);
    }

    result.cells.set(i, owner, sums_.moments);
    scatter(diagram.facets, i, sums_.face_masses, result.facet_masses);
    if (!result.volumes.empty()) {
      result.volumes[i] = greater(sums_.volume, 0);
      scatter(diagram.facets, i, sums_.face_sizes, result.facet_sizes);
    }
    if (!result.rim_masses.empty()) result.rim_masses[i] = greater(sums_.rim_mass, 0);
  }

  // These three are about the last `run`. If it had no cell, the integrator did not see it.
  bool had_cell() const { return had_cell_; }
  const typename Domain::Integrator& integrator() const { return integrator_; }
  const CellSums<D>& sums() const { return sums_; }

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
  bool had_cell_ = false;
};

// The integrals over a diagram, while they are found.
template <int D, class Domain>
class Integration {
 public:
  using Worker = CellIntegrator<D, Domain>;

  // `squared_radii` is empty, or caps each cell by a ball about its site.
  Integration(const Diagram<D>& diagram, const Domain& domain,
              std::span<const double> squared_radii, bool moments, Team& team)
      : diagram_(diagram),
        domain_(domain),
        squared_radii_(squared_radii),
        team_(team),
        workers_(team) {
    result_.cells.allocate(diagram.size(), D, moments);
    result_.facet_masses.resize(diagram.facets.size());
    result_.rim_masses.resize(squared_radii.size());
    if (is_capped() || !Domain::kFillsBox) {
      result_.volumes.resize(diagram.size());
      result_.facet_sizes.resize(diagram.facets.size());
    }
  }

  // Integrates over `cell_at(k)` for `k` below `count`. After each, it calls
  // `inspect(k, worker, worker's number)`.
  template <class CellAt, class Inspect>
  void run(std::size_t count, CellAt cell_at, Inspect inspect) {
    // A few large cells can hold much work each, so their tasks are smaller than a block.
    constexpr std::size_t kMinTasks = 64;
    const std::size_t grain = std::clamp<std::size_t>(count / kMinTasks, 1, FacetTable::kBlockSize);
    team_.for_each((count + grain - 1) / grain, [&](std::size_t task, int number) {
      Worker& worker = workers_.get(number, domain_);
      for (std::size_t k = task * grain; k < std::min(count, (task + 1) * grain); ++k) {
        run_cell(cell_at(k), worker);
        inspect(k, worker, number);
      }
    });
  }

  // For a cell in which the values are constant, and which no ball caps.
  void set_constant(std::size_t i, Values values) {
    const CellIntegrals& unit = diagram_.integrals;
    CellIntegrals& cells = result_.cells;
    const double indicator = greater(values.indicator, 0);
    const double density = greater(values.density, 0);
    result_.volumes[i] = indicator * unit.masses[i];
    cells.masses[i] = density * unit.masses[i];
    if (cells.has_moments()) {
      cells.costs[i] = density * unit.costs[i];
      for (std::size_t k = D * i; k < D * (i + 1); ++k) {
        cells.centroids[k] = cells.masses[i] > 0 ? unit.centroids[k] : std::nan("");
      }
    }
    const FacetTable& table = diagram_.facets;
    std::size_t facet = table.first_index(i);
    for (const double size : std::span(table.sizes(i), table.links(i).size())) {
      result_.facet_sizes[facet] = indicator * size;
      result_.facet_masses[facet++] = density * size;
    }
  }

  // `may_jump(i)` says whether the density may jump across a facet of cell `i`.
  template <class MayJump>
  DensityIntegrals finish(MayJump may_jump) {
    if (!is_capped()) average_twins<D>(diagram_.facets, result_.facet_masses, may_jump, team_);
    return std::move(result_);
  }

  DensityIntegrals run_all() {
    run(diagram_.size(), std::identity{}, [](std::size_t, Worker&, int) {});
    return finish([](std::size_t) { return true; });
  }

 private:
  bool is_capped() const { return !squared_radii_.empty(); }

  void run_cell(std::size_t i, Worker& worker) {
    const double squared_radius = is_capped() ? squared_radii_[i] : kInfinity;
    vectorised([&] { worker.run(diagram_, i, squared_radius, result_, team_); });
  }

  const Diagram<D>& diagram_;
  const Domain& domain_;
  std::span<const double> squared_radii_;
  Team& team_;
  PerWorker<Worker> workers_;
  DensityIntegrals result_;
};

// A kind of domain may overload this, to skip cells.
template <int D, class Domain>
DensityIntegrals integrate(const Diagram<D>& diagram, const Domain& domain,
                           std::span<const double> squared_radii, bool moments, Team& team) {
  return Integration<D, Domain>(diagram, domain, squared_radii, moments, team).run_all();
}

}  // namespace geomot
