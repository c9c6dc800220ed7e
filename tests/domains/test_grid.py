import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import assert_hessian, assert_moments, box_planes, cells_in_pieces, row, unit_box

import geomot as gm


def pixels_of(grid):
    size = (grid.box.upper - grid.box.lower) / grid.values.shape
    return [
        (
            box_planes(grid.box.lower + size * index, grid.box.lower + size * (index + 1)),
            lambda x, value=grid.values[tuple(index)]: np.full(len(x), value),
        )
        for index in np.argwhere(grid.values)
    ]


@pytest.mark.parametrize("shape", [(1, 1), (5, 4), (2, 40), (3, 2, 4), (1, 1, 36)])
def test_pixels_are_integrated_exactly(shape, rng):
    dim = len(shape)
    values = rng.random(shape) * (rng.random(shape) < 0.8) + (np.prod(shape) == 1)
    grid = gm.Grid(values, gm.Box([-1, 2, 0][:dim], [1, 3, 0.5][:dim]))
    points = rng.uniform(grid.box.lower - 0.2, grid.box.upper + 0.2, (4, dim))
    weights = rng.uniform(0, 0.1, 4)
    cells = gm.power_diagram(grid, points, weights)
    assert_moments(cells, cells_in_pieces(pixels_of(grid), points, weights))
    assert_allclose(cells.volumes, gm.power_diagram(grid.box, points, weights).volumes)


@pytest.mark.parametrize("shape", [(23,), (7, 37), (3, 4, 19)])
def test_a_periodic_grid_is_the_middle_of_its_copies(shape, rng):
    dim = len(shape)
    values, points = rng.random(shape), rng.random((6, dim))
    cells = gm.power_diagram(gm.Grid(values, unit_box(dim, True)), points)
    shifts = (np.indices((3,) * dim).reshape(dim, -1).T + 1) % 3 - 1
    tiled = gm.Grid(np.tile(values, (3,) * dim), gm.Box([-1] * dim, [2] * dim))
    copies = gm.power_diagram(tiled, (points + shifts[:, None]).reshape(-1, dim))
    for name in ("masses", "centroids", "costs"):
        assert_allclose(getattr(cells, name), getattr(copies, name)[:6], rtol=1e-11)


@pytest.mark.parametrize("shape", [(50,), (30, 70), (9, 7, 20)])
@pytest.mark.parametrize("periodic", [False, True])
def test_hessian_against_finite_differences(shape, periodic, rng):
    grid = gm.Grid(1e6 * rng.random(shape), unit_box(len(shape), periodic))
    assert_hessian(grid, rng.random((60, len(shape))), rng.uniform(0, 0.003, 60), step=1e-9)


def test_a_facet_along_a_jump_gets_the_mean_density():
    cells = gm.power_diagram(gm.Grid([[1.0], [3.0]]), row(0.5, 1.5))
    assert_allclose(cells.masses, [1, 3])
    assert_allclose(cells.hessian().toarray(), [[1, -1], [-1, 1]])


def test_blank_and_faint_cells_behind_bright_ones_are_exact():
    values = np.repeat([[1.0, 0.0, 1e-30]], 100, axis=1).repeat(3, axis=0)
    cells = gm.power_diagram(gm.Grid(values), [[1.5, 50], [1.5, 150], [1.5, 250]])
    assert_allclose(cells.masses, [300, 0, 3e-28], rtol=1e-13)
    assert_allclose(cells.centroids, [[1.5, 50], [np.nan, np.nan], [1.5, 250]])


def test_functions_of_axes_or_of_points():
    box = gm.Box([0, 0], [2, 3])
    expected = [[1, 2, 3], [2, 3, 4]]
    assert_allclose(gm.Grid.from_function(lambda x, y: x + y, box, (2, 3)).values, expected)
    assert_allclose(gm.Grid.from_function(lambda p: p.sum(axis=1), box, (2, 3)).values, expected)
    assert gm.Grid.from_function(lambda x, y: 2, box, 4).mass == 12


def test_a_function_that_reduces_all_points_to_one_number_is_refused():
    with pytest.raises(ValueError, match="one value for a point"):
        gm.Grid.from_function(lambda p: np.linalg.norm(p), unit_box(2), 4)
