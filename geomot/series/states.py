"""Groups the segments of a series by their law.

Groups are split while they differ significantly, and neighbours in W2 are then merged if they do
not. A division into two is significant if its evidence exceeds the logarithm of the number of
such divisions, so that choosing the best of them cannot make noise pass.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform

from geomot._base.arrays import Bools, Floats, Indices, ranges
from geomot._base.resources import check_size, honours_workers
from geomot._base.validation import as_count, as_numbers, refuse_entries
from geomot.series.samples import as_components, squared_w2, unrolled
from geomot.series.scoring import N_SCORES, VALUE, VARIANCE_FLOOR, scores
from geomot.series.two_sample import Comparison, SegmentScores, log_binomial

FALSE_SPLIT_RATE = 0.01  # Shared among all components and scores, by Bonferroni's bound.
N_QUANTILES = 32  # That stand for a group's law in W2.
N_NEIGHBOURS = 3  # That each group is offered for merging.


@honours_workers
def cluster_segments(
    values: ArrayLike,
    cuts: ArrayLike,
    n_clusters: int | None = None,
    *,
    period: float | None = None,
    workers: int | None = None,
) -> Indices:
    """Label each sample by the state of its segment. Segments of one law share a state.

    Parameters
    ----------
    values : array_like, shape (n,) or (n, d)
    cuts : array_like of int
        The samples that start a segment: `change_points`, or `transitions`.
    n_clusters : int, optional
        By default, there are as many states as differ significantly. Given a number, each
        component has that many clusters, and each combination of theirs is a state.
    period : float, optional
        For angles: ``2 * pi`` or 360.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    ndarray of int, shape (n,)
        States are numbered in the order in which they first occur.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.series.cluster_segments([0, 0, 5, 5, 0, 0], [2, 4])
    array([0, 0, 1, 1, 0, 0])
    """
    components = as_components(values, period)
    count = components.shape[1]
    places = as_numbers("cuts", cuts)
    outside = (places != np.round(places)) | (places < 0) | (places > count)
    refuse_entries("cuts", places, outside, f"cuts must be whole numbers from 0 to {count}")
    bounds = np.unique(np.r_[0, places.ravel(), count]).astype(int)
    sizes = np.diff(bounds)
    check_size("pairs of segments", len(sizes) ** 2, 40)
    wanted = None if n_clusters is None else as_count("n_clusters", n_clusters)

    needed = np.log(N_SCORES * len(components) / FALSE_SPLIT_RATE)
    labels = [
        _Segments(samples, bounds[:-1], sizes, period, needed).labels(wanted)
        for samples in ([components] if wanted is None else components[:, None])
    ]
    _, first, states = np.unique(
        np.transpose(labels), axis=0, return_index=True, return_inverse=True
    )
    return first.argsort().argsort()[states.ravel()].repeat(sizes)


class _Split(NamedTuple):
    """Two halves of a group, and the evidence for them beyond what significance needs."""

    surplus: float
    halves: list[Indices]


@dataclass(frozen=True)
class _Segments:
    """The segments of `samples`, of shape (d, n). A group is an array of their numbers."""

    samples: Floats
    starts: Indices
    sizes: Indices
    period: float | None
    needed: float

    def labels(self, wanted: int | None) -> Indices:
        """Return the cluster of each segment. Too many are merged by Ward's method in W2."""
        groups = self._merge(self._divide())
        if wanted is not None:
            groups = self._divide_further(groups, min(wanted, len(self.sizes)))
        labels = np.empty(len(self.sizes), dtype=int)
        for label, group in enumerate(groups):
            labels[group] = label
        if wanted is None or len(groups) <= wanted:
            return labels
        distances = squareform(self._distances(groups)[np.ix_(labels, labels)], checks=False)
        return cut_tree(linkage(distances, "ward"), wanted).ravel()

    def _divide(self) -> list[Indices]:
        """Split all the segments until no group has a significant division."""
        pending: list[Indices] = [np.arange(len(self.sizes))]
        groups = []
        while pending:
            group = pending.pop()
            split = self._best_split(group, floor=0.0)
            if split.surplus > 0:
                pending += split.halves
            else:
                groups.append(group)
        return groups

    def _divide_further(self, groups: list[Indices], wanted: int) -> list[Indices]:
        """Make the likeliest splits, significant or not, until there are `wanted` groups."""
        splits: list[_Split] = []
        while len(groups) < wanted:
            splits += [self._best_split(group, floor=-np.inf) for group in groups[len(splits) :]]
            best = int(np.argmax([split.surplus for split in splits]))
            groups = groups[:best] + groups[best + 1 :] + splits.pop(best).halves
        return groups

    def _merge(self, groups: list[Indices]) -> list[Indices]:
        """Rejoin the states that a split of several at once went through, nearest first."""
        while len(groups) > 1:
            margin = np.log(len(groups))  # Each state has had its own chance of a false split.
            distances = self._distances(groups)
            nearest = np.argsort(distances, kind="stable")[:, : N_NEIGHBOURS + 1]
            pairs = {(min(i, j), max(i, j)) for i, row in enumerate(nearest) for j in row if i != j}
            untouched = dict(enumerate(groups))
            unions = []
            for i, j in sorted(pairs, key=lambda pair: (distances[pair], pair)):
                free = i in untouched and j in untouched
                if free and not self._differ(groups[i], groups[j], self.needed + margin):
                    unions.append(np.r_[untouched.pop(i), untouched.pop(j)])
            if not unions:
                break
            groups = [*untouched.values(), *unions]
        return groups

    def _best_split(self, group: Indices, *, floor: float) -> _Split:
        """Sort the segments by each score, and try the threshold that explains the most.

        The halves are arbitrary unless their surplus exceeds `floor`.
        """
        if len(group) == 1:
            return _Split(surplus=-np.inf, halves=[])
        scored = self._scores(group)
        chosen = _best_thresholds(scored)
        row, surplus = scored.strongest(_comparisons(scored, chosen, self.needed), floor)
        return _Split(surplus=surplus, halves=[group[chosen[row]], group[~chosen[row]]])

    def _differ(self, first: Indices, second: Indices, needed: float) -> bool:
        union = np.r_[first, second]
        scored = self._scores(union)
        chosen = np.broadcast_to(np.arange(len(union)) < len(first), scored.means.shape)
        return scored.strongest(_comparisons(scored, chosen, needed), floor=0.0)[1] > 0

    def _pooled(self, group: Indices) -> Floats:
        return self.samples.take(ranges(self.starts[group], self.sizes[group]), axis=1)

    def _scores(self, group: Indices) -> SegmentScores:
        samples = unrolled(self._pooled(group), self.period)
        sizes = self.sizes[group]
        scored = scores(samples, n_outliers=sizes.min() // 4)
        return SegmentScores(scored.reshape(-1, samples.shape[1]), sizes)

    def _distances(self, groups: list[Indices]) -> Floats:
        """Return W2 between the pooled samples of each two groups."""
        levels = (np.arange(N_QUANTILES) + 0.5) / N_QUANTILES
        pools = (np.sort(self._pooled(group)) for group in groups)
        quantiles = np.stack([pool[:, (levels * pool.shape[1]).astype(int)] for pool in pools], 1)
        squares = [[squared_w2(laws, law[None], self.period) for law in laws] for laws in quantiles]
        return np.sqrt(np.sum(squares, axis=0))


def _comparisons(scored: SegmentScores, chosen: Bools, needed: float) -> list[Comparison]:
    """Return each score's comparison of the segments that it has chosen with the others."""
    thresholds = needed + log_binomial(len(scored.sizes), chosen.sum(axis=1))
    return [
        Comparison(
            row,
            scored.group(row, half),
            scored.group(row, ~half),
            of_values=row >= VALUE * len(chosen) // N_SCORES,
            needed=float(thresholds[row]),
        )
        for row, half in enumerate(chosen)
    ]


def _best_thresholds(scored: SegmentScores) -> Bools:
    """Return for each score the most significant division of the segments by a threshold.

    The threshold is on their means, or on their z-scores, where short ones cannot hide a long one.
    """
    sizes = scored.sizes
    sums = (scored.means - np.average(scored.means, axis=1, weights=sizes, keepdims=True)) * sizes
    variances = np.maximum(scored.within / sizes.sum(), VARIANCE_FLOOR)[:, None]
    orders = np.argsort([sums / sizes, sums / np.sqrt(sizes)], kind="stable")
    lower_sums = np.take_along_axis(sums[None], orders, axis=2).cumsum(axis=2)[..., :-1]
    lower_sizes = sizes[orders].cumsum(axis=2)[..., :-1]
    between = lower_sums**2 / lower_sizes / (1 - lower_sizes / sizes.sum())
    gains = between / (2 * variances) - log_binomial(len(sizes), np.arange(1, len(sizes)))
    divisions = orders.argsort() <= gains.argmax(axis=2, keepdims=True)
    return divisions[gains.max(axis=2).argmax(axis=0), np.arange(len(sums))]
