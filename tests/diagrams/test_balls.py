"""Cells capped by a radius, and partial transport."""

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_hessian, assert_solves, lattice, row, unit_box
from scipy.integrate import simpson
from shapes import ARCHIPELAGO, doughnut

import geomot as gm
from geomot.domains import frame_of

SQUARE = unit_box(2)
DOMAINS = {
    "square": SQUARE,
    "cube": unit_box(3),
    "torus": unit_box(3, True),
    "skewed": gm.Torus([[1, 0], [0.4, 0.8]]),
    "region": gm.Region(shapely.get_parts(ARCHIPELAGO), [3, 1, 0.5, 0.01]),
    "image": gm.Grid(np.arange(35).reshape(5, 7) % 4, unit_box(2, [True, False])),
}


@pytest.mark.parametrize(("dim", "size"), [(2, 2 * np.pi / 3 + 3**0.5 / 4), (3, 9 * np.pi / 8)])
def test_two_overlapping_balls(dim, size):
    cells = gm.power_diagram(gm.Box([-5] * dim, [5] * dim), row(0, 1, dim=dim), max_radius=1)
    assert_allclose(cells.volumes, size)
    assert_allclose(cells.adjacency[0, 1], 3**0.5 if dim == 2 else 0.75 * np.pi)
    assert_array_equal(cells.locate(row(-0.9, 1.9, 2.1, dim=dim)), [0, 1, -1])


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("walls", [0, 1, 2])
def test_a_ball_centred_on_walls(dim, walls):
    point = np.where(np.arange(dim) < walls, 0, 0.5)
    cells = gm.power_diagram(unit_box(dim), [point], max_radius=0.3)
    volume = (np.pi * 0.3**2 if dim == 2 else 4 / 3 * np.pi * 0.3**3) / 2**walls
    assert_allclose(cells.volumes, volume, rtol=1e-13)
    assert_allclose(cells.costs, volume * 0.3**2 * dim / (dim + 2), rtol=1e-13)
    offset = 0.3 * (4 / (3 * np.pi) if dim == 2 else 3 / 8)
    assert_allclose(cells.centroids[0], np.where(point == 0, offset, 0.5), rtol=1e-13)


@pytest.mark.parametrize("name", DOMAINS)
def test_the_cost_is_the_integral_of_the_masses_over_radii(name, rng):
    """With M(s) the mass within squared radius s, the cost is S M(S) less the integral of M."""
    domain = DOMAINS[name]
    points, weights = rng.uniform(-0.1, 1.1, (8, domain.dim)), rng.uniform(0, 0.1, 8)
    radii = np.linspace(0, 0.5, 401)
    masses = np.array(
        [gm.power_diagram(domain, points, weights, max_radius=r).masses for r in radii]
    )
    cells = gm.power_diagram(domain, points, weights, max_radius=0.5)
    integral = simpson(2 * radii[:, None] * masses, x=radii, axis=0)
    assert_allclose(cells.costs, 0.25 * cells.masses - integral, atol=1e-7)
    assert (np.diff(masses, axis=0) > -1e-14).all()
    huge = gm.power_diagram(domain, points, weights, max_radius=np.inf)
    assert_allclose(huge.costs, gm.power_diagram(domain, points, weights).costs, rtol=1e-13)


@pytest.mark.parametrize("name", DOMAINS)
def test_capped_cells_against_counted_points(name, rng):
    domain = DOMAINS[name]
    points, weights = rng.uniform(-0.1, 1.1, (8, domain.dim)), rng.uniform(0, 0.1, 8)
    cells = gm.power_diagram(domain, points, weights, max_radius=rng.uniform(0.1, 0.5, 8))
    x = domain.sample(200_000, rng)
    labels = cells.locate(x)
    x, labels = x[labels >= 0], labels[labels >= 0]
    fractions = np.bincount(labels, minlength=8) / 200_000
    assert_allclose(cells.masses / domain.mass, fractions, atol=3e-3)
    if not frame_of(domain).periodic.any():
        for row_ in np.flatnonzero(fractions > 0.01):
            assert_allclose(cells.centroids[row_], x[labels == row_].mean(axis=0), atol=6e-3)
    assert_hessian(domain, points, weights, symmetric=False, max_radius=rng.uniform(0.1, 0.5, 8))


def test_arcs_over_pixels_agree_with_arcs_over_polygons(rng):
    values = rng.integers(0, 4, (9, 13))
    x, y = np.indices(values.shape).reshape(2, -1)
    region = gm.Region(shapely.box(x, y, x + 1, y + 1), values.ravel())
    points = np.r_[rng.uniform(-1, 12, (12, 2)), [[4, 4], [2.5, 9.5]]]
    radii = np.r_[rng.uniform(0.1, 4, 12), 1, 0.5]
    pixels, polygons = (
        gm.power_diagram(d, points, max_radius=radii) for d in (gm.Grid(values), region)
    )
    for name in ("volumes", "masses", "centroids", "costs"):
        assert_allclose(getattr(pixels, name), getattr(polygons, name), rtol=1e-11, atol=1e-12)


def test_partial_transport_takes_a_disc():
    result = gm.transport(SQUARE, row(0.5), fill=np.pi / 16, tol=1e-10)
    assert_allclose(result.cost, 0.25**2 / 2)
    assert_allclose(result.weights, 0.25**2)
    assert_allclose(result.cells.hessian().toarray(), np.pi)


CLOUDS = {
    "uniform": lambda u: u,
    "clump": lambda u: 0.4 + 0.01 * u,
    "outside": lambda u: 4 * u - 1,
    "lattice": lambda u: lattice(4, u.shape[1]),
}


@pytest.mark.parametrize("name", DOMAINS)
@pytest.mark.parametrize("cloud", CLOUDS)
@pytest.mark.parametrize("fill", [1e-3, 0.4, 0.999])
def test_partial_transport_converges(name, cloud, fill, rng):
    domain = DOMAINS[name]
    points = CLOUDS[cloud](rng.random((100, domain.dim)))
    shares = 10 ** rng.uniform(-2, 0, len(points)) * (np.arange(len(points)) != 3)
    result = assert_solves(domain, points, shares, fill=fill)
    assert gm.transport(domain, points, shares, fill=fill, init=result, tol=1e-5).n_iter == 0


@pytest.mark.parametrize(
    "domain",
    [unit_box(1), gm.Grid(np.ones((2, 2, 2))), gm.Surface(doughnut()), gm.Solid(doughnut())],
)
def test_other_pairings_are_refused(domain):
    points = np.zeros((1, domain.dim))
    with pytest.raises(ValueError, match="max_radius is not available"):
        gm.power_diagram(domain, points, max_radius=1)
    with pytest.raises(ValueError, match="fill below 1 is not available"):
        gm.transport(domain, points, fill=0.5)


def test_a_ball_from_too_far_away_is_refused_only_if_it_cuts():
    cube, point = unit_box(3), [[-1e6, 0.5, 0.5]]
    with pytest.raises(ValueError, match=r"points\[0\] is 5.77e\+05 times"):
        gm.power_diagram(cube, point, max_radius=1e6 + 0.5)
    with pytest.raises(ValueError, match="with fill below 1"):
        gm.transport(cube, point, fill=0.5)
    volumes = [gm.power_diagram(cube, point, max_radius=r).volumes[0] for r in (9e5, 2e6)]
    assert_allclose(volumes, [0, 1])
