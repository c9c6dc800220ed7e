"""The contacts between cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from geomot.arrays import Floats, Indices
from geomot.diagrams.layout import Layout
from geomot.immutable import Immutable


@dataclass(frozen=True, eq=False, repr=False)
class Facets(Immutable):
    """Each contact between two cells, once.

    Attributes
    ----------
    cells : ndarray of int, shape (m, 2)
        The two rows, the lower first. On a periodic domain a cell can meet itself, and can meet
        another more than once.
    shifts : ndarray of int, shape (m, d)
        The first point faces the second moved by this many of each period.
    sizes : ndarray, shape (m,)
        The length or area of the facet inside the domain. On a line it is 1.
    distances : ndarray, shape (m,)
        The distance between the two points that face each other.
    """

    cells: Indices
    shifts: Indices
    sizes: Floats
    distances: Floats

    @classmethod
    def of(cls, layout: Layout, points: Floats) -> Self:
        """List the contacts of a layout, for the user's points as they were given."""
        found, frame, window = layout.evaluation, layout.domain.frame, layout.domain.window
        pairs, steps, sizes, _, distances = found.diagram.contacts(found.density)
        if not sizes.all():
            kept = sizes > 0
            pairs, steps, sizes, distances = pairs[kept], steps[kept], sizes[kept], distances[kept]
        first, second = layout.sites.rows[pairs].T
        shifts = np.zeros(steps.shape, dtype=np.int64)
        if frame.periodic.any():
            moved = points - frame.wrap(points)
            vectors = frame.combine_edges(steps) + moved[first] - moved[second]
            shifts[:] = np.rint(window.count_edges(vectors))
            shifts[first > second] *= -1
        ordered = np.stack([np.minimum(first, second), np.maximum(first, second)], axis=1)
        return cls(ordered, shifts, sizes, distances)

    def __len__(self) -> int:
        return len(self.sizes)

    def __repr__(self) -> str:
        return f"Facets({len(self)} contacts)"

    def to_adjacency(self, count: int) -> sparse.csr_array:
        """Add up the sizes into a symmetric matrix with an empty diagonal."""
        upper = _off_diagonal(self.sizes, self.cells, count)
        return upper + upper.T


def mass_derivatives(layout: Layout, count: int, radii_follow: bool) -> sparse.csr_array:
    """Return the derivative of the masses by the weights, which may be the squared radii too."""
    found, unit = layout.evaluation, layout.domain.density_unit
    pairs, _, _, masses, distances = found.diagram.contacts(found.density)
    rows = layout.sites.rows[pairs]
    rows, masses = (
        np.sort(rows, axis=1),
        np.where(rows[:, :1] > rows[:, 1:], masses[:, ::-1], masses),
    )
    upper, lower = (_off_diagonal(0.5 * unit * side / distances, rows, count) for side in masses.T)
    coupling = upper + lower.T
    diagonal = coupling.sum(axis=1)
    if radii_follow and layout.caps is not None:
        diagonal[layout.sites.rows] += unit * found.rim_gains(layout.caps)
    return sparse.diags_array(diagonal, format="csr") - coupling


def _off_diagonal(values: Floats, pairs: Indices, count: int) -> sparse.csr_array:
    kept = (pairs[:, 0] != pairs[:, 1]) & (values != 0)
    return sparse.csr_array((values[kept], tuple(pairs[kept].T)), shape=(count, count))
