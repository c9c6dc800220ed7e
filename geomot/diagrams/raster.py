"""Labels pixels and voxels with their cells."""

import numpy as np
from numpy.typing import NDArray

from geomot.diagrams.layout import Layout
from geomot.domains.grid import pixel_centres

CHUNK = 2**18  # Pixels whose centres are held at once.


def label_pixels(layout: Layout, shape: tuple[int, ...]) -> NDArray[np.int32]:
    """Return the row of the cell at the centre of each pixel of the domain's window."""
    domain, window = layout.domain, layout.domain.window
    length = shape[-1]
    step = window.edges[-1] / length
    starts = pixel_centres(window, (*shape[:-1], 1)) - 0.5 * (length - 1) * step

    # A walk counts the periods that it crosses, and has room for only a few.
    is_short = abs(domain.frame.count_edges(window.edges[-1:])).max() < 3.5
    walkable = domain.dim > 1 and layout.caps is None and is_short
    if walkable:
        diagram, rows = layout.evaluation.diagram, layout.sites.rows
        labels = diagram.label_rows(
            domain.frame.wrap(starts), step, length, rows, layout.workers
        ).reshape(-1, length)
        if domain.outline is None:
            return labels.reshape(shape)
    else:
        labels = np.empty((len(starts), length), dtype=np.int32)

    for first in range(0, len(starts), CHUNK // length + 1):
        chunk = slice(first, first + CHUNK // length + 1)
        centres = (starts[chunk, None] + np.arange(length)[:, None] * step).reshape(-1, domain.dim)
        if walkable:
            labels[chunk][~domain.contains(centres).reshape(-1, length)] = -1
        else:
            labels[chunk] = layout.locate(centres).reshape(-1, length)
    return labels.reshape(shape)
