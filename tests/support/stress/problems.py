"""Turns a seed into a problem."""

import numpy as np

from stress import cells, methods

FREQUENCIES = {
    cells.diagram: 46,
    cells.geometry: 15,
    cells.transport: 25,
    cells.quantize: 4,
    methods.remesh: 3,
    methods.graph_flow: 1,
    methods.pixel_flow: 1,
    methods.mesh_flow: 1,
    methods.plan: 2,
    methods.partition: 1,
    methods.geodesic: 1,
}
KINDS = [kind for kind, frequency in FREQUENCIES.items() for _ in range(frequency)]


def kind_of(seed):
    return KINDS[seed * 37 % len(KINDS)]


def solve_and_check(seed, large=False):
    """One problem in 100 is large enough for threads, or with `large`, every one."""
    rng = np.random.default_rng(seed)
    is_large = rng.random() < 0.01 or large
    count = int(rng.integers(800, 2500) if is_large else 40 ** rng.random() + 0.5)
    kind_of(seed)(rng, count)
