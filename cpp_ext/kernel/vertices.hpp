// Half-spaces, and the vertex storage that polygons and polyhedra share.
#pragma once

#include <bit>
#include <cstdint>

#include "kernel/arena.hpp"
#include "kernel/slot_boxes.hpp"

namespace geomot {

// The points with `dot(normal, x) <= offset`. A vertex that exceeds the offset by no more than
// `tolerance` counts as inside, so that a plane through a vertex or along a face cuts nothing.
template <int D>
struct HalfSpace {
  Vec<D> normal;
  double offset;
  double tolerance;
};

// A structure of arrays, so that tests against a plane vectorise. Each vertex keeps its slot until
// it is cut off. Bit masks, with one word for 64 slots, say which are in use and which are marked.
template <int D>
class Vertices {
 public:
  using Word = std::uint64_t;

  // `capacity` is a multiple of 64, and the memory starts as zeros.
  Vertices(Arena& arena, int capacity) : boxes_(arena, capacity / 64), capacity_(capacity) {
    for (int k = 0; k < D; ++k) axes_[k] = arena.take<double>(capacity);
    heights_ = arena.take<double>(capacity);
    live_ = arena.take<Word>(capacity / 64);
    marked_ = arena.take<Word>(capacity / 64);
    marked_words_ = arena.take<int>(capacity / 64 + 1);
  }

  int size() const { return size_; }
  bool has_room_for(int count) const { return size_ + count <= capacity_; }

  Vec<D> operator[](int slot) const {
    return Vec<D>::generate([&](int k) { return axes_[k][slot]; });
  }

  bool has(int slot) const { return (live_[slot / 64] >> (slot % 64)) & 1; }

  int first() const {
    int word = 0;
    while (live_[word] == 0) ++word;
    return 64 * word + std::countr_zero(live_[word]);
  }

  void clear() {
    for (int word = 0; 64 * word < end_; ++word) live_[word] = 0;
    size_ = 0;
    end_ = 0;
    free_word_ = 0;
    has_boxes_ = false;
  }

  void assign(const Vertices& other) {
    clear();
    size_ = other.size_;
    end_ = other.end_;
    for (int k = 0; k < D; ++k) copy_array(other.axes_[k], end_, axes_[k]);
    copy_array(other.live_, (end_ + 63) / 64, live_);
  }

  // One more than the highest slot used since `clear`.
  int end() const { return end_; }

  // Returns the slot, which is the lowest free one.
  int add(const Vec<D>& point) {
    int word = free_word_;
    while (live_[word] == ~Word{0}) ++word;
    const int slot = 64 * word + std::countr_one(live_[word]);
    live_[word] |= live_[word] + 1;  // Sets the lowest clear bit.
    for (int k = 0; k < D; ++k) axes_[k][slot] = point[k];
    end_ = slot < end_ ? end_ : slot + 1;
    ++size_;
    if (has_boxes_) [[unlikely]] {
      free_word_ = word;
      boxes_.add(word, point);
    }
    return slot;
  }

  // Marks the vertices outside a half-space, and says whether there are any.
  bool mark_outside(const HalfSpace<D>& half) {
    half_ = half;
    double* __restrict heights = heights_;
    int count = 0;
    const auto mark = [&](int word) {
      marked_[word] = select(word, [=](int slot, const Vec<D>& point) {
        const double height = dot(half.normal, point) - half.offset;
        heights[slot] = height;
        return height > half.tolerance;
      });
      marked_words_[count] = word;
      count += marked_[word] != 0;
      return false;
    };
    if (end_ > kMostWithoutBoxes) [[unlikely]] {
      if (!has_boxes_) make_boxes();
      boxes_.search(
          [=](const Vec<D>& x) { return dot(half.normal, x) - half.offset > half.tolerance; },
          mark);
    } else {
      for (int word = 0; 64 * word < end_; ++word) mark(word);
    }
    marked_count_ = count;
    return count > 0;
  }

  // Valid for the vertices that existed when `mark_outside` ran.
  bool is_marked(int slot) const { return height(slot) > half_.tolerance; }

  // Adds the point where the plane crosses an edge. It is measured from the end that stays, which
  // is the nearer and better known one when a far corner is cut off.
  int add_crossing(int kept, int marked) {
    const double kept_height = lesser(height(kept), 0.0);
    const Vec<D> start = (*this)[kept];
    const double fraction = kept_height / (kept_height - heights_[marked]);
    return add(start + fraction * ((*this)[marked] - start));
  }

