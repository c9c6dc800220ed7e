"""Problems for what stands on or beside the diagrams. They pair up as those in `cells` do."""

import re
import warnings

import numpy as np
import ot
import trimesh
from numpy.testing import assert_allclose
from oracles import topology
from scipy.sparse.csgraph import csgraph_from_dense, shortest_path
from scipy.spatial.distance import cdist

import geomot as gm
from geomot._mesh.halfedges import HalfedgeMesh
from stress.cells import WORKERS
from stress.worlds import amounts, cloud, pick, triangles


def draw_remesh(rng, count):
    vertices, faces = triangles(rng)
    vertices = vertices + pick(rng, 0, 0, 1e-12, 1e-6) * rng.normal(size=vertices.shape)
    options = {"adaptivity": pick(rng, 0, 1), "crease_angle": pick(rng, None, 20, 180)}
    return dict(vertices=vertices, faces=faces, count=4 * count, **options)


def check_remesh(rng, vertices, faces, count, **options):
    try:
        result = gm.remesh((vertices, faces), count, workers=WORKERS, **options)
    except ValueError as error:
        count = int(re.search(r"(\d+) works", str(error))[1])
        result = gm.remesh((vertices, faces), count, workers=WORKERS, **options)
    welded = HalfedgeMesh.of(vertices, faces)
    assert len(result.vertices) == count
    source = trimesh.Trimesh(welded.points, welded.faces, process=False)
    with warnings.catch_warnings():
        if len(welded.faces) < len(faces):
            warnings.filterwarnings("ignore", "these parts .* dropped as repeats")
        assert topology(result.to_trimesh()) == topology(source)
    assert_allclose(result.transfer(vertices), result.vertices, atol=1e-6)


def _measures(rng, shape):
    return [each / each.sum() for each in (amounts(rng, shape), amounts(rng, shape))]


def draw_graph_flow(rng, count):
    count = min(count, 200)
    ring = np.c_[np.arange(count), np.roll(np.arange(count), 1)]
    edges, directed = np.r_[ring, rng.integers(count, size=(count, 2))], rng.random() < 0.5
    lengths, (a, b) = amounts(rng, len(edges)), _measures(rng, count)
    return {"edges": edges, "lengths": lengths, "directed": directed, "a": a, "b": b}


def check_graph_flow(rng, edges, lengths, directed, a, b):
    found = gm.wasserstein1(gm.Graph(edges, lengths=lengths, directed=directed), a, b)
    direct = np.full((len(a), len(a)), np.inf)
    np.minimum.at(direct, tuple(edges.T), lengths + 1e-300)
    costs = shortest_path(csgraph_from_dense(direct, np.inf), directed=directed)
    assert_allclose(found.cost, ot.emd2(a, b, costs), rtol=1e-7, atol=1e-12)


def draw_pixel_flow(rng, count):
    dim = pick(rng, 1, 2, 2, 3)
    shape = tuple(rng.integers(1, 2 + min(2 * count, 400) ** (1 / dim), dim))
    a, b = _measures(rng, shape)
    return {"a": a, "b": b}


def check_pixel_flow(rng, a, b):
    """The flow must turn one image into the other, at the cost of the exact plan."""
    dim, shape = a.ndim, a.shape
    found = gm.wasserstein1(gm.Box([0] * dim, shape), a, b)
    outflow = sum(np.diff(found.flow[..., k], axis=k, prepend=0) for k in range(dim))
    assert_allclose(outflow, a - b, atol=1e-10)
    centres = np.indices(shape).reshape(dim, -1).T
    exact = ot.emd2(a.ravel(), b.ravel(), cdist(centres, centres))
    assert found.lower_bound * (1 - 1e-9) - 1e-12 <= exact <= found.upper_bound * (1 + 1e-9) + 1e-12
    assert_allclose(found.cost, exact, rtol=1e-4, atol=1e-12)


def draw_mesh_flow(rng, count):
    vertices, faces = triangles(rng)
    faces = faces[HalfedgeMesh.of(vertices, faces).rows]
    ends, masses = rng.permuted(faces, axis=1), amounts(rng, len(faces))
    return {"vertices": vertices, "faces": faces, "ends": ends, "masses": masses}


def check_mesh_flow(rng, vertices, faces, ends, masses):
    """The cost lies between the move of the centre of mass and that of a flow along edges."""
    a, b = np.zeros((2, len(vertices)))
    np.add.at(a, ends[:, 0], masses)
    np.add.at(b, ends[:, 1], masses)
    found = gm.wasserstein1((vertices, faces), a, b)
    along_edges = masses @ np.linalg.norm(vertices[ends[:, 0]] - vertices[ends[:, 1]], axis=1)
    assert np.linalg.norm((a - b) @ vertices) * 0.999 - 1e-12 <= found.cost <= along_edges * 1.001


def draw_plan(rng, count):
    dim, count = rng.integers(1, 5), min(5 * count, 600)
    x, y = cloud(rng, count, dim), cloud(rng, rng.integers(1, count + 1), dim)
    a, b = (each / each.sum() for each in (amounts(rng, len(x)), amounts(rng, len(y))))
    return {"x": x, "y": y, "a": a, "b": b}


def check_plan(rng, x, y, a, b):
    found, costs = gm.discrete.solve(x, y, a, b), cdist(x, y, "sqeuclidean")
    assert_allclose(np.r_[found.plan.sum(axis=1), found.plan.sum(axis=0)], np.r_[a, b], atol=1e-12)
    f, g = found.potentials
    slack = 1e-9 * costs.max() + 1e-300
    assert (f[:, None] + g - costs).max() <= slack
    assert abs(a @ f + b @ g - (found.plan * costs).sum()) <= slack
    assert abs(a @ f + b @ g - found.cost) <= slack


def draw_partition(rng, count):
    points, masses = cloud(rng, 5 * count, rng.integers(1, 4)), amounts(rng, 5 * count)
    return {"points": points, "masses": masses, "shares": amounts(rng, rng.integers(1, 6))}


def check_partition(rng, points, masses, shares):
    found = gm.partition(points, shares, masses=masses, rng=rng)
    totals = np.bincount(found.labels, masses, len(shares))
    targets = masses.sum() * shares / shares.sum()
    # A part that is worth less than a unit still gets one, which can push others past the bound.
    assert found.converged or targets[targets > 0].min() < masses.max()
    assert not found.converged or abs(totals - targets).max() <= masses.max() * (1 + 1e-9)


def draw_geodesic(rng, count):
    shape = tuple(rng.integers(2, 5, rng.integers(1, 3)))
    a, b = _measures(rng, shape)
    return {"a": a, "b": b, "mean": pick(rng, "logarithmic", "geometric", "arithmetic", "harmonic")}


def check_geodesic(rng, a, b, mean):
    space = gm.Box([0] * a.ndim, a.shape)
    options = {"mean": mean, "n_steps": 4}
    there, back = (gm.dynamic.geodesic(space, *pair, **options) for pair in ((a, b), (b, a)))
    assert_allclose(there.distance, back.distance, rtol=1e-5, atol=1e-12)
    outflow = np.zeros((4, a.size))
    np.add.at(outflow.T, there.edges.T.ravel(), np.c_[there.flux, -there.flux].T)
    assert_allclose(outflow, -4 * np.diff(there.masses, axis=0).reshape(4, -1), atol=1e-7)
