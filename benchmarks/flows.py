"""Wasserstein-1, back to back with Clarabel and with LEMON's network simplex."""

import resource
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import clarabel
import igl
import numpy as np
import pylmcf
import skimage
import trimesh
from harness import Table, best_time, parser, run
from scipy import sparse

import geomot as gm

PIVOT_RULES = (
    "candidate_list",
    "block_search",
    "altering_list",
)  # LEMON's other two are far slower.


def blobs_on(path: str) -> tuple[trimesh.Trimesh, np.ndarray]:
    raw = trimesh.load_mesh(path)
    mesh = trimesh.Trimesh(raw.vertices, raw.faces)
    points = np.asarray(mesh.vertices)
    centres = points[[points[:, 0].argmin(), points[:, 1].argmax()]]
    bells = np.exp(-50 * ((points - centres[:, None]) ** 2).sum(axis=2) / mesh.scale**2)
    masses = bells * gm.flows.vertex_masses(mesh, face_density=np.ones(len(mesh.faces)))
    return mesh, masses / masses.sum(axis=1, keepdims=True)


def by_clarabel(mesh: trimesh.Trimesh, excess: np.ndarray) -> tuple[float, float]:
    count, n = len(mesh.faces), len(excess)
    gradient = sparse.csr_array(igl.grad(np.array(mesh.vertices), np.array(mesh.faces)))
    along = trimesh.util.unitize(mesh.triangles[:, 1] - mesh.triangles[:, 0])
    blocks = [sparse.csr_array((count, n))]
    for axis in (along, np.cross(mesh.face_normals, along)):
        blocks.append(sparse.hstack([sparse.diags_array(column) for column in axis.T]) @ gradient)
    rows = sparse.vstack(blocks).tocsr()[np.arange(3 * count).reshape(3, -1).T.ravel()]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.tol_gap_rel, settings.tol_gap_abs = False, 1e-6, 1e-12
    settings.tol_feas = 1e-6
    cones = [clarabel.SecondOrderConeT(3)] * count
    problem = (sparse.csc_array((n, n)), -excess, rows.tocsc(), np.tile([1.0, 0, 0], count), cones)
    seconds, found = best_time(lambda: clarabel.DefaultSolver(*problem, settings).solve())
    return seconds, -found.obj_val


def by_lemon(graph: gm.Graph, excess: np.ndarray, rules: Sequence[str]) -> tuple[float, float]:
    arcs, lengths = np.r_[graph.edges, graph.edges[:, ::-1]], np.tile(graph.lengths, 2)
    order = np.lexsort(arcs.T[::-1])
    supply = np.rint(excess * 1e11).astype(np.int64)
    labels = sparse.csgraph.connected_components(sparse.coo_array((lengths + 1, tuple(arcs.T))))[1]
    supply[np.unique(labels, return_index=True)[1]] -= np.bincount(labels, supply).astype(np.int64)

    def solve(rule: str) -> float:
        solver = pylmcf.Graph(graph.n_nodes, *np.ascontiguousarray(arcs[order].T))
        solver.set_pivot_rule(rule)
        solver.set_node_supply(supply)
        solver.set_edge_costs(np.rint(1000 * lengths[order]).astype(np.int64))
        solver.set_edge_capacities(np.full(len(arcs), 10**12))
        solver.solve()
        return solver.total_cost() / 1e14

    return min(best_time(partial(solve, rule)) for rule in rules)


