"""Averaged stochastic ascent on the semi-discrete dual, with a multilevel preconditioner.

Plain ascent stalls on clusters, where the weights within a cluster and between clusters need steps
of very different sizes. So each group of a net-tree takes a step of its own, whose size is measured
on the samples.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from geomot._base.arrays import Floats, Indices
from geomot.discrete.clouds import compact_order, distances
from geomot.discrete.nets import Groups
from geomot.discrete.plans import solve

BLOCK = 2**22  # Pairs of a sample and a point that are compared at once.
MOST_DENSE = 1000  # Points in a dense exact start, which then costs less than the ascent.
SAMPLES_PER_PICK = 3  # In that start, for each point that stands in for the others.

# These were chosen on clusters, curves, lines and densities with gaps, of a few hundred points.
MOST_GAIN = 0.25  # Of the step that would remove an error at once, if it were not noisy.
MEASURE_EVERY = 40  # Steps between estimates of the Hessian.
MOST_GROWTH = 4  # Of a step size, from one measurement to the next.
WARM_UP = 0.25  # The fraction of the steps after which their size decays.
DECAY = 15  # Sizes are divided by 1 plus this times the fraction of the steps since then.
SIGNIFICANT = 4  # Standard deviations of a batch's noise.
FEW_SAMPLES = 4  # For a group, in one batch.


class Cells(NamedTuple):
    """Laguerre cells as the lower envelope of planes, which keeps their digits far from zero."""

    origin: Floats
    slopes: Floats
    heights: Floats

    def powers(self, x: Floats) -> Floats:
        """Return the power of each of `x` to each point, less a term that all points share."""
        lifted = np.ones((len(x), x.shape[1] + 1))
        np.subtract(x, self.origin, out=lifted[:, 1:])
        return lifted @ np.concatenate([self.heights[None], self.slopes.T])

    def locate(self, x: Floats) -> Indices:
        """Return the cell of each of `x`."""
        size = BLOCK // len(self.heights) + 1
        blocks = (x[start : start + size] for start in range(0, len(x), size))
        return np.concatenate([self.powers(block).argmin(axis=1) for block in blocks])


def first_cells(sample: Floats, sites: Floats, target_masses: Floats) -> Cells:
    """Return the cells that divide one sample exactly."""
    origin = np.median(sample, axis=0)
    sample = sample - origin
    centred = sites - np.median(sites, axis=0)
    squares = (centred**2).sum(axis=1)
    scale = np.sqrt(np.median((sample**2).sum(axis=1)) / (np.median(squares) or 1)) or 1.0
    if sites.shape[1] <= 3 or len(sites) <= MOST_DENSE:
        g = solve(sample / scale, centred, None, target_masses).potentials[1]
    else:
        # A systematic sample of the points stands in for them, and a c-transform adds the others.
        order = compact_order(sites)
        quantiles = np.arange(0.5, MOST_DENSE) / MOST_DENSE
        picks = order[np.searchsorted(target_masses[order].cumsum(), quantiles)]
        some = sample[: SAMPLES_PER_PICK * MOST_DENSE] / scale
        f = solve(some, centred[picks]).potentials[0]
        blocks = np.array_split(centred, len(sites) * len(some) // BLOCK + 1)
        g = np.concatenate([(distances(block, some) - f).min(axis=1) for block in blocks])
    return Cells(origin=origin, slopes=-2 * centred, heights=scale * (squares - g))


def ascend(
    draw: Callable[[], Floats], cells: Cells, groups: Groups, target_masses: Floats, n_steps: int
) -> Cells:
    """Return the Polyak-Ruppert average of the second half of the steps."""
    members = groups.members
    masses = members @ target_masses
    # The groups that hold a point all move it, so each takes only its part of a full step.
    gains = np.minimum(members.sum(axis=1) / (members @ members.sum(axis=0)), MOST_GAIN)
    memberships = members.T.tocsr()
    shift = np.zeros(len(target_masses))
    total = np.zeros(len(target_masses))
    step_sizes = np.full(len(masses), np.inf)
    last_excess = np.zeros(len(masses))
    recent_excess = np.zeros(len(masses))
    for step in range(n_steps):
        powers = cells._replace(heights=cells.heights + shift).powers(draw())
        size = len(powers)
        if step % MEASURE_EVERY == 0:
            # One sample must not move more than a part of a light group's mass.
            held = np.maximum(masses, masses + recent_excess)
            damping = np.minimum(np.minimum(held, 1 - masses) * size / FEW_SAMPLES, 1)
            recent_excess[:] = 0
            measured = damping * gains * groups.inverse_curvatures(powers, masses)
            step_sizes = np.minimum(measured, MOST_GROWTH * step_sizes)
            significant = SIGNIFICANT * (np.sqrt(masses / size) + 1 / size)
        counts = np.bincount(powers.argmin(axis=1), minlength=len(target_masses))
        excess = members @ counts / size - masses
        recent_excess += excess / MEASURE_EVERY
        # A significant error that changes its sign has been overshot.
        if (is_significant := abs(excess) > significant).any():
            step_sizes[is_significant & (excess * last_excess < 0)] /= 2
            last_excess[is_significant] = excess[is_significant]
            excess = np.minimum(excess, masses + significant)
        decay = 1 + DECAY * max(step / n_steps - WARM_UP, 0)
        shift += memberships @ (step_sizes * excess) / decay
        if step >= n_steps // 2:
            total += shift
    return cells._replace(heights=cells.heights + total / (n_steps - n_steps // 2))
