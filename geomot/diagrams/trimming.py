"""Cuts convex cells to their discs, and to the outline of a region or solid."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices
from geomot._mesh.polygons import areal
from geomot._mesh.shells import as_manifold
from geomot.diagrams.capping import SEGMENTS
from geomot.diagrams.cropping import nearby_parts
from geomot.diagrams.overlay import overlay


def trim_polygons(
    polygons: NDArray[Any], centres: Floats, radii: Floats | None, outline: Any
) -> NDArray[Any]:
    """Return the part of each polygon that is in its disc and in the outline, if there are any."""
    if radii is not None:
        discs = shapely.buffer(shapely.points(centres), radii, quad_segs=SEGMENTS)
        polygons = areal(shapely.intersection(polygons, discs))
    if outline is None or not len(polygons):
        return polygons

    return overlay(polygons, outline)


def trim_polyhedra(hulls: list[Floats], vertices: Floats, faces: Indices) -> list[Floats]:
    """Return the triangles of what a closed mesh holds of each cell, given by its corners."""
    from manifold3d import Manifold

    def crop(shape: Any, box: Floats) -> Any:
        return shape ^ Manifold.cube(box[1] - box[0]).translate(box[0])

    boxes = np.array([[points.min(axis=0), points.max(axis=0)] for points in hulls])
    trimmed = hulls.copy()
    for rows, near in nearby_parts(boxes, vertices[faces], as_manifold(vertices, faces), crop):
        for row in rows:
            mesh = (Manifold.hull_points(hulls[row]) ^ near).to_mesh64()
            trimmed[row] = np.asarray(mesh.vert_properties)[np.asarray(mesh.tri_verts), :3]
    return trimmed
