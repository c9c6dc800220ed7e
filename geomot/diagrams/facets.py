"""The contacts between cells."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from geomot._base.arrays import Floats, Indices
from geomot._base.immutable import Immutable
from geomot._engine.cells import Contacts
from geomot.diagrams.tessellation import Tessellation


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

    def __len__(self) -> int:
        return len(self.sizes)

    def __repr__(self) -> str:
        return f"Facets({len(self)} contacts)"


def list_facets(tessellation: Tessellation, points: Floats) -> Facets:
    """List the contacts of a tessellation, for the user's points as they were given."""
    frame = tessellation.engine.frame
    window = tessellation.engine.density.window
    contacts = tessellation.cells.contacts()
    if not contacts.sizes.all():
        contacts = Contacts._make(column[contacts.sizes > 0] for column in contacts)
    first, second = tessellation.sites.rows[contacts.pairs].T
    shifts = np.zeros(contacts.shifts.shape, dtype=np.int64)
    if frame.periodic.any():
        periods = np.rint(window.count_edges(frame.edges)).astype(np.int64)
        turns = np.rint(window.count_edges(points - frame.wrap(points))).astype(np.int64)
        shifts[:] = contacts.shifts if window is frame else contacts.shifts @ periods
        if turns.any():
            shifts += turns.take(first, axis=0) - turns.take(second, axis=0)
        shifts *= np.where(first > second, -1, 1)[:, None]
    ordered = np.stack([np.minimum(first, second), np.maximum(first, second)], axis=1)
    return Facets(cells=ordered, shifts=shifts, sizes=contacts.sizes, distances=contacts.distances)


def adjacency_of(facets: Facets, count: int) -> sparse.csr_array:
    """Add up the sizes into a symmetric matrix with an empty diagonal."""
    kept = facets.cells[:, 0] != facets.cells[:, 1]
    upper = sparse.csr_array((facets.sizes[kept], tuple(facets.cells[kept].T)), (count, count))
    return upper + upper.T
