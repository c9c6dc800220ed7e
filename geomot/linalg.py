"""Linear systems in graph Laplacians."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from geomot import _core
from geomot.arrays import Floats, Indices, group_sums

MAX_CG_STEPS = 200
# Beyond this a factorisation may need far more time and memory than the problem itself.
MAX_FACTORED_ENTRIES = 200_000
GROUNDING = 1e-14  # A relative leak at the level of rounding, which makes the matrix definite.


class LinearSolution(NamedTuple):
    """A solution, and whether each entry of its residual was measured to be within its bound."""

    x: Floats
    is_accurate: bool


@dataclass(frozen=True, eq=False)
class Laplacian:
    """The matrix with ``(A x)[i] = leaks[i] x[i] + sum of value * (x[i] - x[column])`` over row i.

    The rows are compressed, and symmetric up to rounding.
    """

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[np.float32]
    leaks: Floats

    def diagonal(self) -> Floats:
        """Return the diagonal entries, to single precision."""
        filled = np.diff(self.starts) > 0
        sums = self.leaks.copy()
        sums[filled] += np.add.reduceat(self.values, self.starts[:-1][filled])
        return sums

    def solve(self, rhs: Floats, bounds: Floats, workers: int) -> LinearSolution:
        """Solve until no residual exceeds its bound, or as nearly as can be done.

        Without leaks, `rhs` must add up to zero, and the result is one of the solutions.
        """
        x, _, excess = _core.solve_laplacian(
            self.starts, self.columns, self.values, self.leaks, rhs, bounds, MAX_CG_STEPS, workers
        )
        if not excess <= 1 and len(self.values) <= MAX_FACTORED_ENTRIES:
            factored = self._factor_and_solve(rhs)
            factored_excess = float((abs(self.times(factored) - rhs) / bounds).max())
            if factored_excess < excess or np.isnan(excess):
                return LinearSolution(factored, factored_excess <= 1)
        return LinearSolution(x, excess <= 1)

    def times(self, x: Floats) -> Floats:
        """Multiply a vector by the matrix."""
        rows = self._rows()
        flows = self.values * (x[rows] - x[self.columns])
        return self.leaks * x + group_sums(rows, flows, len(x))

    def _rows(self) -> Indices:
        return np.arange(len(self.leaks)).repeat(np.diff(self.starts))

    def _factor_and_solve(self, rhs: Floats) -> Floats:
        from geomot.factoring import Pattern

        # Each edge is in two rows, and takes the mean of its two values.
        rows = self._rows()
        halves = self.values.astype(float) * (rows != self.columns) / 2
        degrees = sum(group_sums(ends, halves, len(rhs)) for ends in (rows, self.columns))
        diagonal = (degrees + self.leaks) * (1 + GROUNDING)
        pattern = Pattern(len(rhs), rows, self.columns)
        pattern.assemble(-halves, np.where(diagonal > 0, diagonal, 1.0))
        pattern.factor()
        return pattern.solve(rhs)
