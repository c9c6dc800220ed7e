"""Squared distances between the nodes of a graph."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import laplacian, shortest_path
from scipy.spatial.distance import pdist, squareform

from geomot._base.arrays import Floats
from geomot._base.resources import check_size, honours_workers
from geomot._base.validation import as_number, check_type
from geomot.dynamic.chains import Chain
from geomot.spaces.graph import Graph

NOT_CONNECTED = "the graph is not connected; each node must be reached from every other"
BYTES_PER_PAIR = 40
STATIONARY_RATE = 3  # The walk's rates of decay are at most 2, so a mode with this one comes last.


@honours_workers
def cost_matrix(
    graph: Graph, *, diffusion_time: float | None = None, workers: int | None = None
) -> Floats:
    """Return the squared distances between the nodes of a connected graph.

    Parameters
    ----------
    graph : Graph
        By default, distances follow its shortest paths by `lengths`.
    diffusion_time : float, optional
        Take diffusion distances instead: those between the densities of the continuous random
        walk by `conductances`, this long after leaving each node.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    ndarray, shape (n, n)
        Row `i` holds the costs from node `i`.

    References
    ----------
    Coifman and Lafon (2006), Diffusion maps.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.dynamic.cost_matrix(gm.Graph([[0, 1], [1, 2]], lengths=[1, 2]))[0]
    array([0., 1., 9.])
    """
    check_type("graph", graph, Graph, "a Graph")
    check_size("the cost matrix", graph.n_nodes**2, BYTES_PER_PAIR)
    if diffusion_time is None:
        return _by_shortest_paths(graph)
    return _by_diffusion(graph, as_number("diffusion_time", diffusion_time))


def _by_shortest_paths(graph: Graph) -> Floats:
    if graph.lengths is None:
        raise ValueError("the graph has no lengths; give it some, or pass diffusion_time")
    # A sparse array would add up repeated edges, of which only the shortest counts.
    order = np.argsort(graph.lengths)
    pairs, firsts = np.unique(graph.edges[order], axis=0, return_index=True)
    ends = tuple(pairs.T.astype(np.int32))
    direct = sparse.csr_array((graph.lengths[order[firsts]], ends), (graph.n_nodes,) * 2)
    distances = shortest_path(direct, directed=graph.directed)
    if np.isinf(distances).any():
        raise ValueError(NOT_CONNECTED)
    return distances**2


def _by_diffusion(graph: Graph, time: float) -> Floats:
    count = graph.n_nodes
    chain = Chain(graph, {"nodes": np.ones(count)}, mean="arithmetic")
    if chain.labels.any():
        raise ValueError(NOT_CONNECTED)
    adjacency = sparse.coo_array(
        (chain.conductances * chain.conducts, tuple(chain.edges.T)), (count, count)
    )
    scale = np.where(chain.volumes > 0, chain.volumes, 1)[:, None] ** -0.5
    symmetric = scale * laplacian((adjacency + adjacency.T).toarray()) * scale.T
    # The stationary mode is the same at every node, and its rounding would drown those that decay.
    # So it is given a rate that sets it apart, and is then left out.
    rates, modes = np.linalg.eigh(symmetric + STATIONARY_RATE / np.outer(scale, scale))
    diffusion_map = scale * modes[:, :-1] * np.exp(-time * abs(rates[:-1]))
    return squareform(pdist(diffusion_map, "sqeuclidean"))
