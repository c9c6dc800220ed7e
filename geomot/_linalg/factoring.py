"""Sparse LDLᵀ factorisation of systems whose pattern is fixed while their values change.

METIS orders the pattern once, by nested dissection. The kernel is supernodal, and does not pivot.
"""

import copy
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from geomot import _core
from geomot._base.arrays import Floats, Indices, group_sums, largest_in_groups
from geomot._base.resources import MAX_COUNT, check_size, thread_count

MOST_BANDED = 2500  # With fewer unknowns, nested dissection takes longer than it saves.
BYTES_PER_ENTRY = 24  # Of the factor, with the dense fronts that make it.


class Pattern:
    """Entries ``(first[k], second[k])`` of one triangle, in any order. Repeats add up.

    `ranks` says when each unknown is eliminated. It is worked out if it is not given.
    """

    def __init__(
        self, count: int, first: Indices, second: Indices, ranks: Indices | None = None
    ) -> None:
        keys = np.maximum(first, second).astype(np.int64) * count + np.minimum(first, second)
        keys, slots = np.unique(np.r_[np.arange(count) * (count + 1), keys], return_inverse=True)
        self._diagonal = slots[:count]
        self._slots = slots[count:]
        self._columns, self._rows = np.divmod(keys, count)
        starts = np.r_[0, self._diagonal + 1]
        self._matrix = sparse.csc_array((np.ones(len(keys)), self._rows, starts), (count, count))
        self.ranks = self._ordering() if ranks is None else ranks
        self._factors = _core.Factors(self._rows, self._columns, self.ranks, MAX_COUNT)
        check_size("the factored system", len(self._factors), BYTES_PER_ENTRY)

    def fresh(self) -> Self:
        """Return another matrix of this pattern. They share the ordering and symbolic analysis."""
        check_size("the factored system", len(self._factors), BYTES_PER_ENTRY)
        other = copy.copy(self)
        other._matrix = copy.copy(self._matrix)
        other._factors = self._factors.fresh()
        return other

    def _ordering(self) -> Indices:
        upper = sparse.triu(self._matrix, k=1, format="csr")
        graph = upper + upper.T
        if graph.shape[0] <= MOST_BANDED:
            return np.argsort(reverse_cuthill_mckee(graph, symmetric_mode=True))
        import pymetis

        adjacency = pymetis.CSRAdjacency(graph.indptr, graph.indices)
        return np.asarray(pymetis.nested_dissection(adjacency, options=pymetis.Options(niter=1))[1])

    def assemble(self, values: Floats, diagonal: Floats) -> None:
        """Set the matrix to the sum of the entries and a diagonal."""
        self._matrix.data = group_sums(self._slots, values, len(self._rows))
        self._matrix.data[self._diagonal] += diagonal

    def factor_laplacian(self, conductances: Floats, labels: Indices) -> None:
        """Factor the Laplacian of the entries, given the component of each node.

        The best connected node of each component is grounded, which leaves the solutions for
        sources that sum to zero as they are.
        """
        sums = -group_sums(self._slots, conductances, len(self._rows))
        sums[self._diagonal] = 0
        degrees = -sum(group_sums(ends, sums, len(labels)) for ends in (self._rows, self._columns))
        diagonal = np.asarray(degrees)
        grounded = largest_in_groups(labels, diagonal)
        diagonal[grounded] += np.where(diagonal[grounded] > 0, diagonal[grounded], 1)
        sums[self._diagonal] = diagonal
        self._matrix.data = sums
        self.factor()

    def factor(self) -> None:
        """Factor the matrix, which must be positive definite or quasi-definite."""
        self._factors.factor(self._matrix.data, thread_count())

    def solve(self, sources: Floats) -> Floats:
        """Solve with the last matrix that was factored."""
        return self._factors.solve(sources)

    def times(self, vector: Floats) -> Floats:
        """Multiply by the matrix."""
        upper = self._matrix
        return upper @ vector + upper.T @ vector - upper.data[self._diagonal] * vector
