"""A true upper bound on a surface, for the price of one linear solve.

The flow of linear elements balances only on average round each vertex, so its cost is no bound. A
flow that is constant on each face is a true one if it balances across each edge, which is the
equation of Crouzeix-Raviart elements. Each vertex first spreads its excess over the opposite edge
of one face. The bound is close if the masses are smooth and move across many faces.
"""

from functools import cached_property

import numpy as np

from geomot._base.arrays import (
    Floats,
    Indices,
    component_labels,
    group_sums,
    inner,
    largest_in_groups,
    row_dots,
)
from geomot._mesh.simplices import edge_numbers
from geomot.flows.elements import Elements, dots, norms
from geomot.flows.interior_point import cost_of_lost_mass

# The flow is an electrical one, whose conductivity is the linear elements' transport density.
# These three gave the least cost for bell-shaped masses on scanned meshes.
SMOOTHING_PASSES = 3  # That density oscillates from face to face.
STRETCH = 5  # Conductivity is about the square of this higher along the potential's gradient.
LEAST_DENSITY = 1e-4  # Of the mean.
ROUNDING = 1e-9  # Of the mass that moves.


class ConformingFlows:
    """Makes true flows on the triangles of linear `elements`."""

    def __init__(self, points: Floats, elements: Elements) -> None:
        self._linear = elements
        self._corners = elements.corners.ravel()
        # The edge opposite each corner.
        self._ends = elements.corners[[[1, 2, 0], [2, 0, 1]]].reshape(2, -1)
        first, second = points[self._ends]
        median = (first + second) / 2 - points[self._corners]
        edge = second - first
        # The root mean square distance to that edge, which is no less than the mean.
        self._reach = np.sqrt(row_dots(median, median) + row_dots(edge, edge) / 12)

    def cost(self, excess: Floats, vectors: Floats, potential: Floats, gap: float) -> float:
        """Return the cost of a true flow near a solution of the linear elements.

        It is infinite if it is sure to be more than `gap`, as a fraction, over their value.
        """
        amounts = excess[self._corners]
        fall = potential[self._corners] - potential[self._ends].mean(axis=0)
        waste = self._reach - np.sign(amounts) * fall
        fans = largest_in_groups(self._corners, waste.max() - waste)
        if inner(abs(amounts[fans]), waste[fans]) > gap * inner(potential, excess):
            return np.inf
        edges = self._edges
        sources = group_sums(edges.corners.ravel()[fans], amounts[fans], len(edges.labels))
        # Faces that meet only at a vertex pass no flow to each other.
        if abs(group_sums(edges.labels, sources)).sum() > ROUNDING * abs(sources).sum():
            return np.inf
        weights = self._conductivity(vectors)
        stretch = STRETCH * self._linear.gradient(potential)
        system = edges.new_system()
        edges.factor(system, weights, stretch)
        field = edges.gradient(system.solve(sources))
        flow = weights * (field + stretch * dots(stretch, field))
        lost = cost_of_lost_mass(edges, flow, sources, potential)
        return float(inner(abs(amounts[fans]), self._reach[fans]) + norms(flow).sum() + lost)

    @cached_property
    def _edges(self) -> Elements:
        """The Crouzeix-Raviart elements, which have a node on each edge."""
        firsts, nodes = np.unique(edge_numbers(self._ends.T), return_inverse=True)
        corners: Indices = nodes.reshape(3, -1)
        labels = component_labels(len(firsts), corners[:2].ravel(), corners[1:].ravel())
        # Where vertices separate the mesh, the edges between them separate the other edges.
        order = np.argsort(self._linear.ranks[self._ends[:, firsts]].min(axis=0), kind="stable")
        slopes = -2 * self._linear.slopes
        return Elements(corners, slopes, self._linear.sizes, labels, np.argsort(order))

    def _conductivity(self, vectors: Floats) -> Floats:
        """Return the smoothed transport density on each face, times its area."""
        areas = self._linear.sizes
        weights = norms(vectors)
        star_areas = group_sums(self._corners, np.tile(areas, 3))
        for _ in range(SMOOTHING_PASSES):
            densities = group_sums(self._corners, np.tile(weights, 3)) / star_areas
            weights = areas * densities[self._linear.corners].mean(axis=0)
        return weights + LEAST_DENSITY * areas * weights.sum() / areas.sum()
