"""Cells on a line or circle, which are intervals and need no clipping."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from geomot._base.arrays import Floats, Indices, group_sums, inner
from geomot._engine.cells import Cells, Contacts, Moments
from geomot._engine.engine import Engine, Request

BISECTIONS = 54  # They narrow the four turns that hold the answer to rounding.
ON_BORDER = 1e-9  # In pixels. A cut this near a border sees the mean of the two densities.


class LineEngine(Engine):
    """Finds the ends of the intervals by sorting. Cuts are measured from the frame's origin."""

    @cached_property
    def profile(self) -> Floats:
        """The density on equal pixels, in its unit."""
        return self.density.profile()

    def _cut(self, request: Request) -> Cells:
        return self._intervals(request.sites, *self.cuts(request.sites, request.potentials))

    def cuts(self, sites: Floats, potentials: Floats) -> tuple[Indices, Floats]:
        """Return the sites that are present from left to right, and the ends of their cells.

        Where bisectors come in the wrong order, isotonic regression pools them into the true one.
        """
        from scipy.optimize import isotonic_regression

        present = np.flatnonzero(potentials > -np.inf)
        order = present[np.argsort(sites[present, 0])]
        bisectors, gaps = self._bisectors(sites[order, 0], potentials[order])
        length = self.frame.volume
        count = len(order)
        if self.frame.periodic[0]:
            three_turns = np.r_[bisectors - length, bisectors, bisectors + length]
            pooled = isotonic_regression(three_turns, weights=np.tile(gaps, 3)).x
            return order, pooled[count - 1 : 2 * count]
        pooled = isotonic_regression(bisectors, weights=gaps).x if count > 1 else bisectors
        return order, np.r_[0, np.clip(pooled, 0, length), length]

    def locate(self, sites: Floats, potentials: Floats, x: Floats) -> tuple[Indices, Floats]:
        frame = self.frame
        order, cuts = self.cuts(sites, potentials)
        offsets = x - frame.origin
        shifts = np.floor((offsets - cuts[0]) / frame.volume) * frame.periodic
        nonempty = np.flatnonzero(np.diff(cuts) > 0)
        places = (offsets - shifts * frame.volume)[:, 0]
        nearest = order[nonempty[np.searchsorted(cuts[nonempty[1:]], places)]]
        return nearest, frame.images(sites.take(nearest, axis=0), shifts)

    def solve_exactly(self, sites: Floats, targets: Floats) -> tuple[Floats, Cells]:
        """The optimal map is monotone, so the cuts are quantiles."""
        order = np.argsort(sites[:, 0])
        midpoints, gaps = self._bisectors(sites[order, 0], np.zeros(len(sites)))
        fractions = np.r_[0, np.cumsum(targets[order])] / targets.sum()
        if self.frame.periodic[0]:
            cuts = self._rotated_cuts(fractions, midpoints, gaps)
        else:
            cuts = np.r_[0, self._quantiles(fractions[1:-1]), self.frame.volume]
        potentials = np.zeros(len(sites))
        n_inner = len(sites) - 1
        potentials[order[1:]] = np.cumsum(2 * gaps[:n_inner] * (midpoints[:n_inner] - cuts[1:-1]))
        return potentials, self._intervals(sites, order, cuts)

    def _bisectors(self, x: Floats, potentials: Floats) -> tuple[Floats, Floats]:
        """Return where each of ascending sites ties with the next, and how far that one is.

        On a circle, the first site follows the last.
        """
        frame = self.frame
        anchors = frame.anchors(x[:, None])[:, 0]
        gaps, steps = (np.diff(v, append=v[0]) for v in (x, anchors))
        gaps[-1] += frame.volume
        steps[-1] += frame.volume
        count = len(x) - (not frame.periodic[0])
        power_gaps = (
            steps * (steps + 2 * np.roll(x - anchors, -1)) + potentials - np.roll(potentials, -1)
        )
        offsets = power_gaps[:count] / (2 * gaps[:count])
        return (anchors - frame.origin)[:count] + offsets, gaps[:count]

    def _quantiles(self, fractions: Floats) -> Floats:
        """Return where each fraction of the mass is reached, over many periods."""
        profile = self.profile
        cumulative = np.r_[0, np.cumsum(profile)]
        turns, rest = np.divmod(fractions, 1)
        masses = np.minimum(rest * cumulative[-1], np.nextafter(cumulative[-1], 0))
        pixels = np.searchsorted(cumulative, masses, side="right") - 1
        within = np.minimum((masses - cumulative[pixels]) / profile[pixels], 1)
        return self.frame.volume * (turns + (pixels + within) / len(profile))

    def _rotated_cuts(self, fractions: Floats, midpoints: Floats, gaps: Floats) -> Floats:
        """Turn the quantiles round the circle until the weights that they imply close up."""

        def rotated(turn: float) -> _Rotation:
            cuts = self._quantiles(fractions[1:] + turn)
            return _Rotation(turn, inner(gaps, cuts - midpoints), cuts)

        low = rotated(-2.0)
        high = rotated(2.0)
        # On a uniform circle the misfit is linear in the turn.
        for _ in range(BISECTIONS if len(self.profile) > 1 else 0):
            middle = rotated(0.5 * (low.turn + high.turn))
            low, high = (middle, high) if middle.misfit < 0 else (low, middle)
        # The misfit jumps where a cut crosses zero density, and the answer may lie within the jump.
        cuts = low.cuts + low.misfit / (low.misfit - high.misfit) * (high.cuts - low.cuts)
        return np.r_[cuts[-1] - self.frame.volume, cuts]

    def _intervals(self, sites: Floats, order: Indices, cuts: Floats) -> Cells:
        """Integrate over the pieces that the cuts and the pixels' borders make."""
        frame = self.frame
        profile = self.profile
        pixel = frame.volume / len(profile)
        borders = pixel * np.arange(np.ceil(cuts[0] / pixel), np.floor(cuts[-1] / pixel) + 1)
        ends = np.sort(np.r_[cuts, np.clip(borders, cuts[0], cuts[-1])])
        lengths = np.diff(ends)
        middles = 0.5 * (ends[1:] + ends[:-1])
        owners = order[np.searchsorted(cuts[1:-1], ends[:-1], side="right")]
        masses = lengths * profile[np.floor(middles / pixel).astype(int) % len(profile)]

        arms = middles - (sites[owners, 0] - frame.origin[0])
        terms = np.c_[lengths, masses, masses * middles, masses * (arms**2 + lengths**2 / 12)]
        volumes, totals, first_moments, costs = group_sums(owners, terms, len(sites)).T.copy()
        centroids = frame.origin[0] + first_moments / np.where(totals > 0, totals, np.nan)
        return Intervals(self, sites, order, cuts, volumes, _Moments(totals, centroids, costs))


