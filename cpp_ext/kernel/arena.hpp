// The memory of a cell.
//
// Nothing in kernel/ allocates, throws, uses a standard container or includes another folder, so
// that a GPU can run it. A cell is a view of memory that its caller owns, and reports an overflow.
#pragma once

#include <cstddef>

namespace geomot {

// A bump allocator of arrays that start on cache lines. With no memory, it only counts the bytes.
struct Arena {
  static constexpr std::size_t kAlignment = 64;

  char* memory = nullptr;
  std::size_t used = 0;

  template <class T>
  T* take(int count) {
    T* array = memory ? reinterpret_cast<T*>(memory + used) : nullptr;
    used += (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    return array;
  }
};

template <class T>
void copy_array(const T* from, int count, T* to) {
  for (int k = 0; k < count; ++k) to[k] = from[k];
}

}  // namespace geomot
