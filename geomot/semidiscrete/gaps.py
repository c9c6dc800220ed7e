"""Foresees the mass that a step moves across zero density, which the Hessian does not see.

A facet that lies in a gap between islands has no conductance. It moves freely until it reaches a
shore, and from there takes mass as any other does. So its flux is a hinge function of the
difference of its sites' potentials. The centroids tell about where the hinge is.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from geomot._base.arrays import TINY, Floats, Indices, group_sums, row_dots
from geomot._linalg.laplacian import Laplacian
from geomot.semidiscrete.problem import Problem, State

# The damping gives a facet this much of the conductance of its hinge's secant, times the error.
STIFFNESS = 0.3
SHORTEST_GAP = 0.25  # In facets, over the square root of the number of cells.
LARGEST_CONDUCTANCE = 1e30  # Multigrid adds them up in single precision.


class _Hinges(NamedTuple):
    """What the first cell of each pair takes from the second as its potential rises."""

    slacks: Floats  # The rise at which it reaches the other's centroid.
    onsets: Floats  # The rise at which it starts to take mass.
    conductances: Floats  # From there on.


@dataclass(frozen=True, eq=False)
class Gaps:
    """The facets without mass, as entries of a Hessian, with the hinge on each side of them."""

    state: State
    entries: Indices
    rows: Indices
    columns: Indices
    gains: _Hinges
    losses: _Hinges

    @staticmethod
    def exist(problem: Problem, hessian: Laplacian) -> bool:
        """Say whether more than a stray few facets have no mass."""
        if problem.engine.density.is_uniform:
            return False
        return bool(np.count_nonzero(hessian.values == 0) > SHORTEST_GAP * len(problem) ** 0.5)

    @classmethod
    def find(cls, problem: Problem, state: State, hessian: Laplacian) -> Self | None:
        """Return the gaps, if they `exist`."""
        if not cls.exist(problem, hessian):
            return None
        entries = np.flatnonzero(hessian.values == 0)
        rows = np.searchsorted(hessian.starts, entries, side="right") - 1
        is_between_two = rows != hessian.columns[entries]
        entries = entries[is_between_two]
        rows = rows[is_between_two]
        columns = hessian.columns[entries]
        state = problem.with_moments(state)
        gains = _hinges(problem, state, rows, columns)
        losses = _hinges(problem, state, columns, rows)
        return cls(state, entries, rows, columns, gains, losses)

    def bridged(self, hessian: Laplacian, typical_error: float) -> Laplacian:
        """Add Levenberg-Marquardt damping that measures each facet's move against its free way.

        This connects the graph. An island with too much or too little mass then shifts as a whole,
        by an amount on the scale of the gaps round it.
        """
        state = self.state
        errors = np.minimum(abs(state.ratios - 1), 1)
        errors = typical_error + np.maximum(errors[self.rows], errors[self.columns])
        masses = np.minimum(state.masses[self.rows], state.masses[self.columns])
        slacks = np.minimum(self.gains.slacks, self.losses.slacks)
        return self._added(
            hessian, STIFFNESS * errors * masses / state.problem.hessian_unit / slacks
        )

    def closed(self, hessian: Laplacian, direction: Floats) -> tuple[Laplacian, Floats] | None:
        """Return the matrix, and what to add to the right-hand side, past the hinges on the way.

        Returns None if the direction takes no facet as far as a centroid.
        """
        rises = direction[self.rows] - direction[self.columns]
        if not (rises > self.gains.slacks).any():
            return None
        gaining = (rises > self.gains.onsets) * self.gains.conductances
        losing = (-rises > self.losses.onsets) * self.losses.conductances
        offsets = gaining * self.gains.onsets - losing * self.losses.onsets
        return self._added(hessian, gaining + losing), group_sums(
            self.rows, offsets, len(direction)
        )

    def _added(self, hessian: Laplacian, conductances: Floats) -> Laplacian:
        values = hessian.values.copy()
        values[self.entries] += np.minimum(conductances, LARGEST_CONDUCTANCE)
        return replace(hessian, values=values)


def _hinges(problem: Problem, state: State, takers: Indices, givers: Indices) -> _Hinges:
    """Model each giver as a square or cube of the highest density, about its centroid."""
    centroids = state.cells.moments.centroids.reshape(problem.points.shape)
    taker_sites = problem.points.take(takers, axis=0)
    taker_centroids = centroids.take(takers, axis=0)
    giver_sites = problem.points.take(givers, axis=0)
    giver_centroids = centroids.take(givers, axis=0)
    # On a torus, the taker meets the nearest image of the giver.
    images = taker_centroids + problem.engine.frame.shortest(giver_centroids - taker_centroids)
    slacks = problem.cost.powers(taker_sites, state.potentials[takers], images)
    slacks -= problem.cost.powers(giver_sites, state.potentials[givers], giver_centroids)
    slacks = np.maximum(abs(slacks), np.finfo(float).eps * problem.weight_scale)

    between = (giver_sites - taker_sites) + (images - giver_centroids)
    masses = state.masses[givers]
    # The rise that takes the facet from one side of the giver to the other.
    sweeps = 2 * np.sqrt(row_dots(between, between)) * masses ** (1 / problem.engine.rank)
    sweeps = np.minimum(sweeps, slacks) + TINY
    return _Hinges(slacks, slacks - sweeps / 2, masses / problem.hessian_unit / sweeps)
