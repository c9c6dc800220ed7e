import pickle

import numpy as np
import pytest
import shapely
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from oracles import row, unit_box
from shapes import ARCHIPELAGO, U_SHAPE, doughnut, l_block

import geomot as gm
from geomot.domains import density_of

SQUARE = unit_box(2)
HEXAGON = 5 / (18 * np.sqrt(3))
DOMAINS = {
    "line": gm.Grid([1, 0, 3, 9]),
    "circle": unit_box(1, True),
    "torus": gm.Torus([[1, 0], [0.4, 0.8]]),
    "image": gm.Grid(np.tri(8) * np.arange(8), unit_box(2, [False, True])),
    "islands": gm.Region(ARCHIPELAGO),
    "surface": gm.Surface(doughnut()),
    "solid": gm.Solid(l_block()),
    "voxels": gm.Grid(np.arange(27).reshape(3, 3, 3) % 4),
}


def test_one_relaxed_step():
    result = gm.quantize(SQUARE, row(0.1, 0.3), method="lloyd", relaxation=0.5, max_iter=1)
    assert_allclose(result.points, row(0.1, 0.45))
    assert (result.converged, result.n_iter) == (False, 1)


def test_equal_masses_on_a_line_take_one_step():
    result = gm.quantize(gm.Box([0], [1]), 4, equal_mass=True)
    assert_allclose(np.sort(result.points.ravel()), [1 / 8, 3 / 8, 5 / 8, 7 / 8], rtol=1e-12)
    assert_allclose(result.cost, 1 / 192, rtol=1e-12)
    assert result.n_iter == 1


def test_close_to_the_hexagonal_bound():
    assert 1 <= gm.quantize(unit_box(2, True), 2000).cost * 2000 / HEXAGON <= 1.02


def test_lbfgs_needs_far_fewer_evaluations_than_lloyd():
    torus = unit_box(2, True)
    lloyd = gm.quantize(torus, 1000, method="lloyd", max_iter=200, tol=1e-9)
    faster = gm.quantize(torus, 1000, method="lloyd", relaxation=1.8, max_iter=200, tol=1e-9)
    assert faster.history[60] < lloyd.history[60]
    assert gm.quantize(torus, 1000, max_iter=60, tol=1e-9).cost < lloyd.cost


@pytest.mark.parametrize("name", DOMAINS)
@pytest.mark.parametrize(
    "options", [{}, {"method": "lloyd", "relaxation": 1.7}, {"equal_mass": True}, {"inside": True}]
)
def test_points_end_at_their_centroids_and_the_energy_never_rises(name, options):
    domain = DOMAINS[name]
    result = gm.quantize(domain, 60, **options)
    cells = result.cells
    assert result.converged
    assert (np.diff(result.history) < 0).all()
    assert_allclose(result.cost, result.history[-1], rtol=1e-4)
    assert (cells.masses > 0).all()
    if "equal_mass" in options:
        assert_allclose(cells.masses, domain.mass / 60, rtol=1e-6)
    if name == "surface":
        gaps = trimesh.proximity.closest_point_naive(doughnut(), result.points)[1]
        assert gaps.max() < 1e-12
    elif "inside" in options:
        assert density_of(domain).has_mass(result.points).all()
    else:
        moves = np.average(
            ((cells.centroids - cells.points) ** 2).sum(axis=1), weights=cells.masses
        )
        assert moves < 0.011**2 * result.cost


def test_a_centroid_in_a_bay():
    assert not U_SHAPE.contains(shapely.points(gm.quantize(U_SHAPE, 1).points[0]))
    point = shapely.points(gm.quantize(U_SHAPE, 1, inside=True).points[0])
    assert U_SHAPE.contains(point)
    assert point.distance(U_SHAPE.centroid) < U_SHAPE.distance(U_SHAPE.centroid) + 0.03


@pytest.mark.parametrize("name", ["image", "islands", "surface"])
@pytest.mark.parametrize("equal_mass", [False, True])
def test_a_hopeless_start_is_mended(name, equal_mass):
    domain = DOMAINS[name]
    result = gm.quantize(domain, np.full((50, domain.dim), 7.0), equal_mass=equal_mass)
    assert (result.cells.masses > 0).all()
    assert (np.diff(result.history) < 0).all()
    assert result.cost < 1.5 * gm.quantize(domain, 50, equal_mass=equal_mass).cost


@pytest.mark.parametrize(("equal_mass", "ratio"), [(False, 4), (True, 16)])
def test_the_start_follows_the_power_of_the_density_that_theory_gives(equal_mass, ratio):
    points = gm.quantize(gm.Grid([[1], [16]]), 1700, equal_mass=equal_mass, max_iter=0).points
    assert_allclose((points[:, 0] > 1).mean(), ratio / (1 + ratio), atol=0.005)


