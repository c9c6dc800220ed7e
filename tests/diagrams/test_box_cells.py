"""Cells in boxes, against closed forms and independent codes."""

import numpy as np
import pytest
import pyvoro
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_hessian, assert_moments, box_cells, lattice, row, unit_box

import geomot as gm

SQUARE = unit_box(2)
FRAMES = [
    (2, False),
    (2, True),
    (2, [True, False]),
    (3, False),
    (3, True),
    (3, [False, True, False]),
    (3, [True, False, True]),
]


@pytest.mark.parametrize("dim", [2, 3])
def test_rows_follow_the_input(dim):
    cells = gm.power_diagram(unit_box(dim), row(0.9, 0.1, 0.4, dim=dim))
    assert_allclose(cells.volumes, [0.35, 0.25, 0.40])


def test_one_site_and_collinear_sites():
    assert_allclose(gm.power_diagram(SQUARE, [[0.3, 0.3]]).volumes, [1])
    cells = gm.power_diagram(SQUARE, [[0.25, 0.25], [0.5, 0.5], [0.75, 0.75]])
    assert_allclose(cells.volumes, np.array([9, 14, 9]) / 32)


def test_nearly_equal_sites():
    cells = gm.power_diagram(unit_box(2, True), row(0.25, 0.25 + 1e-9, 0.75))
    assert_allclose(cells.volumes, [0.25 + 5e-10, 0.25, 0.5 - 5e-10], rtol=1e-12)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("weight", [-0.1, -0.0625])
def test_a_cell_emptied_by_its_weight(periodic, weight):
    cells = gm.power_diagram(unit_box(3, periodic), row(0.25, 0.5, 0.75, dim=3), [0, weight, 0])
    assert_allclose(cells.volumes, [0.5, 0, 0.5])
    contact = 1 + periodic
    assert_allclose(cells.adjacency.toarray(), [[0, 0, contact], [0, 0, 0], [contact, 0, 0]])
    assert np.isnan(cells.centroids[1]).all()


def test_radii_are_roots_of_weights():
    cells = gm.power_diagram(SQUARE, row(0.25, 0.75), radii=[0.1**0.5, 0])
    assert_allclose(cells.volumes, [0.6, 0.4])
    assert_allclose(cells.hessian().toarray(), [[1, -1], [-1, 1]])


def test_the_first_or_the_heaviest_of_equal_points_takes_the_cell():
    points = row(0.75, 0.25, 0.25, 0.75, 1.25)
    cells = gm.power_diagram(unit_box(2, True), points, [-1, 0, 0, 0, 0])
    assert_allclose(cells.volumes, [0, 0.5, 0, 0.5, 0])
    assert_array_equal(cells.locate(row(0.1, 0.9)), [1, 3])


def test_lattice_at_map_coordinates():
    corner = np.array([5e5, 5e6])
    cells = gm.power_diagram(gm.Box(corner, corner + 1), corner + lattice(8, 2))
    assert_allclose(cells.volumes, 1 / 64)
    assert cells.adjacency.nnz == 2 * 112


@pytest.mark.parametrize(
    ("basis", "contacts"),
    [([[0, 0, 0]], 6), ([[0, 0, 0], [1, 1, 1]], 14), ([[0, 0, 0], *(1 - np.eye(3))], 12)],
)
@pytest.mark.parametrize("side", [3, 7])
def test_cubic_lattices(basis, contacts, side):
    points = ((lattice(side, 3) - 0.5 / side)[:, None] + np.array(basis) / (2 * side)).reshape(
        -1, 3
    )
    cells = gm.power_diagram(unit_box(3, True), points)
    assert_allclose(cells.volumes, 1 / len(points))
    assert_allclose(cells.centroids, points, atol=1e-14)
    assert cells.adjacency.nnz == len(points) * contacts
    if contacts == 12:
        assert_allclose(cells.adjacency.data, np.sqrt(2) / (8 * side**2))


@pytest.mark.parametrize(("dim", "periodic"), FRAMES)
@pytest.mark.parametrize("count", [1, 2, 5, 40])
def test_moments_against_brute_force(dim, periodic, count, rng):
    box = gm.Box([-1, 2, 0][:dim], [1, 3, 0.7][:dim], periodic=periodic)
    beyond = np.where(box.periodic, 0, 0.4)
    points = rng.uniform(box.lower - beyond, box.upper + beyond, (count, dim))
    weights = rng.uniform(0, 0.2, count)
    assert_moments(gm.power_diagram(box, points, weights), box_cells(box, points, weights))


