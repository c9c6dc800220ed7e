"""Quantization: against the hexagonal bound, Lloyd's method and sdot."""

import sys
import time
from typing import Any
from unittest import mock

import numpy as np
from harness import Table, parser, run

import geomot as gm

COUNT = 10_000


def cost_in_diagrams(torus: gm.Box, seed: int) -> float:
    """The time of the steps, over that of the warm diagrams in them."""
    evaluate, spans, ends = gm.Domain.evaluate, [], []

    def timed(*arguments: Any, **options: Any) -> Any:
        start = time.perf_counter()
        cells = evaluate(*arguments, **options)
        if options.get("guess"):
            spans.append(time.perf_counter() - start)
            ends.append(time.perf_counter())
        return cells

    with mock.patch.object(gm.Domain, "evaluate", timed):
        steps = gm.quantize(torus, COUNT, rng=seed).n_iter
    return (ends[-1] - ends[0]) / (steps - 1) / np.mean(spans[1:])


def measure_free_masses(seed: int) -> None:
    table = Table("10,000 points on the torus", "Measured", "Target")
    torus = gm.Box([0, 0], [1, 1], periodic=True)
    result = gm.quantize(torus, COUNT, rng=seed)
    excess = 100 * (result.cost * COUNT * 18 * np.sqrt(3) / 5 - 1)
    table.add("Above the hexagonal bound, %", excess, 2, met=excess <= 2)
    lloyd = gm.quantize(torus, COUNT, method="lloyd", max_iter=200, tol=1e-12, rng=seed)
    steps = int(np.flatnonzero(result.history <= lloyd.cost)[0])
    evaluations = gm.quantize(torus, COUNT, max_iter=steps, rng=seed).n_evaluations
    table.add("Evaluations to match 200 Lloyd steps", evaluations, 40, met=evaluations <= 40)
    ratio = cost_in_diagrams(torus, seed)
    table.add("Warm diagrams that a step costs", ratio, 1.5, met=ratio <= 1.5)


def compare_equal_masses(sdot_python: str, seed: int) -> None:
    table = Table(
        "Equal masses on the photograph", "Seconds", "W2² times points", "Ratio", "Target"
    )
    ours, more = (
        run(sys.executable, "solvers.geomot_stipple", n, seed) for n in (COUNT, 10 * COUNT)
    )
    table.add("geomot, 10,000", ours["seconds"], f"{ours['cost'] * COUNT:.4f}", None, None)
    growth = more["seconds"] / ours["seconds"]
    cells = (more["seconds"], f"{more['cost'] * 10 * COUNT:.4f}", growth, "at most 15")
    table.add("geomot, 100,000", *cells, met=growth <= 15)
    sdot = run(sdot_python, "solvers.sdot_stipple", COUNT, seed)
    ratio = sdot["seconds"] / ours["seconds"]
    cells = (sdot["seconds"], f"{sdot['cost'] * COUNT:.4f}", ratio, "at least 5")
    table.add("sdot, 10,000", *cells, met=ratio >= 5 and ours["cost"] <= sdot["cost"])


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    measure_free_masses(arguments.seed)
    compare_equal_masses(arguments.sdot, arguments.seed)
    Table.finish()
