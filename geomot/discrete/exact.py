"""Exact plans from a network simplex of fixed precision, by iterative refinement.

A simplex resolves costs only to a fraction of the largest. But if reduced costs are zero or more,
and at most ε on the pairs of some plan, no optimal plan uses a pair whose reduced cost exceeds ε
times the number of points (arc fixing; Goldberg and Tarjan, 1989). Costs can be capped there and
solved again, which gains several digits each time.
"""

from typing import NamedTuple, Protocol

import numpy as np

from geomot._base.arrays import Bools, Floats, Indices, inner
from geomot._linalg.network_simplex import unit_for, whole_numbers

RELATIVE_GAP = 1e-9
EPSILON = float(np.finfo(float).eps)
SLACK_ROUNDING = 4 * EPSILON  # Relative to the potentials. A smaller violation does not count.
MASS_UNIT = unit_for(1)
MAX_ROUNDS = 100  # Enough for the whole range of doubles.
SUM_ROUNDING = 16 * EPSILON  # Of a total of 1, after its masses were normalised and summed.
NEGLIGIBLE_PART = 1e-3  # A pair is rounding only if it has less than this of each end's mass.
MEDIANS_RESOLVED = 1000  # The gap is relative to at most this many times the median pair's cost.
RESTART_GAIN = 16  # The factor by which fresh potentials must lower the ceiling to be taken.


class Solution(NamedTuple):
    """The pairs that carry mass, their costs, feasible potentials and the duality gap."""

    rows: Indices
    columns: Indices
    masses: Floats
    costs: Floats
    f: Floats
    g: Floats
    gap: float

    def is_optimal(self) -> bool:
        """Return whether the gap is closed."""
        return self.gap <= RELATIVE_GAP * inner(self.masses, abs(self.costs))


class Network(Protocol):
    """Pairs of a source and a target, with a simplex that solves for any costs on them."""

    a: Floats
    b: Floats
    rows: Indices  # These two broadcast to the shape of the costs.
    columns: Indices

    def row_minima(self, costs: Floats) -> Floats:
        """Return the least cost at each source."""

    def column_minima(self, costs: Floats) -> Floats:
        """Return the least cost at each target."""

    def simplex(self, costs: Floats, ceiling: float) -> tuple[Indices, Floats, Floats]:
        """Return the flat indices and masses of a plan, and g, for costs capped at `ceiling`."""

    def ends(self, pairs: Indices) -> tuple[Indices, Indices]:
        """Return the rows and columns of flat indices."""


def as_integers(a: Floats, b: Floats) -> tuple[Indices, Indices]:
    """Round masses that each sum to 1, so that their sums are equal and none is lost."""
    units = np.concatenate([a, b]) / MASS_UNIT
    np.maximum(units, units > 0, out=units)
    units[len(a) :] *= -1
    both = whole_numbers(units, np.zeros(len(units), dtype=int))
    return both[: len(a)], -both[len(a) :]


def as_masses(amounts: Indices) -> Floats:
    """Undo `as_integers`."""
    return amounts.astype(np.float64) * MASS_UNIT


def mass_rounding(count: int) -> float:
    """Return how much mass can be out of balance because `count` masses were rounded."""
    return SUM_ROUNDING + count * MASS_UNIT


def is_rounding(rows: Indices, columns: Indices, masses: Floats, a: Floats, b: Floats) -> Bools:
    """Return which pairs only make up for rounded masses. At a huge cost, they would swamp it."""
    tiny = masses <= mass_rounding(len(a) + len(b))
    tiny[tiny] = masses[tiny] <= NEGLIGIBLE_PART * np.minimum(a[rows[tiny]], b[columns[tiny]])
    return tiny


def gap_to_aim_for(masses: Floats, costs: Floats) -> float:
    """Return the gap to stop at. It resolves the median pair even if a few dominate the cost."""
    sizes = abs(costs[costs != 0])
    middle = len(sizes) // 2
    median = np.partition(sizes, middle)[middle] if len(sizes) else 0.0
    return RELATIVE_GAP / 2 * min(inner(masses, abs(costs)), MEDIANS_RESOLVED * median)


def refine(network: Network, costs: Floats, guess: Floats | None = None) -> Solution:
    """Solve until the gap is closed. A good `guess` of g saves the simplex most of its pivots."""
    count = len(network.a) + len(network.b)
    reduced, f, g = _reduce(network, costs, guess)
    ceiling = float(reduced.max())
    if ceiling == np.inf:
        ceiling = count * float(reduced.max(where=reduced < np.inf, initial=0)) or 1.0
    capped_for = ceiling / count if guess is None else np.inf
    for _ in range(MAX_ROUNDS):
        pairs, masses, dg = network.simplex(reduced, ceiling or 1.0)
        rows, columns = network.ends(pairs)
        paid = costs.take(pairs)
        _check_feasible(masses[paid == np.inf], count)
        real = (paid < np.inf) & ~is_rounding(rows, columns, masses, network.a, network.b)
        support = pairs[real]
        aim = gap_to_aim_for(masses[real], paid[real])
        df = network.row_minima(reduced - dg[network.columns])
        f = f + df
        g = g + dg
        gap = inner(masses[real], abs(reduced.take(support) - (df[rows] + dg[columns])[real]))
        if gap + EPSILON * inner(network.b, abs(g)) <= aim:
            break
        # Needlessly large potentials lose digits, so start afresh while that lowers the ceiling.
        plain = _reduce(network, costs)
        largest = plain[0].take(support).max()
        restart = largest <= capped_for / RESTART_GAIN
        if restart:
            reduced, f, g = plain
            capped_for = largest
        else:
            # Large potentials of opposite signs cancel exactly if they are added first.
            reduced, df, dg = _reduce(network, reduced - (df[network.rows] + dg[network.columns]))
            f = f + df
            g = g + dg
        gap = inner(masses[real], reduced.take(support))
        if gap <= (0 if restart else aim):
            break
        ceiling = count * float(reduced.take(support).max())
    return Solution(
        rows, columns, masses=masses * real, costs=np.where(real, paid, 0), f=f, g=g, gap=gap
    )


def _reduce(
    network: Network, costs: Floats, g: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """Return costs of zero or more, and the f and g that were taken off. By default, the minima."""
    if g is None:
        f = network.row_minima(costs)
        reduced = costs - f[network.rows]
        g = network.column_minima(reduced)
        reduced -= g[network.columns]
        return reduced, f, g
    reduced = costs - g[network.columns]
    f = network.row_minima(reduced)
    reduced -= f[network.rows]
    return reduced, f, g


def _check_feasible(forbidden_masses: Floats, count: int) -> None:
    if (stuck := forbidden_masses.sum()) > mass_rounding(count):
        raise ValueError(
            f"no plan avoids the inf entries of cost_matrix: {stuck:.3g} of the mass cannot be "
            "placed; allow more pairs, or change a or b"
        )
