import numpy as np
import pytest
import shapely
import trimesh
from numpy.testing import assert_allclose

import geomot as gm

SQUARE = gm.Box([0, 0], [1, 1])
DOMAINS = {
    "square": SQUARE,
    "cube": gm.Box([0, 0, 0], [1, 1, 1]),
    "torus": gm.Box([0, 0], [1, 1], periodic=True),
    "image": gm.Grid(1 + np.arange(64.0).reshape(8, 8), SQUARE),
    "yard": gm.Region(shapely.box(0, 0, 1, 1) - shapely.box(0.4, 0.4, 0.6, 0.6)),
    "sphere": gm.Surface(trimesh.creation.icosphere(3, 0.5).apply_translation([0.5] * 3)),
}


def swirl(points):
    sines, cosines = np.sin(2 * np.pi * points), np.cos(2 * np.pi * points)
    velocities = np.zeros_like(points)
    velocities[:, 0] = sines[:, 0] * cosines[:, 1]
    velocities[:, 1] = -cosines[:, 0] * sines[:, 1]
    return velocities


@pytest.mark.parametrize("name", DOMAINS)
def test_steps_along_a_flow_start_close_and_end_as_cold_solves_do(name, rng):
    domain = DOMAINS[name]
    points = domain.sample(1500, rng)
    plan = gm.transport(domain, points)
    for _ in range(6):
        points = points + 0.002 * swirl(points)
        plan = gm.transport(domain, points, init=plan, tol=1e-8)
        assert plan.history[0] < 0.3
    assert_allclose(plan.weights, gm.transport(domain, points, tol=1e-8).weights, atol=1e-8)


def test_a_crowd_that_drifts_and_closes_up_starts_close(rng):
    points = 0.3 + 0.3 * rng.random((1000, 2))
    plan = gm.transport(SQUARE, points, fill=0.2)
    moved = points + 0.01 * (0.8 - points)
    warm = gm.transport(SQUARE, moved, fill=0.2, init=plan)
    assert warm.history[0] < 0.3
    assert_allclose(warm.cost, gm.transport(SQUARE, moved, fill=0.2).cost, rtol=1e-5)


def test_a_stretch_of_the_cloud_is_predicted(rng):
    """Scaling the points about any centre leaves the optimal cells as they are."""
    points = rng.normal(0.5, 0.1, (1500, 2))
    plan = gm.transport(SQUARE, points)
    assert gm.transport(SQUARE, 1.1 * points, init=plan).history[0] < 0.05


def test_the_cells_of_a_torus_are_no_guess_for_a_box(rng):
    points = rng.random((300, 2))
    plan = gm.transport(SQUARE, points, init=gm.transport(DOMAINS["torus"], points))
    assert_allclose(shapely.area(plan.cells.to_shapely()), 1 / 300, rtol=1e-5)
    assert_allclose(plan.cost, gm.transport(SQUARE, points).cost, rtol=1e-6)


def test_points_may_meet_part_and_change_their_shares(rng):
    apart = rng.random((300, 2))
    together = np.r_[apart[:299], apart[:1]]
    shares = np.arange(300) > 0
    plan = gm.transport(SQUARE, apart)
    for points, parts in ((together, None), (apart, shares), (apart, shares[::-1]), (apart, None)):
        plan = gm.transport(SQUARE, points, parts, init=plan)
        assert_allclose(plan.cost, gm.transport(SQUARE, points, parts).cost, rtol=1e-6)
