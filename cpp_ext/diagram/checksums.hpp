// Finds the cells that may disagree with a neighbour, without a search for the twin of any facet.
//
// Each facet adds its size, times a pseudo-random weight that its twin has too, to the sum of its
// own cell, and takes as much off its neighbour's. A cell's sum is then zero if all its facets
// agree with their twins. Otherwise it is zero only by a chance as small as the slack over the
// error.
#pragma once

#include <cmath>
#include <vector>

#include "base/team.hpp"
#include "diagram/facets.hpp"

namespace geomot {

class FacetChecksums {
 public:
  void compute(const FacetTable& table, std::size_t cells, Team& team) {
    sums_.assign(cells, 0);
    boundaries_.resize(cells);
    std::vector<std::vector<Term>> exports(kTasksPerWave);
    for (std::size_t first = 0; first < cells; first += kTasksPerWave * kCellsPerTask) {
      const std::size_t count = std::min(cells - first, kTasksPerWave * kCellsPerTask);
      team.for_ranges(count, kCellsPerTask, [&](std::size_t begin, std::size_t end) {
        add_up(table, first + begin, first + end, exports[begin / kCellsPerTask]);
      });
      for (std::vector<Term>& terms : exports) {
        for (const Term& term : terms) sums_[term.cell] -= term.value;
        terms.clear();
      }
    }
  }

  double mismatch(std::size_t cell) const { return std::fabs(sums_[cell]); }
  double boundary(std::size_t cell) const { return boundaries_[cell]; }

 private:
  static constexpr std::size_t kCellsPerTask = 4096;
  static constexpr std::size_t kTasksPerWave = 16;  // Their exports are held together.

  // For a cell of another task.
  struct Term {
    std::int32_t cell;
    double value;
  };

  // From 1 to 2, by Fibonacci hashing.
  static double weight(std::uint32_t cell, Link link) {
    constexpr std::uint32_t kGoldenRatio = 0x9E3779B1;
    const std::uint32_t key = cell + link.site + (std::abs(link.image) << 20);
    return 1 + 0x1p-32 * std::uint32_t{key * key * kGoldenRatio};
  }

  void add_up(const FacetTable& table, std::size_t begin, std::size_t end,
              std::vector<Term>& exports) {
    double* const sums = sums_.data();
    for (std::size_t i = begin; i < end; ++i) {
      const double* size = table.sizes(i);
      double own = 0;
      double boundary = 0;
      for (const Link link : table.links(i)) {
        const std::size_t j = link.site;
        const double term = weight(static_cast<std::uint32_t>(i), link) * *size;
        own += term;
        boundary += *size++;
        if (j - begin >= end - begin) {  // A lower number wraps round to a huge one.
          exports.push_back({link.site, term});
        } else if (j != i) {  // A facet with the cell's own image always counts as a mismatch.
          sums[j] -= term;
        }
      }
      sums[i] += own;
      boundaries_[i] = boundary;
    }
  }

  Buffer<double> sums_;
  Buffer<double> boundaries_;
};

}  // namespace geomot
