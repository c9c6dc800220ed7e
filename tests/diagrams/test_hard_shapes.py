"""Polygons, labels and meshes in shapes with many rings, thin sides or round caps."""

import numpy as np
import pytest
import shapely
import trimesh
from manifold3d import Manifold
from numpy.testing import assert_allclose, assert_array_equal
from oracles import lattice, unit_box
from scipy.spatial import KDTree
from shapes import l_block

import geomot as gm

SQUARE = shapely.box(0, 0, 1, 1)


def discs(side, radius, quad_segs):
    centres = shapely.points(lattice(side, 2))
    return shapely.union_all(shapely.buffer(centres, radius / side, quad_segs=quad_segs))


def tiles(side):
    """Squares at random, many of which touch at a corner."""
    x, y = np.nonzero(np.random.default_rng(0).random((side, side)) < 0.7)
    return shapely.union_all(shapely.box(x / side, y / side, (x + 1) / side, (y + 1) / side))


def teeth():
    """Triangles whose tips touch the middle of a slanted edge."""
    x = np.arange(1, 16) / 16
    corners = np.stack([np.c_[x, x], np.c_[x, x + 1 / 32], np.c_[x - 1 / 32, x]], axis=1)
    return shapely.multipolygons(shapely.polygons(corners))


OUTLINES = {
    "holes": SQUARE - discs(12, 0.3, 2),
    "islands": discs(12, 0.3, 2),
    "nested": (SQUARE - discs(4, 0.45, 60)) | (discs(4, 0.3, 60) - discs(4, 0.1, 2)),
    "tiles": tiles(16),
    "touching islands": shapely.Polygon([(0, 0), (1, 0), (1, 1)]) | teeth(),
    "touching holes": shapely.Polygon([(0, 0), (1, 1), (0, 1)]) - teeth(),
}


@pytest.mark.parametrize("name", OUTLINES)
@pytest.mark.parametrize("side", [1, 2, 4, 16])
@pytest.mark.parametrize("kind", ["random", "lattice"])
def test_polygons_are_the_cells_of_the_box_cut_one_by_one(name, side, kind, rng):
    outline = OUTLINES[name]
    points = lattice(side, 2) if kind == "lattice" else rng.random((side**2, 2))
    polygons = gm.power_diagram(gm.Region(outline), points).to_shapely()
    expected = shapely.intersection(gm.power_diagram(unit_box(2), points).to_shapely(), outline)
    assert {polygon.geom_type for polygon in polygons} <= {"Polygon", "MultiPolygon"}
    assert shapely.is_valid(polygons).all()
    assert shapely.coverage_is_valid(polygons)
    assert_allclose(shapely.area(polygons), shapely.area(expected), atol=1e-14)
    x = rng.random((2000, 2))
    rows = gm.power_diagram(unit_box(2), points).locate(x)
    assert_array_equal(shapely.contains_xy(polygons[rows], x), shapely.contains_xy(outline, x))


@pytest.mark.parametrize("shape", [(64, 64, 1), (64, 2, 64), (1, 64, 64), (64, 3, 2), (2, 64, 1)])
@pytest.mark.parametrize("periodic", [False, True])
def test_a_slab_is_labelled_by_the_nearest_sites(shape, periodic, rng):
    points = rng.random((50, 3)) * shape
    labels = gm.power_diagram(gm.Box([0, 0, 0], shape, periodic=periodic), points).rasterize(shape)
    tree = KDTree(points, boxsize=shape if periodic else None)
    assert_array_equal(labels, tree.query(np.moveaxis(np.indices(shape), 0, -1) + 0.5)[1])


@pytest.mark.parametrize("name", OUTLINES)
@pytest.mark.parametrize("shape", [(8, 8), (32, 32), (128, 2), (1, 128)])
def test_pixels_on_the_outline_are_inside(name, shape, rng):
    outline = OUTLINES[name] | shapely.box(0, 0, 1 / 64, 1) | shapely.box(63 / 64, 0, 1, 1)
    labels = gm.power_diagram(gm.Region(outline), rng.random((9, 2))).rasterize(shape)
    x, y = (np.indices(shape) + 0.5) / np.reshape(shape, (2, 1, 1))
    assert_array_equal(labels >= 0, shapely.intersects_xy(outline, x, y))


@pytest.mark.parametrize("shape", [(1, 1, 4), (5, 64, 1), (64, 1, 2), (16, 16, 16)])
@pytest.mark.parametrize("mesh", [l_block(), trimesh.creation.icosphere(0)])
def test_voxels_are_labelled_where_the_solid_contains_them(mesh, shape, rng):
    solid = gm.Solid(mesh)
    labels = gm.power_diagram(solid, solid.sample(9, rng)).rasterize(shape)
    places = (np.moveaxis(np.indices(shape), 0, -1).reshape(-1, 3) + 0.5) / shape
    assert_array_equal(labels.ravel() >= 0, solid.contains(mesh.bounds[0] + places * mesh.extents))


@pytest.mark.parametrize(
    "domain",
    [
        unit_box(3),
        unit_box(3, [True, False, True]),
        gm.Torus([[1, 0, 0], [0.3, 1, 0], [0, 0.4, 1]]),
    ],
)
@pytest.mark.parametrize("kind", ["random", "lattice", "corners"])
@pytest.mark.parametrize("whole", [False, True])
def test_capped_cells_are_whole_cells_cut_by_a_polyhedral_ball(domain, kind, whole, rng):
    points = {
        "random": rng.random((8, 3)),
        "lattice": lattice(2, 3),
        "corners": lattice(2, 3) - 0.25,
    }[kind]
    radii = np.array([0.1, 0.25, 0.3, 0.3, 0.4, 0.5, 0.6, 1e12])
    cells = gm.power_diagram(domain, points, max_radius=radii)
    mesh = cells.to_mesh(whole=whole)
    uncapped = gm.power_diagram(domain, points)
    hulls = uncapped.to_mesh(whole=True)
    for row, radius in enumerate(radii):
        hull = hulls.cell(row)
        site = points[row] + hull.center_mass - uncapped.centroids[row]
        expected = Manifold.hull_points(hull.vertices)
        if cells.volumes[row] < (1 - 1e-9) * uncapped.volumes[row]:
            expected ^= Manifold.sphere(radius, 64).translate(site)
        assert mesh.cell(row).is_watertight
        assert_allclose(mesh.cell(row).volume, expected.volume(), rtol=1e-10)
