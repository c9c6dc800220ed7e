"""Crops a large outline to groups of cells, so that each is cut by only a small part of it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from geomot._base.arrays import Floats, Indices, spatial_order

# It is not worth cropping the outline for so few cells, or if it has so few walls.
FEW_CELLS = 8
FEW_WALLS = 200


def nearby_parts(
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
