"""Turns a count, a length or a distance into the length that each edge should have.

An edge of length l strays from the input by about k l², where the remesher measures k. So an
error e calls for a density of vertices in proportion to k / e, as a length L does for 1 / L², and
the two add up as squares. This module chooses L and e, and the limit that guards the edits.
"""

import numpy as np

from geomot import _core
from geomot._base.arrays import Bools, Floats, Indices
from geomot._base.resources import check_size
from geomot._mesh.halfedges import HalfedgeMesh
from geomot.remeshing.request import Target

BYTES_PER_VERTEX = 2000
DIAGONAL = 2.0  # No edge of a mesh in its own units is longer.
MOST_ADAPTIVITY = 0.95  # Flat parts keep a share of the vertices.
SLOPE = 0.35  # Lengths grow by at most this much for each unit of distance,
STEEPEST_SLOPE = 0.875  # or by up to this where vertices are scarce.
GENTLE_SLOPE = 0.17  # With a distance alone, flat parts have only this to shape their faces.
GIVEN_SLOPE = 0.5  # The user's own sizes are followed more closely.
COUNT_TOLERANCE = 0.02  # Splits and collapses make up the rest.
MOST_RESCALINGS = 4

# In units of the even length, which edges would have if all were alike.
USUAL_LENGTH = 1.35  # On flat parts, at half adaptivity.
SCARCE_LENGTH = 1.75  # Beyond it, small features take so many vertices that the aims are lowered.
SHORTEST = 0.1
USUAL_ERROR = 0.06  # At half adaptivity, and before anything is measured.
LEAST_ERROR = 0.01  # No vertices are spent to get under this.
LEAST_ERROR_FOR_LENGTH = 0.02  # With no count to hold them back, fewer still.
LEAST_LIMIT = 0.04  # A tighter one would only jam the relaxation.
# Before anything is measured, the limit is as tight as leaves no more than `MOST_EXCESS` times the
# vertices. A ridge that has once been cut is hard to regain.
FIRST_LIMITS = (0.03, 0.12)
MOST_EXCESS = 1.4
MOST_LIMIT = 0.3  # In flat lengths. Even sizes lose nothing deeper than this.

ERROR_PER_MEAN = 1.5  # The error aimed at, over the mean that even sizes would leave.
ERROR_PER_MEAN_FOR_LENGTH = 2.5  # Most of a rough surface is to get the length that was asked for.
LIMIT_PER_ERROR = 2.0
LIMIT_GROWTH = 1.5
MOST_ERROR_PER_LENGTH = 0.3  # An edge across a right-angled ridge strays by a half.
SHARE_WITHIN_LIMIT = 0.994  # Of the faces, when the limit is last lowered.
SHARE_IF_SCARCE = 0.97  # The error is then in a few small features, and cheap to lower.

# In units of `max_distance`. The limit leaves room for what lies between samples.
LIMIT_PER_DISTANCE = 0.92
ERROR_PER_DISTANCE = 0.64
SHORTEST_PER_DISTANCE = 1.5
SCALE_PER_DISTANCE = 8.0


def across_bends(distance: float, bends: Floats) -> Floats:
    """Return the length of the edges that cross these bends within a distance."""
    # An edge strays from a ridge that it crosses by a quarter of the bend times its length.
    return distance * np.maximum(4 / np.maximum(bends, distance), SCALE_PER_DISTANCE)


