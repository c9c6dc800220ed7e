"""Warm starts after the points have moved, and a cell with very many faces."""

from collections.abc import Callable
from functools import partial

import numpy as np
from harness import Table, best_time, parser

import geomot as gm

N_POINTS = 4000
MOVE = 0.3 / N_POINTS**0.5  # Three tenths of a cell.
SQUARE = gm.Box([0, 0], [1, 1])


def vortex(points: np.ndarray) -> np.ndarray:
    sines, cosines = np.sin(np.pi * points.T), np.cos(np.pi * points.T)
    return np.c_[sines[0] * cosines[1], -cosines[0] * sines[1]]


def compare_starts(rng: np.random.Generator) -> None:
    scattered = rng.random((N_POINTS, 2))
    even = gm.quantize(SQUARE, scattered, equal_mass=True, max_iter=3).points
    crowd = rng.normal(0.5, 0.1, (N_POINTS, 2))
    schemes: dict[str, tuple[np.ndarray, Callable[[np.ndarray], np.ndarray], float]] = {
        "Scattered points in a vortex": (scattered, vortex, 1.0),
        "Evenly spaced points in a vortex": (even, vortex, 1.0),
        "A cluster in a vortex": (crowd, vortex, 1.0),
        "A crowd that fills a fifth, and makes for a door": (crowd, lambda x: [1, 0.5] - x, 0.2),
        "Scattered points that jitter by a tenth of a cell": (
            scattered,
            lambda x: rng.normal(0, 0.25, x.shape),
            1.0,
        ),
    }
    table = Table("4,000 points", "Warm", "Steps", "Cold", "Steps", "Ratio (target 2)")
    for name, (points, velocity, fill) in schemes.items():
        before = gm.transport(SQUARE, points, fill=fill)
        solve = partial(gm.transport, SQUARE, points + MOVE * velocity(points), fill=fill)
        warm, step = best_time(partial(solve, init=before))
        cold, plan = best_time(solve)
        np.testing.assert_allclose(step.cost, plan.cost, rtol=1e-5)
        table.add(name, warm, step.n_iter, cold, plan.n_iter, cold / warm, met=cold >= 2 * warm)


def measure_large_cells(rng: np.random.Generator) -> None:
    """Ten times the faces would take a hundred times as long at k²."""
    table = Table("One cell among k", "k = 5,000", "50,000", "Ratio (target 20)")
    for dim in (2, 3):
        seconds = []
        for count in (5000, 50_000):
            points = rng.normal(size=(count + 1, dim))
            points /= np.linalg.norm(points, axis=1, keepdims=True)
            points[0] = 0
            box = gm.Box([-2] * dim, [2] * dim)
            seconds.append(best_time(partial(gm.power_diagram, box, points))[0])
        ratio = seconds[1] / seconds[0]
        table.add(f"{dim}D", *seconds, ratio, met=ratio <= 20)


if __name__ == "__main__":
    seed = parser(__doc__).parse_args().seed
    compare_starts(np.random.default_rng(seed))
    measure_large_cells(np.random.default_rng(seed))
    Table.finish()
