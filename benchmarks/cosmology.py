"""Reconstruction: its accuracy on a simulation, and how its time and memory grow."""

import resource
import sys
import time
from pathlib import Path

import numpy as np
from harness import Table, parser, run

import geomot as gm


def solve_mock(side: int, seed: int) -> dict[str, float]:
    """Particles are as dense as in the simulation, whatever their number."""
    size = 250 / 64 * side
    positions = gm.cosmology.zeldovich_mock(side, boxsize=size, rng=seed).positions
    start = time.perf_counter()
    gm.cosmology.reconstruct(positions, boxsize=size)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return {"seconds": time.perf_counter() - start, "gigabytes": peak}


def measure_accuracy(path: Path) -> None:
    snapshot, table = np.load(path), Table(path.name, "Measured", "Target")
    size, truth = snapshot["box_size"], snapshot["linear_density"]
    past = gm.cosmology.reconstruct(snapshot["positions"], boxsize=size, tol=1e-6)
    cost = past.cost / size**2
    table.add(
        "Cost on the unit torus",
        f"{cost:.9e}",
        "1.153276411e-03",
        met=abs(cost / 1.153276411e-3 - 1) < 1e-6,
    )
    k, r, _ = gm.cosmology.cross_correlation(past.linear_density(len(truth)), truth, boxsize=size)
    for scale, target in ((0.3, 0.94), (0.5, 0.8)):
        found = float(np.interp(scale, k, r))
        table.add(f"Correlation at {scale} h/Mpc", found, target, met=found >= target)


def solve_catalogues(folder: Path) -> None:
    table = Table("Catalogue", "Seconds", "Steps")
    for name, fill in (("gals_mr19.npz", 1), ("abacus_mini_halos_z0.npz", 0.324)):
        found, start = dict(np.load(folder / name)), time.perf_counter()
        past = gm.cosmology.reconstruct(
            found["positions"], found.get("masses"), boxsize=found["box_size"], fill=fill
        )
        table.add(name, time.perf_counter() - start, past.transport.n_iter)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("folder", type=Path, help="holds the snapshots and catalogues")
    arguments = options.parse_args()
    measure_accuracy(arguments.folder / "pm_n64_l250.npz")
    solve_catalogues(arguments.folder)
    small, large = (
        run(sys.executable, "cosmology.solve_mock", n, arguments.seed) for n in (100, 216)
    )
    growth = large["seconds"] / small["seconds"]
    rows = Table("Mock", "Seconds", "Peak GB (target 12)", "Ratio (target 15)")
    rows.add("100³", *small.values(), None)
    rows.add("216³", *large.values(), growth, met=growth <= 15 and large["gigabytes"] < 12)
    Table.finish()
