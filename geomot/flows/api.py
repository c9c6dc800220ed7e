"""Checks measures, and hands them to the solver for their space."""

from collections.abc import Iterable
from itertools import combinations, permutations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from geomot._base.arrays import Floats, inner
from geomot._base.batches import map_on_threads
from geomot._base.monitoring import Record, convergence, recording
from geomot._base.resources import honours_workers
from geomot._base.validation import as_number, as_numbers
from geomot.domains import Box, Solid
from geomot.domains.mesh_arguments import is_mesh
from geomot.errors import ConvergenceError
from geomot.flows.inputs import mesh_space
from geomot.flows.networks import Network
from geomot.flows.pixels.space import PixelSpace
from geomot.flows.result import Flow
from geomot.flows.space import Solution, Space, Supply
from geomot.spaces.graph import Graph
from geomot.spaces.measures import Measure, listed


@honours_workers
def wasserstein1(
    space: Any,
    a: ArrayLike,
    b: ArrayLike,
    *,
    tol: float = 1e-4,
    normalize: bool = False,
    mask: ArrayLike | None = None,
    discrete: bool = False,
    workers: int | None = None,
    progress: bool = False,
) -> Flow:
    """Find the least mass times distance that turns `a` into `b`, with a certificate.

    Parameters
    ----------
    space : Trimesh, Scene, Solid, (vertices, faces), Box, Graph or SciPy sparse array
        Distance is geodesic on triangles or through tetrahedra, Euclidean in a box, and along edges
        in a graph. A sparse array holds the lengths of undirected edges.
    a, b : array_like
        Masses by vertex, pixel or node, with the same total. Axis `k` of an array of pixels runs
        along axis `k` of the box.
    tol : float
        The largest gap between the bounds, over the upper one. Above 4,096 pixels or faces it is
        that of a discretised problem, and `cost` is within 1%. Graphs are solved exactly.
    normalize : bool
        Scale both totals to 1.
    mask : array_like of bool, optional
        In a box, the pixels that mass may cross. The others must hold zero or NaN.
    discrete : bool
        Solve the plain discrete problem on the pixels or faces, whose value is under the distance.
    workers : int, optional
        The number of threads; see `threads` for the default.
    progress : bool
        Draw a progress bar.

    Returns
    -------
    Flow

    Raises
    ------
    ValueError
        If the totals differ, or some mass cannot reach a target.
    ConvergenceError
        If the gap stays above `tol`. The bounds of its `result` still hold.

    References
    ----------
    M. Beckmann, "A continuous model of transportation", Econometrica 20 (1952).

    Examples
    --------
    >>> import geomot as gm
    >>> path = gm.Graph([[0, 1], [1, 2]], lengths=[1, 4])
    >>> result = gm.wasserstein1(path, [2, 0, 0], [0, 1, 1])
    >>> result.cost, result.flow
    (6.0, array([2., 1.]))
    """
    prepared, measures = _prepare(space, {"a": a, "b": b}, normalize, mask, discrete)
    return _solve(prepared, measures[0], measures[1], as_number("tol", tol, at_most=1), progress)


