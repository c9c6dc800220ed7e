// One thread's part of the tessellator: chooses the candidate neighbours of a cell, clips it by
// them, and records its facets and moments.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "diagram/candidates.hpp"
#include "diagram/cell_builder.hpp"
#include "search/nearby.hpp"
#include "search/power_tree.hpp"

namespace geomot {

// Which sites a cell is clipped by. It goes up by one each time the cell is found inconsistent, so
// five two-rings are tried, each in a better table, before the costly search.
using Effort = std::uint8_t;
inline constexpr Effort kOneRing = 0;     // Its neighbours in a table, or else the nearest sites.
inline constexpr Effort kTwoRing = 1;     // From here on, its neighbours and theirs.
inline constexpr Effort kExhaustive = 6;  // Every site that the `PowerTree` cannot rule out.

// Where the candidates for a cell come from.
template <int D>
struct Sources {
  const FacetTable* table = nullptr;
  std::span<const std::int32_t> wraps = {};  // From `wraps_between`.
  const SiteBoxes<D>* boxes = nullptr;       // For cells that the table lacks.
  std::span<const Link> hubs = {};     // By cell, one with many facets that lists it, or site -1.
  const PowerTree<D>* tree = nullptr;  // For exhaustive searches.
};

template <int D>
class alignas(kCacheLine) CellWorker {
 public:
  void clip(const Diagram<D>& diagram, const Sources<D>& from, std::size_t site, Effort effort,
            Team& team) {
    std::span<const Link> likely;
    std::span<const Link> others;
    if (from.boxes && (!from.table || from.table->links(site).empty())) {
      nearby_.rank(*from.boxes, site);
      likely = nearby_.nearest;
      others = nearby_.further;
    } else {
      const bool with_two_ring = effort != kOneRing && effort != kExhaustive;
      candidates_.collect(diagram.frame, *from.table, from.wraps, site, with_two_ring);
      likely = candidates_.one_ring;
      others = candidates_.two_ring;
    }
    builder_.build(diagram, site, likely, others, team, [&] {
      if (!from.hubs.empty() && from.hubs[site].site >= 0) builder_.clip_by(from.hubs[site]);
      if (effort != kExhaustive) return;
      const auto clip_by = [&](Link link) { builder_.clip_by(link); };
      from.tree->search(builder_.owner(), builder_.cell().vertices(), site, clip_by, team);
    });
  }

  // In space, records a cell from the corners that it has in a table, if those are still right for
  // its one-ring there. Returns its volume, or else zero.
  double record_unchanged(Diagram<D>& diagram, const Sources<D>& from, std::size_t site,
                          FacetTable::Draft& facets) {
    if constexpr (D == 3) {
      const std::span<const Corner> corners = from.table->corners(site);
      if (corners.empty() || corners[0] == kNoCorner) return 0;
      const Frame<3>& frame = diagram.frame;
      candidates_.collect(frame, *from.table, from.wraps, site, false);
      const std::span<const Link> links = candidates_.one_ring;
      if (links.size() != from.table->links(site).size()) return 0;

      const AnchoredSite<3> owner = frame.anchored(diagram.sites[site]);
      skeleton_.set_box(frame.start_box(owner));
      for (const Link link : links) {
        skeleton_.add_face(frame.bisector(owner, diagram.sites[link.site], link.image));
      }
      if (!skeleton_.place(corners, norm(frame.rounding))) return 0;

      facets.put(links, skeleton_.face_sizes() + CellBuilder<3>::kWalls);
      std::ranges::copy(corners, facets.corners().begin());
      const bool has_moments = diagram.integrals.has_moments();
      diagram.integrals.set(site, owner,
                            has_moments ? skeleton_.moments() : Moments<3>{skeleton_.volume()});
      return skeleton_.volume();
    }
    return 0;
  }

  // Whether the two-ring cuts the cell that the one-ring leaves.
  bool needs_two_ring(const Diagram<D>& diagram, const Sources<D>& from, std::size_t site,
                      Team& team) {
    clip(diagram, from, site, kTwoRing, team);
    const Link last = builder_.link_of(builder_.cell().face_count() - 1);
    return std::ranges::find(candidates_.two_ring, last) != candidates_.two_ring.end();
  }

  // Measures the cell just clipped, and returns its volume. A cell no thicker than rounding
  // counts as empty, so that the cells on its two sides become neighbours.
  double record(Diagram<D>& diagram, std::size_t site, FacetTable::Draft& facets) {
    Cell<D>& cell = builder_.cell();
    Moments<D> moments;
    moments.mass = cell.measure();

    facets.reserve(cell.face_count() + cell.vertices().size());
    double boundary = 0;
    cell.for_each_face([&](int face, double size) {
      boundary += size;
      const bool is_facet = (size > 0) & (face >= CellBuilder<D>::kWalls);
      facets.put_if(is_facet, builder_.link_of(face), size);
    });
    if (moments.mass <= boundary * norm(diagram.frame.rounding)) {
      moments.mass = 0;
      facets.discard_cell();
    } else if (diagram.integrals.has_moments()) {
      const double volume = moments.mass;
      moments = uniform_moments(cell);
      moments.mass = volume;
    }
    if constexpr (D == 3) {
      if (diagram.facets.keeps_corners()) list_corners(cell, facets.corners());
    }
    diagram.integrals.set(site, builder_.owner(), moments);
    return moments.mass;
  }

 private:
  CellBuilder<D> builder_;
  Candidates candidates_;
  Nearby<D> nearby_;
  Skeleton skeleton_;
};

}  // namespace geomot
