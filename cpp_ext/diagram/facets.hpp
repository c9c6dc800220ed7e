// The adjacency lists of a power diagram. Each cell lists its facets as it sees them, by neighbour
// and size, so a facet appears twice. As with half-edges, each of the two is the other's *twin*.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "base/buffer.hpp"
#include "kernel/frame.hpp"
#include "kernel/skeleton.hpp"

namespace geomot {

// Lists are kept in blocks of consecutive cells. A block is the unit of work for a thread, and is
// replaced whole when one of its cells changes.
class FacetTable {
 public:
  static constexpr std::size_t kBlockSize = 64;
  // A polyhedron with three edges at each corner has four corners fewer than twice its faces.
  static constexpr std::size_t kCornersPerFacet = 2;
  using Starts = std::array<std::uint32_t, kBlockSize + 1>;

  // The lists of a block while they are written.
  class alignas(kCacheLine) Draft {
   public:
    void clear() {
      size_ = 0;
      cells_ = 0;
    }

    // Makes room for `count` more calls of `put_if`.
    void reserve(std::size_t count) {
      if (size_ + count <= links_.size()) return;
      constexpr std::size_t kPlanarBlock = 7 * kBlockSize;  // Six facets a cell, and one to spare.
      links_.resize(std::max<std::size_t>(size_ + count + size_ / 4, kPlanarBlock));
      sizes_.resize(links_.size());
      corners_.resize(kCornersPerFacet * links_.size());
    }
    // Writes in any case, to save a branch.
    void put_if(bool keep, Link link, double size) {
      links_[size_] = link;
      sizes_[size_] = size;
      size_ += keep;
    }
    void put(std::span<const Link> links, const double* sizes) {
      reserve(links.size());
      std::ranges::copy(links, links_.data() + size_);
      std::copy_n(sizes, links.size(), sizes_.data() + size_);
      size_ += links.size();
    }
    // Room for the corners of the cell that is being written, after all of its facets.
    std::span<Corner> corners() {
      Corner* const all = corners_.data();
      return {all + kCornersPerFacet * starts_[cells_], all + kCornersPerFacet * size_};
    }
    void discard_cell() { size_ = starts_[cells_]; }
    // Returns the number of its facets.
    std::size_t finish_cell() {
      starts_[++cells_] = size_;
      return size_ - starts_[cells_ - 1];
    }

   private:
    friend FacetTable;
    std::vector<Link> links_;
    std::vector<double> sizes_;
    std::vector<Corner> corners_;
    Starts starts_{};
    std::uint32_t size_ = 0;
    std::uint32_t cells_ = 0;
  };

  // A cell has 6 facets on average in the plane, and a Poisson-Voronoi cell 15.5 in space.
  FacetTable(std::size_t cells, int dim)
      : cells_(cells),
        expected_(static_cast<std::size_t>(cells * (dim == 2 ? 6.5 : 16.5))),
        blocks_((cells + kBlockSize - 1) / kBlockSize) {}

  // The blocks point into the slabs, so a table can be moved but not copied.
  FacetTable(FacetTable&&) = default;
  FacetTable& operator=(FacetTable&&) = default;

  // Asks for room for the corners of each polyhedron too. It must come before `make_room`.
  void keep_corners() { keeps_corners_ = true; }
  bool keeps_corners() const { return keeps_corners_; }

  std::size_t block_count() const { return blocks_.size(); }
  std::size_t begin(std::size_t block) const { return block * kBlockSize; }
  std::size_t end(std::size_t block) const { return std::min(cells_, begin(block + 1)); }

  // Makes room in a block for a draft. Its lists are invalid until `store`. For one thread only.
  //
  // Room is cut from a few large slabs, which go back to the system whole. Many small allocations
  // would stay with the process, and add to the peak of the linear solve.
  void make_room(std::size_t number, const Draft& draft) {
    Block& block = blocks_[number];
    if (draft.size_ <= block.capacity) return;
    if (block.capacity > 0) vacated_.emplace(block.capacity, block);
    const auto vacant = vacated_.lower_bound(draft.size_);
    const std::size_t spare = draft.size_ / 64 + 4;  // Repairs seldom add more facets.
    static_cast<Room&>(block) = vacant == vacated_.end() ? new_room(draft.size_ + spare)
                                                         : vacated_.extract(vacant).mapped();
  }

