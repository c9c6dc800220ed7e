// Clips one cell at a time, and remembers which site made each face.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/team.hpp"
#include "diagram/cell_storage.hpp"
#include "diagram/diagram.hpp"
#include "kernel/batch.hpp"
#include "kernel/cell.hpp"

namespace geomot {

template <int D>
class CellBuilder {
 public:
  static constexpr int kWalls = 2 * D;  // The first faces are those of the start box.

  // Clips the cell of a site by the `likely` neighbours, then by `others`, and last by those that
  // `more()` offers. In the plane it is fastest if the likely ones are in anticlockwise order.
  template <class More>
  Cell<D>& build(const Diagram<D>& diagram, std::size_t site, std::span<const Link> likely,
                 std::span<const Link> others, Team& team, More more) {
    frame_ = &diagram.frame;
    sites_ = diagram.sites.data();
    centre_ = frame_->centre(sites_[site]);
    const Bounds<D> box = frame_->start_box(centre_);
    cell_.build([&](Cell<D>& cell) {
      links_.resize(cell_.capacity() + 1);
      if (!start_from(likely, box)) {
        cell.set_box(box.lower, box.upper);
        offer_all(likely, false, team);
      }
      offer_all(others, true, team);
      more();
    });
    return *cell_;
  }

  void offer(Link link) {
    links_[cell_->face_count()] = link;
    cell_->clip(bisector(link));
  }

  // The finished cell of a site that is present, measured.
  Cell<D>& rebuild(const Diagram<D>& diagram, std::size_t site, Team& team) {
    listed_ = diagram.facets.links(site);
    build(diagram, site, listed_, {}, team, [] {}).measure();
    return *cell_;
  }

  // After `rebuild`, calls `visit(face, k)` on each face that is the cell's facet number `k`.
  template <class Visit>
  void for_each_facet(Visit visit) {
    std::size_t k = 0;  // Faces keep the order of the list, though some may be missing.
    for (int face = kWalls; face < cell_->face_count(); ++face) {
      while (listed_[k] != links_[face]) ++k;
      visit(face, k++);
    }
  }

  Cell<D>& cell() { return *cell_; }
  int capacity() const { return cell_.capacity(); }
  const Centre<D>& centre() const { return centre_; }
  Link link_of(int face) const { return links_[face]; }

 private:
  HalfSpace<D> bisector(Link link) const {
    return frame_->bisector(centre_, sites_[link.site], link.image);
  }

  void offer_all(std::span<const Link> links, bool screen, Team& team) {
    constexpr std::size_t kSize = HalfSpaceBatch<D>::kSize;
    for (std::size_t start = 0; start < links.size(); start += kSize) {
      if (start % (64 * kSize) == 63 * kSize) team.poll();
      const int count = static_cast<int>(std::min(kSize, links.size() - start));
      for (int k = 0; k < count; ++k) batch_.set(k, bisector(links[start + k]));
      std::uint64_t lanes = (std::uint64_t{1} << count) - 1;
      if (screen) lanes = batch_.cutting(cell_->vertices(), count);
      for (; lanes != 0; lanes &= lanes - 1) {
        links_[cell_->face_count()] = links[start + std::countr_zero(lanes)];
        cell_->clip(batch_[std::countr_zero(lanes)]);
      }
    }
  }

  // A side that is dropped is hidden by others, so it cannot cut what remains.
  bool start_from(std::span<const Link> known, const Bounds<D>& box) {
    if constexpr (D == 2) {
      constexpr int kMostSides = 32;
      if (known.size() > kMostSides) return false;
      HalfSpace<2> sides[kMostSides];
      Link* const links = links_.data() + kWalls;
      int count = 0;
      for (const Link link : known) {
        links[count] = link;
        sides[count++] = bisector(link);
      }
      for (std::uint32_t hidden = 0; count >= 3;) {
        if (cell_->set_sides(sides, count, box, hidden)) return true;
        if (hidden == 0) break;
        int kept = 0;
        for (int k = 0; k < count; ++k) {
          links[kept] = links[k];
          sides[kept] = sides[k];
          kept += !(hidden >> k & 1);
        }
        count = kept;
      }
    }
    return false;
  }

  Stored<Cell<D>> cell_;
  HalfSpaceBatch<D> batch_;
  std::vector<Link> links_;
  std::span<const Link> listed_;
  Centre<D> centre_;
  const Frame<D>* frame_ = nullptr;
  const Site<D>* sites_ = nullptr;
};

}  // namespace geomot
