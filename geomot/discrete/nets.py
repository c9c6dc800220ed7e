"""A net-tree of points, and the curvature of the dual in the weight of each of its groups."""

import numpy as np
from scipy import sparse

from geomot._base.arrays import Floats, Indices
from geomot.discrete.clouds import distances

RADIUS_RATIO = 3  # The least factor between the ε of one level and that of the next.


def net_tree(points: Floats) -> list[tuple[Indices, float]]:
    """Return for each level, from single points up, the parent of each finer group, and its ε.

    The centres of each level are an ε-net, by farthest-point sampling, and each centre joins the
    nearest of the coarser level. A tight cluster is therefore one whole group at some level.
    """
    radius = np.inf
    gaps = distances(points[:1], points, 1)[0]
    gaps[0] = -1  # This marks a centre.
    nearest = np.zeros(len(points), dtype=int)
    parents = []
    for _ in range(len(points) - 1):
        far = int(gaps.argmax())
        if gaps[far] * RADIUS_RATIO < radius:
            radius = gaps[far]
            parents.append((nearest.copy(), radius))
        new = distances(points[far, None], points, 1)[0]
        new[far] = -1
        nearest[new < gaps] = far
        np.minimum(gaps, new, out=gaps)
    centres = np.arange(len(points))
    levels: list[tuple[Indices, float]] = [(centres, 0.0)]
    for parent, radius in parents[::-1]:
        centres, labels = np.unique(parent[centres], return_inverse=True)
        levels.append((labels, radius))
    return levels


class Groups:
    """The distinct groups of a net-tree, with their `members` as a sparse matrix.

    The distance of two `points` must be the standard deviation of the difference of their powers.
    """

    def __init__(self, points: Floats) -> None:
        self._levels: list[tuple[Indices, Indices]] = []
        blocks: list[sparse.csr_array] = []
        members = sparse.eye_array(len(points), format="csr")
        # How near each group is to another: the ε of the level at which it is joined.
        self._separations = np.full(len(points), np.inf)
        current = np.arange(len(points))
        for labels, radius in net_tree(points):
            sizes = np.bincount(labels)
            self._separations[current[sizes[labels] > 1]] = radius
            if blocks and len(sizes) == 1:
                break
            grown = np.flatnonzero(sizes > 1) if blocks else labels
            if blocks:
                current = current[np.unique(labels, return_index=True)[1]]
                current[grown] = len(self._separations) + np.arange(len(grown))
                self._separations = np.append(self._separations, np.full(len(grown), np.inf))
            entries = np.ones(len(labels)), (labels, np.arange(len(labels)))
            members = sparse.csr_array(entries) @ members
            self._levels.append((labels, grown))
            blocks.append(members[grown])
        self.members = sparse.vstack(blocks, format="csr")

    def inverse_curvatures(self, powers: Floats, masses: Floats) -> Floats:
        """Estimate the change of each group's weight that moves a unit of mass across its border.

        `powers` has a row for each sample and a column for each point. This is the inverse of a
        nearest-neighbour estimate of the density of the samples' margins at zero.
        """
        count = len(powers)
        ranks = np.ceil(count * np.minimum(masses, 1 - masses) / 2).clip(2, count).astype(int)
        owners = powers.argmin(axis=1)
        samples = np.arange(count)
        least = np.subtract(powers.T, powers[samples, owners], order="C")
        margins = []
        for labels, grown in self._levels:
            if len(labels) > labels.max() + 1:
                finer = least
                least = np.full((labels.max() + 1, count), np.inf)
                for label, row in zip(labels, finer, strict=True):
                    np.minimum(least[label], row, out=least[label])
                owners = labels[owners]
            # For the group that owns a sample, the margin is the gap to the second least power.
            least[owners, samples] = np.inf
            least[owners, samples] = least.min(axis=0)
            margins.append(np.sort(least[grown], axis=1))
            least[owners, samples] = 0
        kth_margins = np.concatenate(margins)[np.arange(len(ranks)), ranks - 1]
        # A group with no sample has wide margins even if a neighbour is close, so cap them.
        return 2 * count / ranks * np.minimum(kth_margins, self._separations)
