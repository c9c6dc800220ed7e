"""A skewed periodic cell of uniform density."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats
from geomot._base.validation import LONGEST, as_floats
from geomot._engine import Density, Frame
from geomot._engine.density import UniformDensity
from geomot.domains.base import Domain

MAX_CONDITION = 1e7  # Of the matrix of periods.


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Torus(Domain):
    """Space with density 1, repeating along the given periods.

    Parameters
    ----------
    vectors : array_like, shape (d, d)
        The periods as rows, with `d` from 1 to 3. They span the unit cell from the origin.

    Examples
    --------
    >>> import geomot as gm
    >>> hexagonal = gm.Torus([[1, 0], [0.5, 0.75**0.5]])
    >>> len(gm.power_diagram(hexagonal, [[0, 0]]).facets)
    3
    """

    vectors: Floats

    def __init__(self, vectors: ArrayLike) -> None:
        periods = as_floats("vectors", vectors, limit=LONGEST)
        if periods.shape not in ((1, 1), (2, 2), (3, 3)):
            raise ValueError(
                f"vectors has shape {periods.shape}; it must be (d, d), with d up to 3"
            )
        sizes = np.linalg.svd(periods, compute_uv=False)
        if sizes[-1] < max(sizes[0] / MAX_CONDITION, 1 / LONGEST):
            raise ValueError("vectors are dependent, or nearly so; they must span a volume")
        self._set(vectors=periods)

    def _make_density(self) -> Density:
        # Cells are cut in the unit cell of the shortest periods that generate the same lattice.
        shortest = abs(self.vectors) if len(self.vectors) == 1 else _reduced(self.vectors)
        return UniformDensity(_spanned(shortest), window=_spanned(self.vectors))

    def __repr__(self) -> str:
        return f"Torus({self.vectors.tolist()})"


def _spanned(edges: Floats) -> Frame:
    return Frame(np.zeros(len(edges)), edges.sum(axis=0), edges, np.ones(len(edges), dtype=bool))


def _reduced(vectors: Floats) -> Floats:
    """Return a Minkowski-reduced basis: no sum of the other vectors shortens any one of them."""
    basis = vectors.copy()
    nearby = np.array(list(product((0, -1, 1), repeat=len(basis) - 1)))
    shortened = True
    while shortened:
        shortened = False
        for k, vector in enumerate(basis):
            others = np.delete(basis, k, axis=0)
            jointly = np.rint(np.linalg.lstsq(others.T, vector, rcond=None)[0]) + nearby
            singly = np.diag(np.rint(others @ vector / (others**2).sum(axis=1)))
            trials = vector - np.r_[jointly, singly, nearby] @ others
            best = trials[(trials**2).sum(axis=1).argmin()]
            if best @ best < (1 - 1e-9) * (vector @ vector):
                basis[k] = best
                shortened = True
    return basis
