"""Transport between samples, back to back with POT, SciPy, k-means-constrained and ruptures."""

import json
import resource
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import ot
import ruptures
from harness import Table, best_time, parser, run
from k_means_constrained import KMeansConstrained
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import geomot as gm


def large_plan(seed: int) -> dict[str, float]:
    x, y = np.random.default_rng(seed).random((2, 1_000_000, 2))
    start = time.perf_counter()
    gm.discrete.solve(x, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"seconds": time.perf_counter() - start, "gigabytes": peak}


def compare(rng: np.random.Generator) -> None:
    table = Table("Problem, peer", "geomot", "Peer", "Ratio (target 5)", "Cost over the peer's")
    for dim in (2, 3):
        x, y = rng.random((2, 5000, dim))
        ours, plan = best_time(partial(gm.discrete.solve, x, y))
        theirs, cost = best_time(lambda x=x, y=y: ot.emd2([], [], ot.dist(x, y), numItermax=10**9))
        np.testing.assert_allclose(plan.cost, cost, rtol=1e-9)
        table.add(
            f"5,000 a side in {dim}D, POT", ours, theirs, theirs / ours, 1, met=theirs >= 5 * ours
        )
    x = rng.random((10_000, 2))
    ours, parts = best_time(partial(gm.partition, x, 20))
    theirs, other = best_time(partial(KMeansConstrained(20, 500, 500, random_state=0).fit, x))
    worse = parts.cost * len(x) / other.inertia_
    cells = (
        "10,000 units in 20 parts, k-means-constrained",
        ours,
        theirs,
        theirs / ours,
        f"{worse:.4f}",
    )
    table.add(*cells, met=theirs >= 5 * ours and worse <= 1)


def compare_assignments(rng: np.random.Generator) -> None:
    def by_scipy(x: np.ndarray, y: np.ndarray) -> float:
        costs = cdist(x, y, "sqeuclidean")
        return costs[linear_sum_assignment(costs)].mean()

    table = Table("Equal masses", "geomot", "SciPy", "Ratio (target 1)")
    for count, dim in ((500, 10), (3000, 10), (500, 64), (3000, 64)):
        x, y = rng.normal(size=(2, count, dim))
        ours, plan = best_time(partial(gm.discrete.solve, x, y))
        theirs, cost = best_time(partial(by_scipy, x, y))
        np.testing.assert_allclose(plan.cost, cost, rtol=1e-9)
        table.add(f"{count:,} a side in {dim}D", ours, theirs, theirs / ours, met=theirs >= ours)


def compare_with_transport(rng: np.random.Generator) -> None:
    x, y = rng.random((2, 50_000, 2))
    exact = best_time(partial(gm.discrete.solve, x, y))[0]
    semi = best_time(partial(gm.transport, gm.Box([0, 0], [1, 1]), y))[0]
    table = Table("In 2D", "Exact plan", "`transport`", "Ratio (target 12)")
    table.add("50,000 points", exact, semi, exact / semi, met=exact <= 12 * semi)


def f1_score(found: list[int], annotations: list[list[int]]) -> float:
    """As van den Burg and Williams (2020) define it, with a margin of 5 samples."""

    def hits(truth: set[int]) -> int:
        left = {0, *found}
        for place in sorted(truth):
            near = min(left, key=lambda each: abs(each - place), default=-9)
            left -= {near} if abs(near - place) <= 5 else set()
        return len({0, *found}) - len(left)

    truths = [{0, *each} for each in annotations]
    precision = hits(set.union(*truths)) / len({0, *found})
    recall = float(np.mean([hits(each) / len(each) for each in truths]))
    return 2 * precision * recall / (precision + recall)


def score_series(folder: Path) -> None:
    table = Table("F1", "geomot", "ruptures")
    for name, marks in json.loads((folder / "annotations.json").read_bytes()).items():
        columns = json.loads((folder / f"{name}.json").read_bytes())["series"]
        values = np.transpose([each["raw"] for each in columns])
        values = (values - values.mean(axis=0)) / values.std(axis=0)
        ours = gm.series.change_points(values, 10).change_points.tolist()
        theirs = ruptures.Pelt(jump=1).fit_predict(
            values, (1 + len(columns)) * np.log(len(values))
        )[:-1]
        table.add(name, *(f1_score(each, list(marks.values())) for each in (ours, theirs)))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("series", type=Path, help="a folder of the Turing Change Point Dataset")
    arguments = options.parse_args()
    compare(np.random.default_rng(arguments.seed))
    compare_assignments(np.random.default_rng(arguments.seed))
    compare_with_transport(np.random.default_rng(arguments.seed))
    score_series(arguments.series)
    found = run(sys.executable, "samples.large_plan", arguments.seed)
    Table("Exact plan", "Seconds", "Peak GB (target 8)").add(
        "A million a side in 2D", *found.values(), met=found["gigabytes"] < 8
    )
    Table.finish()