@honours_workers
def pairwise(
    space: Any,
    measures: Iterable[ArrayLike],
    *,
    tol: float = 1e-4,
    normalize: bool = False,
    mask: ArrayLike | None = None,
    discrete: bool = False,
    workers: int | None = None,
    progress: bool = False,
) -> Floats:
    """Return the matrix of distances from each measure to each other.

    Parameters
    ----------
    space, tol, normalize, mask, discrete
        As in `wasserstein1`.
    measures : sequence of array_like
        Each is as `a` is there.
    workers : int, optional
        The number of threads, which solve a pair each; see `threads` for the default.
    progress : bool
        Draw a progress bar, with a step for each pair.

    Returns
    -------
    ndarray, shape (len(measures), len(measures))

    Examples
    --------
    >>> import geomot as gm
    >>> ring = gm.Graph([[0, 1], [1, 0]], lengths=[1, 4], directed=True)
    >>> gm.flows.pairwise(ring, [[1, 0], [0, 1]])
    array([[0., 1.],
           [4., 0.]])
    """
    tol = as_number("tol", tol, at_most=1)
    prepared, checked = _prepare(space, listed("measures", measures), normalize, mask, discrete)
    one_way = prepared.is_directed
    pairs = list((permutations if one_way else combinations)(range(len(checked)), 2))
    for i, j in pairs:
        prepared.check_balance(checked[i], checked[j])
    costs = np.zeros((len(checked), len(checked)))
    with recording("pairwise", progress) as (record, _):

        def measure(pair: tuple[int, ...]) -> None:
            found = _solve(prepared, checked[pair[0]], checked[pair[1]], tol)
            costs[pair] = found.cost
            record(found.residual)

        map_on_threads(measure, pairs)
    return costs if one_way else costs + costs.T


def _prepare(
    space: Any, named: dict[str, ArrayLike], normalize: bool, mask: ArrayLike | None, discrete: bool
) -> tuple[Space, list[Measure]]:
    arrays = {name: as_numbers(name, values) for name, values in named.items()}
    prepared = _as_space(space, next(iter(arrays.values())).shape, mask, discrete)
    return prepared, [prepared.measure(name, array, normalize) for name, array in arrays.items()]


def _as_space(space: Any, shape: tuple[int, ...], mask: ArrayLike | None, discrete: bool) -> Space:
    if isinstance(space, Box):
        return PixelSpace(space, shape, mask, discrete=discrete)
    if mask is not None:
        raise ValueError("mask is given; it applies only when space is a Box")
    if isinstance(space, Graph) or sparse.issparse(space):
        return Network(space if isinstance(space, Graph) else Graph.from_sparse(space))
    if is_mesh(space) or isinstance(space, Solid):
        return mesh_space(space, discrete=discrete)
    raise TypeError(
        f"space is a {type(space).__name__}; it must be a mesh, a Solid, a Box, a Graph or a "
        "sparse array (flows.mesh_region makes a mesh of a region)"
    )


def _solve_either_way(space: Space, supply: Supply, tol: float, record: Record) -> Solution:
    """Exchanging `a` and `b` must not change a distance, even within its accuracy."""
    if space.is_directed or supply.excess[(supply.excess != 0).argmax()] >= 0:
        return space.solve(supply, tol, record)
    found = space.solve(supply._replace(excess=-supply.excess), tol, record)
    return found._replace(flow=0 - found.flow, potential=-found.potential)


def _solve(space: Space, a: Measure, b: Measure, tol: float, progress: bool = False) -> Flow:
    supply = Supply(a.masses - b.masses, a.masses + b.masses, space.check_balance(a, b))
    with recording("wasserstein1", progress) as (record, history):
        found = _solve_either_way(space, supply, tol, record)
    potential = supply.centred(found.potential, space.labels)
    value = max(inner(potential, supply.balanced(space.labels)), 0.0)
    # Only rounding can put it over the upper bound, and that must not pass for a closed gap.
    lower, upper = sorted((value, found.upper_bound))
    by_entry = potential[space.nodes].reshape(space.shape)
    gap = 1 - lower / upper if upper else 0.0
    if found.residual is not None:
        gap = found.residual
    estimate = (lower + upper) / 2 if found.estimate is None else found.estimate
    result = Flow(
        cost=min(max(estimate, lower), upper),
        lower_bound=lower,
        upper_bound=upper,
        flow=found.flow,
        potential=by_entry,
        space=space.source,
        mask=space.mask,
        **convergence([*history[:-1], gap], converged=gap <= tol),
    )
    if not result.converged:
        raise ConvergenceError(
            f"the relative gap from {a.name} to {b.name} stopped at {gap:.2g}; raise tol={tol:g}",
            result,
        )
    return result
