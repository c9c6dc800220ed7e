"""Triangles and tetrahedra as spaces for flows.

Linear elements give the flow on the mesh, and a first lower bound. Each kind of mesh then brackets
the true distance in its own way.
"""

from abc import abstractmethod

import numpy as np

from geomot._base.arrays import Floats, Indices, group_sums
from geomot._base.monitoring import Record
from geomot.flows.elements import Elements
from geomot.flows.interior_point import solve_cones
from geomot.flows.meshes.column_generation import Bracket
from geomot.flows.space import Solution, Space, Supply

# A thinner element is taken to be this high over its length, so that it has a gradient.
LEAST_HEIGHT = 1e-5
# With more elements, the bounds need only come within `WIDEST_GAP`, and `tol` limits the gap of the
# linear elements.
MOST_FOR_TOL = 4096
WIDEST_GAP = 0.01


class MeshSpace(Space):
    """A welded mesh, scaled to a size of about 1. Unused vertices are nodes after its points."""

    noun = "vertex"
    source: tuple[Floats, Indices]
    discrete: bool
    points: Floats
    scale: float
    rows: Indices  # Of the elements in the input.
    elements: Elements

    def solve(self, supply: Supply, tol: float, record: Record) -> Solution:
        """Solve on linear elements, and then find the true distance unless `discrete` is set."""
        excess = supply.balanced(self.labels)
        # An excess with nothing of the other sign in its component is round-off.
        has_sources, has_sinks = (
            group_sums(self.labels, (s * excess).clip(0)) > 0 for s in (1, -1)
        )
        excess *= (has_sources & has_sinks)[self.labels]
        linear = solve_cones(self.elements, excess, tol, record)
        vertices, simplices = self.source
        flow = np.zeros((len(simplices), vertices.shape[1]))
        flux = self._in_space(linear.flow / self.elements.sizes)[:, : vertices.shape[1]]
        flow[self.rows] = flux / -(self.scale ** (simplices.shape[1] - 2))
        if self.discrete or linear.upper_bound == 0:
            return Solution(
                flow=flow,
                upper_bound=linear.upper_bound * self.scale,
                potential=linear.potential * self.scale,
            )

        used = len(self.points)
        bracket = Bracket(excess[:used], linear.potential[:used])
        linear_gap = max(1 - bracket.lower / linear.upper_bound, 0.0)
        estimate, missed_gap = self._narrow(bracket, linear.flow, tol, record)
        potential = np.r_[bracket.potential, linear.potential[used:]]
        return Solution(
            flow=flow,
            upper_bound=bracket.upper * self.scale,
            potential=potential * self.scale,
            estimate=estimate * self.scale,
            residual=max(min(linear_gap, bracket.gap), missed_gap),
        )

    @abstractmethod
    def _in_space(self, vectors: Floats) -> Floats:
        """Return the vectors of the elements as rows of three coordinates."""

    @abstractmethod
    def _narrow(
        self, bracket: Bracket, vectors: Floats, tol: float, record: Record
    ) -> tuple[float, float]:
        """Narrow the bracket, given the `vectors` of the linear elements.

        Return the distance, and the gap that `tol` must limit. On a mesh that is too large for
        that, the gap is 0 once the distance is as accurate as such a mesh needs.
        """
