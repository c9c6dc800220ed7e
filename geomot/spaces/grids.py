"""The pixels or voxels of a box, as the nodes of a space."""

import numpy as np

from geomot._base.arrays import Floats, Indices
from geomot.domains import Box


def pixel_sides(box: Box, shape: tuple[int, ...]) -> Floats:
    """Return the sides of a pixel, when an array of masses of this shape fills the box."""
    if len(shape) != box.dim or 0 in shape:
        raise ValueError(f"the masses have shape {shape}; the box needs {box.dim} axes of them")
    return (box.upper - box.lower) / shape


def pixel_neighbours(box: Box, shape: tuple[int, ...]) -> Indices:
    """Return the pixel behind and ahead of each, or itself at a wall, shape (2, axes, pixels)."""
    numbers = np.arange(np.prod(shape)).reshape(shape)
    found = [
        numbers.take(np.arange(count) + step, axis, mode="wrap" if box.periodic[axis] else "clip")
        for step in (-1, 1)
        for axis, count in enumerate(shape)
    ]
    return np.reshape(found, (2, box.dim, -1))
