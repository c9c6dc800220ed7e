"""The kinetic energy of measures that are linked in time, and its Newton system.

A link from masses m to m' of weight w costs w/2 (m' - m)ᵀ L⁺ (m' - m), where L is the Laplacian
whose conductances are multiplied by the mean of the densities at the edge's ends, halfway in time.
This is the least of Σ flux² / conductance over fluxes that obey the continuity equation, and it is
convex in both measures.
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from geomot._base.arrays import Floats, Indices, group_sums, inner
from geomot._linalg.factoring import Pattern
from geomot.dynamic.chains import Chain

REGULARIZATION = 1e-8  # Lets the system be factored without pivoting. Refinement undoes it.
NEWTON_RTOL = 1e-5  # Of the residual of a Newton system that is scaled by its diagonal.
CONTINUITY_TOL = 1e-11  # The part of the arriving mass that the fluxes may misplace.
MAX_REFINEMENTS = 30
REFINEMENTS_BEFORE_GMRES = 2
MASS_ROUNDING = 1e-15  # Relative: a few units in the last place.
MAGNIFICATION = 1e6  # Lifts those errors clear of rounding. Their action grows by its square.
N_LOCAL = 6  # The unknowns of an edge in a link: two potentials, and two masses at each time.


class Motion(NamedTuple):
    """The action at some masses. The arrays after `gradient` have a row for each link."""

    value: float
    is_solved: bool  # Whether the fluxes obey the continuity equation.
    gradient: Floats
    midpoint_masses: Floats  # The masses halfway, at both ends of each edge.
    mobilities: Floats  # Each conductance times the mean density.
    differences: Floats  # Of the potential along each edge. Times the mobility, it is the flux.
    elasticities: Floats  # Of the mean, as `means` defines them.
    concavities: Floats


class Step(NamedTuple):
    """A Newton step for the free masses, and whether its linear solve met its bound."""

    change: Floats
    is_solved: bool


class Action:
    """Rows of masses on the active nodes of a chain, of which the first `n_fixed` are given."""

    def __init__(self, chain: Chain, n_fixed: int, links: Indices, weights: Floats) -> None:
        self.mean = chain.mean
        self.links = links
        self.n_fixed = n_fixed
        self.used = chain.conducts & chain.active[chain.edges[:, 0]]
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
        # The unknown of each mass before and after each link, or -1 if that mass is fixed.
        mass_unknowns = np.where(
            links.T[..., None] < n_fixed, -1, self._places + count * (len(links) - n_fixed)
        )
        local = [*self._ends, *(row[:, end] for row in mass_unknowns for end in self.edges)]
        self._pairs = list(combinations_with_replacement(range(N_LOCAL), 2))
        rows = np.concatenate([local[i] for i, _ in self._pairs], axis=None)
        columns = np.concatenate([local[j] for _, j in self._pairs], axis=None)
        # The continuity equation couples each potential with the masses at its own node.
        rows = np.r_[rows, np.tile(np.arange(mass_unknowns[0].size), 2)]
        columns = np.r_[columns, mass_unknowns.ravel()]
        self._kept = (rows >= 0) & (columns >= 0)
        size = count * (len(links) + links.max() + 1 - n_fixed)
        self._system = Pattern(size, rows[self._kept], columns[self._kept])

    def _components(self, n_rows: int) -> Indices:
        """Return a label for each row and node that differs between rows and components."""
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
        midpoint_masses = ((before + after) / 2).ravel()[self._ends]
        densities = midpoint_masses / self.volumes[self.edges][:, None]
        means, elasticities, concavities = self.mean(*densities)
        mobilities = self.conductances * means
        # The heaviest nodes take up the rounding in the totals.
        weights = before + after
        arrivals = after - before - self.sums(after - before) * weights / self.sums(weights)
        potentials, differences, is_solved = self._continuity(mobilities, arrivals.ravel())
        energies = mobilities * differences**2
        by_middle = np.array([elasticities, 1 - elasticities]) * energies / (4 * midpoint_masses)
        shared = group_sums(self._ends.ravel(), by_middle.ravel(), len(potentials))
        by_end = np.r_[-potentials - shared, potentials - shared]
        gradient = group_sums(self._places.ravel(), by_end, masses.size).reshape(masses.shape)
        return Motion(
            value=float(energies.sum() / 2),
            is_solved=is_solved,
            gradient=gradient,
            midpoint_masses=midpoint_masses,
            mobilities=mobilities,
            differences=differences,
            elasticities=elasticities,
            concavities=concavities,
        )

    def _continuity(self, mobilities: Floats, arrivals: Floats) -> tuple[Floats, Floats, bool]:
        """Return the potentials whose fluxes deliver `arrivals`, their differences, and success.

        The differences are refined separately, since beyond a weak edge the potentials are too
        large to hold their digits.
        """
        self._laplacian.factor_laplacian(mobilities.ravel(), self._groups)
        potentials = np.zeros_like(arrivals)
        differences = np.zeros_like(mobilities)
        missing = arrivals
        allowed = CONTINUITY_TOL * abs(arrivals).sum()
        for _ in range(MAX_REFINEMENTS):
            correction = self._laplacian.solve(missing)
            potentials += correction
            differences += correction[self._ends[1]] - correction[self._ends[0]]
            moved = (mobilities * differences).ravel()
            missing = arrivals + group_sums(self._ends.ravel(), np.concatenate([moved, -moved]))
            if is_solved := abs(missing).sum() <= allowed:
                break
        return potentials, differences, bool(is_solved)

    def of_rounding(self, masses: Floats) -> float:
        """Return the action of errors of a few units in the last place of each mass."""
        errors = np.random.default_rng(0).choice([-MASS_ROUNDING, MASS_ROUNDING], masses.shape)
        at_rest = self.rescaled(masses.mean(axis=0, keepdims=True))
        return (
            abs(self.at(self.rescaled(at_rest * (1 + MAGNIFICATION * errors))).value)
            / MAGNIFICATION**2
        )

    def newton_step(self, motion: Motion, curvature: Floats, gradient: Floats) -> Step:
        """Return the change of the free masses, with `curvature` added to the action's own."""
        n_potentials = self._places[0].size
        degrees = group_sums(
            self._ends.ravel(), np.tile(motion.mobilities.ravel(), 2), n_potentials
        )
        inverse_degrees = group_sums(self._places.ravel(), np.tile(1 / degrees, 2))[
            -gradient.size :
        ]
        shift = REGULARIZATION * np.r_[-degrees, inverse_degrees]
        entries = np.concatenate(
            [*self._hessians(motion), -np.ones(n_potentials), np.ones(n_potentials)], axis=None
        )
        self._system.assemble(
            entries[self._kept], shift + np.r_[np.zeros(n_potentials), curvature.ravel()]
        )
        self._system.factor()
        scales = np.r_[degrees, inverse_degrees + curvature.ravel()] ** -0.5
        right_side = np.r_[np.zeros(n_potentials), -gradient.ravel()]
        step, is_solved = _solve_unshifted(self._system, shift, scales, right_side)
        return Step(step[n_potentials:].reshape(gradient.shape), is_solved)

    def _hessians(self, motion: Motion) -> list[Floats]:
        """Return each edge's second derivatives, by its two potentials and then its four masses."""
        dlog_middle = 0.5 / motion.midpoint_masses
        moved = motion.mobilities * motion.differences
        dlog_mean = np.array([motion.elasticities, 1 - motion.elasticities]) * dlog_middle
        mixed_block = list(moved * dlog_mean) * 2
        dlog_ratio = [dlog_middle[0], -dlog_middle[1]] * 2
        mass_block = moved * motion.differences * motion.concavities / 2
        values = []
        for i, j in self._pairs:
            if j < 2:  # Two potentials.
                values.append(-motion.mobilities if i == j else motion.mobilities)
            elif i < 2:  # A potential and a mass.
                values.append(mixed_block[j - 2] * (1 - 2 * i))
            else:  # Two masses.
                values.append(mass_block * dlog_ratio[i - 2] * dlog_ratio[j - 2])
        return values


def _solve_unshifted(
    system: Pattern, shift: Floats, scales: Floats, right_side: Floats
) -> tuple[Floats, bool]:
    """Solve a factored system less a diagonal `shift`, and say whether the residual is in bounds.

    Iterative refinement comes first, and GMRES where that is slow.
    """

    def times(vector: Floats) -> Floats:
        return scales * (system.times(vector) - shift * vector)

    def precondition(residual: Floats) -> Floats:
        return system.solve(residual / scales)

    goal = scales * right_side
    allowed = NEWTON_RTOL * inner(goal, goal) ** 0.5
    solution = precondition(goal)
    residual = goal - times(solution)
    for _ in range(REFINEMENTS_BEFORE_GMRES):
        solution += precondition(residual)
        residual = goal - times(solution)
        if inner(residual, residual) <= allowed**2:
            return solution, True
    operator = LinearOperator((len(goal),) * 2, lambda v: times(precondition(v)), dtype=float)
    found, _ = gmres(operator, residual, rtol=0, atol=allowed, restart=MAX_REFINEMENTS, maxiter=1)
    solution += precondition(found)
    residual = goal - times(solution)
    return solution, inner(residual, residual) <= allowed**2