class Sizes:
    """The common length, error and limit, as they stand."""

    def __init__(self, mesh: HalfedgeMesh, target: Target, is_frozen: Bools) -> None:
        self.target = target
        self.n_frozen = len(mesh.points) - np.count_nonzero(
            np.bincount(mesh.faces[~is_frozen].ravel())
        )
        area = (mesh.areas * ~is_frozen) @ (target.sizes**-2)[mesh.faces].mean(axis=1)
        per_square = area / np.sqrt(0.75)  # The vertices needed, times the squared length.
        if target.count is None:
            self._even = target.length or DIAGONAL
        else:
            self._even = float(np.sqrt(per_square / self._beyond_frozen(target.count))) or DIAGONAL
        self.expected_count = self._checked(target.count or per_square / self._even**2)
        self.length = self._even
        self.shortest = min(SHORTEST * self._even, SHORTEST_PER_DISTANCE * target.max_distance)
        self._mean_curvature: float | None = None
        self._least_limit = LEAST_LIMIT * self._even
        self._most_limit = np.inf
        is_graded = np.ptp(target.sizes) > 0
        self._slope = GENTLE_SLOPE if target.is_by_distance else GIVEN_SLOPE if is_graded else SLOPE
        self._first_limit = FIRST_LIMITS[0] * self._even

    @property
    def are_scarce(self) -> bool:
        """Whether the count is too low for all that the features and the error call for."""
        return self.length > SCARCE_LENGTH * self._even

    def feature_scales(self, vertices: Indices, bends: Floats | None = None) -> Floats:
        """Return the length of the edges to come at these vertices, beside these bends."""
        distance = self.target.max_distance
        scales = self._even * self.target.sizes[vertices]
        if bends is None or distance == np.inf:
            return np.minimum(scales, SCALE_PER_DISTANCE * distance)
        return np.minimum(scales, across_bends(distance, bends))

    def expected_errors(self, vertices: Indices) -> Floats:
        """Return how far the faces at these vertices are likely to be from the input."""
        errors = USUAL_ERROR * self._even * self.target.sizes[vertices]
        return np.minimum(errors, ERROR_PER_DISTANCE * self.target.max_distance)

    def measure(self, remesher: _core.Remesher) -> None:
        """Take in the distance between the remesher's mesh and the input."""
        trust = 1.0 if self._mean_curvature is None else 0.6  # More would make the sizes swing.
        most = MOST_ERROR_PER_LENGTH / self.shortest
        self._mean_curvature = remesher.measure_curvatures(trust, most)

    def apply(self, remesher: _core.Remesher) -> int:
        """Set the remesher's lengths, and return the number of vertices that they call for."""
        steepening = max(self.length / (USUAL_LENGTH * self._even), 1) ** 2
        slope = min(self._slope * steepening, STEEPEST_SLOPE)
        sizing = _core.Sizing(
            length=self.length,
            error=self._error(),
            limit=self._limit(),
            max_error=ERROR_PER_DISTANCE * self.target.max_distance,
            max_limit=LIMIT_PER_DISTANCE * self.target.max_distance,
            shortest=self.shortest,
            slope=slope,
        )
        return self._checked(remesher.set_lengths(sizing))

    def fit_count(self, remesher: _core.Remesher) -> int:
        """As `apply`, after scaling the length to the count if there is one."""
        needed = self.apply(remesher)
        if self.target.count is None:
            return needed
        for _ in range(MOST_RESCALINGS):
            ratio = self._beyond_frozen(needed) / self._beyond_frozen(self.target.count)
            if abs(ratio - 1) < COUNT_TOLERANCE:
                break
            self.length = min(self.length * np.sqrt(ratio), DIAGONAL)
            needed = self.apply(remesher)
        return self.target.count

    def raise_first_limit(self, count: int) -> bool:
        """Raise the limit of the rough mesh if that has too many vertices, and say if it has."""
        excess = self._beyond_frozen(count) / self._beyond_frozen(self.expected_count)
        most = min(FIRST_LIMITS[1] * self._even, self.target.max_distance)
        if self.target.is_by_distance or excess < MOST_EXCESS or self._first_limit >= most:
            return False
        self._first_limit = min(self._first_limit * max(excess, 2), most)
        return True

    def lower_limit(self, remesher: _core.Remesher) -> None:
        """Lower the limit to what all but the worst few faces meet."""
        self._most_limit = remesher.error_quantile(
            SHARE_IF_SCARCE if self.are_scarce else SHARE_WITHIN_LIMIT
        )
        self.apply(remesher)

    def raise_limit(self, remesher: _core.Remesher, most: float) -> bool:
        """Raise the limit, unless it is over `most` even lengths. Say whether it was raised."""
        if self._limit() >= min(most * self._even, self.target.max_distance):
            return False
        self._least_limit = LIMIT_GROWTH * self._limit()
        self.apply(remesher)
        return True

    def _error(self) -> float:
        adaptivity = min(self.target.adaptivity, MOST_ADAPTIVITY)
        if self.target.is_by_distance or not adaptivity:
            return np.inf
        odds = adaptivity / (1 - adaptivity)
        if self.target.count is None:
            usual = ERROR_PER_MEAN_FOR_LENGTH * (self._mean_curvature or 0) * self._even
            return max(max(USUAL_ERROR, usual) / odds, LEAST_ERROR_FOR_LENGTH) * self._even
        if self._mean_curvature is None:
            return USUAL_ERROR * self._even
        error = max(ERROR_PER_MEAN * self._mean_curvature * self._even, LEAST_ERROR) * self._even
        return error / odds * max(self.length / (SCARCE_LENGTH * self._even), 1) ** 2

    def _limit(self) -> float:
        if self._mean_curvature is None and not self.target.is_by_distance:
            return self._first_limit
        limit = min(LIMIT_PER_ERROR * self._error(), MOST_LIMIT * self.length, self._most_limit)
        return max(limit, self._least_limit)

    def _beyond_frozen(self, count: int) -> int:
        return max(count - int(self.n_frozen), 1)

    def _checked(self, count: float) -> int:
        name = (
            "n_vertices" if self.target.count else "the mesh for this edge_length or max_distance"
        )
        check_size(name, int(self.target.count or count), BYTES_PER_VERTEX)
        return round(count)
