"""Where the work runs."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import numpy as np

from geomot._base.arrays import Floats, inner
from geomot._base.resources import thread_limit, threads
from geomot._linalg.laplacian import Laplacian, LinearSolution


@dataclass(frozen=True)
class Backend:
    """The threads of this process, which holds all of the sites.

    Newton's and Lloyd's methods work on arrays with an entry for each site. Whatever combines those
    entries goes through these methods, so that a subclass can keep the arrays elsewhere.
    """

    # The limit that was in force when it was made, which later work on a result keeps to.
    workers: int | None = field(default_factory=thread_limit)

    def activated(self) -> AbstractContextManager[None]:
        """Return a block within which kernels keep to `workers`."""
        return threads(self.workers)

    def count(self, values: Floats) -> int:
        """Return the number of entries."""
        return len(values)

    def sum(self, values: Floats) -> float:
        """Return the sum of the entries."""
        return float(np.add.reduce(values, axis=None))

    def min(self, values: Floats) -> float:
        """Return the least entry."""
        return float(values.item(values.argmin()))  # It starts several times sooner than `min`.

    def max(self, values: Floats) -> float:
        """Return the greatest entry."""
        return float(values.item(values.argmax()))

    def inner(self, a: Floats, b: Floats) -> float:
        """Return the dot product."""
        return inner(a, b)

    def rms(self, values: Floats) -> float:
        """Return the root mean square."""
        return math.sqrt(self.inner(values, values) / self.count(values))

    def subsample(self, values: Floats, size: int) -> Floats:
        """Return about `size` rows at even steps, or all of them if they are fewer."""
        return values[:: len(values) // size + 1]

    def solve(self, matrix: Laplacian, rhs: Floats, bounds: Floats) -> LinearSolution:
        """Solve a linear system, until no residual exceeds its bound."""
        return matrix.solve(rhs, bounds)
