"""Chooses places for points: at the start, and when one is left without mass."""

import numpy as np

from geomot._base.arrays import Floats, Indices, spatial_order
from geomot._engine import Density, Engine
from geomot._engine.sites import placed_in
from geomot.quantization.energies import Placement

LEAF_SIZE = 8  # Of the k-d tree.


def spread_points(density: Density, count: int, power: float, rng: np.random.Generator) -> Floats:
    """Return evenly spread points whose own density is the given one to a power.

    Each is one at random of a few samples that lie close together. Their mean would be more even,
    but would leave rows along the axes that survive to the end.
    """
    samples = density.sample(LEAF_SIZE * count, rng, power)
    chosen = LEAF_SIZE * np.arange(count) + rng.integers(LEAF_SIZE, size=count)
    return samples[spatial_order(samples)[chosen]]


def reseeding_points(
    engine: Engine, placement: Placement, count: int, rng: np.random.Generator
) -> Floats:
    """Return places with mass in the Voronoi cells that cost most, in proportion to their cost."""
    # Only free masses can be zero.
    assert placement.cells is not None
    assert placement.potentials is not None
    sites = placed_in(engine.frame, placement.points)
    samples = rng.permutation(engine.density.sample(len(sites) + 4 * count + 64, rng, power=0.5))
    potentials = placement.cells.without_empty(placement.potentials)
    owners, _ = engine.locate(sites, potentials, samples)
    priorities = placement.cells.moments.costs[owners] / (1 + _ranks_within(owners))
    return samples[np.argsort(-priorities)[:count]]


def _ranks_within(groups: Indices) -> Indices:
    """Number the members of each group from zero."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), dtype=int)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks
