// Exact integrals of voxels over a polyhedron.
#pragma once

#include "integration/voxel_jumps.hpp"
#include "integration/voxel_slicer.hpp"

namespace geomot {

// Sums over jumps are several times faster than slices. The slicer takes the cells that are huge,
// aligned with the voxels, or much fainter than their surroundings.
template <>
class PixelIntegrator<3> {
 public:
  explicit PixelIntegrator(const PixelGrid<3>& grid)
      : masses_(grid), moments_(grid), slicer_(grid) {}

  void integrate(const Polyhedron& cell, double volume, CellSums<3>& sums, Team& team) {
    const bool is_done = sums.wants_moments ? moments_.integrate(cell, volume, sums, team)
                                            : masses_.integrate(cell, volume, sums, team);
    if (!is_done) slicer_.integrate(cell, sums, team);
  }

 private:
  VoxelJumps<Want::kMass> masses_;
  VoxelJumps<Want::kMoments> moments_;
  VoxelSlicer slicer_;
};

}  // namespace geomot
