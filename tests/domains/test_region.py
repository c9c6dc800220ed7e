import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    assert_hessian,
    assert_moments,
    assert_solves,
    cells_in_pieces,
    lattice,
    row,
    simplex_piece,
)
from shapes import ARCHIPELAGO, U_SHAPE

import geomot as gm

TRACTS = [shapely.box(0, 0, 1, 1), shapely.box(1, 0, 3, 1)]


def test_a_cell_in_two_pieces():
    cells = gm.power_diagram(U_SHAPE, [[0.5, 0.5], [0.5, 2.5]])
    assert_allclose(cells.volumes, [4, 3])
    assert_allclose(cells.adjacency[0, 1], 2)
    assert list(shapely.get_num_geometries(cells.to_shapely())) == [1, 2]
    assert_array_equal(cells.locate([[2.5, 2], [1.5, 2], [3, 0]]), [1, -1, 0])


def test_mass_must_cross_to_an_island():
    islands = shapely.MultiPolygon([shapely.box(0, 0, 1, 1), shapely.box(5, 0, 6, 1)])
    result = gm.transport(islands, row(0.2, 0.5, 5.5), tol=1e-10)
    assert_allclose(result.cells.centroids[:, 0], [1 / 3, 3, 17 / 3])


def test_population_keeps_its_units():
    cells = gm.transport(gm.Region(TRACTS, [300, 100]), row(0.5, 2.0), tol=1e-10).cells
    assert_allclose(cells.masses, [200, 200])
    assert_allclose(cells.volumes, [2 / 3, 7 / 3])


def test_overlapping_and_empty_tracts_against_brute_force(rng):
    polygons = [*shapely.get_parts(ARCHIPELAGO), shapely.Point(0.5, 0.4).buffer(0.3, quad_segs=2)]
    masses = rng.random(len(polygons)) * (np.arange(len(polygons)) != 1)
    pieces = [
        simplex_piece(shapely.get_coordinates(triangle)[:3], [mass / polygon.area] * 3)
        for polygon, mass in zip(polygons, masses, strict=True)
        for triangle in shapely.constrained_delaunay_triangles(polygon).geoms
    ]
    points, weights = rng.uniform(-0.2, 1.2, (6, 2)), rng.uniform(0, 0.05, 6)
    cells = gm.power_diagram(gm.Region(polygons, masses), points, weights)
    assert_moments(cells, cells_in_pieces(pieces, points, weights))
    assert_allclose(cells.volumes.sum(), shapely.union_all(polygons).area)


def test_hessian_against_finite_differences(rng):
    parts = shapely.get_parts(ARCHIPELAGO)
    region = gm.Region(parts, rng.random(len(parts)))
    assert_hessian(region, rng.random((200, 2)), rng.uniform(0, 1e-3, 200), step=1e-9)


@pytest.mark.parametrize("side", [3, 6])
def test_facets_along_the_coast_are_no_contacts(side):
    cells = gm.power_diagram(U_SHAPE, 3 * lattice(side, 2))
    inside = shapely.contains_xy(U_SHAPE, cells.points)
    assert_allclose(cells.volumes, 9 / side**2 * inside, rtol=1e-13)
    full = gm.power_diagram(gm.Box([0, 0], [3, 3]), cells.points).adjacency.toarray()
    assert_allclose(cells.adjacency.toarray(), full * np.outer(inside, inside))


class Layer:
    __geo_interface__ = {  # noqa: RUF012
        "type": "FeatureCollection",
        "features": [{"type": "Feature", "geometry": x.__geo_interface__} for x in TRACTS],
    }


@pytest.mark.parametrize(
    "polygons",
    [
        np.array(TRACTS),
        Layer(),
        Layer.__geo_interface__,
        shapely.reverse(TRACTS),
        shapely.force_3d(TRACTS),
        shapely.GeometryCollection(TRACTS),
        iter(TRACTS),
    ],
)
def test_any_form_of_polygons(polygons):
    assert_allclose(gm.power_diagram(gm.Region(polygons, [3, 2]), row(1, 3)).masses, [4, 1])


def test_invalid_rings_are_mended():
    bow_tie = shapely.Polygon([(0, 0), (2, 2), (2, 0), (3, 0), (2, 0), (0, 2)])
    assert_allclose(gm.power_diagram(bow_tie, [[0, 1], [2, 1]]).volumes, [1, 1])


@pytest.mark.parametrize("in_the_sea", [False, True])
def test_converges_over_islands_at_map_coordinates(in_the_sea, rng):
    corner = np.array([4.2e6, 2.1e6])
    region = gm.Region(shapely.transform(ARCHIPELAGO, lambda xy: corner + 1e4 * xy))
    points = corner + 1e4 * rng.random((500, 2)) if in_the_sea else region.sample(500, rng)
    assert_solves(region, points)


def test_converges_across_a_thin_neck(rng):
    dumbbell = shapely.union_all(shapely.box([0, 1, 3], [0, 0.5, 0], [1, 3, 4], [1, 0.501, 1]))
    assert_solves(dumbbell, rng.random((300, 2)))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([],), ValueError, "no area"),
        ((shapely.Polygon(),), ValueError, "no area"),
        (([*TRACTS, shapely.LineString([(0, 0), (1, 1)])],), TypeError, r"\[2\] is a LineString"),
        ((shapely.box(0, 0, np.inf, 1),), ValueError, r"polygons\[0\] has the point"),
        (("italy.geojson",), TypeError, "has a str"),
        ((TRACTS, [1, -1]), ValueError, r"masses\[1\] is -1.0"),
        (([TRACTS[0], None], [1, 1]), ValueError, r"masses\[1\] is 1.0; its polygon has no area"),
    ],
)
def test_bad_regions_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        gm.Region(*arguments)