class _Rotation(NamedTuple):
    turn: float
    misfit: float
    cuts: Floats


@dataclass(eq=False)
class _Moments:
    masses: Floats
    centroids: Floats
    costs: Floats


@dataclass(frozen=True, eq=False)
class Intervals(Cells):
    """Cells on a line."""

    engine: LineEngine
    sites: Floats
    order: Indices  # Of the sites, from left to right.
    cuts: Floats  # The ends of their cells, in that order.
    _lengths: Floats
    _moments: _Moments

    @property
    def moments(self) -> Moments:
        return self._moments

    @property
    def frame_volumes(self) -> Floats:
        return self._lengths

    def contacts(self) -> Contacts:
        frame = self.engine.frame
        nonempty = np.flatnonzero(np.diff(self.cuts) > 0)
        count = len(nonempty) - (not frame.periodic[0])
        pairs = self.order[np.stack([nonempty, np.roll(nonempty, -1)], axis=1)[:count]]
        shifts = (np.arange(count) == len(nonempty) - 1).astype(int)
        distances = np.diff(self.sites[pairs, 0])[:, 0] + shifts * frame.volume
        return Contacts(pairs, shifts[:, None], np.ones(count), distances)

    def conductances(self, scale: float, *, exact: bool) -> tuple[Any, Any, Any]:
        pairs, _, _, distances = self.contacts()
        profile = self.engine.profile
        right_ends = self.cuts[1:][np.diff(self.cuts) > 0][: len(pairs)]
        places = right_ends * (len(profile) / self.engine.frame.volume)
        pixels = np.floor([places - ON_BORDER, places + ON_BORDER]).astype(int) % len(profile)
        values = 0.5 * scale * profile[pixels].mean(axis=0) / distances * np.not_equal(*pairs.T)
        by_row = np.argsort(pairs.ravel(), kind="stable")
        starts = np.searchsorted(pairs.ravel()[by_row], np.arange(len(self.sites) + 1))
        precision = np.float64 if exact else np.float32
        return starts, pairs[:, ::-1].ravel()[by_row], values.repeat(2)[by_row].astype(precision)
