// Computes single cells, with as much effort as the tessellator asks for.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "diagram/candidates.hpp"
#include "diagram/cell_builder.hpp"
#include "search/nearby.hpp"
#include "search/power_tree.hpp"

namespace geomot {

// Which sites a cell is clipped by. It goes up by one each time the cell is disputed.
using Effort = std::uint8_t;
inline constexpr Effort kGuessed = 0;  // Its neighbours in a table, or else the nearest sites.
inline constexpr Effort kWidened = 1;  // From here on, its neighbours and theirs.
inline constexpr Effort kProved = 6;   // Every site that a complete search cannot rule out.

// Where the candidates for a cell come from.
template <int D>
struct Sources {
  const FacetTable* table = nullptr;
  std::span<const std::int32_t> wraps = {};
  const SiteBoxes<D>* boxes = nullptr;  // For cells that the table lacks.
  const PowerTree<D>* tree = nullptr;
};

template <int D>
class alignas(64) CellWorker {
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
      const bool wide = effort != kGuessed && effort != kProved;
      candidates_.collect(diagram.frame, *from.table, from.wraps, site, wide);
      likely = candidates_.first;
      others = candidates_.second;
    }
    builder_.build(diagram, site, likely, others, team, [&] {
      if (effort != kProved) return;
      const auto offer = [&](Link link) { builder_.offer(link); };
      from.tree->search(builder_.centre(), builder_.cell().vertices(), site, offer, team);
    });
  }

  // Whether second neighbours cut a cell that the first have bounded.
  bool needs_widening(const Diagram<D>& diagram, const Sources<D>& from, std::size_t site,
                      Team& team) {
    clip(diagram, from, site, kWidened, team);
    const Link last = builder_.link_of(builder_.cell().face_count() - 1);
    return std::ranges::find(candidates_.second, last) != candidates_.second.end();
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
      facets.put(builder_.link_of(face), size, (size > 0) & (face >= CellBuilder<D>::kWalls));
    });
    if (moments.mass <= boundary * norm(diagram.frame.rounding)) {
      moments.mass = 0;
      facets.discard_cell();
    } else if (diagram.integrals.has_moments()) {
      const double volume = moments.mass;
      moments = uniform_moments(cell);
      moments.mass = volume;
    }
    diagram.integrals.set(site, builder_.centre(), moments);
    return moments.mass;
  }

 private:
  CellBuilder<D> builder_;
  Candidates candidates_;
  Nearby<D> nearby_;
};

}  // namespace geomot
