// A bit set of cells that threads can add to, with one word for each block of the facet table.
#pragma once

#include <atomic>
#include <vector>

#include "diagram/facets.hpp"

namespace geomot {

class CellSet {
 public:
  using Bits = std::uint64_t;

  explicit CellSet(const FacetTable& table) : words_(table.block_count()) {}

  void add(std::size_t cell) {
    std::atomic<Bits>& word = words_[cell / kBlockSize];
    const Bits bit = Bits{1} << (cell % kBlockSize);
    // Most cells are added several times, and a load costs far less than an atomic write.
    if (word.load(std::memory_order_relaxed) & bit) return;
    word.fetch_or(bit, std::memory_order_relaxed);
  }

  void add_all(const FacetTable& table) {
    for (std::size_t block = 0; block < words_.size(); ++block) {
      const std::size_t cells = table.end(block) - table.begin(block);
      words_[block].store(~Bits{0} >> (kBlockSize - cells), std::memory_order_relaxed);
    }
  }

  std::size_t size() const {
    std::size_t count = 0;
    for (const auto& word : words_) count += std::popcount(word.load(std::memory_order_relaxed));
    return count;
  }

  bool any_in(std::size_t block) const {
    return words_[block].load(std::memory_order_relaxed) != 0;
  }

  // Removes the cells of one block, and returns a bit for each.
  Bits take(std::size_t block) { return any_in(block) ? words_[block].exchange(0) : 0; }

  // Removes the cells of one block, and calls `visit(cell)` on each.
  template <class Visit>
  void take(std::size_t block, Visit visit) {
    for (Bits bits = take(block); bits != 0; bits &= bits - 1) {
      visit(kBlockSize * block + std::countr_zero(bits));
    }
  }

 private:
  static constexpr std::size_t kBlockSize = FacetTable::kBlockSize;
  static_assert(kBlockSize == 8 * sizeof(Bits));

  std::vector<std::atomic<Bits>> words_;
};

}  // namespace geomot
