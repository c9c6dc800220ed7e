"""Geodesics in 16 steps, back to back with graphot and Clarabel, and coordinates recovered."""

import time
from pathlib import Path

import clarabel
import graphot
import numpy as np
from flows import grid_graph, road_problem
from harness import Table, best_time, parser
from scipy import sparse

import geomot as gm

STEPS = 16


def with_unit_conductances(graph: gm.Graph) -> gm.Graph:
    nodes = np.unique(graph.edges, return_inverse=True)[1].reshape(-1, 2)
    return gm.Graph(nodes, conductances=np.ones(len(nodes)))


def by_clarabel(graph: gm.Graph, a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """The same problem with the geometric mean, since Clarabel has no cone for the logarithmic."""
    n, m, degrees = graph.n_nodes, len(graph.edges), np.bincount(graph.edges.ravel())
    sizes = [(STEPS + 1) * n, *[STEPS * m] * 3]
    masses, flux, mean, energy = (
        sparse.eye_array(size, sum(sizes), k=start, format="csr")
        for size, start in zip(sizes, np.cumsum([0, *sizes[:-1]]), strict=True)
    )
    ends = [
        sparse.kron(sparse.eye_array(STEPS), sparse.eye_array(n).tocsr()[x]) for x in graph.edges.T
    ]
    middles = sparse.diags_array(np.tile(0.5 / degrees, STEPS)) @ (masses[n:] + masses[:-n])
    s, t = (end @ middles for end in ends)
    continuity = STEPS * (masses[n:] - masses[:-n]) - (ends[1] - ends[0]).T @ flux
    triples = [(s + t, s - t, 2 * mean), (energy + mean, energy - mean, 2 * flux)]
    order = np.arange(3 * STEPS * m).reshape(3, -1).T.ravel()
    cones = [-sparse.vstack(each).tocsr()[order] for each in triples]
    rows = sparse.vstack([masses[:n], masses[-n:], continuity, *cones]).tocsc()
    sides = np.pad(n * np.r_[a, b], (0, rows.shape[0] - 2 * n))
    kinds = [clarabel.ZeroConeT((STEPS + 2) * n), *[clarabel.SecondOrderConeT(3)] * (2 * STEPS * m)]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.tol_gap_rel, settings.tol_feas = False, 1e-6, 1e-6
    problem = (sparse.csc_array((sum(sizes),) * 2), energy.sum(axis=0) / STEPS, rows, sides, kinds)
    seconds, found = best_time(lambda: clarabel.DefaultSolver(*problem, settings).solve())
    return seconds, np.sqrt(found.obj_val / n)


def by_graphot(graph: gm.Graph, a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    spec = graphot.GraphSpec.from_undirected_weights(
        graph.n_nodes, *graph.edges.T, graph.conductances
    )
    steps = graphot.TimeDiscretization(STEPS)
    problem = graphot.OTProblem(spec, steps, a / spec.pi, b / spec.pi, graphot.LogMeanOps())
    seconds, found = best_time(lambda: graphot.solve_ot(problem, graphot.OTConfig()))
    return seconds, float(found.distance)


def compare(table: Table, name: str, graph: gm.Graph, rng: np.random.Generator) -> None:
    a, b = rng.dirichlet(np.ones(graph.n_nodes), 2)
    peers = (("Clarabel", by_clarabel, "geometric", 2), ("graphot", by_graphot, "logarithmic", 20))
    for peer, solve, mean, target in peers:
        ours, path = best_time(lambda mean=mean: gm.dynamic.geodesic(graph, a, b, mean=mean))
        theirs, distance = solve(graph, a, b)
        cells = (ours, theirs, theirs / ours, target, abs(distance / path.distance - 1))
        table.add(f"{name}, {peer}", *cells, met=theirs >= target * ours)


def worst_recovery(graph: gm.Graph, rng: np.random.Generator) -> float:
    errors = []
    for _ in range(20):
        references, weights = rng.dirichlet(np.full(graph.n_nodes, 2), 3), rng.dirichlet([1, 1, 1])
        masses = gm.dynamic.barycenter(graph, references, weights).masses
        errors.append(gm.dynamic.coordinates(graph, references, masses).coordinates - weights)
    return float(np.abs(errors).max())


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("folder", type=Path, help="holds us_states_edges.csv, minnesota_edges.csv")
    arguments = options.parse_args()
    generator = np.random.default_rng(arguments.seed)
    states = with_unit_conductances(road_problem(arguments.folder / "us_states_edges.csv", 0)[0])
    results = Table(
        "Graph, peer", "geomot", "Peer", "Ratio", "Target", "The peer's distance is off by"
    )
    compare(results, "48 states", states, generator)
    compare(results, "16² grid", with_unit_conductances(grid_graph(16)), generator)

    results = Table("Problem", "Measured", "Target")
    error = worst_recovery(states, generator)
    results.add("48 states: worst coordinate error in 20 draws", error, 1e-4, met=error < 1e-4)
    roads, pair = road_problem(arguments.folder / "minnesota_edges.csv", arguments.seed)
    start = time.perf_counter()
    gm.dynamic.geodesic(gm.Graph(roads.edges, conductances=np.ones(len(roads.edges))), *pair)
    results.add("Minnesota roads: seconds", time.perf_counter() - start, None)
    Table.finish()
