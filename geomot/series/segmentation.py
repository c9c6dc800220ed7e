"""Cuts a series where its law changes.

A scan of intervals of many lengths proposes cuts generously. Backward elimination then drops the
least significant cut and moves its neighbours to their best places, until all are significant.
Every test is relative to the samples round one cut, so changes elsewhere cannot hide it.
"""

import heapq
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from geomot._base.arrays import Floats, Indices
from geomot.series.jumps import is_jump
from geomot.series.samples import unrolled
from geomot.series.two_sample import N_SCORES, VARIANCE_FLOOR, evidence, scores

FALSE_ALARM_RATE = 0.02  # Shared among all places and scores, by Bonferroni's bound.
PROPOSAL_EVIDENCE = 7.0  # Well below what a cut needs, since an interval sees only part of it.
# A run of significant cuts that autocorrelated noise seldom gives: it has the surplus of this many
# cuts with twice the evidence that they need, and covers this many samples.
RUN_SURPLUS = 7
RUN_SAMPLES = 250
TREND_EVIDENCE = 1.0  # The log likelihood ratio by which a line must beat a step.
REACH_IN_WINDOWS = 16
LEAST_REACH = 512
LEAST_INTERVAL = 8
LEAST_UNEXPLAINED = 1e-12  # A lesser fraction of a variance is rounding.
BATCH = 2**14  # Samples that are scored at once, to stay in the cache.


