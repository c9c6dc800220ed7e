// What all bindings share: arrays in and out, and a team that runs without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/team.hpp"

namespace geomot {

namespace py = pybind11;
using py::literals::operator""_a;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

using Ints = Array<std::int32_t>;

// The Python layer validates what users pass. This only guards memory against its mistakes.
inline void require(bool condition, const char* what) {
  if (!condition) throw py::value_error(std::string("geomot._core: ") + what);
}

template <class T>
std::span<const T> span_of(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

inline void require_size(const py::array& array, std::size_t size) {
  require(static_cast<std::size_t>(array.size()) == size, "an array has the wrong size");
}

template <class T>
std::span<const T> span_of(const Array<T>& array, std::size_t size) {
  require_size(array, size);
  return span_of(array);
}

template <class T>
std::span<const T> span_or_empty(const std::optional<Array<T>>& array, std::size_t size) {
  return array ? span_of(*array, size) : std::span<const T>();
}

// The entries of an array of indices, which must be from `least` up to `limit`.
inline std::span<const std::int32_t> numbers_below(const Ints& array, std::int64_t limit,
                                                   std::int64_t least = 0) {
  for (const std::int32_t number : span_of(array)) {
    require(least <= number && number < limit, "a number is out of range");
  }
  return span_of(array);
}

// The number of rows of a table with this many columns.
template <class T>
std::size_t rows_of(const Array<T>& array, int columns) {
  require(array.ndim() == 2 && array.shape(1) == columns, "a table has the wrong shape");
  return array.shape(0);
}

// A read-only array that shares the memory of `values`, which `owner` keeps alive. It is a
// table if it has `columns`.
template <class Values>
py::array view_of(const Values& values, py::handle owner, py::ssize_t columns = 0) {
  const auto size = static_cast<py::ssize_t>(values.size());
  const auto shape = columns ? std::vector{size / columns, columns} : std::vector{size};
  py::array view = py::array_t<typename Values::value_type>(shape, values.data(), owner);
  view.attr("setflags")("write"_a = false);
  return view;
}

// A getter for a property that views a member.
template <class Owner, class Values>
auto viewer(Values Owner::* member) {
  return [=](const py::object& self) { return view_of(self.cast<Owner&>().*member, self); };
}

// A read-only array that takes over the memory of `values`.
template <class Values>
py::array array_from(Values values, py::ssize_t columns = 0) {
  auto kept = std::make_unique<Values>(std::move(values));
  const py::capsule owner(kept.get(), [](void* pointer) { delete static_cast<Values*>(pointer); });
  return view_of(*kept.release(), owner, columns);
}

// Starting a thread pays only if it gets at least `least` of the items.
inline int useful_workers(int workers, std::size_t items, std::size_t least) {
  return static_cast<int>(std::min<std::size_t>(workers, items / least));
}

// Signals reach only Python's main thread. On another, this function raises if it should stop.
inline thread_local py::handle stop_check;

// Runs `work(team)` without the GIL. Ctrl-C stops it, and pybind11 turns an exception from any of
// its threads into Python's, such as `std::bad_alloc` into `MemoryError`.
template <class Work>
auto with_team(int workers, Work work) {
  if (stop_check) stop_check();
  const py::gil_scoped_release release;
  Team team(workers, [] {
    const py::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (stop_check) stop_check();
  });
  return work(team);
}

}  // namespace geomot
