// A vector that leaves new elements unset, so that their pages are first touched by the threads
// that fill them.
#pragma once

#include <memory>
#include <vector>

namespace geomot {

template <class T>
struct UnsetAllocator : std::allocator<T> {
  UnsetAllocator() = default;
  template <class U>
  UnsetAllocator(const UnsetAllocator<U>&) {}

  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
};

template <class T>
using Buffer = std::vector<T, UnsetAllocator<T>>;

}  // namespace geomot
