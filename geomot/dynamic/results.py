"""The results of `geomot.dynamic`."""

from dataclasses import dataclass, field
from typing import TypeVar

from geomot._base.arrays import Floats, Indices
from geomot._base.immutable import Immutable
from geomot._base.monitoring import Iterative
from geomot.errors import ConvergenceError


@dataclass(frozen=True, eq=False)
class Geodesic(Iterative):
    """A shortest path between two measures.

    Attributes
    ----------
    distance : float
        For a unit of mass.
    masses : ndarray, shape (n_steps + 1, ...)
        At even times from 0 to 1.
    flux : ndarray, shape (n_steps, m)
        The mass per unit of time along each edge, during each step.
    edges : ndarray, shape (m, 2)
        Those of a graph. Otherwise, pairs of places in a flattened measure.
    converged : bool
    history : ndarray
        After each Newton step, an estimate of the error that `tol` bounds.
    """

    distance: float
    masses: Floats = field(repr=False)
    flux: Floats = field(repr=False)
    edges: Indices = field(repr=False)


@dataclass(frozen=True, eq=False)
class Barycenter(Iterative):
    """The `masses` with the least `cost`: the weighted mean of squared distances to references."""

    cost: float
    masses: Floats = field(repr=False)


@dataclass(frozen=True, eq=False)
class Coordinates(Immutable):
    """The place of a measure among references.

    Attributes
    ----------
    coordinates : ndarray, shape (k,)
        Weights that sum to 1.
    residual : float
        Zero if the measure is their barycenter.
    converged : bool
    """

    coordinates: Floats
    residual: float
    converged: bool


@dataclass(frozen=True, eq=False)
class GradientFlow(Iterative):
    """The `masses` and their free `energies`, per unit of mass, at each of the `times`."""

    times: Floats = field(repr=False)
    masses: Floats = field(repr=False)
    energies: Floats = field(repr=False)


Result = TypeVar("Result", Geodesic, Barycenter, Coordinates, GradientFlow)


def require_converged(result: Result, tol: float) -> Result:
    """Return a result if it has converged."""
    if not result.converged:
        raise ConvergenceError(f"the solver stopped short of tol={tol:g}; raise tol", result)
    return result
