"""Cuts a series where its law changes.

Plain shifts of level are cut first, and stay. For the rest, a scan of intervals of many lengths
proposes cuts generously. Backward elimination then drops the least significant cut and moves its
neighbours to their best places, until all are significant. Every test is relative to the samples
round one cut, so changes elsewhere cannot hide it.
"""

import heapq
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from geomot._base.arrays import Floats, Indices
from geomot.series.samples import unrolled
from geomot.series.scoring import N_SCORES, VARIANCE_FLOOR, scores
from geomot.series.shifts import plain_shifts
from geomot.series.steps import step_evidence

FALSE_ALARM_RATE = 0.02  # Shared among all places and scores, by Bonferroni's bound.
PROPOSAL_EVIDENCE = 7.0  # Well below what a cut needs, since an interval sees only part of it.
# A run of significant cuts that autocorrelated noise seldom gives: it has the surplus of this many
# cuts with twice the evidence that they need, and covers this many samples.
RUN_SURPLUS = 7
RUN_SAMPLES = 250
TAIL_IN_WINDOWS = 2  # For which a transition may go on after its middle.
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
        for_one_test = np.log(self.components.size / FALSE_ALARM_RATE)
        shifts = [
            plain_shifts(row, self.window, self.period, for_one_test) for row in self.components
        ]
        plain = self._spaced(np.concatenate(shifts))
        proposed = self._spaced(np.r_[plain, self._proposals()])
        return self._eliminate(proposed, set(plain.tolist()), for_one_test + np.log(N_SCORES))

    def _spaced(self, places: Indices) -> Indices:
        """Sort the places, without those that are within a window of an earlier one."""
        count = self.components.shape[1]
        blocked = np.zeros(count, dtype=bool)
        kept = []
        for place in places.clip(self.window, count - self.window).tolist():
            if not blocked[place]:
                kept.append(place)
                blocked[place - self.window + 1 : place + self.window] = True
        return np.sort(np.array(kept, dtype=int))

    def _proposals(self) -> Indices:
        """Return the best splits of seeded intervals, narrowest first (Kovács et al., 2023)."""
        count = self.components.shape[1]
        splits = []
        length = min(max(2 * self.window, LEAST_INTERVAL), count)
        while length <= 2 * self.reach:
            splits.append(self._scan(length))
            if length == count:
                break
            length = min(2 * length, count)
        return np.concatenate(splits)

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

    def _eliminate(self, cuts: Indices, plain: set[int], needed: float) -> Indices:
        """Drop the weakest cut until each is `plain` or has the `needed` evidence."""
        places = [0, *cuts.tolist(), self.components.shape[1]]
        previous = list(range(-1, len(places) - 1))
        following = list(range(1, len(places) + 1))
        strengths = dict.fromkeys(range(1, len(places) - 1), 0.0)
        queue: list[tuple[float, int]] = []
        relocate = cache(partial(self._relocate, plain=plain, needed=needed))

        def is_in_run(cut: int) -> bool:
            surplus = 0.0
            span = 0
            for other, links in ((cut, previous), (following[cut], following)):
                while strengths.get(other, 0.0) >= needed:
                    if places[other] not in plain:
                        surplus += min(strengths[other] / needed - 1, 1)
                    span += places[other] - places[previous[other]]
                    if surplus >= RUN_SURPLUS and span >= RUN_SAMPLES:
                        return True
                    other = links[other]
            return False

        def judge(cut: int) -> None:
            start = places[previous[cut]]
            stop = places[following[cut]]
            if places[cut] in plain:
                strengths[cut] = np.inf
                return
            place, strength = relocate(start, places[cut], stop)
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

    def _relocate(
        self, start: int, cut: int, stop: int, plain: set[int], needed: float
    ) -> tuple[int, float]:
        """Return the best place for a cut between its neighbours, and the evidence for it."""
        start = max(start, cut - self.reach)
        stop = min(stop, cut + self.reach)
        scored = self._scores(self.components[:, start:stop])
        offsets, bounds = _best_splits(scored, margin=self.window)
        # Each component has its own best place, or one that drifts would hide a step in another.
        if bounds.max() < needed:
            return start + int(offsets[bounds.argmax()]), bounds.max()
        strongest = -1.0
        tail = TAIL_IN_WINDOWS * self.window
        for component in np.argsort(-bounds):
            if bounds[component] < strongest:
                break
            offset = int(offsets[component])
            strength = step_evidence(
                scored[:, component],
                offset,
                settling=start in plain and offset <= tail,
                leaving=stop in plain and stop - start - offset <= tail,
            )
            if strength > strongest:
                strongest = strength
                cut = start + offset
        return cut, strongest

    def _scores(self, intervals: Floats) -> Floats:
        return scores(unrolled(intervals, self.period), n_outliers=self.window // 4)


def _best_splits(scored: Floats, *, margin: int) -> tuple[Indices, Floats]:
    """Return the CUSUM split of each row, and its log likelihood ratio for independent samples.

    The first axis is of scores. All of them place the split, and the best one measures it.
    """
    length = scored.shape[-1]
    centred = scored - scored.sum(axis=-1, keepdims=True) / length
    totals = np.einsum("...t,...t", centred, centred)[..., None] + length * VARIANCE_FLOOR
    offsets = np.arange(margin, length - margin + 1)
    explained = centred[..., : length - margin].cumsum(axis=-1)[..., margin - 1 :] ** 2
    explained /= totals
    explained *= length / (offsets * (length - offsets))
    unexplained = np.maximum(1 - explained, LEAST_UNEXPLAINED, out=explained)
    best = unexplained.prod(axis=0).argmin(axis=-1)
    by_row = unexplained.reshape(len(scored), best.size, -1)
    least = by_row[:, np.arange(best.size), best.ravel()].min(axis=0).reshape(best.shape)
    return offsets[best], -length / 2 * np.log(least)
