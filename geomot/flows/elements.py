"""Linear elements: the gradient of a function on nodes, and systems on its fixed pattern."""

from itertools import combinations

import numpy as np
from scipy import sparse

from geomot._base.arrays import Floats, Indices
from geomot._linalg.factoring import Pattern

PROJECTIONS = 2  # The second is a step of iterative refinement.


class Elements:
    """Each element has d + 1 nodes and a vector of d components, which run along the first axis.

    Nothing changes after construction, so threads may share one.

    Parameters
    ----------
    corners : shape (d + 1, m)
        The nodes of each element.
    slopes : shape (d + 1, d, m)
        The gradient of the function that is 1 at each corner and 0 at the others.
    sizes : shape (m,)
    labels : shape (n,)
        For each node, the lowest in its component.
    ranks : shape (n,), optional
        When each node is eliminated, if a good order is known.
    """

    def __init__(
        self,
        corners: Indices,
        slopes: Floats,
        sizes: Floats,
        labels: Indices,
        ranks: Indices | None = None,
    ) -> None:
        self.corners = corners
        self.slopes = slopes
        self.sizes = sizes
        self.labels = labels
        _, dim, count = slopes.shape
        columns = np.tile(corners.T, (dim, 1)).ravel()
        starts = np.arange(dim * count + 1) * (dim + 1)
        entries = slopes.transpose(1, 2, 0).ravel()
        self._gradient = sparse.csr_array((entries, columns, starts), (dim * count, len(labels)))

        self._pairs = list(combinations(range(dim + 1), 2))
        self._products = np.array([dots(slopes[i], slopes[j]) for i, j in self._pairs])
        first, second = corners[np.transpose(self._pairs)].reshape(2, -1)
        self._laplacian = Pattern(len(labels), first, second, ranks)
        self.ranks = self._laplacian.ranks
        self.factor(self._laplacian, sizes)

    def gradient(self, potential: Floats) -> Floats:
        """Return a vector for each element."""
        return (self._gradient @ potential).reshape(self.slopes.shape[1:])

    def inflow(self, vectors: Floats) -> Floats:
        """Apply the transpose of the gradient."""
        return self._gradient.T @ vectors.ravel()

    def new_system(self) -> Pattern:
        """Return a matrix for `factor` to fill, which belongs to the caller alone."""
        return self._laplacian.fresh()

    def factor(self, system: Pattern, weights: Floats, stretch: Floats | None = None) -> None:
        """Factor the Laplacian whose conductivity is ``weights * (I + outer(stretch))``."""
        products = self._products
        if stretch is not None:
            along = [dots(slope, stretch) for slope in self.slopes]
            products = products + np.array([along[i] * along[j] for i, j in self._pairs])
        system.factor_laplacian((-weights * products).ravel(), self.labels)

    def made_feasible(self, vectors: Floats, excess: Floats) -> Floats:
        """Return the nearest vectors whose inflow is `excess`."""
        for _ in range(PROJECTIONS):
            correction = self._laplacian.solve(excess - self.inflow(vectors))
            vectors = vectors + self.sizes * self.gradient(correction)
        return vectors


def dots(a: Floats, b: Floats) -> Floats:
    """Return the dot products of vectors that run along the first axis."""
    return np.einsum("i...,i...->...", a, b)


def norms(a: Floats) -> Floats:
    """Return the lengths of vectors that run along the first axis."""
    return np.sqrt(dots(a, a))
