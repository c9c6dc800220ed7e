import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_solves, lattice, row, unit_box
from scipy.optimize import linear_sum_assignment

import geomot as gm

SQUARE = unit_box(2)


def gauged(result):
    return result.weights - result.weights[0]


def test_sites_on_and_beyond_the_wall():
    result = gm.transport(SQUARE, row(0, 1, 3), tol=1e-10)
    assert_allclose(gauged(result), [0, 1 / 3, 17 / 3])
    assert_allclose(result.weights.mean(), 0, atol=1e-15)
    assert_allclose(result.cost, (1 + 7 + 127) / 81 + 1 / 12)


def test_given_areas():
    result = gm.transport(gm.Box([0, 0], [10, 1]), row(1, 2, 3), [1, 2, 7], tol=1e-10)
    assert_allclose(result.cells.volumes, [1, 2, 7])
    assert_allclose(gauged(result), [0, 1, 0], atol=1e-8)


def test_coincident_sites_and_a_zero_share():
    result = assert_solves(SQUARE, row(0.2, 0.2, 0.2, 0.8, 0.5), [0, 1, 2, 1, 0], tol=1e-10)
    assert_allclose(result.cells.masses, [0, 0.25, 0.5, 0.25, 0])
    assert_allclose(result.cells.centroids[:, 0], [np.nan, 0.375, 0.375, 0.875, np.nan])
    assert_array_equal(result.cells.owner, [0, 1, 1, 3, 4])
    assert_allclose(result.cost, gm.transport(SQUARE, row(0.2, 0.8), [3, 1], tol=1e-10).cost)


def test_periodic_copies_share_a_cell_around_each_of_them():
    result = gm.transport(unit_box(2, True), row(0.1, 3.1, 0.6))
    assert_array_equal(result.cells.owner, [0, 0, 2])
    assert_allclose(result.cells.centroids, row(0.1, 3.1, 0.6))


def test_pixels_are_integrated_exactly():
    result = gm.transport(gm.Grid([[1.0], [3.0]]), row(0.5, 1.5), tol=1e-10)
    assert_allclose(result.cells.centroids[:, 0], [5 / 6, 5 / 3])


def test_first_cut_lies_in_a_blank_pixel():
    result = gm.transport(gm.Grid([[1.0], [0.0], [1.0]]), row(0.5, 2.5), [1, 3], tol=1e-10)
    assert_allclose(result.cells.centroids[:, 0], [1 / 4, 23 / 12])


def test_cost_against_a_fine_assignment(rng):
    points, pixels = rng.standard_normal((9, 2)), lattice(30, 2)
    squares = ((pixels[:, None] - points.repeat(100, axis=0)) ** 2).sum(-1)
    assigned = squares[linear_sum_assignment(squares)].mean() + 1 / (6 * 30**2)
    assert assigned - 1e-3 < gm.transport(SQUARE, points).cost <= assigned


