"""Static barycenters on a cost matrix, with entropic smoothing, through POT."""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import least_squares
from scipy.sparse.csgraph import csgraph_from_dense, shortest_path
from scipy.spatial.distance import cdist

from geomot._base.arrays import Floats
from geomot._base.resources import check_size
from geomot._base.validation import as_floats, as_number, as_shares, check_not_negative, check_type
from geomot.dynamic.chains import Chain
from geomot.dynamic.results import Coordinates, delivered
from geomot.errors import ConvergenceError
from geomot.spaces.graph import Graph

TOL = 1e-10
MAX_STEPS = 20_000


def cost_matrix(graph: Graph, *, diffusion_time: float | None = None) -> Floats:
    """Return the squared distances between the nodes of a connected graph.

    They follow shortest paths by `lengths`. Given a `diffusion_time`, they are those between the
    densities of the continuous random walk by `conductances`, that long after leaving each node.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.dynamic.cost_matrix(gm.Graph([[0, 1], [1, 2]], lengths=[1, 2]))[0]
    array([0., 1., 9.])
    """
    check_type("graph", graph, Graph, "a Graph")
    count = graph.n_nodes
    check_size("the cost matrix", count**2, 40)
    if diffusion_time is None:
        if graph.lengths is None:
            raise ValueError("the graph has no lengths; give it some, or pass diffusion_time")
        direct = np.full((count, count), np.inf)
        np.minimum.at(direct, tuple(graph.edges.T), graph.lengths)
        costs = (
            shortest_path(csgraph_from_dense(direct, null_value=np.inf), directed=graph.directed)
            ** 2
        )
        if np.isfinite(costs).all():
            return costs
    elif not (chain := Chain(graph, {"nodes": np.ones(count)}, "arithmetic")).labels.any():
        links = sparse.coo_array(
            (chain.conductances * chain.carries, tuple(chain.edges.T)), (count, count)
        )
        scale = np.where(chain.volumes > 0, chain.volumes, 1) ** -0.5
        laplacian = sparse.csgraph.laplacian((links + links.T).toarray())
        rates, modes = np.linalg.eigh(scale[:, None] * laplacian * scale)
        places = (
            scale[:, None]
            * modes
            * np.exp(-as_number("diffusion_time", diffusion_time) * abs(rates))
        )
        return cdist(places, places, "sqeuclidean")
    raise ValueError("the graph is not connected; each node must be reached from every other")


def entropic_barycenter(
    costs: ArrayLike, references: ArrayLike, coordinates: ArrayLike | None = None, *, reg: float
) -> Floats:
    """Return the entropic barycenter of references, with all totals scaled to 1.

    Parameters
    ----------
    costs : array_like, shape (n, n)
    references : array_like, shape (k, n)
    coordinates : array_like, shape (k,), optional
        Relative weights; equal by default.
    reg : float
        The weight of the entropy, in the units of `costs`.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.dynamic.entropic_barycenter([[0, 1], [1, 0]], [[1, 0], [0, 1]], reg=0.1)
    array([0.5, 0.5])
    """
    synthesize, (count, _) = _synthesizer(costs, references, reg)
    return synthesize(as_shares(coordinates, count, "coordinates"))


def entropic_coordinates(
    costs: ArrayLike, references: ArrayLike, measure: ArrayLike, *, reg: float
) -> Coordinates:
    """Find the weights whose `entropic_barycenter` is nearest to `measure`, in least squares.

    The search starts from equal weights, and ends at a local minimum.

    Examples
    --------
    >>> import geomot as gm
    >>> costs, ends = [[0, 1], [1, 0]], [[1, 0], [0, 1]]
    >>> gm.dynamic.entropic_coordinates(costs, ends, [1, 1], reg=1).coordinates.round(3)
    array([0.5, 0.5])
    """
    synthesize, (count, size) = _synthesizer(costs, references, reg)
    target = as_shares(measure, size, "measure")
    fit = least_squares(
        lambda x: np.r_[synthesize(x / x.sum()) - target, x.sum() - 1] * np.sqrt(size),
        np.full(count, 1 / count),
        bounds=(0, np.inf),
        diff_step=1e-5,
        gtol=1e-12,
    )
    residual = float(np.linalg.norm(fit.fun[:-1]) / np.sqrt(size))
    return delivered(Coordinates(fit.x / fit.x.sum(), residual, fit.success), 1e-8)


def _synthesizer(
    costs: ArrayLike, references: ArrayLike, reg: float
) -> tuple[Callable[[Floats], Floats], tuple[int, ...]]:
    from ot.bregman import barycenter

    matrix = check_not_negative("costs", as_floats("costs", costs))
    rows = as_floats("references", references)
    if rows.ndim != 2 or not len(rows) or matrix.shape != rows.shape[1:] * 2:
        raise ValueError(
            f"costs has shape {matrix.shape} and references {rows.shape}; "
            "they must be (n, n) and (k, n)"
        )
    columns = np.transpose(
        [as_shares(row, len(row), f"references[{k}]") for k, row in enumerate(rows)]
    )
    matrix = matrix / as_number("reg", reg, above=1e-12 * matrix.max())
    # Plain scaling is many times faster than the logarithmic form, until its kernel underflows.
    method = "sinkhorn" if matrix.max() < 200 else "sinkhorn_log"

    def synthesize(weights: Floats) -> Floats:
        with warnings.catch_warnings(action="ignore"):
            masses, log = barycenter(
                columns, matrix, 1.0, weights, method, MAX_STEPS, TOL, log=True, warn=False
            )
        if not log["err"][-1] <= TOL:
            raise ConvergenceError(
                f"Sinkhorn's iteration did not settle; raise reg={reg:g}", masses
            )
        return masses / masses.sum()

    return synthesize, rows.shape
