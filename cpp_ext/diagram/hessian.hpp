// The Hessian of the Kantorovich dual, which is the derivative of the masses by the weights.
//
// It is the Laplacian of the graph of neighbouring cells. The edge between cells i and j has the
// *conductance* ∫ ρ / (2 |pᵢ - pⱼ|), with the integral taken over their facet (Kitagawa, Mérigot
// and Thibert, 2019).
#pragma once

#include <type_traits>

#include "base/compressed_rows.hpp"
#include "diagram/contacts.hpp"

namespace geomot {

// Multigrid sums the values, and the largest float is 3e38.
inline constexpr double kLargestFloatConductance = 1e30;

// The conductances times `scale`, with one entry for each facet of the table. `density` may be
// null.
//
// In double precision, a facet counts only if it is a `Contact`. In single precision, which is all
// that a Newton step needs, the two cells' views of a facet are not compared.
template <class Value, int D>
CompressedRows<Value> conductances(const Diagram<D>& diagram, const DensityIntegrals* density,
                                   double scale, Team& team) {
  constexpr bool kIsExact = std::is_same_v<Value, double>;
  constexpr double kLargest = kIsExact ? kInfinity : kLargestFloatConductance;
  constexpr std::size_t kCellsPerTask = 512;
  const FacetTable& table = diagram.facets;
  CompressedRows<Value> graph;
  graph.starts.resize(diagram.size() + 1);
  graph.columns.resize(table.size());
  graph.values.resize(table.size());
  graph.starts.back() = table.size();
  team.for_ranges(diagram.size(), kCellsPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const std::size_t first = table.first_index(i);
      graph.starts[i] = first;
      const double* masses = density ? density->facet_masses.data() + first : table.sizes(i);
      const double boundary = kIsExact ? diagram.boundary(i) : 0;
      int k = 0;
      for (const Link link : table.links(i)) {
        const double mass =
            kIsExact ? contact_at(diagram, density, i, k, boundary).value_or(Contact{}).mass
                     : masses[k];
        const double value = lesser(0.5 * scale * mass / diagram.distance(i, link), kLargest);
        const bool is_own_image = link.site == static_cast<std::int32_t>(i);
        graph.columns[first + k] = link.site;
        graph.values[first + k] = is_own_image ? 0 : value;
        ++k;
      }
    }
  });
  return graph;
}

}  // namespace geomot
