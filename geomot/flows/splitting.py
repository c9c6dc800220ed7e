"""Least flows on open grids by Douglas-Rachford splitting, from coarse to fine.

A step projects each element's vector on the unit ball and solves Poisson's equation by a fast
transform. The flow is feasible after every step. The potential is made so by smoothing, which evens
out slopes that are too steep here and there, and then by scaling.
"""

from itertools import product
from typing import Any

import numpy as np
from scipy import fft

from geomot._base.arrays import Bools, Floats, inner
from geomot._base.monitoring import Record
from geomot._base.resources import thread_count
from geomot.flows.elements import dots, norms
from geomot.flows.space import Solution

RELAXATION = 1.8
PENALTY = 4.0  # At the start, in units of the mean flux.
CHECK_EVERY = 25
SMOOTHING = (0.0, 0.3, 1.0, 3.0)  # Times of diffusion, in squared pixels.


class Stencils:
    """The elements of `pixels` without a mask. Vectors have shape (d, 2**d, *shape)."""

    def __init__(self, shape: tuple[int, ...], steps: Floats, periodic: Bools) -> None:
        self.shape, self.steps, self.periodic = shape, steps.tolist(), periodic
        self.sides = list(product((0, 1), repeat=len(shape)))
        self.walls, self.loops = np.flatnonzero(~periodic), np.flatnonzero(periodic)
        angles = [
            np.pi * np.arange(n) / n * (1 + loop) for n, loop in zip(shape, periodic, strict=True)
        ]
        grids = np.meshgrid(*angles, indexing="ij", sparse=True)
        self.curvature = sum((2 - 2 * np.cos(a)) / h**2 for a, h in zip(grids, steps, strict=True))
        self.inverse = 1 / np.where(self.curvature > 0, len(self.sides) * self.curvature, np.inf)

    def filtered(self, values: Floats, gains: Floats) -> Floats:
        """Multiply each eigenfunction of the Laplacian by its gain."""
        options = {"workers": thread_count(), "overwrite_x": True}
        spectrum = fft.fftn(
            fft.dctn(values.copy(), axes=self.walls, **options), axes=self.loops, **options
        )
        spectrum *= gains
        return fft.idctn(
            fft.ifftn(spectrum, axes=self.loops, **options).real, axes=self.walls, **options
        )

    def differences(self, potential: Floats, dtype: Any) -> list[tuple[Floats, Floats]]:
        """Return the slopes behind and ahead of each pixel, along each axis."""
        found = []
        for axis, step in enumerate(self.steps):
            ahead = ((np.roll(potential, -1, axis) - potential) / step).astype(dtype, copy=False)
            if not self.periodic[axis]:
                np.moveaxis(ahead, axis, 0)[-1] = 0
            found.append((np.roll(ahead, 1, axis), ahead))
        return found

    def add_gradient(self, vectors: Floats, potential: Floats) -> None:
        """Add the gradient of a potential to the vectors."""
        for axis, slopes in enumerate(self.differences(potential, vectors.dtype)):
            for row, side in enumerate(self.sides):
                vectors[axis, row] += slopes[side[axis]]

    def crossings(self, vectors: Floats) -> list[Floats]:
        """Return the mass that the vectors carry from each pixel to the next along each axis."""
        found = []
        for axis, step in enumerate(self.steps):
            by_side = vectors[axis].reshape(2**axis, 2, -1, *self.shape)
            behind, ahead = by_side.sum(axis=(0, 2))
            moved = (ahead + np.roll(behind, -1, axis)) / step
            if not self.periodic[axis]:
                np.moveaxis(moved, axis, 0)[-1] = 0
            found.append(moved)
        return found

    def potential_for(self, excess: Floats, vectors: Floats) -> Floats:
        """Return the potential whose gradient, less the vectors, has the inflow `excess`."""
        inflow = sum(
            np.roll(moved, 1, k) - moved for k, moved in enumerate(self.crossings(vectors))
        )
        return self.filtered(excess + inflow, self.inverse)

    def steepest(self, potential: Floats) -> float:
        """Return the largest gradient on any element."""
        slopes = self.differences(potential, float)
        return float(np.sqrt(np.max(sum(np.maximum(a * a, b * b) for a, b in slopes))))


