"""Transport and single diagrams, back to back with sdot and pysdot."""

import sys
from pathlib import Path

import numpy as np
from harness import Table, parser, run

# geogram is not on PyPI. Where it was timed beside sdot, this is its time over sdot's.
WORKLOADS = {
    "uniform-2d-1000": 0.054 / 0.22,
    "uniform-2d-120000": 13.9 / 5.4,
    "uniform-2d-1000000": None,
    "blobs-2d-80000": 92 / 14.7,
    "shell-2d-20000": None,
    "photo-2d-1000": None,
    "photo-2d-100000": None,
    "horse-2d-10000": None,
    "uniform-3d-1000": 0.16 / 0.27,
    "uniform-3d-80000": 19 / 13.5,
    "blobs-3d-30000": 34 / 18.6,
    "web-3d-32768": None,
}
BYTES_PER_SITE = {"uniform-2d": 500, "blobs-2d": 500, "uniform-3d": 1000, "blobs-3d": 1000}


def compare_transport(names: list[str], sdot_python: str, seed: int) -> None:
    table = Table("Workload", "geomot", "sdot", "pysdot", "geogram", "Ratio (target 10)")
    for name in names:
        ours = run(sys.executable, "solvers.geomot_transport", name, seed)
        sdot = run(sdot_python, "solvers.sdot_transport", name, seed)
        small = name.endswith("-1000")
        pysdot = run(sys.executable, "solvers.pysdot_transport", name, seed) if small else None
        if sdot:
            np.testing.assert_allclose(ours["cost"], sdot["cost"], rtol=1e-6)
        if pysdot:
            np.testing.assert_allclose(ours["spread"], pysdot["spread"], rtol=1e-4)
        geogram = sdot and WORKLOADS.get(name) and sdot["seconds"] * WORKLOADS[name]
        peers = [sdot and sdot["seconds"], pysdot and pysdot["seconds"], geogram]
        ratio = min(filter(None, peers), default=np.nan) / ours["seconds"]
        table.add(Path(name).name, ours["seconds"], *peers, ratio, met=ratio >= 10)


def compare_diagrams(seed: int) -> None:
    table = Table("One diagram", "geomot", "pysdot", "Ratio (target 3)")
    for name in ("uniform-2d-1000000", "uniform-3d-100000"):
        ours = run(sys.executable, "solvers.geomot_diagram", name, seed)
        theirs = run(sys.executable, "solvers.pysdot_diagram", name, seed)
        np.testing.assert_allclose(ours["squares"], theirs["squares"], rtol=1e-9)
        ratio = theirs["seconds"] / ours["seconds"]
        table.add(name, ours["seconds"], theirs["seconds"], ratio, met=ratio >= 3)
    seconds = run(sys.executable, "solvers.geomot_diagram", "uniform-2d-100", seed)["seconds"]
    table.add("uniform-2d-100 (target 0.0003)", seconds, None, None, met=seconds < 3e-4)


def measure_growth(seed: int) -> None:
    table = Table("Transport", "100,000 sites", "1,000,000", "Ratio (target 15)", "Bytes a site")
    for kind, budget in BYTES_PER_SITE.items():
        small, large = (
            run(sys.executable, "solvers.geomot_transport", f"{kind}-{count}", seed)
            for count in (10**5, 10**6)
        )
        ratio = large["seconds"] / small["seconds"]
        cells = (
            small["seconds"],
            large["seconds"],
            ratio,
            f"{large['bytes']:.0f} (target {budget})",
        )
        table.add(kind, *cells, met=ratio <= 15 and large["bytes"] <= budget)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--snapshot", nargs="*", default=[], help=".npz with positions, box_size")
    options.add_argument("--only", nargs="*", help="run just these transport workloads")
    arguments = options.parse_args()
    compare_transport(
        arguments.only or [*WORKLOADS, *arguments.snapshot], arguments.sdot, arguments.seed
    )
    if not arguments.only:
        compare_diagrams(arguments.seed)
        measure_growth(arguments.seed)
    Table.finish()