def photographs(side: int) -> list[np.ndarray]:
    images = (skimage.data.camera() / 255, skimage.color.rgb2gray(skimage.data.astronaut()))
    small = [skimage.transform.downscale_local_mean(image, 512 // side) for image in images]
    return [image / image.sum() for image in small]


def grid_graph(side: int) -> gm.Graph:
    nodes = np.arange(side**2).reshape(side, side)
    edges = np.concatenate([np.c_[x[:-1].ravel(), x[1:].ravel()] for x in (nodes, nodes.T)])
    return gm.Graph(edges, lengths=np.ones(len(edges)))


def large_mesh(path: str) -> dict[str, float]:
    mesh, masses = blobs_on(path)
    start = time.perf_counter()
    gm.wasserstein1(mesh, *masses, tol=1e-6)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"seconds": time.perf_counter() - start, "gigabytes": peak}


def compare_mesh(table: Table, path: Path, target: float, *, discrete: bool) -> None:
    mesh, (a, b) = blobs_on(str(path))
    ours, result = best_time(lambda: gm.wasserstein1(mesh, a, b, tol=1e-6, discrete=discrete))
    theirs, cost = by_clarabel(mesh, a - b)
    np.testing.assert_allclose(result.cost if discrete else result.lower_bound, cost, rtol=1e-5)
    name = f"{path.name}, {'discrete' if discrete else 'true'} ({result.cost:.6f}), Clarabel"
    table.add(name, ours, theirs, theirs / ours, target, met=theirs >= target * ours)


def compare_graph(
    table: Table,
    name: str,
    problem: tuple[gm.Graph, list[np.ndarray]],
    target: float,
    rules: Sequence[str] = PIVOT_RULES,
) -> None:
    graph, (a, b) = problem[0], (each.ravel() for each in problem[1])
    ours, result = best_time(lambda: gm.wasserstein1(graph, a, b))
    theirs, cost = by_lemon(graph, a - b, rules)
    np.testing.assert_allclose(result.cost, cost, rtol=1e-5)
    table.add(f"{name}, LEMON", ours, theirs, theirs / ours, target, met=theirs >= target * ours)


def measure_forests(seed: int) -> None:
    """Linear time is a ratio of 10. The larger graphs no longer fit in the caches."""
    rng = np.random.default_rng(seed)
    table = Table("Graph", "100,000 nodes", "1,000,000", "Ratio (target 20)")
    for name, parents in {"Path": lambda nodes: nodes - 1, "Tree": rng.integers}.items():
        seconds = []
        for count in (10**5, 10**6):
            nodes = np.arange(1, count)
            graph = gm.Graph(np.c_[parents(nodes), nodes], lengths=rng.random(count - 1))
            a, b = rng.dirichlet(np.ones(count), 2)
            seconds.append(best_time(partial(gm.wasserstein1, graph, a, b))[0])
        table.add(name, *seconds, seconds[1] / seconds[0], met=seconds[1] <= 20 * seconds[0])


def road_problem(path: Path, seed: int) -> tuple[gm.Graph, list[np.ndarray]]:
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    rows = rows[np.unique(np.sort(rows[:, :2]), axis=0, return_index=True)[1]]
    graph = gm.Graph(rows[:, :2], lengths=rows[:, 2])
    links = sparse.coo_array((rows[:, 2], tuple(graph.edges.T)), shape=(graph.n_nodes,) * 2)
    labels = sparse.csgraph.connected_components(links, directed=False)[1]
    masses = np.random.default_rng(seed).random((2, graph.n_nodes))
    masses *= labels == np.bincount(labels).argmax()
    return graph, list(masses / masses.sum(axis=1, keepdims=True))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("meshes", type=Path, help="holds spot.obj, stanford_bunny.obj, igea.ply")
    options.add_argument("roads", type=Path, help="a CSV of source, target and length")
    arguments = options.parse_args()
    large = run(sys.executable, "flows.large_mesh", str(arguments.meshes / "igea.ply"))
    Table("Large mesh", "Seconds", "Peak GB (target 2)").add(
        "igea.ply", *large.values(), met=large["gigabytes"] < 2
    )
    results = Table("Problem, peer", "geomot", "Peer", "Ratio", "Target")
    compare_mesh(results, arguments.meshes / "spot.obj", 1, discrete=True)
    compare_mesh(results, arguments.meshes / "stanford_bunny.obj", 5, discrete=False)
    compare_graph(results, "Roads", road_problem(arguments.roads, arguments.seed), 2)
    compare_graph(results, "256² grid graph", (grid_graph(256), photographs(256)), 5)
    # The other rules take over a minute each here.
    large_grid = grid_graph(512), photographs(512)
    compare_graph(results, "512² grid graph", large_grid, 5, PIVOT_RULES[:1])
    measure_forests(arguments.seed)
    Table.finish()