def on_sphere(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


CLOUDS = {
    "uniform": lambda u, g: u,
    "far": lambda u, g: u + 1e4,
    "wide": lambda u, g: 1e3 * g,
    "outlier": lambda u, g: np.r_[u[1:], 100 * g[:1]],
    "one clump": lambda u, g: 0.3 + 1e-6 * g,
    "clumps": lambda u, g: u[np.arange(len(u)) % 4] + 1e-5 * g,
    "heavy tails": lambda u, g: g / (u[:, :1] + 1e-3),
    "corner": lambda u, g: u**4,
    "line": lambda u, g: u[:, :1] + 0 * g,
    "sphere": lambda u, g: 0.5 + 0.3 * on_sphere(g),
    "lattice": lambda u, g: lattice(17 if u.shape[1] == 2 else 7, u.shape[1]) / 3,
    "repeats": lambda u, g: u.round(1),
}


def blank_image():
    x, y = lattice(64, 2).T.reshape(2, 64, 64)
    ring = abs(np.hypot(x - 0.3, y - 0.35) - 0.2) < 0.04
    return gm.Grid(ring + 5.0 * ((x > 0.8) & (y > 0.7)) + ((x > 0.9) & (y < 0.05)), SQUARE)


DOMAINS = {
    "square": SQUARE,
    "cylinder": unit_box(2, [True, False]),
    "cube": unit_box(3),
    "torus": unit_box(3, True),
    "blanks": blank_image(),
    "narrow bump": gm.Grid.from_function(lambda x, y: np.exp(-500 * (x**2 + y**2)), SQUARE, 100),
}


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("cloud", CLOUDS)
def test_converges_for_sites_anywhere(domain, cloud, rng):
    shape = (300, DOMAINS[domain].dim)
    assert_solves(DOMAINS[domain], CLOUDS[cloud](rng.random(shape), rng.standard_normal(shape)))


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("smooth", [False, True])
def test_shares_that_span_six_decades(domain, smooth, rng):
    points = rng.random((300, DOMAINS[domain].dim))
    shares = 10 ** (-6 * (points[:, 0] if smooth else rng.random(300)))
    assert_solves(DOMAINS[domain], points, shares * (rng.random(300) < 0.9))


@pytest.mark.parametrize("domain", ["square", "blanks"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e9, 0), (1e-7, 0.5)])
def test_cells_do_not_depend_on_where_the_cloud_is_or_its_size(domain, scale, offset, rng):
    points = (rng.integers(-(2**20), 2**20, (100, 2)) / 2**20) * scale + offset
    expected = gm.transport(DOMAINS[domain], (points - offset) / scale, tol=1e-8).cells.centroids
    assert_allclose(gm.transport(DOMAINS[domain], points).cells.centroids, expected, atol=1e-5)


def test_scattered_specks(rng):
    assert_solves(gm.Grid(rng.random((48, 48)) < 0.015, SQUARE), rng.random((400, 2)))


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("gap", [1e-8, 1e-10, 1e-12, 1e-14, 1e-16])
def test_points_too_close_to_part_share_a_cell(dim, gap, rng):
    centres = rng.random((40, dim)) ** 3
    points = np.repeat(centres, 5, axis=0) + gap * rng.standard_normal((200, dim))
    result = gm.transport(unit_box(dim), points)
    assert_allclose(result.cells.masses, 1 / 200, rtol=1e-6)
    assert_array_equal(result.cells.owner // 5, np.arange(200) // 5)
    assert_allclose(result.cost, gm.transport(unit_box(dim), centres).cost, rtol=1e-5)


@given(st.integers(1, 12), st.sampled_from([2, 3]), st.booleans(), st.integers(0, 2**32))
def test_small_lattice_problems(count, dim, periodic, seed):
    rng = np.random.default_rng(seed)
    shares = rng.integers(0, 4, count) + (np.arange(count) == 0)
    assert_solves(unit_box(dim, periodic), rng.integers(-1, 6, (count, dim)) / 4, shares, tol=1e-9)


@pytest.mark.native_speed
@pytest.mark.parametrize(("domain", "cloud"), [("square", "clumps"), ("blanks", "uniform")])
def test_steps_stay_few_for_many_sites(domain, cloud, rng):
    points = CLOUDS[cloud](rng.random((40_000, 2)), 1000 * rng.standard_normal((40_000, 2)))
    assert assert_solves(DOMAINS[domain], points).n_iter < 100


@pytest.mark.parametrize(("scale", "offset"), [(1e-8, 0), (1e8, 0), (1000, 5e6)])
def test_units_and_offset_do_not_matter(scale, offset, rng):
    points, values = rng.random((200, 2)), rng.random((9, 9))
    expected = gm.transport(gm.Grid(values, SQUARE), points, tol=1e-9)
    grid = gm.Grid(1e-20 * values, gm.Box([offset] * 2, [offset + scale] * 2))
    result = gm.transport(grid, offset + scale * points, np.full(200, 1e300), tol=1e-9)
    assert_allclose(result.cost / scale**2, expected.cost, rtol=1e-8)
    assert_allclose(result.weights / scale**2, expected.weights, atol=1e-9)


@pytest.mark.parametrize("domain", DOMAINS)
def test_a_solution_is_its_own_warm_start(domain, rng):
    points = rng.uniform(-0.5, 1.5, (200, DOMAINS[domain].dim))
    first = gm.transport(DOMAINS[domain], points, tol=1e-8)
    for init in (first, first.weights):
        assert gm.transport(DOMAINS[domain], points, init=init).n_iter == 0


def test_a_translation_needs_no_step(rng):
    points = rng.random((200, 2)) ** 2
    first = gm.transport(SQUARE, points, tol=1e-8)
    assert gm.transport(SQUARE, points + np.array([3, -0.2]), init=first).n_iter == 0


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("move", [1e-5, 1e-2, 1.0])
def test_warm_starts_survive_moved_points(domain, move, rng):
    points = rng.random((200, DOMAINS[domain].dim))
    first = gm.transport(DOMAINS[domain], points, np.arange(200) % 50 > 0)
    moved = points + move * rng.standard_normal(points.shape)
    cost = gm.transport(DOMAINS[domain], moved).cost
    for init in (first, first.weights, 1e6 * rng.random(200)):
        assert_allclose(assert_solves(DOMAINS[domain], moved, init=init).cost, cost, rtol=1e-5)


def test_stopping_early_is_an_error_that_crosses_processes(rng):
    points = rng.random((500, 2)) ** 4
    with pytest.raises(gm.ConvergenceError, match="raise max_iter") as caught:
        gm.transport(SQUARE, points, max_iter=1)
    partial = pickle.loads(pickle.dumps(caught.value)).result
    assert (partial.converged, partial.n_iter, len(partial.history)) == (False, 1, 2)
    assert_allclose(partial.residual, abs(500 * partial.cells.masses - 1).max())
    assert gm.transport(SQUARE, points, init=partial).converged


def test_a_tolerance_below_rounding_is_an_error(rng):
    with pytest.raises(gm.ConvergenceError, match="raise tol") as caught:
        gm.transport(SQUARE, rng.random((300, 2)), tol=1e-18)
    assert caught.value.result.residual < 1e-12


def test_each_step_is_reported(rng, capsys):
    seen = []
    result = gm.transport(SQUARE, rng.random((100, 2)), callback=seen.append)
    assert [step.n_iter for step in seen] == list(range(1, result.n_iter + 1))
    assert_array_equal([step.residual for step in seen], result.history[1:])
    assert_array_equal(seen[-1].weights, result.weights)
    assert capsys.readouterr() == ("", "")
    gm.transport(SQUARE, result.points, progress=True)
    assert "transport" in capsys.readouterr().err


def test_map_sends_mass_to_its_point():
    result = gm.transport(SQUARE, row(5, 4))
    assert_array_equal(result.map(row(0.4, 0.6, 2)), [[4, 0.5], [5, 0.5], [np.nan, np.nan]])


def test_a_result_is_a_better_start_for_moved_points_than_its_weights(rng):
    """Far from its cell, a small move of a point changes its power there by much."""
    points = 0.3 * lattice(8, 2) + rng.uniform(0, 0.01, (64, 2))
    plan = gm.transport(unit_box(2), points)
    moved = points + rng.normal(0, 1e-4, points.shape)
    adapted, plain = (gm.transport(unit_box(2), moved, init=each) for each in (plan, plan.weights))
    assert adapted.history[0] < 0.2 * plain.history[0]


@pytest.mark.parametrize("distance", [0, 3, 1000])
def test_the_weight_of_a_point_without_a_share_loses_everywhere(distance):
    points = row(-distance, 0.5, 1 + distance)
    plan = gm.transport(unit_box(2), points, [1, 0, 3])
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [0.25, 0], [0.25, 1]])
    powers = ((corners[:, None] - points) ** 2).sum(axis=2) - plan.weights
    assert (powers.argmin(axis=1) != 1).all()
