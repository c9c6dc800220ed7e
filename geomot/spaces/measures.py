"""Masses on the vertices, pixels or nodes of a space, and whether they can be moved to others."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Bools, Floats, Indices, group_sums
from geomot._base.validation import as_floats, as_numbers, check_not_negative, check_type


class Measure(NamedTuple):
    """Checked masses by node, and the relative error that their type allows in a total."""

    name: str
    masses: Floats
    precision: float


class Support:
    """How the entries of a measure map to the nodes of a space."""

    noun: str  # What an entry belongs to.
    shape: tuple[int, ...]  # Of a measure.
    nodes: Indices  # For each entry of a flattened measure. Those on a seam share one.
    labels: Indices  # For each node, the lowest in its connected component.

    def measure(self, name: str, values: ArrayLike, normalize: bool) -> Measure:
        """Check what a user passed."""
        array = as_numbers(name, values)
        if array.shape != self.shape:
            raise ValueError(
                f"{name} has shape {array.shape}; it must have shape {self.shape}, "
                f"with a mass for each {self.noun}"
            )
        precision = 8 * float(np.finfo(array.dtype).eps) if array.dtype.kind == "f" else 0
        entries = check_not_negative(name, as_floats(name, array, limit=1e200))
        masses = group_sums(self.nodes, entries.ravel())
        if normalize and not masses.any():
            raise ValueError(f"{name} is all zero; it cannot be scaled to a total of 1")
        return Measure(name, masses / masses.sum() if normalize else masses, max(precision, 1e-11))

    def check_balance(self, a: Measure, b: Measure) -> float:
        """Return the round-off in a total, if those of each component agree to within it."""
        totals = float(a.masses.sum()), float(b.masses.sum())
        round_off = max(a.precision, b.precision) * max(totals)
        if abs(totals[0] - totals[1]) > round_off:
            raise ValueError(
                f"{a.name} sums to {totals[0]:.12g} and {b.name} to {totals[1]:.12g}; "
                "make the totals equal, or pass normalize=True"
            )
        surplus = abs(group_sums(self.labels, a.masses - b.masses))
        if surplus.max() > round_off:
            members = self.labels == surplus.argmax()
            raise ValueError(
                f"{self.describe(members)} holds {a.masses[members].sum():.12g} of {a.name} and "
                f"{b.masses[members].sum():.12g} of {b.name}; no mass can enter or leave it"
            )
        return round_off

    def describe(self, members: Bools) -> str:
        """Name a set of nodes by its first entry and its size."""
        entries = np.flatnonzero(members[self.nodes])
        place = ", ".join(map(str, np.unravel_index(entries[0], self.shape)))
        return f"the component of {self.noun} {place} (size {len(entries):,})"


def listed(name: str, measures: Iterable[ArrayLike]) -> dict[str, ArrayLike]:
    """Name each of one or more measures."""
    check_type(name, measures, Iterable, "a sequence of measures")
    named = {f"{name}[{k}]": measure for k, measure in enumerate(measures)}
    if not named:
        raise ValueError(f"{name} is empty; it must hold at least one measure")
    return named
