"""The kinetic energy of measures that are linked in time, and its Newton system.

A link from masses m to m' of weight w costs w/2 (m' - m)ᵀ L⁺ (m' - m), where L is the Laplacian
whose conductances are multiplied by the mean of the densities at the edge's ends, halfway in time.
This is the least of Σ flux² / conductance over fluxes that obey the continuity equation, and it is
convex in both measures.
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from geomot._base.arrays import Floats, Indices, group_sums, inner
from geomot._linalg.factoring import Pattern
from geomot.dynamic.chains import Chain

REGULARIZATION = 1e-8  # Lets the system be factored in any order. Refinement undoes it.


class Motion(NamedTuple):
    """The action at some masses. The arrays after `gradient` have a row for each link."""

    value: float
    gradient: Floats
    middles: Floats  # The masses halfway, at both ends of each edge.
    mobilities: Floats
    drops: Floats  # Of the potential along each edge. Times the mobility, it is the mass moved.
    shares: Floats
    bends: Floats


class Action:
    """Rows of masses on the active nodes of a chain, of which the first `n_fixed` are given."""

    def __init__(self, chain: Chain, n_fixed: int, links: Indices, weights: Floats) -> None:
        self.mean, self.links, self.n_fixed = chain.mean, links, n_fixed
        self.used = chain.carries & chain.active[chain.edges[:, 0]]
        self.edges = (chain.active.cumsum() - 1)[chain.edges[self.used]].T
        self.volumes = chain.volumes[chain.active]
        self.conductances = chain.conductances[self.used] / weights[:, None]
        count = len(self.volumes)
        roots, self.labels = np.unique(chain.labels[chain.active], return_inverse=True)
        self.totals = chain.totals[roots]
        self._groups = self._components(len(links)).ravel()

        # The unknowns are a potential for each link, and then the free masses.
        self._ends = self.edges[:, None] + count * np.arange(len(links))[:, None]
        self._laplacian = Pattern(count * len(links), *self._ends.reshape(2, -1))
        self._places = count * links.T[..., None] + np.arange(count)
        numbers = np.where(
            links.T[..., None] < n_fixed, -1, self._places + count * (len(links) - n_fixed)
        )
        local = [*self._ends, *(row[:, end] for row in numbers for end in self.edges)]
        self._pairs = list(combinations_with_replacement(range(6), 2))
        rows = np.concatenate([local[i] for i, _ in self._pairs], axis=None)
        columns = np.concatenate([local[j] for _, j in self._pairs], axis=None)
        rows = np.r_[rows, np.tile(np.arange(numbers[0].size), 2)]
        columns = np.r_[columns, numbers.ravel()]
        self._kept = (rows >= 0) & (columns >= 0)
        size = count * (len(links) + links.max() + 1 - n_fixed)
        self._system = Pattern(size, rows[self._kept], columns[self._kept])

    def _components(self, n_rows: int) -> Indices:
        """Number the components of each row apart."""
        return self.labels + len(self.totals) * np.arange(n_rows)[:, None]

    def sums(self, rows: Floats) -> Floats:
        """Return at each place the sum of its row over its component."""
        groups = self._components(len(rows))
        return group_sums(groups.ravel(), rows.ravel())[groups]

    def rescaled(self, rows: Floats) -> Floats:
        """Give each component its total."""
        return rows * (self.totals[self.labels] / self.sums(rows))

    def at(self, masses: Floats) -> Motion:
        """Evaluate the action. Each link must have some mass on every node."""
        before, after = masses[self.links.T]
        middles = ((before + after) / 2).ravel()[self._ends]
        means, shares, bends = self.mean(*(middles / self.volumes[self.edges][:, None]))
        mobilities = self.conductances * means
        self._laplacian.factor_laplacian(mobilities.ravel(), self._groups)
        potentials = self._laplacian.solve((after - before).ravel())
        drops = potentials[self._ends[1]] - potentials[self._ends[0]]
        energies = mobilities * drops**2
        pulls = np.array([shares, 1 - shares]) * energies / (4 * middles)
        shared = group_sums(self._ends.ravel(), pulls.ravel(), len(potentials))
        by_end = np.r_[-potentials - shared, potentials - shared]
        gradient = group_sums(self._places.ravel(), by_end, masses.size).reshape(masses.shape)
        # This form of the value is the least hurt by errors in the potentials.
        value = inner(potentials, after - before) - energies.sum() / 2
        return Motion(float(value), gradient, middles, mobilities, drops, shares, bends)

    def of_rounding(self, masses: Floats) -> float:
        """Return the action of errors of a few units in the last place of each mass."""
        signs = np.random.default_rng(0).choice([-1e-15, 1e-15], masses.shape)
        still = self.rescaled(masses.mean(axis=0, keepdims=True))
        return abs(self.at(self.rescaled(still * (1 + 1e6 * signs))).value) / 1e12

    def newton_step(self, motion: Motion, curvature: Floats, gradient: Floats) -> Floats:
        """Return the change of the free masses, with `curvature` added to the action's own."""
        _, _, middles, mobilities, drops, shares, bends = motion
        inverse = 0.5 / middles
        pulls = [
            mobilities * drops * x * y for x, y in zip((shares, 1 - shares), inverse, strict=True)
        ] * 2
        tilts, stiffness = [inverse[0], -inverse[1]] * 2, mobilities * drops**2 * bends / 2
        values = []
        for i, j in self._pairs:
            if j < 2:
                values.append(-mobilities if i == j else mobilities)
            elif i < 2:
                values.append(pulls[j - 2] * (1 - 2 * i))
            else:
                values.append(stiffness * tilts[i - 2] * tilts[j - 2])
        half = self._places[0].size
        entries = np.concatenate([*values, -np.ones(half), np.ones(half)], axis=None)

        degrees = group_sums(self._ends.ravel(), np.tile(mobilities.ravel(), 2), half)
        inertia = group_sums(self._places.ravel(), np.tile(1 / degrees, 2))[-gradient.size :]
        shift = REGULARIZATION * np.r_[-degrees, inertia]
        system = self._system
        system.assemble(entries[self._kept], shift + np.r_[np.zeros(half), curvature.ravel()])
        sources = np.r_[np.zeros(half), -gradient.ravel()]
        system.factor()
        step = system.solve(sources)
        for _ in range(2):
            step += system.solve(sources - system.times(step) + shift * step)
        return step[half:].reshape(gradient.shape)
