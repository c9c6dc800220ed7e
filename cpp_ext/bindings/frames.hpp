// Conversions that the bindings of diagrams and of domains share.
#pragma once

#include <algorithm>

#include "base/buffer.hpp"
#include "bindings/arrays.hpp"
#include "kernel/frame.hpp"

namespace geomot {

template <int D>
Vec<D> vec_of(const Array<double>& array) {
  return Vec<D>::load(span_of(array, D).data());
}

template <int D>
Buffer<Site<D>> sites_of(const Array<double>& points, const Array<double>& potentials) {
  Buffer<Site<D>> sites(rows_of(points, D));
  const double* values = span_of(potentials, sites.size()).data();
  for (std::size_t i = 0; i < sites.size(); ++i) {
    sites[i] = {Vec<D>::load(points.data() + D * i), values[i]};
  }
  require(!std::ranges::all_of(sites, &Site<D>::absent), "there are no sites");
  return sites;
}

}  // namespace geomot
