"""The contacts between cells."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from geomot.arrays import Floats, Indices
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
        The first point faces the second moved by this many periods along each axis.
    sizes : ndarray, shape (m,)
        The length or area of the facet inside the domain.
    masses : ndarray, shape (m,)
        The integral of the density over it.
    distances : ndarray, shape (m,)
        The distance between the two points that face each other.
    """

    cells: Indices
    shifts: NDArray[np.int64]
    sizes: Floats
    masses: Floats
    distances: Floats

    def __len__(self) -> int:
        return len(self.sizes)

    def __repr__(self) -> str:
        return f"Facets({len(self)} contacts)"

    def to_matrix(self, values: Floats, count: int) -> sparse.csr_array:
        """Add up one value for each facet into a symmetric matrix with an empty diagonal."""
        kept = (self.cells[:, 0] != self.cells[:, 1]) & (values != 0)
        upper = sparse.csr_array((values[kept], tuple(self.cells[kept].T)), shape=(count, count))
        return upper + upper.T
