"""Labels pixels and voxels with their cells."""

import math

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Indices
from geomot._base.resources import thread_count
from geomot._engine.walls import WalledDensity
from geomot.diagrams.tessellation import Tessellation

CHUNK = 2**18  # Pixels whose centres are held at once.
BYTES_PER_PIXEL = 6
MAX_WALKED_PERIODS = 3.5  # A walk counts the periods that it crosses, and has room for only a few.
# Finding the cell at the start of a scan line takes as long as walking through this many cells,
CELLS_PER_START = 8
# and labelling a pixel that is not next to the last in memory as this many.
CELLS_PER_STRIDE = 0.02


def label_faces(tessellation: Tessellation) -> Indices:
    """Return the row of the cell at the centroid of each face of a surface."""
    centroids = tessellation.engine.density.face_centroids()
    if centroids is None:
        raise ValueError("shape is missing; give a number of pixels for each axis")
    return tessellation.locate(centroids)


def label_pixels(tessellation: Tessellation, shape: tuple[int, ...]) -> NDArray[np.int32]:
    """Return the row of the cell at the centre of each pixel of the domain's window."""
    engine = tessellation.engine
    frame = engine.frame
    density = engine.density
    window = density.window
    if engine.rank < frame.dim:
        raise ValueError("a surface in space fills no voxels; leave out shape to label its faces")
    axis = _scan_axis(tessellation, shape)
    if axis is None:
        return _locate_pixels(tessellation, shape)
    length = shape[axis]
    stride = math.prod(shape[axis + 1 :])
    step = window.edges[axis] / length
    starts = window.pixel_centres((*shape[:axis], 1, *shape[axis + 1 :]))
    starts -= 0.5 * (length - 1) * step
    labels = tessellation.cells.kernel.label_rows(
        frame.wrap(starts), step, length, stride, tessellation.sites.rows, thread_count()
    ).reshape(-1, length, stride)
    if isinstance(density, WalledDensity):
        is_outside = np.empty((len(starts), length), dtype=bool)
        n_lines = CHUNK // length + 1
        for first in range(0, len(starts), n_lines):
            lines = slice(first, first + n_lines)
            is_outside[lines] = ~density.contains_rows(starts[lines], axis, step[axis], length)
        np.copyto(labels, -1, where=is_outside.reshape(-1, stride, length).swapaxes(1, 2))
    return labels.reshape(shape)


def _scan_axis(tessellation: Tessellation, shape: tuple[int, ...]) -> int | None:
    """Return the axis along which a walk from cell to cell is fastest, if any can be walked."""
    frame = tessellation.engine.frame
    edges = tessellation.engine.density.window.edges
    is_short = abs(frame.count_edges(edges)).max(axis=1) < MAX_WALKED_PERIODS
    if frame.dim == 1 or tessellation.caps is not None or not is_short.any():
        return None
    # Cells are no wider than the frame, so in a slab or a rod they are flat or long.
    sides = np.linalg.norm(edges, axis=1)
    spans = np.cumprod(np.sort(sides)[::-1]) / len(tessellation.sites.points)
    cell_width = (spans ** (1 / np.arange(1, frame.dim + 1))).max()
    costs = (CELLS_PER_START + sides / cell_width) / shape
    costs[:-1] += CELLS_PER_STRIDE
    return int(np.where(is_short, costs, np.inf).argmin())


def _locate_pixels(tessellation: Tessellation, shape: tuple[int, ...]) -> NDArray[np.int32]:
    window = tessellation.engine.density.window
    labels = np.empty(math.prod(shape), dtype=np.int32)
    for first in range(0, len(labels), CHUNK):
        pixels = np.arange(first, min(first + CHUNK, len(labels)))
        places = (np.stack(np.unravel_index(pixels, shape), axis=1) + 0.5) / shape
        labels[pixels] = tessellation.locate(window.origin + window.combine_edges(places))
    return labels.reshape(shape)