def test_given_shares(rng):
    shares = rng.random(40) * (np.arange(40) != 5)
    start = rng.random((40, 2))
    result = gm.quantize(SQUARE, start, shares=shares)
    assert_allclose(result.cells.masses, shares / shares.sum(), rtol=1e-6)
    assert_array_equal(result.points[5], start[5])


@pytest.mark.parametrize("equal_mass", [False, True])
def test_fixed_points_stay_still(equal_mass, rng):
    start = np.r_[[[0, 0], [5, 0.3]], rng.random((28, 2))]
    for given, fixed in ((start, [0, 1]), (start, np.arange(30) < 2), (30, start[:2])):
        result = gm.quantize(unit_box(2, [True, False]), given, fixed=fixed, equal_mass=equal_mass)
        assert result.converged
        assert_array_equal(result.points[:2], start[:2])
        assert (result.points[2:] != start[2:]).all()


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-27, 0), (2.0**27, 0), (1024, 4e6)])
def test_the_stopping_rule_is_free_of_scale(scale, offset):
    expected = gm.quantize(SQUARE, 100)
    result = gm.quantize(gm.Box([offset] * 2, [offset + scale] * 2), 100)
    assert result.n_iter == expected.n_iter
    assert_allclose((result.points - offset) / scale, expected.points, atol=1e-6)


def test_a_script_repeats_and_a_seed_changes_it():
    seen = []
    first = gm.quantize(DOMAINS["image"], 3000, equal_mass=True, workers=1, callback=seen.append)
    again = pickle.loads(
        pickle.dumps(gm.quantize(DOMAINS["image"], 3000, equal_mass=True, workers=3))
    )
    assert_array_equal(first.points, again.points)
    assert_array_equal(seen[-1].points, first.points)
    assert not np.allclose(gm.quantize(SQUARE, 9, rng=1).points, gm.quantize(SQUARE, 9).points)


@pytest.mark.parametrize(
    ("start", "options", "message"),
    [
        (0, {}, "n_or_points is 0"),
        (2**40, {}, "can be indexed"),
        (3, {"relaxation": 0.5}, "needs method='lloyd'"),
        (3, {"method": "lloyd", "relaxation": 2.5}, "relaxation is 2.5"),
        (3, {"equal_mass": True, "shares": [1, 1, 1]}, "give one"),
        (1, {"fixed": row(0, 1)}, "fixed has 2 points"),
        (row(0, 1), {"fixed": [2]}, r"fixed\[0\] is 2"),
        (row(0, 1), {"fixed": row(0)}, "row numbers"),
        (row(0, 0), {"fixed": [0, 1]}, "repeats a fixed point"),
    ],
)
def test_bad_arguments_are_named(start, options, message):
    with pytest.raises(ValueError, match=message):
        gm.quantize(SQUARE, start, **options)


@pytest.mark.parametrize("options", [{}, {"equal_mass": True}, {"method": "lloyd"}])
@pytest.mark.parametrize("shape", ["line", "circle", "two lines"])
def test_a_symmetric_start_does_not_end_at_a_saddle(shape, options):
    """A grid of 16 squares costs 1/96. Strips cost eight times as much, and wedges twice."""
    steps = (np.arange(16) + 0.5) / 16
    start = {
        "line": np.c_[steps, np.full(16, 0.5)],
        "circle": 0.5 + 0.3 * np.c_[np.cos(2 * np.pi * steps), np.sin(2 * np.pi * steps)],
        "two lines": (np.indices((8, 2)).reshape(2, -1).T + 0.5) / [8, 2],
    }[shape]
    result = gm.quantize(gm.Box([0, 0], [1, 1]), start, **options)
    assert result.converged
    assert result.cost < 1.1 / 96


def test_elongated_cells_that_are_a_minimum_stay():
    halves = [[0.25, 0.5], [0.75, 0.5]]
    result = gm.quantize(gm.Box([0, 0], [1, 1]), halves)
    assert (result.points.tolist(), result.n_iter) == (halves, 0)


def test_four_points_in_a_cross_turn_into_a_square():
    cross = [[0.5, 0.2], [0.5, 0.8], [0.2, 0.5], [0.8, 0.5]]
    assert_allclose(gm.quantize(gm.Box([0, 0], [1, 1]), cross).cost, 1 / 24, rtol=1e-3)


def test_transport_starts_from_a_quantization():
    square = gm.Box([0, 0], [1, 1])
    dots = gm.quantize(square, 30, equal_mass=True)
    assert gm.transport(square, dots.points, init=dots).n_iter == 0


