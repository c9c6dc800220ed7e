// Builds one Laguerre cell at a time, as a box clipped by bisectors, and remembers which site made
// each face.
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
  static constexpr int kWalls = Cell<D>::kBoxFaces;  // The first faces are those of the start box.

  // Clips the cell of a site by the `likely` neighbours, then by `others`, and then runs
  // `finish()`, which may clip it further. In the plane it is fastest if `likely` is in
  // anticlockwise order.
  template <class Finish>
  Cell<D>& build(const Diagram<D>& diagram, std::size_t site, std::span<const Link> likely,
                 std::span<const Link> others, Team& team, Finish finish) {
    frame_ = &diagram.frame;
    sites_ = diagram.sites.data();
    owner_ = frame_->anchored(sites_[site]);
    const Bounds<D> box = frame_->start_box(owner_);
    cell_.build([&](Cell<D>& cell) {
      links_.resize(cell_.capacity() + 1);
      if (!start_from_sides(likely, box)) {
        cell.set_box(box.lower, box.upper);
        clip_by_all(likely, Cuts::kMost, team);
      }
      clip_by_all(others, Cuts::kFew, team);
      finish();
    });
    return *cell_;
  }

  void clip_by(Link link) {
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
  const AnchoredSite<D>& owner() const { return owner_; }
  Link link_of(int face) const { return links_[face]; }

 private:
  enum class Cuts { kMost, kFew };  // How many of a list's bisectors are expected to cut the cell.

  HalfSpace<D> bisector(Link link) const {
    return frame_->bisector(owner_, sites_[link.site], link.image);
  }

  void clip_by_all(std::span<const Link> links, Cuts expected, Team& team) {
    constexpr std::size_t kSize = HalfSpaceBatch<D>::kSize;
    for (std::size_t start = 0; start < links.size(); start += kSize) {
      team.poll_every(64, start / kSize);
      const int count = static_cast<int>(std::min(kSize, links.size() - start));
      for (int k = 0; k < count; ++k) batch_.set(k, bisector(links[start + k]));
      std::uint64_t lanes = HalfSpaceBatch<D>::first_lanes(count);
      if (expected == Cuts::kFew) lanes = batch_.cutting(cell_->vertices(), count);
      for (; lanes != 0; lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        links_[cell_->face_count()] = links[start + lane];
        cell_->clip(batch_[lane]);
      }
    }
  }

  // In the plane, tries to form the cell directly from consecutive bisectors. A redundant one is
  // dropped, since it cannot cut what the others leave.
  bool start_from_sides(std::span<const Link> neighbours, const Bounds<D>& box) {
    if constexpr (D == 2) {
      if (neighbours.size() > Cell<2>::kMaxKnownSides) return false;
      HalfSpace<2> sides[Cell<2>::kMaxKnownSides];
      Link* const links = links_.data() + kWalls;
      int count = 0;
      for (const Link link : neighbours) {
        links[count] = link;
        sides[count] = bisector(link);
        ++count;
      }
      while (count >= 3) {
        std::uint32_t redundant = 0;
        if (cell_->set_sides(sides, count, box, redundant)) return true;
        if (redundant == 0) break;
        int kept = 0;
        for (int k = 0; k < count; ++k) {
          links[kept] = links[k];
          sides[kept] = sides[k];
          kept += !((redundant >> k) & 1);
        }
        count = kept;
      }
    }
    return false;
  }

  CellStorage<Cell<D>> cell_;
  HalfSpaceBatch<D> batch_;
  std::vector<Link> links_;       // By face.
  std::span<const Link> listed_;  // The facets that `rebuild` started from.
  AnchoredSite<D> owner_;
  const Frame<D>* frame_ = nullptr;
  const Site<D>* sites_ = nullptr;
};

}  // namespace geomot
