"""Chooses places for points: at the start, and when one is left without mass."""

import numpy as np

from geomot.arrays import Floats, Indices
from geomot.diagrams.sites import place, squared_gaps
from geomot.domains import Domain
from geomot.domains.frame import spatial_order
from geomot.quantization.energies import Placement

GROUP = 8  # A leaf of the k-d tree.


def spread_points(
    domain: Domain, count: int, power: float, rng: np.random.Generator, workers: int
) -> Floats:
    """Return evenly spread points whose own density is the domain's to a power.

    Each is one at random of a few samples that lie close together. Their mean would be more even,
    but would leave rows along the axes that survive to the end.
    """
    samples = domain.sample(GROUP * count, rng, power=power)
    chosen = GROUP * np.arange(count) + rng.integers(GROUP, size=count)
    return samples[spatial_order(samples, workers)[chosen]]


def helpful_places(
    domain: Domain, placement: Placement, count: int, rng: np.random.Generator, workers: int
) -> Floats:
    """Return places with mass in the cells that cost most, in proportion to their cost."""
    frame = domain.frame
    sites = place(frame, placement.points)
    samples = rng.permutation(domain.sample(len(sites) + 4 * count + 64, rng, power=0.5))
    levels = placement.cells.present(-squared_gaps(frame, sites))
    cells, _ = frame.locate(sites, levels, samples, workers)
    priorities = placement.cells.integrals.costs[cells] / (1 + _ranks_within(cells))
    return samples[np.argsort(-priorities)[:count]]


def _ranks_within(groups: Indices) -> Indices:
    """Number the members of each group from zero."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), dtype=int)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks
