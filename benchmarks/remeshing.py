"""Remeshing, back to back with gpytoolbox's remesh_botsch. Distances are % of the box diagonal."""

import resource
import sys
import time
from pathlib import Path

import igl
import numpy as np
import trimesh
from gpytoolbox import remesh_botsch
from harness import Table, best_time, parser, run

import geomot as gm

# Vertices; the least mean Q and angle; the most RMS distance, which is Botsch's if None; and the
# most with `fit`. The distances are MeshLab's on machined parts, and geogram's with `fit`.
TARGETS = {
    "spot.obj": (5000, 0.92, 35, None, 0.026),
    "fertility.off": (5000, 0.92, 35, None, 0.029),
    "igea.ply": (30_000, 0.92, 35, None, 0.009),
    "fandisk.obj": (5000, 0.90, 0, 0.0054, 1),
    "tray_bottom.stl": (10_000, 0.90, 0, 0.0033, 1),
    "plane_holes.obj": (5000, 0, 0, None, 1),
}


def distances(first: trimesh.Trimesh, second: trimesh.Trimesh) -> tuple[float, float]:
    """Return the root mean square and the largest distance, both ways."""
    squares = []
    for source, target in ((first, second), (second, first)):
        probes = np.r_[trimesh.sample.sample_surface(source, 100_000, seed=0)[0], source.vertices]
        arrays = (np.array(target.vertices), np.array(target.faces, dtype=np.int64))
        squares.append(igl.point_mesh_squared_distance(probes, *arrays)[0])
    percents = 100 * np.sqrt(np.concatenate(squares)) / first.scale
    return float(np.sqrt(np.mean(percents**2))), float(percents.max())


def compare(path: Path, table: Table) -> None:
    count, least_q, least_angle, most_rms, most_fitted = TARGETS[path.name]
    raw = trimesh.load_mesh(path)
    mesh = trimesh.Trimesh(raw.vertices, raw.faces)
    length = float(np.sqrt(2 * mesh.area / (np.sqrt(3) * count)))
    arrays = (np.array(mesh.vertices), np.array(mesh.faces, dtype=np.int32))
    ours, result = best_time(lambda: gm.remesh(arrays, count))
    theirs, other = best_time(lambda: remesh_botsch(*arrays, 10, length, True))

    rms, hausdorff = distances(mesh, result.to_trimesh())
    their_rms, their_hausdorff = distances(mesh, trimesh.Trimesh(*other))
    most_rms = most_rms or their_rms
    fitted = distances(mesh, gm.remesh(arrays, count, fit=True).to_trimesh())[0]
    quality = result.quality
    met = theirs >= 2 * ours and quality.mean_q >= least_q and quality.min_angle >= least_angle
    met &= (
        rms <= most_rms
        and fitted <= most_fitted
        and result.to_trimesh().euler_number == mesh.euler_number
    )
    figures = (theirs / ours, quality.mean_q, quality.min_angle, hausdorff, their_hausdorff)
    table.add(f"{path.name}, {count:,}", ours, *figures, rms, most_rms, fitted, met=met)


def large_mesh() -> dict[str, float]:
    mesh = trimesh.creation.torus(1, 0.4, 1000, 500)
    start = time.perf_counter()
    gm.remesh(mesh, 100_000)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"seconds": time.perf_counter() - start, "gigabytes": peak}


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("folder", type=Path, help=f"holds {', '.join(TARGETS)}")
    folder = options.parse_args().folder
    large = run(sys.executable, "remeshing.large_mesh")
    rows = Table(
        "Mesh, vertices",
        "Seconds",
        "Ratio (target 2)",
        "Mean Q",
        "Min angle",
        "Hausdorff",
        "Peer's",
        "RMS",
        "RMS target",
        "RMS with `fit`",
    )
    for name in TARGETS:
        compare(folder / name, rows)
    Table("Large mesh", "Seconds", "Peak GB (target 2)").add(
        "1,000,000 faces to 100,000 vertices", *large.values(), met=large["gigabytes"] < 2
    )
    Table.finish()
