"""Time the calls round the solver on hard shapes, each against the same call on an easy one."""

import time
from collections.abc import Callable
from functools import partial as P  # noqa: N812
from typing import Any

import inputs
import numpy as np
import shapely
from calls import CUBE, SQUARE
from harness import Table, parser
from inputs import blots, coast, husk, ring, sieve

import geomot as gm

Maker = Callable[[], Callable[[], Any]]
SAMPLES = 200_000
RUNS = 3


def scattered(domain: Any, n: int) -> gm.PowerDiagram:
    return gm.power_diagram(domain, domain.sample(n, inputs.rng))


def polygons(shape: Callable[[int], Any], size: int, n: int) -> Maker:
    return lambda: gm.power_diagram(gm.Region(shape(size)), inputs.rng.random((n, 2))).to_shapely


def islands(n: int) -> shapely.MultiPolygon:
    return shapely.multipolygons(blots(n))


def samples(domain: Callable[[], Any]) -> Maker:
    return lambda: P(domain().sample, SAMPLES, inputs.rng)


def labels(domain: Callable[[], Any], *shape: int) -> Maker:
    return lambda: P(scattered(domain(), 20_000).rasterize, shape)


def slab(*shape: int) -> Maker:
    return labels(lambda: gm.Box([0, 0, 0], shape), *shape)


# The work, its maker, what it is measured against, the maker of that, and the greatest ratio.
ROWS: list[tuple[str, Maker, str, Maker, float]] = [
    (
        "`to_shapely`, 9,000 holes and sites",
        polygons(sieve, 9000, 9000),
        "900 of each",
        polygons(sieve, 900, 900),
        14,
    ),
    (
        "`to_shapely`, 9,000 islands and sites",
        polygons(islands, 9000, 9000),
        "900 of each",
        polygons(islands, 900, 900),
        14,
    ),
    (
        "`to_shapely`, 9,000 holes, 10 sites",
        polygons(sieve, 9000, 10),
        "9,000 sites",
        polygons(sieve, 9000, 9000),
        1,
    ),
    (
        "`to_shapely`, a coast of 100,000 vertices, 9,000 sites",
        polygons(coast, 100_000, 9000),
        "a tenth of each",
        polygons(coast, 10_000, 900),
        14,
    ),
    (
        "`sample`, a coast of 200,000 vertices",
        samples(lambda: gm.Region(coast(SAMPLES))),
        "a square",
        samples(lambda: SQUARE),
        50,
    ),
    (
        "`sample`, a solid of 200,000 vertices",
        samples(lambda: gm.Solid(ring(SAMPLES))),
        "its `Surface`",
        samples(lambda: gm.Surface(ring(SAMPLES))),
        4,
    ),
    (
        "`sample`, a thin shell of 20,000 vertices",
        samples(lambda: gm.Solid(husk(20_000))),
        "its `Surface`",
        samples(lambda: gm.Surface(husk(20_000))),
        20,
    ),
    (
        "`Solid` of 500,000 vertices",
        lambda: P(gm.Solid, ring(500_000)),
        "its `Surface`",
        lambda: P(gm.Surface, ring(500_000)),
        6,
    ),
    *[
        (
            f"`rasterize`, a slab of {' by '.join(map(str, shape))}",
            slab(*shape),
            "a cube of 160³",
            slab(160, 160, 160),
            1.5,
        )
        for shape in [(2024, 2024, 1), (1012, 1012, 4), (1012, 4, 1012), (1, 2024, 2024)]
    ],
    (
        "`rasterize`, a solid, 160³",
        labels(lambda: gm.Solid(ring(20_000)), 160, 160, 160),
        "a cube",
        labels(lambda: CUBE, 160, 160, 160),
        2,
    ),
    (
        "`rasterize`, a coast, 2024²",
        labels(lambda: gm.Region(coast(20_000)), 2024, 2024),
        "a square",
        labels(lambda: SQUARE, 2024, 2024),
        3,
    ),
]


def seconds(make: Maker, seed: int) -> float:
    """Return the least CPU time of a few runs. Each has a new input, since domains keep caches."""
    times = []
    for _ in range(RUNS):
        inputs.rng = np.random.default_rng(seed)
        call = make()
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("words", nargs="*", help="run only the rows that hold one of these")
    arguments = options.parse_args()
    table = Table("Work", "Seconds", "Measured against", "Seconds", "Ratio", "Target")
    with gm.threads(1):
        for name, hard, other, easy, target in ROWS:
            if any(word in name for word in arguments.words or [""]):
                slow, fast = seconds(hard, arguments.seed), seconds(easy, arguments.seed)
                table.add(name, slow, other, fast, slow / fast, target, met=slow <= target * fast)
    Table.finish()
