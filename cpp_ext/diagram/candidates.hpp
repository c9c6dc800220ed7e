// Guesses at a cell's neighbours, read from a table of facets.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "base/buffer.hpp"
#include "diagram/facets.hpp"

namespace geomot {

class Candidates {
 public:
  // Passing on longer lists would make the work quadratic in the faces of one large cell.
  static constexpr std::size_t kLongestShared = 96;

  std::span<const Link> first;   // The cell's neighbours in the table, in their order.
  std::span<const Link> second;  // Theirs, each about once, if the search is `wide`.

  // `wraps` is empty, or holds for each site the image of it that the table's links lead to.
  template <int D>
  void collect(const Frame<D>& frame, const FacetTable& table, std::span<const std::int32_t> wraps,
               std::size_t cell, bool wide) {
    const std::span<const Link> own = table.links(cell);
    first = own;
    second = {};
    if (!wide && wraps.empty()) return;
    size_ = 0;
    make_room(own.size());
    for (const Link link : own) links_[size_++] = link;
    if (wide) widen(table, cell);

    Link* const begin = links_.data();
    Link* const middle = begin + own.size();
    Link* const end = begin + size_;
    first = {begin, middle};
    second = {middle, end};
    if (!wraps.empty()) {
      for (Link* link = begin; link != end; ++link) link->image += wraps[link->site] - wraps[cell];
    }
    const auto too_far = [&](Link link) { return link.image != 0 && !frame.reaches(link.image); };
    if (!wraps.empty()) first = {begin, std::remove_if(begin, middle, too_far)};
    if (frame.is_periodic()) second = {middle, std::remove_if(middle, end, too_far)};
  }

 private:
  void widen(const FacetTable& table, std::size_t cell) {
    if (++visit_ == 1 << 16) {
      seen_.fill(0);
      visit_ = 1;
    }
    const std::uint64_t stamp = visit_ << 16;
    // A collision in `seen_` lets a link through twice, and the second offer cuts nothing.
    const auto is_new = [&](Link link) {
      const auto site = static_cast<std::uint64_t>(link.site);
      const std::uint64_t key = site << 32 | stamp | static_cast<std::uint16_t>(link.image);
      return std::exchange(seen_[site % seen_.size()], key) != key;
    };
    is_new({static_cast<std::int32_t>(cell), 0});
    for (const Link neighbour : table.links(cell)) is_new(neighbour);
    for (const Link neighbour : table.links(cell)) {
      const std::span<const Link> theirs = table.links(neighbour.site);
      if (theirs.size() > kLongestShared) continue;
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
  std::uint64_t visit_ = 0;
};

}  // namespace geomot