  void store(std::size_t number, const Draft& draft) {
    Block& block = blocks_[number];
    block.starts = draft.starts_;
    std::copy_n(draft.links_.data(), draft.size_, block.links);
    std::copy_n(draft.sizes_.data(), draft.size_, block.sizes);
    if (!keeps_corners_) return;
    std::copy_n(draft.corners_.data(), kCornersPerFacet * draft.size_, block.corners);
  }

  std::span<const Link> links(std::size_t cell) const {
    const Block& block = blocks_[cell / kBlockSize];
    const std::uint32_t* start = &block.starts[cell % kBlockSize];
    return {block.links + start[0], start[1] - start[0]};
  }

  // One for each link.
  const double* sizes(std::size_t cell) const {
    const Block& block = blocks_[cell / kBlockSize];
    return block.sizes + block.starts[cell % kBlockSize];
  }

  // As `Skeleton` takes them, or empty if they are not kept.
  std::span<const Corner> corners(std::size_t cell) const {
    if (!keeps_corners_) return {};
    const Block& block = blocks_[cell / kBlockSize];
    const std::uint32_t* start = &block.starts[cell % kBlockSize];
    return {block.corners + kCornersPerFacet * start[0], kCornersPerFacet * (start[1] - start[0])};
  }

  // The position in the neighbour's list of the facet that `cell` has with `link`, or -1.
  template <int D>
  int twin(std::size_t cell, Link link) const {
    constexpr std::size_t kStride = D == 2 ? 8 : kPadding;  // Most lists fit in one.
    using Bits = std::uint64_t;
    const auto back = std::bit_cast<Bits>(Link{static_cast<std::int32_t>(cell), -link.image});
    const std::span<const Link> list = links(link.site);
    // Whole strides, which run past the end of the list, vectorise and are predictable.
    for (std::size_t start = 0; start < list.size(); start += kStride) {
      Bits matches = 0;
#pragma GCC unroll 3
      for (Bits k = 0; k < kStride; ++k) {
        matches |= Bits{std::bit_cast<Bits>(list.data()[start + k]) == back} << k;
      }
      const std::size_t found = start + std::countr_zero(matches);
      if (matches != 0) return found < list.size() ? static_cast<int>(found) : -1;
    }
    return -1;
  }

  // Numbers all facets consecutively, for arrays that hold a value for each.
  void number_facets() {
    size_ = 0;
    for (std::size_t number = 0; number < blocks_.size(); ++number) {
      blocks_[number].first_index = size_;
      size_ += blocks_[number].starts[end(number) - begin(number)];
    }
  }

  // Both are valid after `number_facets`.
  std::size_t size() const { return size_; }
  std::size_t first_index(std::size_t cell) const {
    const Block& block = blocks_[cell / kBlockSize];
    return block.first_index + block.starts[cell % kBlockSize];
  }

 private:
  static constexpr std::size_t kPadding = 24;  // The longest stride of `twin`.

  struct Room {
    Link* links = nullptr;
    double* sizes = nullptr;
    Corner* corners = nullptr;
    std::size_t capacity = 0;
  };
  struct Block : Room {
    Starts starts{};
    std::size_t first_index = 0;
  };
  struct Slab {
    Buffer<Link> links;  // With `kPadding` more at the end.
    Buffer<double> sizes;
    Buffer<Corner> corners;
  };

  Room new_room(std::size_t capacity) {
    const std::size_t corners_each = keeps_corners_ ? kCornersPerFacet : 0;
    if (slabs_.empty() || used_ + capacity > slabs_.back().sizes.size()) {
      const std::size_t size = capacity + (slabs_.empty() ? expected_ : expected_ / 8);
      slabs_.push_back({Buffer<Link>(size + kPadding), Buffer<double>(size),
                        Buffer<Corner>(corners_each * size)});
      used_ = 0;
    }
    Slab& slab = slabs_.back();
    const std::size_t first = std::exchange(used_, used_ + capacity);
    return {slab.links.data() + first, slab.sizes.data() + first,
            slab.corners.data() + corners_each * first, capacity};
  }

  std::size_t cells_;
  std::size_t expected_;  // A little over the facets of random sites.
  std::vector<Block> blocks_;
  std::vector<Slab> slabs_;
  std::multimap<std::size_t, Room> vacated_;  // By blocks that outgrew it, by capacity.
  std::size_t used_ = 0;                      // Of the last slab.
  std::size_t size_ = 0;
  bool keeps_corners_ = false;
};

}  // namespace geomot
