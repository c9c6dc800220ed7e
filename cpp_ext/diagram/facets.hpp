// The facets of all cells, as each cell sees its own.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "search/frame.hpp"

namespace geomot {

// Lists are kept in blocks of consecutive cells. A block is the unit of work for a thread, and is
// replaced whole when one of its cells changes.
class FacetTable {
 public:
  static constexpr std::size_t kBlockSize = 64;

  class Block {
   public:
    // Makes room for `count` more calls of `put`.
    void reserve(std::size_t count) {
      if (size_ + count + kPadding <= links_.size()) return;
      links_.resize(2 * (size_ + count + kPadding));
      sizes_.resize(links_.size());
    }
    void put(Link link, double size, bool keep) {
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
    void discard_cell() { size_ = starts_[cells_]; }
    void finish_cell() { starts_[++cells_] = size_; }

    // Returns a copy without spare room, and starts again.
    Block take() {
      reserve(0);
      Block copy;
      copy.starts_ = starts_;
      copy.links_.assign(links_.data(), links_.data() + size_ + kPadding);
      copy.sizes_.assign(sizes_.data(), sizes_.data() + size_);
      size_ = cells_ = 0;
      return copy;
    }

   private:
    friend FacetTable;
    std::vector<Link> links_;  // With `kPadding` more at the end.
    std::vector<double> sizes_;
    std::array<std::uint32_t, kBlockSize + 1> starts_{};
    std::uint32_t size_ = 0;
    std::uint32_t cells_ = 0;
    std::size_t first_index_ = 0;
  };

  explicit FacetTable(std::size_t cells)
      : cells_(cells), blocks_((cells + kBlockSize - 1) / kBlockSize) {}

  std::size_t block_count() const { return blocks_.size(); }
  std::size_t begin(std::size_t block) const { return block * kBlockSize; }
  std::size_t end(std::size_t block) const { return std::min(cells_, begin(block + 1)); }
  void replace(std::size_t number, Block block) { blocks_[number] = std::move(block); }

  std::span<const Link> links(std::size_t cell) const {
    const Block& block = blocks_[cell / kBlockSize];
    const std::uint32_t* start = &block.starts_[cell % kBlockSize];
    return {block.links_.data() + start[0], start[1] - start[0]};
  }

  // One for each link.
  const double* sizes(std::size_t cell) const {
    const Block& block = blocks_[cell / kBlockSize];
    return block.sizes_.data() + block.starts_[cell % kBlockSize];
  }

  // The position in the other cell's list of the facet that `cell` has with `link`, or -1.
  template <int D>
  int twin(std::size_t cell, Link link) const {
    constexpr std::size_t kStride = D == 2 ? 8 : kPadding;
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

  // Numbers all facets in one run, for arrays that hold a value for each.
  void number() {
    size_ = 0;
    for (Block& block : blocks_) {
      block.first_index_ = size_;
      size_ += block.sizes_.size();
    }
  }

  // Both are valid after `number`.
  std::size_t size() const { return size_; }
  std::size_t first_index(std::size_t cell) const {
    const Block& block = blocks_[cell / kBlockSize];
    return block.first_index_ + block.starts_[cell % kBlockSize];
  }

 private:
  static constexpr std::size_t kPadding = 24;

  std::size_t cells_;
  std::vector<Block> blocks_;
  std::size_t size_ = 0;
};

}  // namespace geomot
