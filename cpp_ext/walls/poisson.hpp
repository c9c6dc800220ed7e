// A homogeneous Poisson process inside an enclosure.
//
// The bounding box is halved until each part expects only a few points near its walls, and only
// those are tested. Poisson processes on disjoint sets add up to one on their union, so the
// subdivision decides the time and not the distribution.
#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "integration/enclosure.hpp"
#include "walls/clipped_wall.hpp"
#include "walls/strata.hpp"
#include "walls/viewpoint.hpp"

namespace geomot {

template <int D>
class PoissonProcess {
 public:
  // `intensity` is the expected number of points in a unit of volume.
  PoissonProcess(const Enclosure<D>& enclosure, double intensity, std::uint64_t seed, Team& team)
      : enclosure_(enclosure),
        bounds_(enclosure.walls.tree().box(KdShape::kRoot)),
        margin_(rounding_margin(bounds_)),
        intensity_(intensity),
        generator_(seed),
        team_(team),
        viewpoint_(enclosure) {}

  // Returns the coordinates of the points, by rows.
  std::vector<double> draw() && {
    std::vector<std::int32_t> walls(enclosure_.walls.size());
    std::iota(walls.begin(), walls.end(), 0);
    wait_ = exponential();
    fill(bounds_, walls);
    return std::move(points_);
  }

 private:
  // Testing this many points takes about as long as halving a box.
  static constexpr double kFewPoints = 32;
  static constexpr std::size_t kMaxSlabWalls = 128;  // More are seldom flat.
  static constexpr double kMaxOverhang = 3;  // What a slab over a cube may have of its volume.

  // `walls` holds all that meet the box. They are reordered.
  void fill(const Bounds<D>& box, std::span<std::int32_t> walls) {
    const int axis = box.longest_axis();
    const Vec<D> sides = box.upper - box.lower;
    const Vec<D> centre = box.lower + 0.5 * sides;
    if (walls.empty() && !is_inside(centre)) return;
    if (stratify(box, walls) || sides[axis] <= margin_[axis]) {
      scatter(walls);
      return;
    }
    Bounds<D> halves[2] = {box, box};
    halves[0].upper[axis] = centre[axis];
    halves[1].lower[axis] = centre[axis];
    for (const Bounds<D>& half : halves) fill(half, meeting(half, walls));
  }

  // Covers what is inside of a box by `strata_`, and says whether few of their points need a test.
  bool stratify(const Bounds<D>& box, std::span<const std::int32_t> walls) {
    const auto has_few_tests = [&] { return intensity_ * strata_.volume(true) <= kFewPoints; };
    strata_.cover(box, !walls.empty());
    if (has_few_tests()) return true;
    if (walls.size() > kMaxSlabWalls) return false;
    const double box_volume = strata_.volume(true);
    strata_.cover_walls(enclosure_, box, walls, margin_);
    if (has_few_tests()) {
      strata_.fill_gaps([&](const Vec<D>& x) { return is_inside(x); });
      if (strata_.volume(false) <= kMaxOverhang * box_volume) return true;
    }
    strata_.cover(box, true);
    return false;
  }

  // Moves the walls that meet a box to the front, and returns them.
  std::span<std::int32_t> meeting(const Bounds<D>& box, std::span<std::int32_t> walls) {
    const Bounds<D> reach = widened(box, margin_);
    std::size_t count = 0;
    for (std::int32_t& number : walls) {
      team_.poll_every(kStepsPerPoll, steps_++);
      const auto& wall = enclosure_.walls[number];
      const Bounds<D> span = wall.bounds();
      if (!reach.meets(span)) continue;
      if (reach.contains(span) || !ClippedWall<D>(wall.corners, reach).corners().empty()) {
        std::swap(number, walls[count++]);
      }
    }
    return walls.first(count);
  }

  // The slabs lie end to end on a line, along which points arrive after exponential waits. A ray is
  // cast from the first that needs a test, which then serves as a viewpoint on the others.
  void scatter(std::span<const std::int32_t> walls) {
    bool has_viewpoint = false;
    const auto passes_test = [&](const Vec<D>& x) {
      if (has_viewpoint) return viewpoint_.indicator_at(x) > 0.5;
      const double indicator = viewpoint_.move_to(x, walls);
      has_viewpoint = viewpoint_.is_generic();
      return indicator > 0.5;
    };
    for (const Slab& slab : strata_.slabs) {
      for (wait_ -= intensity_ * strata_.volume(slab); wait_ < 0; wait_ += exponential()) {
        team_.poll_every(kStepsPerPoll, steps_++);
        const Vec<D> x = uniform_in(slab);
        if (strata_.box.contains({x, x}) && (!slab.has_walls || passes_test(x))) {
          points_.insert(points_.end(), x.coordinates, x.coordinates + D);
        }
      }
    }
  }

  Vec<D> uniform_in(const Slab& slab) {
    const auto& [lower, upper] = strata_.box;
    Vec<D> offset = Vec<D>::generate(
        [&](int k) { return k == strata_.axis ? 0 : uniform() * (upper[k] - lower[k]); });
    const double height = slab.low + uniform() * (slab.high - slab.low);
    offset[strata_.axis] = height - dot(strata_.normal, offset);
    return lower + offset;
  }

  bool is_inside(const Vec<D>& x) const {
    return enclosure_.values_at(x, Vec<D>::filled(0)).indicator > 0.5;
  }

  // The standard fixes the generator's bits, but not what its distributions make of them.
  double uniform() { return static_cast<double>(generator_() >> 11) * 0x1p-53; }
  double exponential() { return -std::log(1 - uniform()); }

  static constexpr std::size_t kStepsPerPoll = 1024;
  const Enclosure<D>& enclosure_;
  Bounds<D> bounds_;
  Vec<D> margin_;
  double intensity_;
  std::mt19937_64 generator_;
  Team& team_;
  Viewpoint<D> viewpoint_;
  Strata<D> strata_;
  std::size_t steps_ = 0;
  double wait_ = 0;
  std::vector<double> points_;
};

}  // namespace geomot
