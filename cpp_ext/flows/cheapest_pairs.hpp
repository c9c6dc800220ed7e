// Prices a dense cost matrix: finds pairs of low reduced cost in each row and each column.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "base/dispatch.hpp"
#include "base/team.hpp"

namespace geomot {

// A row's columns are dealt into this many lanes, and the best of each lane is taken. That gives
// the best of all and most of the next few, in one pass without branches. So for a column's rows.
inline constexpr std::size_t kPricingLanes = 8;

// Writes `kPricingLanes` columns for each row, and that many lists of a row for each column. A lane
// that is empty, or has no finite cost, gives 0.
inline void cheapest_pairs(const double* costs, std::span<const double> f,
                           std::span<const double> g, std::int64_t* columns, std::int64_t* rows,
                           Team& team) {
  const std::size_t width = g.size();
  team.for_each(kPricingLanes, [&](std::size_t row_lane, int) {
    std::vector<double> reduced((width / kPricingLanes + 1) * kPricingLanes, INFINITY);
    std::vector<double> column_least(width, INFINITY);
    std::int64_t* const best_rows = rows + row_lane * width;
    std::fill_n(best_rows, width, 0);
    for (std::size_t i = row_lane; i < f.size(); i += kPricingLanes) {
      team.poll_every(256, i / kPricingLanes);
      vectorised([=, row = costs + i * width, own = f[i], g = g.data(), padded = reduced.size(),
                  reduced = reduced.data(), least = column_least.data()] {
        for (std::size_t j = 0; j < width; ++j) {
          reduced[j] = row[j] - (own + g[j]);
          const bool is_lower = reduced[j] < least[j];
          best_rows[j] = is_lower ? i : best_rows[j];
          least[j] = is_lower ? reduced[j] : least[j];
        }
        double lane_least[kPricingLanes];
        std::int64_t best_columns[kPricingLanes] = {};
        std::ranges::fill(lane_least, INFINITY);
        for (std::size_t first = 0; first < padded; first += kPricingLanes) {
#pragma GCC unroll 1
          for (std::size_t lane = 0; lane < kPricingLanes; ++lane) {
            const bool is_lower = reduced[first + lane] < lane_least[lane];
            best_columns[lane] = is_lower ? first + lane : best_columns[lane];
            lane_least[lane] = is_lower ? reduced[first + lane] : lane_least[lane];
          }
        }
        std::ranges::copy(best_columns, columns + i * kPricingLanes);
      });
    }
  });
}

}  // namespace geomot
