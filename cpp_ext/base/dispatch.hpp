// Run-time choice of vector width. The build targets the baseline instruction set; a kernel
// passed to `vectorised` is compiled again for wider ones, with everything it calls inlined.
#pragma once

#if defined(__GNUC__)
#define GEOMOT_NOINLINE __attribute__((noinline))
#else
#define GEOMOT_NOINLINE __declspec(noinline)
#endif

namespace geomot {

#if defined(__GNUC__) && defined(__x86_64__) && !defined(GEOMOT_BASELINE_ONLY)

template <class Kernel>
__attribute__((target("avx512f,avx512dq,avx512vl,bmi,bmi2,popcnt,lzcnt"),
               flatten)) void run_avx512(Kernel& f) {
  f();
}

template <class Kernel>
__attribute__((target("avx2,bmi,bmi2,popcnt,lzcnt"), flatten)) void run_avx2(Kernel& f) {
  f();
}

template <class Kernel>
void vectorised(Kernel kernel) {
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")) {
    run_avx512(kernel);
  } else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    run_avx2(kernel);
  } else {
    kernel();
  }
}

#else

template <class Kernel>
void vectorised(Kernel kernel) {
  kernel();
}

#endif

}  // namespace geomot
