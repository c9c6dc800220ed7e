"""Samples have the distributions that their densities give in closed form."""

import numpy as np
import pytest
import shapely
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.transform import Rotation
from shapes import l_block

import geomot as gm

COUNT = 40_000
SIGNIFICANCE = 1e-4
TILT = Rotation.from_rotvec([0.4, -0.7, 0.3]).as_matrix()
TRIANGLE = [[0, 0], [1, 0], [0, 1]], [[0, 1, 2]]
TETRAHEDRON = np.r_[np.zeros((1, 3)), np.eye(3)], [[0, 1, 2, 3]]
TRACTS = gm.Region(shapely.box([0, 1], 0, [1, 3], 1), [9, 2])  # Of densities 9 and 1.

# With the density x on a simplex, its barycentric coordinates are Dirichlet with a 2 for x.
MEANS = {
    "triangle": (gm.Surface(TRIANGLE, vertex_density=[0, 1, 0]), 1, [2 / 4, 1 / 4]),
    "tetrahedron": (gm.Solid(TETRAHEDRON, vertex_density=[0, 1, 0, 0]), 1, [2 / 5, 1 / 5, 1 / 5]),
    "tracts": (TRACTS, 1, [(9 * 0.5 + 2 * 2) / 11, 0.5]),
    "tracts, square root": (TRACTS, 0.5, [(3 * 0.5 + 2 * 2) / 5, 0.5]),
    "pixels": (gm.Grid([[9], [1]]), 1, [(9 * 0.5 + 1.5) / 10, 0.5]),
    "pixels, square root": (gm.Grid([[9], [1]]), 0.5, [(3 * 0.5 + 1.5) / 4, 0.5]),
    "shell": (gm.Solid(l_block()), 1, [5 / 6, 5 / 6, 0.5]),
    "torus": (gm.Torus([[1, 0], [0.25, 1]]), 1, [0.625, 0.5]),
}


@pytest.mark.parametrize("name", MEANS)
def test_the_mean_of_a_sample(name):
    domain, power, expected = MEANS[name]
    points = domain.sample(COUNT, power=power)
    assert domain.contains(points).all()
    assert_allclose(points.mean(axis=0), expected, atol=4 * points.std(axis=0).max() / COUNT**0.5)


# The sides of some bricks, and the step from each to the next.
BRICKS = {
    "fat": ([[1, 2, 3], [1, 1, 1]], [0, 0, 3.5]),
    "foils": ([[1, 1, 1e-7], [1, 1, 3e-7], [0.5, 1, 2e-7]], [0, 0, 0.05]),
    "close foils": ([[1, 1, 1e-6], [1, 1, 2e-6], [1, 1, 1e-6]], [0, 0, 1e-4]),
    "wires": ([[1, 1e-3, 1e-3], [1, 2e-3, 1e-3]], [0, 0.003, 0]),
    "specks": ([[1, 1, 1], [2, 1, 1], [1, 1, 3]], [300, 200, 100]),
}


@pytest.mark.parametrize("name", BRICKS)
@pytest.mark.parametrize(("turn", "origin"), [(np.eye(3), 0), (TILT, 0), (TILT, 1000)])
def test_bricks_are_filled_evenly(name, turn, origin):
    sides, step = map(np.array, BRICKS[name])
    bodies = [trimesh.creation.box(bounds=[k * step, k * step + s]) for k, s in enumerate(sides)]
    mesh = trimesh.util.concatenate(bodies)
    solid = gm.Solid((origin + mesh.vertices @ turn, mesh.faces))
    points = (solid.sample(COUNT) - origin) @ turn.T
    places = (points[:, None] - np.outer(range(len(sides)), step)) / sides
    rows, bricks = np.nonzero(((places > 0) & (places < 1)).all(axis=2))
    assert_array_equal(rows, np.arange(COUNT))
    bins = [len(sides), 4, 4, 4]
    counts = np.histogramdd(np.c_[bricks, places[rows, bricks]], bins)[0].ravel()
    volumes = sides.prod(axis=1).repeat(4**3)
    assert stats.chisquare(counts, COUNT * volumes / volumes.sum()).pvalue > SIGNIFICANCE


def test_the_wall_of_a_hollow_ball_is_filled_evenly():
    """Between a convex body and a scaled copy, the cube of the gauge is uniform."""
    ball = trimesh.creation.icosphere(2)
    inner = 1 - 1e-4
    solid = gm.Solid(ball + trimesh.Trimesh(inner * ball.vertices, ball.faces[:, ::-1]))
    heights = (ball.face_normals * ball.triangles_center).sum(axis=1)
    gauges = solid.sample(10_000) @ ball.face_normals.T / heights
    depths = (gauges.max(axis=1) ** 3 - inner**3) / (1 - inner**3)
    assert stats.kstest(depths, "uniform").pvalue > SIGNIFICANCE
    cones = heights * ball.area_faces
    counts = np.bincount(gauges.argmax(axis=1), minlength=len(cones))
    assert stats.chisquare(counts, 10_000 * cones / cones.sum()).pvalue > SIGNIFICANCE


def test_samples_of_one_point_are_even_too(rng):
    solid = gm.Solid(l_block())
    points = np.concatenate([solid.sample(1, rng) for _ in range(1500)])
    counts = np.unique(points // [1, 1, 0.5], axis=0, return_counts=True)[1]
    assert len(counts) == 6
    assert stats.chisquare(counts).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("power", [1, 0.5])
def test_intricate_and_plain_polygons_add_up(power, rng):
    turns = np.exp(2j * np.pi * np.arange(2000) / 2000) * rng.uniform(0.7, 1, 2000)
    burr = shapely.Polygon(np.c_[turns.real, turns.imag]) - shapely.box(0, 0, 0.3, 0.2)
    hoop = shapely.Point(0.1, 0).buffer(0.8, quad_segs=200).exterior.buffer(0.004)
    hair = shapely.Point(0, 0.1).buffer(0.5, quad_segs=100).exterior.buffer(1e-9)
    layers = np.array([burr, shapely.box(-1, -1, 0, 0.5), hoop, hair])
    masses = np.array([3, 1, 2, 1])
    points = gm.Region(layers, masses).sample(COUNT, power=power)
    edges = np.linspace(-1, 1, 9)
    x, y = np.meshgrid(edges[:-1], edges[:-1], indexing="ij")
    tiles = shapely.box(x, y, x + 0.25, y + 0.25).ravel()
    overlaps = shapely.area(shapely.intersection(tiles[:, None], layers))
    expected = overlaps @ (masses / shapely.area(layers)) ** power
    counts = np.histogram2d(*points.T, [edges, edges])[0].ravel()
    assert shapely.intersects_xy(shapely.union_all(layers), points).all()
    counts, expected = counts[expected > 0], expected[expected > 0]
    assert stats.chisquare(counts, COUNT * expected / expected.sum()).pvalue > SIGNIFICANCE
