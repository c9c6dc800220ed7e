"""The space of network problems."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import TINY, Floats, Indices
from geomot._base.immutable import Immutable
from geomot._base.resources import MAX_COUNT, check_size
from geomot._base.validation import (
    LONGEST,
    as_count,
    as_floats,
    as_numbers,
    as_vector,
    check_not_negative,
    check_type,
    refuse_entries,
)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Graph(Immutable):
    """Nodes joined by edges. Repeated edges, loops and several components are allowed.

    Parameters
    ----------
    edges : array_like of int, shape (m, 2)
        The nodes that each edge runs from and to, numbered from 0.
    lengths : array_like, shape (m,), optional
        The cost of moving a unit of mass along each edge. Flows need them.
    conductances : array_like, shape (m,), optional
        How readily each edge carries a random walk. They never stand in for lengths.
    n_nodes : int, optional
        By default, one more than the highest node in `edges`.
    directed : bool
        Whether edges are one-way.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.Graph([[0, 1], [1, 2]], lengths=[0.3, 0.7])
    Graph(3 nodes, 2 edges, directed=False)
    """

    edges: Indices
    lengths: Floats | None
    conductances: Floats | None
    n_nodes: int
    directed: bool

    def __init__(
        self,
        edges: ArrayLike,
        *,
        lengths: ArrayLike | None = None,
        conductances: ArrayLike | None = None,
        n_nodes: int | None = None,
        directed: bool = False,
    ) -> None:
        pairs = as_numbers("edges", edges)
        pairs = pairs if pairs.size else np.empty((0, 2))
        if pairs.ndim != 2 or pairs.shape[1] != 2:
            raise ValueError(f"edges has shape {pairs.shape}; it must have shape (m, 2)")
        limit = MAX_COUNT if n_nodes is None else as_count("n_nodes", n_nodes)
        bad = ~((pairs >= 0) & (pairs < limit) & (np.floor(pairs) == pairs))
        refuse_entries("edges", pairs, bad, f"it must be a node number from 0 to {limit - 1}")
        count = int(pairs.max(initial=0)) + 1 if n_nodes is None else limit
        check_size("the list of nodes", count, 200)
        self._set(edges=pairs.astype(np.int64), n_nodes=count, directed=bool(directed))
        for name, values in (("lengths", lengths), ("conductances", conductances)):
            checked = None
            if values is not None:
                checked = as_vector(name, values, len(pairs), limit=LONGEST)
                check_not_negative(name, checked)
            self._set(**{name: checked})

    @classmethod
    def from_sparse(cls, matrix: Any, *, directed: bool = False) -> Self:
        """Make an edge of each stored entry of a SciPy sparse array of lengths, zeros included.

        Parameters
        ----------
        matrix : scipy.sparse array, shape (n, n)
            The zeros that pad the blocks of the BSR format are no edges.
        directed : bool

        Returns
        -------
        Graph
        """
        from scipy import sparse

        check_type("matrix", matrix, sparse.sparray | sparse.spmatrix, "a SciPy sparse array")
        if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"the sparse array has shape {matrix.shape}; it must be square")
        entries = matrix.tocoo(copy=True)
        entries.sum_duplicates()
        if matrix.format == "bsr":
            entries.eliminate_zeros()
        edges = np.c_[entries.row, entries.col]
        return cls(edges, lengths=entries.data, n_nodes=matrix.shape[0], directed=directed)

    @classmethod
    def from_kernel(cls, kernel: Any) -> Self:
        """Make the graph whose random walk is a reversible Markov kernel, dense or sparse.

        The conductance of an edge is the stationary probability of a step along it.

        Parameters
        ----------
        kernel : array_like or scipy.sparse array, shape (n, n)
            The probability of a step from each row to each column.

        Returns
        -------
        Graph
        """
        from scipy import sparse
        from scipy.sparse.csgraph import breadth_first_order

        if len(shape := np.shape(kernel)) != 2 or shape[0] != shape[1]:
            raise ValueError(f"kernel has shape {shape}; it must be square")
        matrix = sparse.csr_array(
            kernel if sparse.issparse(kernel) else as_floats("kernel", kernel)
        )
        rates = check_not_negative("kernel entries", as_floats("kernel entries", matrix.data))
        count = matrix.shape[0]
        sums = matrix.sum(axis=-1)
        refuse_entries("row sums", sums, abs(sums - 1) > 1e-6, "each row of kernel must sum to 1")
        order, parents = breadth_first_order((matrix > 0) * (matrix.T > 0), 0)
        if len(order) < count:
            raise ValueError("kernel does not link every state to state 0 by steps that reverse")
        children = order[1:]
        logs = np.zeros(count)
        gains = (
            matrix[parents[children], children] / matrix[children, parents[children]]
            if count > 1
            else []
        )
        for child, gain in zip(children, np.log(gains), strict=True):
            logs[child] = logs[parents[child]] + gain
        stationary = np.exp(logs - logs.max())
        if stationary.min() < TINY:
            raise ValueError(
                f"kernel makes state {logs.argmin()} over 1e300 times rarer than state "
                f"{logs.argmax()}; leave out the rarest states"
            )
        steps = matrix.astype(float)
        steps.data = rates * (stationary / stationary.sum()).repeat(np.diff(matrix.indptr))
        if (abs(steps - steps.T) - 1e-5 * steps).max() > 0:
            raise ValueError("kernel is not reversible; it must satisfy detailed balance")
        upper = sparse.triu(steps + steps.T, format="coo")
        return cls(np.c_[upper.row, upper.col], conductances=upper.data / 2, n_nodes=count)

    def __repr__(self) -> str:
        return f"Graph({self.n_nodes:,} nodes, {len(self.edges):,} edges, directed={self.directed})"