def solve_spectral(
    excess: Floats, steps: Floats, periodic: Bools, tol: float, budget: int, record: Record
) -> Solution:
    """Take at most `budget` steps on each grid. The flow is by pixel and axis."""
    total = abs(excess).sum() or 1.0
    flow, cost, potential = _solve(excess / total, steps, periodic, tol, budget, record)[0][:3]
    return Solution(total * flow, total * cost, potential)


def _solve(
    excess: Floats, steps: Floats, periodic: Bools, tol: float, budget: int, record: Record
) -> tuple[Solution, Floats]:
    grid = Stencils(excess.shape, steps, periodic)
    state: Any = np.zeros((excess.ndim, 2**excess.ndim, *excess.shape), dtype=np.float32)
    best = _certify(grid, excess, state, 1.0)
    penalty = usual = PENALTY * best.upper_bound / state[0].size
    if not penalty:
        return best, state
    if min(excess.shape) >= 32:
        coarse = excess
        for axis, count in enumerate(excess.shape):
            coarse = np.add.reduceat(coarse, np.arange(0, count, 2), axis)
        state = _solve(coarse, steps, periodic, tol, 8 * CHECK_EVERY, lambda _: None)[1]
        for axis, count in enumerate(excess.shape):
            state = state.take(np.arange(count) // 2, axis + 2)

    for _ in range(budget // CHECK_EVERY):
        sources = excess / penalty
        for _ in range(CHECK_EVERY):
            shrink = 1 / np.maximum(norms(state), 1)
            raw = grid.potential_for(sources, state * (2 * shrink - 1))
            state *= 1 - RELAXATION * shrink
            grid.add_gradient(state, RELAXATION * raw)
        found = _certify(grid, excess, state, penalty)
        potential = max(found.potential, best.potential, key=lambda each: inner(each, excess))
        best = min(found, best, key=lambda each: each.upper_bound)._replace(potential=potential)
        lower = inner(potential, excess)
        record(1 - lower / best.upper_bound)
        if lower >= (1 - 0.99 * tol) * best.upper_bound:
            break
        # A higher penalty serves the lower bound, and a lower one the upper. The potential before
        # it was made feasible is much closer to the optimum than either, and tells which lags.
        estimate = inner(raw, excess)
        lag = (estimate - lower) / max(best.upper_bound - estimate, 1e-300)
        factor = np.clip(
            2 if lag > 4 else 0.5 if lag < 1 else 1, usual / penalty / 8, 256 * usual / penalty
        )
        penalty *= factor
        _soften(state, float(factor))
    _soften(state, usual / penalty)
    return best, state


def _soften(state: Floats, factor: float) -> None:
    """Keep the gradient and the flux of a state when the penalty grows by a factor."""
    inside = 1 / np.maximum(norms(state), 1)
    state *= inside + (1 - inside) / factor


def _certify(grid: Stencils, excess: Floats, state: Floats, penalty: float) -> Solution:
    """Return the feasible flow and potential of a state, in double precision."""
    vectors = state.astype(float)
    vectors *= 2 / np.maximum(norms(vectors), 1) - 1
    potential = grid.potential_for(excess / penalty, vectors)
    grid.add_gradient(vectors, -potential)
    smooth = (grid.filtered(potential, np.exp(-time * grid.curvature)) for time in SMOOTHING)
    feasible = (each / (grid.steepest(each) or 1) for each in smooth)
    return Solution(
        penalty * np.stack(grid.crossings(vectors), axis=-1),
        penalty * float(np.sqrt(dots(vectors, vectors)).sum()),
        max(feasible, key=lambda each: inner(each, excess)),
    )
