// The facets of a diagram as a list of contacts, and as the graph of its Hessian.
#pragma once

#include <optional>
#include <type_traits>
#include <vector>

#include "base/team.hpp"
#include "diagram/diagram.hpp"

namespace geomot {

struct Contacts {
  std::vector<std::int32_t> cells;   // Two a row.
  std::vector<std::int32_t> shifts;  // Of the second cell, in periods.
  std::vector<double> sizes;
  std::vector<double> distances;
};

// A facet as both of its cells agree on it.
struct Contact {
  double size;  // Inside the domain. It is zero if a ball caps one of the cells short of it.
  double mass;  // As this cell sees it.
};

// The contact at facet `k` of cell `i`, unless it is at the level of rounding beside the
// `boundary` of that cell and the neighbour's. `density` may be null.
template <int D>
std::optional<Contact> contact_at(const Diagram<D>& diagram, const DensityIntegrals* density,
                                  std::size_t i, int k, double boundary) {
  const FacetTable& table = diagram.facets;
  const Link link = table.links(i)[k];
  const std::size_t j = link.site;
  const int twin = table.twin<D>(i, link);
  if (twin < 0) return std::nullopt;

  const auto size_of = [&](std::size_t cell, int facet) {
    if (!density || density->facet_sizes.empty()) return table.sizes(cell)[facet];
    return density->facet_sizes[table.first_index(cell) + facet];
  };
  const auto is_rounding = [&](double size) {
    const auto within = [&](double scale) {
      return size <= 1e-12 * scale + 8 * diagram.facet_rounding(scale);
    };
    return within(boundary) && within(diagram.boundary(j));
  };
  const double size = lesser(size_of(i, k), size_of(j, twin));
  const bool capped = density && !density->rim_masses.empty();
  if (is_rounding(capped ? greater(size_of(i, k), size_of(j, twin)) : size)) return std::nullopt;
  return Contact{capped && is_rounding(size) ? 0 : size,
                 density ? density->facet_masses[table.first_index(i) + k] : size};
}

// Lists each contact once.
template <int D>
Contacts list_contacts(const Diagram<D>& diagram, const DensityIntegrals* density, Team& team) {
  const FacetTable& table = diagram.facets;
  Contacts contacts;
  for (std::size_t i = 0; i < diagram.size(); ++i) {
    if (i % 4096 == 0) team.poll();
    const double boundary = diagram.boundary(i);
    for (int k = 0; k < static_cast<int>(table.links(i).size()); ++k) {
      const Link link = table.links(i)[k];
      const std::size_t j = link.site;
      if (j < i || (j == i && link.image < 0)) continue;
      const auto contact = contact_at(diagram, density, i, k, boundary);
      if (!contact) continue;
      contacts.cells.insert(contacts.cells.end(), {static_cast<std::int32_t>(i), link.site});
      for (int axis = 0; axis < D; ++axis) contacts.shifts.push_back(image_steps(link.image, axis));
      contacts.sizes.push_back(contact->size);
      contacts.distances.push_back(diagram.distance(i, link));
    }
  }
  return contacts;
}

// Gives the two views of each facet their mean. They differ where the density jumps across it.
template <int D>
void average_twins(const FacetTable& table, Buffer<double>& values, Team& team) {
  team.for_each(table.block_count(), [&](std::size_t block, int) {
    for (std::size_t i = table.begin(block); i < table.end(block); ++i) {
      double* value = values.data() + table.first_index(i);
      for (const Link link : table.links(i)) {
        const std::size_t j = link.site;
        const int twin = j >= i ? table.twin<D>(i, link) : -1;
        if (twin >= 0) {
          double& other = values[table.first_index(j) + twin];
          other = *value = 0.5 * (*value + other);
        }
        ++value;
      }
    }
  });
}

template <class Value>
struct Conductances {
  Buffer<std::int64_t> starts;
  Buffer<std::int32_t> columns;
  Buffer<Value> values;
};

// Minus the off-diagonal entries of the Hessian, times `scale`: the mass on each facet over twice
// the distance between its sites. In single precision, which is all that a Newton step needs, the
// two cells' views of a facet are not compared. `density` may be null.
template <class Value, int D>
Conductances<Value> conductances(const Diagram<D>& diagram, const DensityIntegrals* density,
                                 double scale, Team& team) {
  constexpr bool kIsExact = std::is_same_v<Value, double>;
  constexpr double kLargest = kIsExact ? kInfinity : 1e30;
  const FacetTable& table = diagram.facets;
  Conductances<Value> graph;
  graph.starts.resize(diagram.size() + 1);
  graph.columns.resize(table.size());
  graph.values.resize(table.size());
  graph.starts.back() = table.size();
  team.for_ranges(diagram.size(), 512, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const std::size_t first = graph.starts[i] = table.first_index(i);
      const double* masses = density ? density->facet_masses.data() + first : table.sizes(i);
      const double boundary = kIsExact ? diagram.boundary(i) : 0;
      int k = 0;
      for (const Link link : table.links(i)) {
        const double mass =
            kIsExact ? contact_at(diagram, density, i, k, boundary).value_or(Contact{}).mass
                     : masses[k];
        const double value = lesser(0.5 * scale * mass / diagram.distance(i, link), kLargest);
        graph.columns[first + k] = link.site;
        graph.values[first + k] = link.site == static_cast<std::int32_t>(i) ? 0 : value;
        ++k;
      }
    }
  });
  return graph;
}

}  // namespace geomot
