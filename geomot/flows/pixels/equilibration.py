"""The mass that crosses each side of a pixel, from the flow of bilinear elements.

That flow balances only round each corner. What it leaves over in a quarter of a pixel is passed to
the other quarters round the same corner, by least squares.
"""

import numpy as np

from geomot._base.arrays import Floats, group_sums
from geomot.flows.pixels.multilinear import MultilinearElements

# Of the Laplacians of the 2, 3 or 4 pixels that are joined round a corner. A step of Richardson's
# iteration with each solves those systems exactly.
EIGENVALUES = (4, 3, 2, 1)


def equilibrated(
    elements: MultilinearElements, vectors: Floats, excess: Floats, steps: Floats
) -> Floats:
    """Return the mass from each open pixel to the next, by axis. `excess` is by open pixel too."""
    rows = np.arange(len(elements.corners))
    left_over = np.tile(excess / len(rows), (len(rows), 1))
    for axis, along in enumerate(vectors.reshape(2, len(rows), -1)):
        on_edges = (along + along[rows ^ elements.strides[axis]]) / steps[axis]
        left_over -= (2 * elements.corners[:, [axis]] - 1) * on_edges
    surplus = left_over.ravel()
    behind, ahead = np.hstack(elements.contacts)
    moved = np.zeros(len(behind))
    for eigenvalue in EIGENVALUES:
        step = (surplus[behind] - surplus[ahead]) / eigenvalue
        moved += step
        surplus += group_sums(ahead, step, len(surplus)) - group_sums(behind, step, len(surplus))
    axes = np.repeat([0, 1], [contacts.shape[1] for contacts in elements.contacts])
    return group_sums(2 * (behind % len(excess)) + axes, moved, 2 * len(excess)).reshape(-1, 2)
