"""What the three kinds of space have in common."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from geomot._base.arrays import Bools, Floats, Indices, group_sums
from geomot._base.monitoring import Record
from geomot.domains import Box
from geomot.spaces.graph import Graph
from geomot.spaces.measures import Support

CANCELLATION = 1e-14


class Solution(NamedTuple):
    """A feasible flow and potential. The lower bound is the potential's value on the supply."""

    flow: Floats
    upper_bound: float
    potential: Floats
    estimate: float | None = None  # Of the distance, if there is a better one than halfway.
    residual: float | None = None  # What `tol` limits, if that is not the gap between the bounds.


class Supply(NamedTuple):
    """By node: ``a - b`` and ``a + b``. A sum within `round_off` of zero counts as zero."""

    excess: Floats
    weights: Floats
    round_off: float

    def balanced(self, labels: Indices) -> Floats:
        """Return the excess, made to sum to zero in each group by scaling `a` and `b`."""
        balanced = self.excess - self.weights * self._per_weight(self.excess, labels)
        # Where `b` is a multiple of `a`, what is left is rounding, which would not sum to zero.
        return np.where(abs(balanced) > CANCELLATION * abs(self.excess), balanced, 0)

    def centred(self, potential: Floats, labels: Indices) -> Floats:
        """Shift a potential in each group so that balancing does not change its value."""
        return potential - self._per_weight(potential * self.weights, labels)

    def _per_weight(self, values: Floats, labels: Indices) -> Floats:
        totals = group_sums(labels, self.weights)
        return (group_sums(labels, values) / np.where(totals > 0, totals, 1))[labels]


class Space(Support, ABC):
    """The set-up that all pairs of measures on a space share."""

    source: Box | Graph | tuple[Floats, Indices]
    mask: Bools | bool = True  # The entries that mass may cross.
    is_directed = False

    @abstractmethod
    def solve(self, supply: Supply, tol: float, record: Record) -> Solution:
        """Move a supply that balances, up to round-off, in each component.

        Several threads may call this at once.
        """
