// A power diagram, and the integrals over its Laguerre cells.
#pragma once

#include <limits>
#include <numeric>

#include "base/buffer.hpp"
#include "diagram/facets.hpp"
#include "kernel/moments.hpp"

namespace geomot {

// Mass for each cell and, if asked for, centroid and cost.
struct CellIntegrals {
  Buffer<double> masses;
  Buffer<double> centroids;  // By rows. NaN without mass.
  Buffer<double> costs;      // ∫ ρ |x - site|²

  void allocate(std::size_t cells, int dim, bool moments) {
    masses.resize(cells);
    centroids.resize(moments ? dim * cells : 0);
    costs.resize(moments ? cells : 0);
  }

  bool has_moments() const { return !costs.empty(); }

  // `moments` are about the anchor.
  template <int D>
  void set(std::size_t cell, const AnchoredSite<D>& owner, const Moments<D>& moments) {
    const bool has_mass = moments.mass > 0;
    masses[cell] = has_mass ? moments.mass : 0;
    if (!has_moments()) return;
    const double inverse = has_mass ? 1 / moments.mass : std::numeric_limits<double>::quiet_NaN();
    const Vec<D> centroid = owner.anchor + inverse * moments.first;
    centroid.store(&centroids[D * cell]);
    const double cost = moments.translated(owner.anchor - owner.point).second;
    costs[cell] = has_mass ? greater(cost, 0) : 0;
  }
};

// Only the neighbours of each cell are kept. Its shape is clipped again when it is needed.
template <int D>
struct Diagram {
  Frame<D> frame;
  Buffer<Site<D>> sites;  // A site whose cell is empty is marked absent.
  FacetTable facets;
  CellIntegrals integrals;  // At unit density, so the masses are volumes.
  bool has_empty_cells = false;
  int rank;  // The dimension of the cells, which is 2 on a surface.

  Diagram(const Frame<D>& space, Buffer<Site<D>> points, int cell_rank = D)
      : frame(space), sites(std::move(points)), facets(sites.size(), cell_rank), rank(cell_rank) {}

  std::size_t size() const { return sites.size(); }

  // From a cell's site to a neighbour's.
  double distance(std::size_t cell, Link link) const {
    const Vec<D> between = sites[link.site].point - sites[cell].point;
    return norm(link.image == 0 ? between : between + frame.shift(link.image));
  }

  // The total size of a cell's facets, which is the scale that rounding is judged against.
  double boundary(std::size_t cell) const {
    return std::accumulate(facets.sizes(cell), facets.sizes(cell) + facets.links(cell).size(), 0.0);
  }

  // How far rounding may put the size of a facet off, in a cell with this boundary.
  double facet_rounding(double boundary) const {
    const double error = norm(frame.rounding);
    return rank == 2 ? error : error * std::sqrt(boundary);
  }
};

// The integrals of a density over a diagram. Values for facets follow `FacetTable::first_index`.
struct DensityIntegrals {
  CellIntegrals cells;
  Buffer<double> facet_masses;  // The integral of the density over each facet.
  Buffer<double> volumes;       // These two are the parts inside the domain and the ball,
  Buffer<double> facet_sizes;   // and are empty if nothing is outside.
  Buffer<double> rim_masses;    // If balls cap the cells, the integral over their spheres.
};

}  // namespace geomot