SHEET = ([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2], [0, 2, 3]])


def test_masses_that_cannot_be_met_leave_a_quantization():
    """Two points on one normal of a sheet cannot share it: it goes whole to one of them."""
    pair = [[0.5, 0.5, 1], [0.5, 0.5, -2]]
    with pytest.raises(gm.NoSolutionError, match=r"points\[0\] and points\[1\] contest") as caught:
        gm.quantize(SHEET, pair, fixed=[0, 1], shares=[1, 3])
    result = pickle.loads(pickle.dumps(caught.value)).result
    assert isinstance(result, gm.Quantization)
    assert not result.converged
    assert_array_equal(result.points, pair)
    assert_allclose(np.sort(result.cells.masses), [0, 1])
    # The variance of the unit square, and the squared height of the point that took it.
    assert_allclose(result.cost, 1 / 6 + result.cells.masses @ [1, 4])
    assert len(result.history) == result.n_iter + 1


def test_a_start_without_a_transport_is_moved_until_it_has_one():
    """One point lies over the other, on sheets of masses 1 and 3 that neither can split."""
    vertices, faces = map(np.array, SHEET)
    sheets = np.r_[vertices, np.add(vertices, [0, 0, 0.1])], np.r_[faces, faces + 4]
    surface = gm.Surface(sheets, face_density=[1, 1, 3, 3])
    start = [[0.5, 0.5, 0], [0.5, 0.5, 0.1]]
    with pytest.raises(gm.NoSolutionError):
        gm.transport(surface, start)
    result = gm.quantize(surface, start, equal_mass=True, max_iter=0)
    assert_allclose(result.points, start, atol=0.05)
    assert_allclose(result.cells.masses, 2, rtol=1e-6)
    assert_allclose(result.history, [result.cost], rtol=1e-3)


def test_a_relaxed_step_that_gains_nothing_gives_way_to_a_plain_one():
    """A relaxation of 2 reflects a lone point through its centroid, at the same cost."""
    result = gm.quantize(gm.Box([0], [1]), [[0.25]], method="lloyd", relaxation=2, max_iter=1)
    assert (result.points.tolist(), result.converged) == ([[0.5]], True)


@pytest.mark.parametrize("fixed", [0, 1])
def test_of_two_points_at_one_place_the_free_one_gives_way(fixed):
    start = row(0.25, 0.25)
    first = gm.quantize(SQUARE, start, fixed=[fixed], max_iter=0)
    assert first.points[fixed].tolist() == [0.25, 0.5] != first.points[1 - fixed].tolist()
    assert (first.cells.masses > 0).all()


def test_a_point_without_mass_is_not_at_rest_and_moves_to_the_costliest_cell():
    line = gm.Box([0], [20])
    # The cell from 7.75 to 20 has nearly all of the cost.
    start = [[1], [3], [12.5], [-50]]
    stopped = gm.quantize(line, start, fixed=[0, 1, 2], max_iter=0)
    assert (stopped.residual, stopped.converged) == (0, False)
    assert gm.quantize(line, start, fixed=[0, 1, 2], max_iter=1).points[3, 0] > 7.75


def test_a_centroid_on_a_blank_face_of_a_surface():
    corners = np.array([[x, y, 0] for x in range(4) for y in range(2)])
    faces = [[k, k + 1, k + 2] for k in range(6)]
    strip = gm.Surface((corners, faces), face_density=[2, 2, 0, 0, 1, 1])
    assert_allclose(gm.quantize(strip, 1).points, [[7 / 6, 0.5, 0]])
    assert_allclose(gm.quantize(strip, 1, inside=True).points, [[1, 0.5, 0]])


@pytest.mark.parametrize("seed", range(20))
def test_loosely_solved_masses_do_not_stop_the_descent(seed):
    """Across a blank, a small error in the masses hides a large part of the cost."""
    islands = gm.Grid([[1], [0], [0], [3]])
    assert gm.quantize(islands, 7, equal_mass=True, method="lloyd", rng=seed).converged


@pytest.mark.parametrize("count", [36, 40, 64])
def test_a_ring_of_many_points_ends_near_the_hexagonal_bound(count):
    turns = 2 * np.pi * (np.arange(count) + 0.5) / count
    ring = 0.5 + 0.3 * np.c_[np.cos(turns), np.sin(turns)]
    hexagonal = 5 / (18 * 3**0.5) / count
    assert gm.quantize(gm.Box([0, 0], [1, 1]), ring, equal_mass=True).cost < 1.06 * hexagonal
