#include "remeshing/tangles.hpp"

#include "remeshing/shape.hpp"
#include "surface/intersections.hpp"

namespace geomot {
namespace {

constexpr double kTouching = 1e-14;  // The meshes have a size of about 1.

PlacedFace placed(const IndexedSurface& mesh, Id face) {
  return {mesh.face(face), mesh.corners(face), mesh.facet(face)};
}

// Whether `other` lies beyond a side of `own`, but for the corners that they share on that side.
// This settles nearly all pairs of neighbours.
bool is_beside(const PlacedFace& other, const PlacedFace& own, const std::array<int, 3>& shared) {
  constexpr double kMargin = 1e-5;
  bool is_beyond[3] = {true, true, true};
  for (int k = 0; k < 3; ++k) {
    if (shared[k] != kNotShared) {
      is_beyond[shared[k]] = false;
      continue;
    }
    const Barycentric weights = own.facet.barycentric(other.corners[k]);
    for (int side = 0; side < 3; ++side) is_beyond[side] &= weights[side] < -kMargin;
  }
  return is_beyond[0] || is_beyond[1] || is_beyond[2];
}

bool meets_any(const IndexedSurface& mesh, Id face) {
  const PlacedFace own = placed(mesh, face);
  return mesh.any_near(mesh.bounds(face).padded(kTouching), [&](Id other) {
    return other != face && faces_meet(own, placed(mesh, other));
  });
}

// Tests each pair once. The faces of a leaf share one search of the tree.
std::vector<Id> crossing_faces(const IndexedSurface& mesh, Team& team) {
  constexpr std::size_t kFacesPerTask = 64 * KdShape::kLeafSize;
  std::vector<Bounds<3>> boxes(mesh.size());
  for (Id k = 0; k < mesh.size(); ++k)
    boxes[k] = mesh.bounds(mesh.in_tree_order(k)).padded(kTouching);
  std::vector<std::vector<Id>> by_task(mesh.size() / kFacesPerTask + 1);
  team.for_ranges(mesh.size(), kFacesPerTask, [&](std::size_t begin, std::size_t end) {
    std::vector<Id>& found = by_task[begin / kFacesPerTask];
    for (std::size_t first = begin; first < end; first += KdShape::kLeafSize) {
      team.poll_every(kFacesPerTask, first + KdShape::kLeafSize - 1);
      const Bounds<3> leaf = mesh.tree().box(mesh.tree().shape().leaf_of(first)).padded(kTouching);
      mesh.tree().scan(leaf, [&](std::size_t j) {
        if (j <= first || !boxes[j].meets(leaf)) return;
        for (std::size_t i = first; i < std::min(j, first + KdShape::kLeafSize); ++i) {
          if (!boxes[i].meets(boxes[j])) continue;
          const Id a = mesh.in_tree_order(i);
          const Id b = mesh.in_tree_order(j);
          if (faces_meet(placed(mesh, a), placed(mesh, b))) found.insert(found.end(), {a, b});
        }
      });
    }
  });
  std::vector<Id> faces;
  for (const auto& some : by_task) faces.insert(faces.end(), some.begin(), some.end());
  std::ranges::sort(faces);
  faces.erase(std::unique(faces.begin(), faces.end()), faces.end());
  return faces;
}

}  // namespace

bool faces_meet(const PlacedFace& a, const PlacedFace& b) {
  if (a.facet.is_degenerate() || b.facet.is_degenerate()) return false;
  const auto in_a = shared_corners(b.vertices, a.vertices);
  if (is_beside(b, a, in_a)) return false;
  const auto in_b = shared_corners(a.vertices, b.vertices);
  if (is_beside(a, b, in_b)) return false;
  Relation relation = relation_of(b.corners, ThickTriangle(a.corners, kTouching), in_a);
  if (relation == Relation::kNoEdgeTouches) {
    relation = relation_of(a.corners, ThickTriangle(b.corners, kTouching), in_b);
  }
  return relation == Relation::kTouches;
}

std::vector<Id> new_crossing_faces(const IndexedSurface& mesh, const IndexedSurface& source,
                                   double reach, Team& team) {
  std::vector<Id> faces = crossing_faces(mesh, team);
  std::vector<std::optional<bool>> crosses(source.size());  // Tested only where it matters.
  std::erase_if(faces, [&](Id face) {
    team.poll();
    const auto [a, b, c] = mesh.corners(face);
    const Vec<3> centroid = 1.0 / 3 * (a + b + c);
    const double radius = reach * std::sqrt(Shape(a, b, c).longest());
    return source.any_near(Bounds<3>{centroid, centroid}.padded(radius), [&](Id near) {
      if (crosses[near] == false) return false;
      if (source.facet(near).squared_distance(centroid) >= radius * radius) return false;
      if (!crosses[near]) crosses[near] = meets_any(source, near);
      return *crosses[near];
    });
  });
  return faces;
}

}  // namespace geomot
