"""Cells on a line or circle, which are intervals and need no clipping."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from geomot.arrays import Floats, Indices, group_sums, inner
from geomot.domains.evaluation import Evaluation
from geomot.domains.frame import Frame


@dataclass(frozen=True, eq=False)
class _Integrals:
    masses: Floats
    centroids: Floats
    costs: Floats


@dataclass(frozen=True, eq=False)
class Intervals:
    """Stands for both the diagram and the density's integrals of the C++ kernels."""

    frame: Frame
    profile: Floats
    sites: Floats
    order: Indices  # Of the sites, from left to right.
    cuts: Floats  # The ends of their cells in that order, from the frame's origin.
    integrals: _Integrals
    cells: _Integrals
    volumes = np.empty(0)

    def contacts(self, _: object = None) -> tuple[Indices, Indices, Floats, Floats, Floats]:
        """Return the two cells, the shift, size, two masses and distance of each contact."""
        alive = np.flatnonzero(np.diff(self.cuts) > 0)
        count = len(alive) - (not self.frame.periodic[0])
        pairs = self.order[np.stack([alive, np.roll(alive, -1)], axis=1)[:count]]
        shifts = (np.arange(count) == len(alive) - 1).astype(int)
        length = self.frame.volume
        distances = np.diff(self.sites[pairs, 0])[:, 0] + shifts * length
        at = self.cuts[alive[:count] + 1] * (len(self.profile) / length)
        sides = np.floor([at - 1e-9, at + 1e-9]).astype(int) % len(self.profile)
        masses = self.profile[sides].mean(axis=0)
        return pairs, shifts[:, None], np.ones(count), np.c_[masses, masses], distances

    def conductances(self, _: object, scale: float, workers: int) -> tuple[Any, Any, Any]:
        """Return the compressed rows of minus the Hessian's off-diagonal part, times `scale`."""
        pairs, _shifts, _sizes, masses, distances = self.contacts()
        values = np.repeat(0.5 * scale * masses[:, 0] / distances * np.not_equal(*pairs.T), 2)
        order = np.argsort(pairs.ravel(), kind="stable")
        starts = np.searchsorted(pairs.ravel()[order], np.arange(len(self.sites) + 1))
        return starts, pairs[:, ::-1].ravel()[order], values[order].astype(np.float32)


def evaluate(frame: Frame, profile: Floats, sites: Floats, levels: Floats) -> Evaluation:
    """Compute the cells of distinct, wrapped sites."""
    return _from_cuts(frame, profile, sites, *frame.cut_line(sites, levels))


def solve(
    frame: Frame, profile: Floats, sites: Floats, targets: Floats
) -> tuple[Floats, Evaluation]:
    """Return the levels and cells of optimal transport, whose cuts are quantiles."""
    order = np.argsort(sites[:, 0])
    bisectors, gaps = frame.bisect_line(sites[order, 0], np.zeros(len(sites)))
    fractions = np.r_[0, np.cumsum(targets[order])] / targets.sum()
    if frame.periodic[0]:
        cuts = _turned_cuts(frame, profile, fractions, bisectors, gaps)
    else:
        cuts = np.r_[0, quantiles(frame, profile, fractions[1:-1]), frame.volume]
    levels = np.zeros(len(sites))
    inside = len(sites) - 1
    levels[order[1:]] = np.cumsum(2 * gaps[:inside] * (bisectors[:inside] - cuts[1:-1]))
    return levels, _from_cuts(frame, profile, sites, order, cuts)


def quantiles(frame: Frame, profile: Floats, fractions: Floats) -> Floats:
    """Return how far from the origin each fraction of the mass is reached, over many periods."""
    running = np.r_[0, np.cumsum(profile)]
    turns, rest = np.divmod(fractions, 1)
    masses = np.minimum(rest * running[-1], np.nextafter(running[-1], 0))
    pixels = np.searchsorted(running, masses, side="right") - 1
    within = np.minimum((masses - running[pixels]) / profile[pixels], 1)
    return frame.volume * (turns + (pixels + within) / len(profile))


def _turned_cuts(
    frame: Frame, profile: Floats, fractions: Floats, bisectors: Floats, gaps: Floats
) -> Floats:
    """Turn the quantiles round the circle until the weights that they imply close up."""

    def at(turn: float) -> tuple[float, float, Floats]:
        cuts = quantiles(frame, profile, fractions[1:] + turn)
        return turn, inner(gaps, cuts - bisectors), cuts

    low, high = at(-2.0), at(2.0)
    # On a uniform circle the misfit is linear in the turn.
    for _ in range(54 if len(profile) > 1 else 0):
        middle = at(0.5 * (low[0] + high[0]))
        low, high = (middle, high) if middle[1] < 0 else (low, middle)
    # The misfit jumps where a cut crosses a blank, and the answer may lie within the jump.
    cuts = low[2] + low[1] / (low[1] - high[1]) * (high[2] - low[2])
    return np.r_[cuts[-1] - frame.volume, cuts]


def _from_cuts(
    frame: Frame, profile: Floats, sites: Floats, order: Indices, cuts: Floats
) -> Evaluation:
    pixel = frame.volume / len(profile)
    borders = pixel * np.arange(np.ceil(cuts[0] / pixel), np.floor(cuts[-1] / pixel) + 1)
    ends = np.sort(np.r_[cuts, np.clip(borders, cuts[0], cuts[-1])])
    lengths, middles = np.diff(ends), 0.5 * (ends[1:] + ends[:-1])
    owners = order[np.searchsorted(cuts[1:-1], ends[:-1], side="right")]
    masses = lengths * profile[np.floor(middles / pixel).astype(int) % len(profile)]

    arms = middles - (sites[owners, 0] - frame.origin[0])
    terms = np.c_[lengths, masses, masses * middles, masses * (arms**2 + lengths**2 / 12)]
    volumes, totals, firsts, costs = group_sums(owners, terms, len(sites)).T.copy()
    centroids = frame.origin[0] + firsts / np.where(totals > 0, totals, np.nan)
    plain, weighted = _Integrals(volumes, centroids, costs), _Integrals(totals, centroids, costs)
    intervals = cast("Any", Intervals(frame, profile, sites, order, cuts, plain, weighted))
    return Evaluation(intervals, intervals)
