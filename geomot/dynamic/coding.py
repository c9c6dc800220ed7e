"""The barycentric coding model: the coordinates of a measure among references."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats
from geomot._base.monitoring import recording
from geomot._base.resources import honours_workers
from geomot._base.validation import as_number
from geomot._linalg.hull import nearest_in_hull
from geomot.dynamic.chains import Chain
from geomot.dynamic.paths import Paths
from geomot.dynamic.results import Coordinates, require_converged
from geomot.spaces.measures import listed

EMPTY = 1e-5  # A density, relative to the mean, that a barrier method may leave in place of zero.


@honours_workers
def coordinates(
    space: Any,
    references: Iterable[ArrayLike],
    measure: ArrayLike,
    *,
    mean: str = "logarithmic",
    n_steps: int = 16,
    tol: float = 1e-8,
    normalize: bool = False,
    workers: int | None = None,
    progress: bool = False,
) -> Coordinates:
    """Find the weights for which `measure` is most nearly the barycenter of some references.

    They minimise the length of the weighted sum of its logarithmic maps, which is the `residual`.
    At a node without mass, the part of that sum that would take mass away does not count. They
    are exact for a barycenter that was made with the same `mean` and `n_steps`.

    Parameters
    ----------
    measure : array_like
        Masses with the total of the references.
    space, references, mean, n_steps, tol, normalize, workers, progress
        As for `barycenter`.

    Returns
    -------
    Coordinates

    References
    ----------
    Werenski, Jiang, Tasissa, Aeron and Murphy (2022), Measure estimation in the barycentric coding
    model.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.dynamic.coordinates(gm.Box(0, 1), [[3, 1], [1, 3]], [2, 2]).coordinates.round(3)
    array([0.5, 0.5])
    """
    measures = listed("references", references) | {"measure": measure}
    chain = Chain(space, measures, mean, normalize=normalize)
    n_steps = chain.as_steps(n_steps)
    tol = as_number("tol", tol, at_most=1)
    ends = chain.measures[:-1, chain.active]
    masses = chain.measures[-1, chain.active]
    same = (ends == masses).all(axis=1)
    if is_reference := bool(same.any()):
        return Coordinates(coordinates=same / same.sum(), residual=0.0, converged=is_reference)
    with recording("coordinates", progress) as (record, _history):
        paths = Paths(chain, n_steps, record)
        maps = paths.logarithms(masses, ends, tol)
    roots = np.sqrt(paths.metric(masses))
    weights, nearest = nearest_in_hull(
        maps.velocities * roots, _multiplier_directions(paths, masses) * roots
    )
    result = Coordinates(
        coordinates=weights, residual=float(np.linalg.norm(nearest)), converged=maps.converged
    )
    return require_converged(result, tol)


def _multiplier_directions(paths: Paths, masses: Floats) -> Floats:
    """Return velocities into each empty node beside a full one, for the multiplier of its bound."""
    action = paths.action
    is_empty = masses < EMPTY * action.rescaled(action.volumes[None])[0]
    ends = action.edges[:, is_empty[action.edges[0]] != is_empty[action.edges[1]]]
    nodes = np.unique(ends[is_empty[ends]])[:, None]
    return 1.0 * (action.edges[1] == nodes) - (action.edges[0] == nodes)
