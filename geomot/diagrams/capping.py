"""The outlines of cells in space that are capped by balls."""

from functools import cache

import numpy as np

from geomot._base.arrays import Floats, Indices
from geomot._base.resources import check_size
from geomot._mesh.shells import as_arrays
from geomot.diagrams.copies import Copies, window_walls
from geomot.diagrams.tessellation import Tessellation

# A circle becomes a polygon of four times this many sides, and a sphere has this many round it.
SEGMENTS = 64
BYTES_PER_CAPPED_CELL = 300_000


def outline_capped(
    tessellation: Tessellation, copies: Copies, parts: Indices, whole: bool
) -> tuple[Floats, Indices, Indices, Indices]:
    """Return vertices relative to the origin, corners, and the size and part of each polygon."""
    assert tessellation.caps is not None
    check_size("the list of capped cells", len(parts), BYTES_PER_CAPPED_CELL)
    window = tessellation.engine.density.window
    sites = copies.sites[parts]
    walls = window_walls(window, ~window.periodic | (not whole))
    radii = np.sqrt(tessellation.caps[sites])
    vertices, corners, sizes, rows = tessellation.cells.kernel.outline_capped(
        sites, copies.shifts[parts], radii, *_unit_ball(), walls, window.origin
    )
    return vertices, corners, sizes, parts[rows]


@cache
def _unit_ball() -> tuple[Floats, Indices]:
    from manifold3d import Manifold

    return as_arrays(Manifold.sphere(1.0, SEGMENTS))
