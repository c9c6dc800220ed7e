"""How far the formats of single precision move the vertices that are written to them."""

import numpy as np

from geomot._base.arrays import Floats

SINGLE_PRECISION = (".stl", ".glb")
SIGNIFICANT_BITS = 24


def rounding(vertices: Floats) -> float:
    """Return the farthest that single precision moves one of these vertices."""
    return float(np.linalg.norm(vertices.astype(np.float32) - vertices, axis=1).max())


def most_rounding(extents: Floats) -> float:
    """Return the farthest that it can move any point whose coordinates are at most this large."""
    spacings = np.ldexp(1.0, np.frexp(extents)[1] - SIGNIFICANT_BITS)
    return float(np.linalg.norm(spacings / 2))
