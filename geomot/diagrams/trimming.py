"""Cuts convex cells to their balls, and to the outline of a region or solid."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices, spatial_order
from geomot._base.resources import check_size
from geomot._mesh.polygons import areal, ring_edges
from geomot._mesh.shells import as_manifold

# A circle becomes a polygon of four times this many sides, and a sphere has this many round it.
SEGMENTS = 64
# It is not worth cropping the outline for so few cells, or if it has so few walls.
FEW_CELLS = 8
FEW_WALLS = 200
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

    def crop(shape: Any, box: Floats) -> Any:
        return areal(shapely.intersection([shape], shapely.box(*box.ravel())))[0]

    points, starts, _ = ring_edges(np.array([outline]))
    boxes = np.nan_to_num(shapely.bounds(polygons), nan=0.0).reshape(-1, 2, 2)
    trimmed = polygons.copy()
    for rows, near in _groups(boxes, points[np.c_[starts, starts + 1]], outline, crop):
        trimmed[rows] = areal(shapely.intersection(polygons[rows], near))
    return trimmed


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
        groups = _groups(boxes, outline[0][outline[1]], as_manifold(*outline), crop)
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


def _groups(
    boxes: Floats, walls: Floats, shape: Any, crop: Callable[[Any, Floats], Any]
) -> Iterator[tuple[Indices, Any]]:
    """Yield cells that lie close together, each group with the part of a shape that is near it.

    A cut takes time in proportion to the whole shape. Cropping leaves whole every wall that a cell
    of the group may meet, so that neighbours in other groups cut it at the same points.
    """

    def descend(rows: Indices, spans: Floats, shape: Any) -> Iterator[tuple[Indices, Any]]:
        if len(rows) <= FEW_CELLS or len(spans) <= FEW_WALLS:
            yield rows, shape
            return
        half = 2 ** ((len(rows) - 1).bit_length() - 1)
        for some in (rows[:half], rows[half:]):
            lower = boxes[some, 0].min(axis=0)
            upper = boxes[some, 1].max(axis=0)
            margin = 0.01 * (upper - lower).max()
            is_near = (spans[:, 0] <= upper + margin) & (spans[:, 1] >= lower - margin)
            near = spans[is_near.all(axis=1)]
            reached = np.r_[near.reshape(-1, len(lower)), [lower, upper]]
            box = np.array([reached.min(axis=0) - margin, reached.max(axis=0) + margin])
            yield from descend(some, near, crop(shape, box) if margin else shape)

    spans = np.stack([walls.min(axis=1), walls.max(axis=1)], axis=1)
    return descend(spatial_order(boxes.mean(axis=1)), spans, shape)
