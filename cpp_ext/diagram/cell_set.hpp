// A set of cells that threads can add to, and that is quick to go through when it is small.
#pragma once

#include <atomic>
#include <vector>

#include "diagram/facets.hpp"

namespace geomot {

class Marks {
 public:
  explicit Marks(const FacetTable& table) : words_(table.block_count()) {}

  void add(std::size_t cell) {
    Word& word = words_[cell / 64];
    const std::uint64_t bit = std::uint64_t{1} << cell % 64;
    if (!(word.load(std::memory_order_relaxed) & bit))
      word.fetch_or(bit, std::memory_order_relaxed);
  }

  void add_all(const FacetTable& table) {
    for (std::size_t block = 0; block < words_.size(); ++block) {
      const std::uint64_t bits =
          ~std::uint64_t{0} >> (64 - (table.end(block) - table.begin(block)));
      words_[block].store(bits, std::memory_order_relaxed);
    }
  }

  bool any_in(std::size_t block) const {
    return words_[block].load(std::memory_order_relaxed) != 0;
  }

  // Removes the cells of one block, and returns a bit for each.
  std::uint64_t take(std::size_t block) { return any_in(block) ? words_[block].exchange(0) : 0; }

  // Removes the cells of one block, and calls `visit(cell)` on each.
  template <class Visit>
  void take(std::size_t block, Visit visit) {
    for (std::uint64_t bits = take(block); bits != 0; bits &= bits - 1) {
      visit(64 * block + std::countr_zero(bits));
    }
  }

 private:
  static_assert(FacetTable::kBlockSize == 64);
  using Word = std::atomic<std::uint64_t>;
  std::vector<Word> words_;
};

}  // namespace geomot