  void remove_marked() {
    for (int k = 0; k < marked_count_; ++k) {
      const int word = marked_words_[k];
      live_[word] &= ~marked_[word];
      size_ -= std::popcount(marked_[word]);
      if (has_boxes_) [[unlikely]] {
        free_word_ = word < free_word_ ? word : free_word_;
        fit_box(word);
      }
    }
  }

  // The points that fail `test` must form a convex set. It should be free of branches, so that the
  // loop over it vectorises.
  template <class Test>
  bool any_of(Test test) const {
    const auto any_in = [&](int word) {
      return select(word, [=](int, const Vec<D>& point) { return test(point); }) != 0;
    };
    if (has_boxes_) [[unlikely]]
      return boxes_.search(test, any_in);
    for (int word = 0; 64 * word < end_; ++word) {
      if (any_in(word)) return true;
    }
    return false;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    const int end = end_;
    for (int word = 0; 64 * word < end; ++word) for_each_in(live_, word, visit);
  }

  template <class Visit>
  void for_each_marked(Visit visit) const {
    for (int k = 0; k < marked_count_; ++k) for_each_in(marked_, marked_words_[k], visit);
  }

  // Calls `visit(slot, is_real)` in groups of `N`, so that the loop's branches are predictable. The
  // calls that pad a group are not real, and repeat a marked slot.
  template <int N, class Visit>
  void for_each_marked_padded(Visit visit) const {
    for (int position = 0; position < marked_count_; ++position) {
      const int word = marked_words_[position];
      for (Word bits = marked_[word]; bits != 0;) {
        const Word filler = std::bit_floor(bits);
        for (int k = 0; k < N; ++k, bits &= bits - 1) {
          visit(64 * word + std::countr_zero(bits | filler), bits != 0);
        }
      }
    }
  }

  Bounds<D> bounds() const {
    Bounds<D> box;
    for_each([&](int slot) { box.add((*this)[slot]); });
    return box;
  }

 private:
  static constexpr int kMostWithoutBoxes = 1024;

  // `1 << k` as a table, whose loads vectorise better than shifts.
  struct Bits {
    Word of[64];
    constexpr Bits() : of() {
      for (int k = 0; k < 64; ++k) of[k] = Word{1} << k;
    }
  };
  alignas(64) static constexpr Bits kBits{};

  // The live slots of one word that pass a test. Unused slots are tested too, to fill the lanes.
  template <class Test>
  Word select(int word, Test test) const {
    constexpr int kLanes = 8;  // The doubles in an AVX-512 register.
    const int base = 64 * word;
    const int groups = end_ - base < 64 ? (end_ - base + kLanes - 1) / kLanes : 64 / kLanes;
    const double* __restrict x = axes_[0] + base;
    const double* __restrict y = axes_[1] + base;
    const double* __restrict z = axes_[D - 1] + base;
    Word passed = 0;
#pragma GCC ivdep
#pragma GCC unroll 1
    for (int k = 0; k < kLanes * groups; ++k) {
      const double point[3] = {x[k], y[k], z[k]};
      const bool passes = test(base + k, Vec<D>::load(point));
      passed |= kBits.of[k] & -static_cast<Word>(passes);
    }
    return passed & live_[word];
  }

  template <class Visit>
  static void for_each_in(const Word* words, int word, Visit visit) {
    for (Word bits = words[word]; bits != 0; bits &= bits - 1) {
      visit(64 * word + std::countr_zero(bits));
    }
  }

  // The search through the boxes leaves most of `heights_` out of date.
  double height(int slot) const {
    if (has_boxes_) [[unlikely]]
      return dot(half_.normal, (*this)[slot]) - half_.offset;
    return heights_[slot];
  }

  void make_boxes() {
    has_boxes_ = true;
    boxes_.clear();
    for (int word = 0; 64 * word < end_; ++word) fit_box(word);
  }

  void fit_box(int word) {
    Bounds<D> box;
    for_each_in(live_, word, [&](int slot) { box.add((*this)[slot]); });
    boxes_.set(word, box);
  }

  double* axes_[D];
  double* heights_;  // Above the plane of the last `mark_outside`, in units of its normal.
  Word* live_;
  Word* marked_;
  int* marked_words_;  // Those of `marked_` that are valid and not zero.
  int marked_count_ = 0;
  HalfSpace<D> half_ = {};
  SlotBoxes<D> boxes_;
  bool has_boxes_ = false;
  int free_word_ = 0;  // No lower word has a free slot.
  int capacity_;
  int size_ = 0;
  int end_ = 0;
};

}  // namespace geomot