@dataclass(frozen=True)
class Segmenter:
    """Finds the cuts of `components`, of shape (d, n), that are at least `window` apart."""

    components: Floats
    window: int
    period: float | None

    @property
    def reach(self) -> int:
        """The most samples on each side that a cut is judged by."""
        return max(REACH_IN_WINDOWS * self.window, LEAST_REACH)

    def cuts(self) -> Indices:
        """Return the significant cuts, in order."""
        needed = np.log(N_SCORES * self.components.size / FALSE_ALARM_RATE)
        return self._eliminate(self._proposals(), needed)

    def _proposals(self) -> Indices:
        """Return the best splits of seeded intervals, narrowest first (Kovács et al., 2023)."""
        count = self.components.shape[1]
        blocked = np.zeros(count, dtype=bool)
        cuts = []
        length = min(max(2 * self.window, LEAST_INTERVAL), count)
        while length <= 2 * self.reach:
            for place in self._scan(length).clip(self.window, count - self.window):
                if not blocked[place]:
                    cuts.append(place)
                    blocked[place - self.window + 1 : place + self.window] = True
            if length == count:
                break
            length = min(2 * length, count)
        return np.sort(np.array(cuts, dtype=int))

    def _scan(self, length: int) -> Indices:
        """Return the promising splits of half-overlapping intervals, the strongest first."""
        last = self.components.shape[1] - length
        starts = np.r_[0 : last : length // 2, last]
        intervals = sliding_window_view(self.components, length, axis=1)
        n_batches = min(len(starts) * length * len(intervals) // BATCH + 1, len(starts))
        splits = [
            _best_splits(self._scores(intervals[:, batch]), margin=max(length // 8, 1))
            for batch in np.array_split(starts, n_batches)
        ]
        offsets, strengths = map(np.hstack, zip(*splits, strict=True))
        promising = strengths > PROPOSAL_EVIDENCE
        return (starts + offsets)[promising][np.argsort(-strengths[promising], kind="stable")]

    def _eliminate(self, cuts: Indices, needed: float) -> Indices:
        """Drop the weakest cut until each has the `needed` evidence between its neighbours."""
        places = [0, *cuts.tolist(), self.components.shape[1]]
        previous = list(range(-1, len(places) - 1))
        following = list(range(1, len(places) + 1))
        strengths = dict.fromkeys(range(1, len(places) - 1), 0.0)
        queue: list[tuple[float, int]] = []

        def is_in_run(cut: int) -> bool:
            surplus = 0.0
            span = 0
            for other, links in ((cut, previous), (following[cut], following)):
                while strengths.get(other, 0.0) >= needed:
                    surplus += min(strengths[other] / needed - 1, 1)
                    span += places[other] - places[previous[other]]
                    if surplus >= RUN_SURPLUS and span >= RUN_SAMPLES:
                        return True
                    other = links[other]
            return False

        def judge(cut: int) -> None:
            start = places[previous[cut]]
            stop = places[following[cut]]
            place, strength = self._relocate(start, places[cut], stop)
            # A change that is missed makes its segment look autocorrelated. If that could unseat
            # a run of significant cuts, the loss would spread along the whole series.
            if strength < needed <= strengths[cut] and is_in_run(cut):
                return
            places[cut] = place
            strengths[cut] = strength
            heapq.heappush(queue, (strength, cut))

        n_judged = 0
        while len(strengths) != n_judged:
            n_judged = len(strengths)
            for cut in strengths:
                judge(cut)
            while queue and queue[0][0] < needed:
                strength, cut = heapq.heappop(queue)
                if strengths.get(cut) == strength:
                    del strengths[cut]
                    following[previous[cut]] = following[cut]
                    previous[following[cut]] = previous[cut]
                    for neighbour in sorted({previous[cut], following[cut]} & strengths.keys()):
                        judge(neighbour)
        return np.array([places[cut] for cut in strengths], dtype=int)

    def _relocate(self, start: int, cut: int, stop: int) -> tuple[int, float]:
        """Return the best place for a cut between its neighbours, and the evidence for it."""
        if self._is_jump(start, cut, stop):
            return cut, np.inf
        start = max(start, cut - self.reach)
        stop = min(stop, cut + self.reach)
        scored = self._scores(self.components[:, start:stop])
        offsets, bounds = _best_splits(scored, margin=self.window)
        # Each component has its own best place, or one that drifts would hide a step in another.
        strongest = -1.0
        for component in np.argsort(-bounds):
            if bounds[component] < strongest:
                break
            strength = _step_evidence(scored[:, component], offsets[component])
            if strength > strongest:
                strongest = strength
                cut = start + int(offsets[component])
        return cut, np.inf if self._is_jump(start, cut, stop) else strongest

    def _is_jump(self, start: int, cut: int, stop: int) -> bool:
        before = self.components[:, start:cut]
        after = self.components[:, cut:stop]
        return is_jump(before, after, self.window, self.period)

    def _scores(self, intervals: Floats) -> Floats:
        return scores(unrolled(intervals, self.period), n_outliers=self.window // 4)


def _step_evidence(scored: Floats, offset: int) -> float:
    """Return the most evidence of a step at `offset`, among scores that are not on a trend."""
    length = scored.shape[1]
    times = np.arange(length)
    shapes = np.array([times, times >= offset], dtype=float)
    shapes -= shapes.mean(axis=1, keepdims=True)
    centred = scored - scored.mean(axis=1, keepdims=True)
    explained = np.einsum("st,kt->sk", shapes, centred) ** 2 / (shapes**2).sum(axis=1)[:, None]
    off_line, off_step = (centred**2).sum(axis=1) - explained
    on_trend = off_step > off_line * np.exp(2 * TREND_EVIDENCE / length)
    strengths = evidence(scored, np.array([offset, length - offset]), np.array([True, False]))
    return strengths.max(where=~on_trend, initial=0.0)


def _best_splits(scored: Floats, *, margin: int) -> tuple[Indices, Floats]:
    """Return the CUSUM split of each row, and its log likelihood ratio for independent samples.

    The first axis is of scores. All of them place the split, and the best one measures it.
    """
    length = scored.shape[-1]
    centred = scored - scored.mean(axis=-1, keepdims=True)
    totals = np.einsum("...t,...t", centred, centred)[..., None] + length * VARIANCE_FLOOR
    offsets = np.arange(margin, length - margin + 1)
    explained = centred.cumsum(axis=-1)[..., margin - 1 : length - margin] ** 2 / totals
    explained *= length / (offsets * (length - offsets))
    unexplained = np.maximum(1 - explained, LEAST_UNEXPLAINED)
    best = unexplained.prod(axis=0).argmin(axis=-1)
    least = np.take_along_axis(unexplained, best[None, ..., None], axis=-1).min(axis=(0, -1))
    return offsets[best], -length / 2 * np.log(least)
