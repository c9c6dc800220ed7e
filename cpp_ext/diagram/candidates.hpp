// Guesses at a cell's neighbours: its one-ring and two-ring in a table of facets.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/buffer.hpp"
#include "diagram/diagram.hpp"

namespace geomot {

// For each site that crossed a periodic wall since `before`, the image of it that stayed behind.
// The result is empty if none did.
template <int D>
std::vector<std::int32_t> wraps_between(const Diagram<D>& before, const Diagram<D>& after) {
  std::vector<std::int32_t> wraps;
  for (int k = 0; k < D; ++k) {
    if (!after.frame.is_periodic(k)) continue;
    const Vec<D> dual = after.frame.duals[k];
    for (std::size_t i = 0; i < after.size(); ++i) {
      const double periods = dot(dual, before.sites[i].point - after.sites[i].point);
      if (std::fabs(periods) <= 0.5) continue;
      wraps.resize(after.size());
      wraps[i] += periods > 0 ? image_unit(k) : -image_unit(k);
    }
  }
  return wraps;
}

class Candidates {
 public:
  // The neighbours of a cell that has more than this stay out of two-rings. They would make the
  // work quadratic in the faces of one large cell.
  static constexpr std::size_t kMaxDegree = 96;

  std::span<const Link> one_ring;  // The cell's neighbours in the table, in their order.
  std::span<const Link> two_ring;  // If asked for, their other neighbours, each about once.

  // `wraps` is empty, or comes from `wraps_between` the table's diagram and the current one.
  template <int D>
  void collect(const Frame<D>& frame, const FacetTable& table, std::span<const std::int32_t> wraps,
               std::size_t cell, bool with_two_ring) {
    const std::span<const Link> own = table.links(cell);
    one_ring = own;
    two_ring = {};
    if (!with_two_ring && wraps.empty()) return;
    size_ = 0;
    make_room(own.size());
    for (const Link link : own) links_[size_++] = link;
    if (with_two_ring) append_two_ring(table, cell);

    Link* const begin = links_.data();
    Link* const middle = begin + own.size();
    Link* const end = begin + size_;
    one_ring = {begin, middle};
    two_ring = {middle, end};
    const auto too_far = [&](Link link) { return link.image != 0 && !frame.reaches(link.image); };
    if (!wraps.empty()) {
      for (Link* link = begin; link != end; ++link) link->image += wraps[link->site] - wraps[cell];
      one_ring = {begin, std::remove_if(begin, middle, too_far)};
    }
    if (frame.is_periodic()) two_ring = {middle, std::remove_if(middle, end, too_far)};
  }

 private:
  // `seen_` is a direct-mapped cache. Its keys hold a site in 32 bits, and in 16 each the number of
  // the call and an image, so it needs clearing only when that number overflows.
  void append_two_ring(const FacetTable& table, std::size_t cell) {
    if (++epoch_ > UINT16_MAX) {
      seen_.fill(0);
      epoch_ = 1;
    }
    const std::uint64_t stamp = epoch_ << 16;
    // A collision in `seen_` lets a link through twice, and the second clip cuts nothing.
    const auto is_new = [&](Link link) {
      const auto site = static_cast<std::uint64_t>(link.site);
      const std::uint64_t key = (site << 32) | stamp | static_cast<std::uint16_t>(link.image);
      return std::exchange(seen_[site % seen_.size()], key) != key;
    };
    is_new({static_cast<std::int32_t>(cell), 0});
    for (const Link neighbour : table.links(cell)) is_new(neighbour);
    for (const Link neighbour : table.links(cell)) {
      const std::span<const Link> theirs = table.links(neighbour.site);
      if (theirs.size() > kMaxDegree) continue;
      make_room(theirs.size());
      Link* end = links_.data() + size_;
      for (const Link next : theirs) {
        const Link link{next.site, neighbour.image + next.image};
        *end = link;
        end += is_new(link);
      }
      size_ = end - links_.data();
    }
  }

  void make_room(std::size_t more) {
    if (size_ + more > links_.size()) links_.resize(2 * (size_ + more));
  }

  Buffer<Link> links_;
  std::size_t size_ = 0;
  std::array<std::uint64_t, 512> seen_{};
  std::uint64_t epoch_ = 0;
};

}  // namespace geomot
