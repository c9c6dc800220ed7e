// A vector for large arrays. It leaves new elements uninitialised, so that their pages are first
// touched by the threads that fill them.
#pragma once

#include <memory>
#include <new>
#include <vector>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace geomot {

// In bytes. What different threads write is aligned to it, against false sharing.
inline constexpr std::size_t kCacheLine = 64;

template <class T>
struct UnsetAllocator : std::allocator<T> {
  UnsetAllocator() = default;
  template <class U>
  UnsetAllocator(const UnsetAllocator<U>&) {}

#if defined(MADV_HUGEPAGE) && !defined(__SANITIZE_ADDRESS__)
  // Large arrays bypass the heap, whose holes would add a third to the peak memory of a solve. As
  // in NumPy, they ask for huge pages, which take far fewer faults to fill.
  static constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
  static constexpr std::size_t kLarge = kHugePageBytes / sizeof(T);

  T* allocate(std::size_t count) {
    if (count < kLarge) return std::allocator<T>::allocate(count);
    const std::size_t bytes = count * sizeof(T);
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    madvise(memory, bytes, MADV_HUGEPAGE);
    return static_cast<T*>(memory);
  }

  void deallocate(T* memory, std::size_t count) {
    if (count < kLarge) return std::allocator<T>::deallocate(memory, count);
    munmap(memory, count * sizeof(T));
  }
#endif

  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
};

template <class T>
using Buffer = std::vector<T, UnsetAllocator<T>>;

}  // namespace geomot
