"""Labels pixels and voxels with their cells."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices
from geomot._base.resources import thread_count
from geomot.diagrams.tessellation import Tessellation

CHUNK = 2**18  # Pixels whose centres are held at once.
BYTES_PER_PIXEL = 6
MAX_WALKED_PERIODS = 3.5  # A walk counts the periods that it crosses, and has room for only a few.


def label_faces(tessellation: Tessellation) -> Indices:
    """Return the row of the cell at the centroid of each face of a surface."""
    centroids = tessellation.engine.density.face_centroids()
    if centroids is None:
        raise ValueError("shape is missing; give a number of pixels for each axis")
    return tessellation.locate(centroids)


def label_pixels(tessellation: Tessellation, shape: tuple[int, ...]) -> NDArray[np.int32]:
    """Return the row of the cell at the centre of each pixel of the domain's window."""
    engine = tessellation.engine
    cells = tessellation.cells
    frame = engine.frame
    density = engine.density
    window = engine.density.window
    if engine.rank < frame.dim:
        raise ValueError("a surface in space fills no voxels; leave out shape to label its faces")
    length = shape[-1]
    step = window.edges[-1] / length
    starts = window.pixel_centres((*shape[:-1], 1)) - 0.5 * (length - 1) * step

    def chunks() -> Iterator[tuple[slice, Floats]]:
        """Yield some scan lines at a time, and the centres of their pixels."""
        n_lines = CHUNK // length + 1
        for first in range(0, len(starts), n_lines):
            lines = slice(first, first + n_lines)
            centres = starts[lines, None] + np.arange(length)[:, None] * step
            yield lines, centres.reshape(-1, frame.dim)

    # Walking from cell to cell along each scan line is far faster than locating each pixel.
    is_short = abs(frame.count_edges(window.edges[-1:])).max() < MAX_WALKED_PERIODS
    if frame.dim > 1 and tessellation.caps is None and is_short:
        rows = tessellation.sites.rows
        labels = cells.kernel.label_rows(frame.wrap(starts), step, length, rows, thread_count())
        labels = labels.reshape(-1, length)
        if density.outline is not None:
            for lines, centres in chunks():
                labels[lines][~density.contains(centres).reshape(-1, length)] = -1
    else:
        labels = np.empty((len(starts), length), dtype=np.int32)
        for lines, centres in chunks():
            labels[lines] = tessellation.locate(centres).reshape(-1, length)
    return labels.reshape(shape)
