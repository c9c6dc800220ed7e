"""Linear systems in graph Laplacians."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from geomot import _core
from geomot._base.arrays import Floats, Indices, group_sums
from geomot._base.resources import thread_count

MAX_CG_STEPS = 200
# Beyond this a factorisation may need far more time and memory than the problem itself.
MAX_FACTORED_ENTRIES = 200_000
GROUNDING = 1e-14  # A relative shift at the level of rounding, which makes the matrix definite.


class LinearSolution(NamedTuple):
    """A solution, and whether each entry of its residual was measured to be within its bound."""

    x: Floats
    is_accurate: bool


@dataclass(frozen=True, eq=False)
class Laplacian:
    """A graph Laplacian plus a diagonal.

    ``(A x)[i]`` is ``shifts[i] * x[i]`` + ``value * (x[i] - x[column])`` for each entry in row i.
    The rows are compressed, and symmetric up to rounding.
    """

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[np.floating[Any]]
    shifts: Floats
    # A sequence of similar matrices is solved faster if they share it.
    multigrid: _core.Multigrid = field(default_factory=_core.Multigrid)

    def diagonal(self) -> Floats:
        """Return the diagonal entries, to single precision."""
        filled = np.diff(self.starts) > 0
        sums = self.shifts.copy()
        sums[filled] += np.add.reduceat(self.values, self.starts[:-1][filled])
        return sums

    def solve(self, rhs: Floats, bounds: Floats) -> LinearSolution:
        """Solve until no residual exceeds its bound, or as nearly as can be done.

        The method is conjugate gradients with aggregation multigrid (Notay, 2010). If that misses,
        a small system is factored.

        Without shifts, `rhs` must add up to zero, and the result is one of the solutions.
        """
        x, _, excess = self.multigrid.solve(
            self.starts,
            self.columns,
            self.values,
            self.shifts,
            rhs,
            bounds,
            MAX_CG_STEPS,
            thread_count(),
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
        return self.shifts * x + group_sums(rows, flows, len(x))

    def to_sparse(self, names: Indices, size: int) -> Any:
        """Return it as a SciPy array of this size, in which node `i` is row ``names[i]``."""
        from scipy import sparse

        kept = self.values != 0
        ends = names[self._rows()[kept]], names[self.columns[kept]]
        edges = sparse.csr_array((self.values[kept], ends), shape=(size, size))
        diagonal = edges.sum(axis=1)
        diagonal[names] += self.shifts
        return sparse.diags_array(diagonal, format="csr") - edges

    def _rows(self) -> Indices:
        return np.arange(len(self.shifts)).repeat(np.diff(self.starts))

    def _factor_and_solve(self, rhs: Floats) -> Floats:
        from geomot._linalg.factoring import Pattern

        # Each edge is in two rows, and takes the mean of its two values.
        rows = self._rows()
        halves = self.values.astype(float) * (rows != self.columns) / 2
        degrees = sum(group_sums(ends, halves, len(rhs)) for ends in (rows, self.columns))
        diagonal = (degrees + self.shifts) * (1 + GROUNDING)
        pattern = Pattern(len(rhs), rows, self.columns)
        pattern.assemble(-halves, np.where(diagonal > 0, diagonal, 1.0))
        pattern.factor()
        return pattern.solve(rhs)