@pytest.mark.parametrize("periodic", [[False] * 3, [True] * 3, [True, False, False]])
def test_volumes_and_facets_against_voro(periodic, rng):
    points = rng.random((2000, 3)) ** [1, 2, 1]
    radii = rng.uniform(0, 0.005, len(points))
    found = pyvoro.compute_voronoi(points, [[0, 1]] * 3, 0.15, radii=radii, periodic=periodic)
    cells = gm.power_diagram(unit_box(3, periodic), points, radii=radii)
    assert_allclose(cells.volumes, [cell["volume"] for cell in found], rtol=1e-9)
    for i in range(0, len(points), 10):
        neighbours = {face["adjacent_cell"] for face in found[i]["faces"]}
        assert set(cells.adjacency[[i]].indices) == {j for j in neighbours if j >= 0}


@pytest.mark.parametrize(("dim", "periodic"), FRAMES)
@pytest.mark.parametrize("count", [3, 300])
def test_hessian_against_finite_differences(dim, periodic, count, rng):
    weights = rng.uniform(0, 0.3 * count ** (-2 / dim), count)
    assert_hessian(unit_box(dim, periodic), rng.random((count, dim)), weights)


@pytest.mark.parametrize("dim", [2, 3])
def test_one_periodic_site_meets_itself(dim):
    box = gm.Box([0] * dim, [1, 2, 3][:dim], periodic=True)
    cells = gm.power_diagram(box, [[7.5] * dim])
    assert cells.adjacency.nnz == 0
    assert_allclose(cells.centroids, [[7.5] * dim])
    facets = cells.facets
    axes = abs(facets.shifts).argmax(axis=1)
    assert_array_equal(abs(facets.shifts)[np.argsort(axes)], np.eye(dim))
    assert_allclose(facets.sizes, box.mass / box.upper[axes])


@pytest.mark.parametrize("dim", [2, 3])
def test_shifts_refer_to_the_points_as_given(dim, rng):
    points = rng.uniform(-3, 3, (6, dim))
    cells = gm.power_diagram(unit_box(dim, True), points)
    facets = cells.facets
    first, second = facets.cells.T
    between = points[second] + facets.shifts - points[first]
    assert (first <= second).all()
    assert_allclose(np.linalg.norm(between, axis=1), facets.distances)
    # A Voronoi cell is the sum of the cones over its facets.
    cones = facets.sizes * facets.distances / (2 * dim)
    assert_allclose(np.bincount(facets.cells.ravel(), np.repeat(cones, 2)), cells.volumes)


@pytest.mark.parametrize("dim", [2, 3])
def test_a_cell_with_thousands_of_faces(dim, rng):
    directions = rng.standard_normal((3000, dim))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    cells = gm.power_diagram(unit_box(dim), 0.5 + 0.4 * np.r_[[[0] * dim], directions])
    assert cells.adjacency[[0]].nnz == 3000
    assert_allclose(cells.volumes.sum(), 1, rtol=1e-12)
    ball = np.pi * 0.2**2 if dim == 2 else 4 / 3 * np.pi * 0.2**3
    assert ball < cells.volumes[0] < 1.003 * ball


@pytest.mark.parametrize("dim", [2, 3])
def test_separate_clumps_do_not_each_tile_the_box(dim, rng):
    points = np.repeat(row(0.2, 0.8, dim=dim), 2048, axis=0) + 1e-4 * rng.random((4096, dim))
    volumes = gm.power_diagram(unit_box(dim), points).volumes
    assert_allclose(volumes.reshape(2, -1).sum(axis=1), 0.5, atol=1e-3)
    assert_allclose(volumes.sum(), 1, rtol=1e-12)


def test_sites_far_beyond_a_wall():
    points = np.c_[np.full(4, 1e9), [0.1, 0.3, 0.5, 0.9]]
    assert_allclose(gm.power_diagram(SQUARE, points).volumes, [0.2, 0.2, 0.3, 0.3], rtol=1e-13)


@pytest.mark.parametrize(("dim", "periodic"), FRAMES)
def test_locate_finds_the_least_power(dim, periodic, rng):
    box = unit_box(dim, periodic)
    points, weights = rng.uniform(-0.2, 1.2, (500, dim)), rng.uniform(0, 0.03, 500)
    x = rng.uniform(-0.1, 1.1, (40, 25, dim))
    between = x[..., None, :] - points
    between -= np.rint(between) * box.periodic
    outside = (((x < 0) | (x > 1)) & ~box.periodic).any(axis=-1)
    expected = np.where(outside, -1, ((between**2).sum(-1) - weights).argmin(-1))
    cells = gm.power_diagram(box, points, weights)
    assert_array_equal(cells.locate(x), expected)
    assert cells.locate(x[0, 0]) == expected[0, 0]
    assert cells.locate(np.empty((0, dim))).shape == (0,)
