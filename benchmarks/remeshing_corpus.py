"""Remeshing of a folder of meshes on one thread, beside MeshLab at equal counts and beside mmg."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mmgpy
import numpy as np
import pymeshlab
import trimesh
from harness import Table, parser
from remeshing import distances

import geomot as gm

COUNTS = (1000, 5000)  # MeshLab takes a length, so these are only its aims.
PERCENTS = (0.5, 0.1)  # Of the diagonal, for `max_distance` and for mmg's `hausd`.


def by_meshlab(mesh: trimesh.Trimesh, count: int) -> tuple[Any, Any]:
    project = pymeshlab.MeshSet()
    project.add_mesh(pymeshlab.Mesh(np.array(mesh.vertices), np.array(mesh.faces, np.int32)))
    length = np.sqrt(mesh.area / count / np.sqrt(0.75))
    project.meshing_isotropic_explicit_remeshing(targetlen=pymeshlab.PureValue(length))
    project.current_mesh().compact()
    return project.current_mesh().vertex_matrix(), project.current_mesh().face_matrix()


def by_mmg(mesh: trimesh.Trimesh, distance: float) -> tuple[Any, Any]:
    surface = mmgpy.MmgMeshS(np.array(mesh.vertices), np.array(mesh.faces, np.int32))
    surface.remesh(verbose=-1, hausd=distance)
    return surface.get_vertices(), surface.get_triangles()


def by_geomot(mesh: trimesh.Trimesh, **size: Any) -> tuple[Any, Any]:
    result = gm.remesh(mesh, workers=1, **size)
    return result.vertices, result.faces


def figures(tool: Callable[..., Any], mesh: trimesh.Trimesh, **size: Any) -> list[float]:
    """Return the count, the Hausdorff distance in percent, the mean Q and the CPU seconds."""
    start = time.process_time()
    arrays = tool(mesh, **size)
    seconds = time.process_time() - start
    result = trimesh.Trimesh(*arrays, process=False)
    sides = result.edges_unique_length[result.faces_unique_edges]
    q = np.sqrt(48) * result.area_faces / (sides.sum(axis=1) * sides.max(axis=1) + 1e-300)
    return [len(result.vertices), distances(mesh, result)[1], q.mean(), seconds]


def at_equal_counts(meshes: list[trimesh.Trimesh]) -> None:
    runs = []
    for mesh in meshes:
        for count in COUNTS:
            peer = figures(by_meshlab, mesh, count=count)
            runs.append([figures(by_geomot, mesh, n_vertices=int(peer[0])), peer])
    (_, hausdorff, q, seconds), (_, peer_hausdorff, _, peer_seconds) = np.moveaxis(runs, 0, -1)
    ratios = hausdorff / peer_hausdorff
    table = Table("Beside MeshLab", "Measured", "Target")
    share = 100 * np.mean(ratios <= 1)
    table.add("Runs with no larger Hausdorff distance, %", share, 80, met=share >= 80)
    table.add("Largest ratio of those distances", ratios.max(), 2, met=ratios.max() <= 2)
    table.add("Median of the mean Q", np.median(q), 0.9, met=np.median(q) >= 0.9)
    speed = peer_seconds.sum() / seconds.sum()
    table.add("Times as fast, in total", speed, 4, met=speed >= 4)


def within_distances(meshes: list[trimesh.Trimesh]) -> None:
    runs = []
    for mesh in meshes:
        for percent in PERCENTS:
            distance = percent / 100 * mesh.scale
            pair = [figures(by_geomot, mesh, max_distance=distance)]
            pair.append(figures(by_mmg, mesh, distance=distance))
            runs.append(np.divide(pair, [1, percent, 1, 1]))
    (count, excess, q, _), (peer_count, peer_excess, peer_q, _) = np.moveaxis(runs, 0, -1)
    table = Table("Beside mmg", "Measured", "Target")
    table.add("Runs beyond the distance", int(np.sum(excess > 1)), 0, met=excess.max() <= 1)
    table.add("mmg's runs beyond it", int(np.sum(peer_excess > 1)), None)
    ratio = np.median(count / peer_count)
    table.add("Median ratio of the counts", ratio, 0.8, met=ratio <= 0.8)
    gain = np.median(q - peer_q)
    table.add("Median gain in mean Q", gain, 0, met=gain >= 0)


def welded(path: Path) -> trimesh.Trimesh:
    read = gm.read_mesh(path, surface=True)
    mesh = trimesh.Trimesh(read.vertices, read.faces)
    mesh.update_faces(mesh.unique_faces() & np.diff(np.sort(mesh.faces), axis=1).all(axis=1))
    mesh.remove_unreferenced_vertices()
    return mesh


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("folder", type=Path, help="holds only meshes")
    corpus = [welded(path) for path in sorted(options.parse_args().folder.iterdir())]
    by_geomot(trimesh.creation.box(), n_vertices=100)  # Imports are not timed.
    at_equal_counts(corpus)
    within_distances(corpus)
    Table.finish()
