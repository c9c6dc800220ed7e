// Reconciles the two views of each facet. A *contact* is a facet that both of its cells have, and
// that is larger than rounding.
#pragma once

#include <optional>
#include <vector>

#include "base/team.hpp"
#include "diagram/diagram.hpp"

namespace geomot {

struct Contacts {
  std::vector<std::int32_t> cells;   // Two for each contact.
  std::vector<std::int32_t> shifts;  // Of the second cell, in periods along each axis.
  std::vector<double> sizes;
  std::vector<double> distances;  // Between the two sites.
};

struct Contact {
  double size;  // Inside the domain. It is zero if a ball caps one of the cells short of it.
  double mass;  // As this cell sees it.
};

// The contact at facet `k` of cell `i`, if there is one. `boundary` is `diagram.boundary(i)`, and
// `density` may be null.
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
  // Degenerate sites, as on a lattice, leave slivers of facets where cells meet in an edge or
  // vertex.
  const auto is_sliver = [&](double size) {
    constexpr double kRelativeSize = 1e-12;
    constexpr double kRoundings = 8;
    const auto is_negligible_in = [&](double whole) {
      return size <= kRelativeSize * whole + kRoundings * diagram.facet_rounding(whole);
    };
    return is_negligible_in(boundary) && is_negligible_in(diagram.boundary(j));
  };
  const double own_size = size_of(i, k);
  const double twin_size = size_of(j, twin);
  const double size = lesser(own_size, twin_size);
  const bool capped = density && !density->rim_masses.empty();
  if (is_sliver(capped ? greater(own_size, twin_size) : size)) return std::nullopt;
  return Contact{.size = capped && is_sliver(size) ? 0 : size,
                 .mass = density ? density->facet_masses[table.first_index(i) + k] : size};
}

// Lists each contact once.
template <int D>
Contacts list_contacts(const Diagram<D>& diagram, const DensityIntegrals* density, Team& team) {
  const FacetTable& table = diagram.facets;
  Contacts contacts;
  for (std::size_t i = 0; i < diagram.size(); ++i) {
    team.poll_every(4096, i);
    const double boundary = diagram.boundary(i);
    for (int k = 0; k < static_cast<int>(table.links(i).size()); ++k) {
      const Link link = table.links(i)[k];
      const std::size_t j = link.site;
      const bool twin_is_listed = j < i || (j == i && link.image < 0);
      if (twin_is_listed) continue;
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

// Gives the two views of each facet their mean. They differ where the density jumps across it,
// which it does only between cells `i` that pass `may_differ(i)`.
template <int D, class MayDiffer>
void average_twins(const FacetTable& table, Buffer<double>& values, MayDiffer may_differ,
                   Team& team) {
  team.for_each(table.block_count(), [&](std::size_t block, int) {
    for (std::size_t i = table.begin(block); i < table.end(block); ++i) {
      if (!may_differ(i)) continue;
      double* value = values.data() + table.first_index(i);
      for (const Link link : table.links(i)) {
        const std::size_t j = link.site;
        const int twin = j >= i ? table.twin<D>(i, link) : -1;
        if (twin >= 0) {
          double& other = values[table.first_index(j) + twin];
          *value = 0.5 * (*value + other);
          other = *value;
        }
        ++value;
      }
    }
  });
}

}  // namespace geomot
