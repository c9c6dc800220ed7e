"""The result of semi-discrete transport."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, frozen, group_sums, inner, row_dots, spatial_order
from geomot._base.monitoring import Iterative
from geomot._base.validation import as_number
from geomot._mesh.welding import weld
from geomot.diagrams import CellMesh, PowerDiagram
from geomot.diagrams.compute import by_rows
from geomot.diagrams.tessellation import Tessellation
from geomot.domains import Domain, engine_for, frame_of
from geomot.semidiscrete.merging import MergedSites
from geomot.semidiscrete.problem import State


class Gradient(NamedTuple):
    """The derivatives of a transport's cost."""

    points: Floats
    shares: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Transport(Iterative):
    """The optimal transport of a density to points.

    Attributes
    ----------
    cells : PowerDiagram
        The part of the domain that goes to each point, in the domain's own units.
    shares : ndarray, shape (n,)
        As they were given, or ones.
    cost : float
        W2²: the squared distance travelled, averaged over the mass that moves.
    converged : bool
    n_iter : int
        The number of steps, without those that found the start.
    residual : float
        The largest relative error of a cell's mass.
    history : ndarray, shape (n_iter + 1,)
        The residual at the start and after each step.
    """

    cells: PowerDiagram
    shares: Floats
    cost: float
    _fill: float
    _history_label = "largest relative mass error"

    @property
    def points(self) -> Floats:
        """The points, as they were given."""
        return self.cells.points

    @property
    def weights(self) -> Floats:
        """The weights of the cells: of mean zero, or squared radii if `fill` is under 1."""
        return self.cells.weights

    def map(self, x: ArrayLike) -> Floats:
        """Return the point that the mass at `x` goes to, or NaN outside the domain.

        Parameters
        ----------
        x : array_like, shape (..., d)

        Returns
        -------
        ndarray, shape (..., d)

        Examples
        --------
        >>> import geomot as gm
        >>> plan = gm.transport(gm.Box([0, 0], [1, 1]), [[0.1, 0.5], [0.2, 0.5]])
        >>> plan.map([[0.4, 0.9], [0.6, 0.9]])
        array([[0.1, 0.5],
               [0.2, 0.5]])
        """
        rows = self.cells.locate(x)
        return np.where(np.expand_dims(rows, -1) >= 0, self.points[rows], np.nan)

    def interpolate(self, t: float) -> CellMesh:
        """Return the cells at the fraction `t` of their way, each shrunk toward its point.

        They keep their masses, so this is the displacement interpolation from the density, at 0, to
        the points, at 1.

        Parameters
        ----------
        t : float

        Returns
        -------
        CellMesh

        Examples
        --------
        >>> import geomot as gm
        >>> halfway = gm.transport(gm.Box([0], [2]), [4]).interpolate(0.5)
        >>> halfway.vertices.ravel()
        array([2., 3.])
        """
        fraction = as_number("t", t, or_zero=True, at_most=1)
        mesh = self.cells.to_mesh(whole=True).separated()
        goals = frame_of(self.cells.domain).wrap(self.points)[mesh.vertex_cells]
        return replace(mesh, vertices=mesh.vertices + fraction * (goals - mesh.vertices))

    @cached_property
    def gradient(self) -> Gradient:
        """The derivatives of `cost` by `points` and by `shares`, as they were given.

        For a zero share it is the derivative toward positive ones, or NaN in partial transport.

        Examples
        --------
        >>> import geomot as gm
        >>> gm.transport(gm.Box([0, 0], [2, 2]), [[4, 1]]).gradient.points
        array([[6., 0.]])
        """
        cells = self.cells
        weights = self.weights.copy()
        fractions = cells.masses / cells.masses.sum()
        by_points = 2 * fractions[:, None] * np.nan_to_num(self.points - cells.centroids)
        mean = inner(fractions, weights)
        if not self.shares.all():
            weights[self.shares == 0] = self._entry_weights(self.points[self.shares == 0])
        return Gradient(frozen(by_points), frozen((weights - mean) / self.shares.sum()))

    def _entry_weights(self, points: Floats) -> Floats:
        """Return the weights at which new points would just get a cell, at some vertex."""
        if self._fill < 1:
            return np.full(len(points), np.nan)  # A new ball may start away from every vertex.
        engine = engine_for(self.cells.domain)
        frame = engine.frame
        mesh = self.cells.to_mesh(whole=True).separated()
        arms = mesh.vertices - frame.wrap(self.points)[mesh.vertex_cells]
        vertices, numbers = weld(frame.wrap(mesh.vertices))
        powers = np.empty(len(vertices))
        powers[numbers] = row_dots(arms, arms) - self.weights[mesh.vertex_cells]
        queries = frame.wrap(points)
        if frame.dim == 1 and not frame.periodic[0]:
            # Vertices lie on the walls, so their own cells beyond the walls matter.
            return (np.square(queries - vertices.T) - powers).min(axis=1)
        order = spatial_order(vertices)
        nearest, images = engine.locate(vertices[order], powers[order], queries)
        return row_dots(queries - images, queries - images) - powers[order[nearest]]

    def __repr__(self) -> str:
        return (
            f"Transport({len(self.cells)} cells, cost={self.cost:.6g}, converged={self.converged}, "
            f"n_iter={self.n_iter}, residual={self.residual:.2g})"
        )


def cells_by_rows(
    domain: Domain, state: State, merged: MergedSites, points: Floats, shares: Floats
) -> PowerDiagram:
    """Return the cells of a state in the user's rows. Merged points each get their part."""
    problem = state.problem
    sites = merged.sites
    owner = merged.owner
    tessellation = Tessellation(domain, sites, state.potentials, problem.cost, problem.backend)
    weights = problem.cost.reported_weights(sites, state.potentials, owner)
    cells = by_rows(tessellation.with_cells(problem.with_moments(state).cells), points, weights)
    if (owner == cells.owner).all():
        return cells

    parts = shares / np.maximum(group_sums(owner, shares)[owner], np.finfo(float).tiny)
    between = points - points[owner]
    gap = problem.engine.frame.shortest(between)
    masses = parts * cells.masses[owner]
    arm = np.nan_to_num(cells.centroids - points)[owner]
    return replace(
        cells,
        volumes=parts * cells.volumes[owner],
        masses=masses,
        centroids=cells.centroids[owner] + (between - gap),
        costs=parts * cells.costs[owner] + masses * row_dots(gap, gap - 2 * arm),
        owner=owner,
    )
