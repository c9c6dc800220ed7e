"""Cuts convex cells to their balls, and to the outline of a region or solid."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from geomot._base.arrays import Floats
from geomot._base.resources import check_size
from geomot._mesh.polygons import areal
from geomot._mesh.shells import as_manifold
from geomot.diagrams.cropping import nearby_parts
from geomot.diagrams.overlay import overlay

# A circle becomes a polygon of four times this many sides, and a sphere has this many round it.
SEGMENTS = 64
BYTES_PER_CAPPED_CELL = 300_000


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


def trim_polyhedra(
    hulls: list[Floats], centres: Floats, radii: Floats | None, outline: Any
) -> list[Floats]:
    """As `trim_polygons`, from the corners of each cell to the triangles of what remains."""
    from manifold3d import Manifold

    def crop(shape: Any, box: Floats) -> Any:
        return shape ^ Manifold.cube(box[1] - box[0]).translate(box[0])

    check_size(
        "the list of capped cells", 0 if radii is None else len(hulls), BYTES_PER_CAPPED_CELL
    )
    groups: Any = [(range(len(hulls)), None)]
    if outline is not None:
        boxes = np.array([[points.min(axis=0), points.max(axis=0)] for points in hulls])
        groups = nearby_parts(boxes, outline[0][outline[1]], as_manifold(*outline), crop)
    ball = Manifold.sphere(1.0, SEGMENTS)
    trimmed = hulls.copy()
    for rows, near in groups:
        for row in rows:
            piece = Manifold.hull_points(hulls[row])
            if radii is not None:
                piece ^= ball.scale([radii[row]] * 3).translate(centres[row])
            mesh = (piece if near is None else piece ^ near).to_mesh64()
            trimmed[row] = np.asarray(mesh.vert_properties)[np.asarray(mesh.tri_verts), :3]
    return trimmed
