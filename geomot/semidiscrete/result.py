"""The result of semi-discrete transport."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geomot.arrays import Floats, frozen, group_sums, inner, row_dots
from geomot.diagrams import CellMesh, PowerDiagram
from geomot.diagrams.layout import Layout
from geomot.diagrams.sites import weight_offsets
from geomot.domains.frame import spatial_order
from geomot.immutable import Immutable
from geomot.semidiscrete.merging import Groups
from geomot.semidiscrete.problem import Problem, State
from geomot.validation import as_number
from geomot.welding import weld


class Gradient(NamedTuple):
    """The derivatives of a transport's cost."""

    points: Floats
    shares: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Transport(Immutable):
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
    converged: bool
    n_iter: int
    residual: float
    history: Floats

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

        Examples
        --------
        >>> import geomot as gm
        >>> halfway = gm.transport(gm.Box([0], [2]), [4]).interpolate(0.5)
        >>> halfway.vertices.ravel()
        array([2., 3.])
        """
        fraction = as_number("t", t, or_zero=True, at_most=1)
        mesh = self.cells.to_mesh(whole=True).separated()
        goals = self.cells.domain.frame.wrap(self.points)[mesh.vertex_cells]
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
        cells, weights = self.cells, self.weights.copy()
        fractions = cells.masses / cells.masses.sum()
        by_points = 2 * fractions[:, None] * np.nan_to_num(self.points - cells.centroids)
        mean = inner(fractions, weights)
        if not self.shares.all():
            weights[self.shares == 0] = _weights_to_appear(cells, self.points[self.shares == 0])
        return Gradient(frozen(by_points), frozen((weights - mean) / self.shares.sum()))

    def __repr__(self) -> str:
        return (
            f"Transport({len(self.cells)} cells, cost={self.cost:.6g}, converged={self.converged}, "
            f"n_iter={self.n_iter}, residual={self.residual:.2g})"
        )


def _weights_to_appear(cells: PowerDiagram, points: Floats) -> Floats:
    """Return the weights at which new points would just get a cell, which starts at a vertex."""
    if cells._radii_follow_weights:
        return np.full(len(points), np.nan)
    frame, mesh = cells.domain.frame, cells.to_mesh(whole=True).separated()
    arms = mesh.vertices - frame.wrap(cells.points)[mesh.vertex_cells]
    potential = row_dots(arms, arms) - cells.weights[mesh.vertex_cells]
    vertices, numbers = weld(frame.wrap(mesh.vertices))
    at_vertices = np.empty(len(vertices))
    at_vertices[numbers] = potential
    order, queries = spatial_order(vertices, 1), frame.wrap(points)
    if frame.dim == 1 and not frame.periodic[0]:
        # Vertices lie on the walls, so their own cells beyond the walls matter.
        return (np.square(queries - vertices.T) - at_vertices).min(axis=1)
    nearest, images = frame.locate(vertices[order], at_vertices[order], queries, 1)
    return row_dots(queries - images, queries - images) - at_vertices[order[nearest]]


def row_weights(problem: Problem, groups: Groups, levels: Floats) -> Floats:
    """Return a weight for each row: a squared radius, or else of mean zero."""
    frame, sites = problem.domain.frame, groups.sites
    if (caps := problem.caps(levels)) is not None:
        return sites.spread(caps, len(groups.owner))[groups.owner]
    weights = levels + weight_offsets(frame, sites.points)
    table = sites.spread(weights, len(groups.owner), np.nan)
    if len(sites) < len(table):
        # A point without a share must lose everywhere. It does if its power is nowhere below what
        # some site's power can reach.
        beyond = np.linalg.norm(sites.points - frame.anchors(sites.points), axis=1)
        losing = (weights - 1.5 * (beyond + frame.diameter) ** 2).max()
        table = np.nan_to_num(table[groups.owner], nan=losing)
    return table - table.mean()


def row_cells(
    problem: Problem, state: State, groups: Groups, points: Floats, shares: Floats
) -> PowerDiagram:
    """Return the cells of a state by rows. The members of a group each get their part."""
    domain = problem.domain
    state = problem.with_moments(state)
    layout = Layout(domain, groups.sites, state.levels, problem.caps(state.levels), problem.workers)
    weights = row_weights(problem, groups, state.levels)
    cells = PowerDiagram._assemble(layout.knowing(state.cells), points, weights)
    if problem.partial:
        cells = replace(cells, _radii_follow_weights=True)
    owner = groups.owner
    if (owner == cells.owner).all():
        return cells

    parts = shares / np.maximum(group_sums(owner, shares)[owner], np.finfo(float).tiny)
    between = points - points[owner]
    gap = domain.frame.shortest(between)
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
