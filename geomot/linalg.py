"""Linear systems in graph Laplacians."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geomot import _core
from geomot.arrays import Floats

MAX_CG_STEPS = 200
# Beyond this a factorisation may need far more time and memory than the problem itself.
MAX_FACTORED_ENTRIES = 200_000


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

    def solve(self, rhs: Floats, bounds: Floats, workers: int) -> Floats:
        """Solve until no residual exceeds its bound, or as nearly as can be done.

        Without leaks, `rhs` must add up to zero, and the result is one of the solutions.
        """
        solution, _, excess = _core.solve_laplacian(
            self.starts, self.columns, self.values, self.leaks, rhs, bounds, MAX_CG_STEPS, workers
        )
        if not excess <= 1 and len(self.values) <= MAX_FACTORED_ENTRIES:
            return self._factor_and_solve(rhs)
        return solution

    def _factor_and_solve(self, rhs: Floats) -> Floats:
        from scipy import sparse
        from scipy.sparse.linalg import splu

        size = len(rhs)
        edges = sparse.csr_array(
            (self.values.astype(float), self.columns, self.starts), (size, size)
        )
        # A leak at the level of rounding grounds every component.
        diagonal = (edges.sum(axis=1) + self.leaks) * (1 + 1e-14)
        matrix = sparse.diags_array(np.where(diagonal > 0, diagonal, 1.0)) - edges
        solution: Floats = splu(matrix.tocsc(), permc_spec="MMD_AT_PLUS_A").solve(rhs)
        return solution
