"""Many cells in general position take faster routes, which must agree with independent ones."""

import numpy as np
import pytest
import shapely
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

import geomot as gm


def assert_same_cells(cells, expected):
    assert_array_equal(cells.masses == 0, expected.masses == 0)
    assert_allclose(cells.masses, expected.masses, atol=1e-13)
    assert_allclose(cells.costs, expected.costs, atol=1e-13)
    has_mass = expected.masses > 1e-7
    assert_allclose(cells.centroids[has_mass], expected.centroids[has_mass], atol=1e-9)
    assert_allclose(cells.hessian().toarray(), expected.hessian().toarray(), atol=1e-11)


@pytest.mark.parametrize("count", [3, 60, 1500])
def test_voxels_are_cubes_of_tetrahedra(count, rng):
    shape, size = np.array([5, 4, 6]), np.array([1.0, 0.5, 2.0])
    values = rng.random(shape) * (rng.random(shape) > 0.3)
    corners = np.indices((2, 2, 2)).reshape(3, -1).T
    kuhn = [[0, a, a + b, 7] for a in (1, 2, 4) for b in (1, 2, 4) if a != b]
    voxels = np.indices(shape).reshape(3, -1).T
    vertices = ((voxels[:, None] + corners) / shape * size).reshape(-1, 3)
    tetrahedra = (8 * np.arange(len(voxels))[:, None, None] + kuhn).reshape(-1, 4)
    solid = gm.Solid((vertices, tetrahedra), cell_density=values.ravel().repeat(6))
    grid = gm.Grid(values, gm.Box([0, 0, 0], size))
    points = rng.random((count, 3)) * size
    assert_same_cells(gm.power_diagram(grid, points), gm.power_diagram(solid, points))


@pytest.mark.parametrize("count", [4, 1500])
def test_a_bubble_and_a_speck_are_found_among_clear_cells(count, rng):
    """Each lies within one cell, far from the other walls. The oracle clips tetrahedra."""
    hulls = [
        trimesh.creation.icosphere(subdivisions, radius).apply_translation([shift] * 3)
        for subdivisions, radius, shift in [(2, 1, 0), (0, 0.01, 0.1), (0, 0.01, -0.85)]
    ]
    points = rng.uniform(-1, 1, (count, 3))

    def masses_in(hull):
        vertices = np.r_[hull.vertices, [hull.centroid]]
        tetrahedra = np.c_[hull.faces, np.full(len(hull.faces), len(hull.vertices))]
        # A density that is not constant is integrated tetrahedron by tetrahedron.
        solid = gm.Solid((vertices, tetrahedra), cell_density=1.0 + np.arange(len(tetrahedra)))
        return gm.power_diagram(solid, points).volumes

    ball, bubble, speck = map(masses_in, hulls)
    hulls[1].invert()
    cells = gm.power_diagram(gm.Solid(trimesh.util.concatenate(hulls)), points)
    assert_allclose(cells.masses, ball - bubble + speck, atol=1e-14)
    assert_array_equal(cells.masses == 0, ball + speck == 0)


def test_islands_and_lakes_that_are_smaller_than_cells(rng):
    dots = shapely.buffer(shapely.points(rng.random((60, 2))), 0.003, quad_segs=2)
    land = shapely.symmetric_difference(
        shapely.Point(0.5, 0.5).buffer(0.4), shapely.union_all(dots)
    )
    points = rng.random((2000, 2))
    whole = shapely.voronoi_polygons(shapely.multipoints(points), ordered=True)
    parts = shapely.intersection(shapely.get_parts(whole), land)
    cells = gm.power_diagram(gm.Region(land), points)
    assert_allclose(cells.masses, shapely.area(parts), atol=1e-14)
    has_mass = shapely.area(parts) > 1e-7
    centroids = shapely.get_coordinates(shapely.centroid(parts[has_mass]))
    assert_allclose(cells.centroids[has_mass], centroids, atol=1e-9)


@pytest.mark.parametrize("corners", [0, 3000])
def test_a_cluster_much_smaller_than_the_surface(corners, rng):
    """Its powers differ by less than the rounding of a table for all the sites."""
    vertices = np.r_[[[0, 0], [1, 0], [1, 1], [0, 1]], rng.random((corners, 2))]
    turn = Rotation.random(random_state=2).as_matrix()
    sheet = gm.Surface((np.c_[vertices, 0 * vertices[:, 0]] @ turn, Delaunay(vertices).simplices))
    points = np.r_[rng.random((300, 2)), 0.4 + 1e-7 * rng.random((1000, 2))]
    cells = gm.power_diagram(sheet, np.c_[points, 0 * points[:, 0]] @ turn)
    assert_allclose(
        cells.masses, gm.power_diagram(gm.Box([0, 0], [1, 1]), points).masses, rtol=1e-4
    )
