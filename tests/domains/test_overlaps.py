"""Whatever overlaps in a shape counts once."""

import pickle

import numpy as np
import pytest
import shapely
import trimesh
from numpy.testing import assert_allclose
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

import geomot as gm
from geomot._mesh.arrangement import true_boundary
from geomot._mesh.polygons import triangulate
from geomot._mesh.welding import weld
from geomot.domains import density_of


def brick(lower, upper, inside_out=False):
    mesh = trimesh.creation.box(bounds=[lower, upper])
    return trimesh.Trimesh(mesh.vertices, mesh.faces[:, :: -1 if inside_out else 1])


def winding_numbers(triangles, points):
    """Sums of solid angles, by Van Oosterom and Strackee's formula."""
    arms = triangles[None] - points[:, None, None]
    a, b, c = np.moveaxis(arms / np.linalg.norm(arms, axis=3, keepdims=True), 2, 0)
    below = 1 + (a * b + b * c + c * a).sum(axis=2)
    return np.rint(np.arctan2((np.cross(a, b) * c).sum(axis=2), below).sum(axis=1) / (2 * np.pi))


def test_tiles_in_one_multipolygon_keep_their_area():
    tiles = [shapely.box(x, y, x + 1, y + 1) for x in range(3) for y in range(3)]
    assert gm.Region(shapely.MultiPolygon(tiles)).mass == 9
    nested = shapely.GeometryCollection([shapely.MultiPolygon(tiles)])
    assert gm.Region(shapely.GeometryCollection([nested, shapely.box(2, 2, 4, 4)])).mass == 12


@pytest.mark.parametrize("seed", range(20))
def test_parts_unite_and_holes_subtract(seed):
    rng = np.random.default_rng(seed)
    covered, parts = np.zeros((12, 12), dtype=bool), []
    for _ in range(4):
        lower = rng.integers(1, 6, 2)
        upper = lower + rng.integers(2, 6, 2)
        own, holes = np.zeros_like(covered), []
        own[lower[0] : upper[0], lower[1] : upper[1]] = True
        for x, y in rng.integers(lower - 1, upper, (rng.integers(3), 2)):
            own[x : x + 2, y : y + 2] = False
            holes.append(shapely.box(x, y, x + 2, y + 2).exterior)
        covered |= own
        parts.append(shapely.Polygon(shapely.box(*lower, *upper).exterior, holes))
    assert gm.Region(shapely.MultiPolygon(parts)).mass == covered.sum()


@pytest.mark.parametrize("seed", range(20))
def test_a_ring_that_crosses_itself_holds_all_that_it_winds_round(seed):
    rng = np.random.default_rng(seed)
    ring, probes = rng.random((rng.integers(4, 12), 2)), rng.random((500, 2))
    arms = (ring[None] - probes[:, None]) @ [1, 1j]
    turns = np.angle(np.roll(arms, -1, axis=1) / arms).sum(axis=1) / (2 * np.pi)
    assert (gm.Region(shapely.Polygon(ring)).contains(probes) == (abs(turns) > 0.5)).all()


def test_many_polygons_over_one_place_add_their_masses(rng):
    region = gm.Region([shapely.box(0, 0, 1, 1)] * 200, np.ones(200))
    assert_allclose(gm.transport(region, rng.random((50, 2))).cells.volumes, 0.02, rtol=1e-5)


def test_triangles_fill_a_polygon_that_geos_gives_up_on(monkeypatch):
    def give_up(_):
        raise shapely.errors.GEOSException

    monkeypatch.setattr(shapely, "constrained_delaunay_triangles", give_up)
    frame = shapely.box(0, 0, 3, 3) - shapely.box(1, 1, 2, 2)
    corners, sources = triangulate(np.array([shapely.Polygon(), frame]))
    assert shapely.union_all(shapely.polygons(corners)).equals(frame)
    assert (shapely.area(shapely.polygons(corners)).sum(), set(sources)) == (8, {1})


@pytest.mark.parametrize("width", [(1, 2), (0, 3)], ids=["within", "flush"])
def test_a_clamp_whose_screw_enters_its_jaw(width):
    jaws = brick([0, 0, 0], [4, 1, 3]), brick([0, 2, 0], [4, 3, 3])
    screw = brick([2, 0.5, width[0]], [3, 1.5, width[1]])
    clamp = trimesh.boolean.union([*jaws, brick([0, 0, 0], [1, 3, 3]), screw])
    vertices = np.array(clamp.vertices)
    vertices[vertices[:, 1] == 1.5, 1] = 2.5
    solid = pickle.loads(pickle.dumps(gm.Solid((vertices, clamp.faces))))
    cells = gm.power_diagram(solid, [[0, 1, 0], [0, 2, 0]])
    half = (27 + width[1] - width[0]) / 2
    assert_allclose([*cells.volumes, cells.to_mesh().cell(1).volume, solid.mass / 2], half)


@pytest.mark.parametrize("seed", range(8))
def test_a_crumpled_ball_holds_all_that_it_winds_round(seed):
    rng = np.random.default_rng(seed)
    ball = trimesh.creation.icosphere(1)
    vertices = 1e3 + ball.vertices + 0.4 * rng.normal(size=(42, 3))
    solid = gm.Solid((vertices, ball.faces))
    probes = 1e3 + rng.uniform(-1.5, 1.5, (400, 3))
    inside = winding_numbers(vertices[ball.faces], probes) != 0
    points, faces = density_of(solid).outline
    assert (winding_numbers(points[faces], probes) == inside).all()
    cells = gm.power_diagram(solid, solid.sample(5, rng))
    assert_allclose([cells.to_mesh().cell(k).volume for k in range(5)], cells.volumes, rtol=1e-6)


@pytest.mark.parametrize("seed", range(28, 38))
@pytest.mark.parametrize("precision", ["exact", "double", "single"])
def test_bricks_with_common_planes_against_a_count_of_voxels(seed, precision):
    rng = np.random.default_rng(seed)
    lowers = rng.integers(0, 4, (rng.integers(2, 7), 3))
    uppers = lowers + rng.integers(1, 4, lowers.shape)
    voxels, bricks = np.zeros((8, 8, 8), dtype=bool), []
    for lower, upper in zip(lowers, uppers, strict=True):
        voxels[tuple(map(slice, lower, upper))] = True
        bricks.append(
            brick(lower, upper).subdivide() if rng.random() < 0.3 else brick(lower, upper)
        )
    heap = trimesh.util.concatenate(bricks)
    vertices = np.array(heap.vertices)
    if precision != "exact":
        vertices = vertices @ Rotation.random(random_state=seed).as_matrix()
    if precision == "single":
        vertices = vertices.astype(np.float32).astype(float)
    vertices, numbers = weld(vertices)
    mesh = vertices, numbers[heap.faces]
    volumes = trimesh.Trimesh(*(true_boundary(*mesh) or mesh)).volume, gm.Solid(mesh).mass
    assert_allclose(volumes, voxels.sum(), rtol=1e-5 if precision == "single" else 1e-9)


@pytest.mark.parametrize(("start", "expected"), [(1.25, 7.25), (1.75, 8.75)])
def test_an_inward_part_that_pokes_out_is_a_cavity_or_a_body(start, expected):
    peg = brick([start, 0.5, 0.5], [start + 1, 1.5, 1.5], inside_out=True)
    assert_allclose(gm.Solid(brick([0] * 3, [2] * 3) + peg).mass, expected)
    cross = brick([5, 0, 0], [7, 1, 1]) + brick([6, 0, 0], [7, 2, 1])
    assert_allclose(gm.Solid(brick([0] * 3, [2] * 3) + peg + cross).mass, expected + 3)


def test_a_hollow_part_that_is_inside_out_keeps_its_cavity():
    hollow = brick([0] * 3, [3] * 3, inside_out=True) + brick([1] * 3, [2] * 3)
    assert_allclose(gm.Solid(hollow + brick([5] * 3, [9] * 3)).mass, 26 + 64)


HOLLOW = brick([0] * 3, [10] * 3) + brick([2] * 3, [8] * 3, inside_out=True)


@pytest.mark.parametrize(("shift", "expected"), [(0, 784), (1, 1100 - 180)])
def test_a_hollow_body_that_is_there_twice(shift, expected):
    assert_allclose(
        gm.Solid(HOLLOW + HOLLOW.copy().apply_translation([shift, 0, 0])).mass, expected
    )


@pytest.mark.parametrize("repeats", [HOLLOW.faces[:1], HOLLOW.faces[:, ::-1]], ids=["one", "backs"])
def test_repeated_faces_of_a_closed_surface(repeats):
    assert_allclose(gm.Solid((HOLLOW.vertices, np.r_[HOLLOW.faces, repeats])).mass, 784)


def test_an_island_in_a_body_that_is_inside_out():
    nested = HOLLOW + brick([4] * 3, [5] * 3)
    nested.invert()
    assert_allclose(gm.Solid(nested + brick([20] * 3, [30] * 3)).mass, 1785)


@pytest.mark.parametrize("seed", range(3))
def test_cells_in_the_delaunay_tetrahedra_of_a_turned_lattice(seed):
    """Some of them are flat, and their orientation is rounding."""
    lattice = (
        np.indices((4, 4, 4)).reshape(3, -1).T @ Rotation.random(random_state=seed).as_matrix()
    )
    solid = gm.Solid((lattice, Delaunay(lattice).simplices))
    mesh = gm.power_diagram(solid, lattice[[0, -1]]).to_mesh()
    assert_allclose([mesh.cell(0).volume, mesh.cell(1).volume], 13.5)


CORNERS = np.r_[np.zeros((1, 3)), np.eye(3), np.ones((1, 3))]


def test_repeated_simplices_count_once_with_their_mean_density():
    mesh = np.r_[CORNERS, CORNERS], [[0, 1, 2, 3], [1, 2, 3, 4], [6, 5, 7, 8]]
    assert_allclose(gm.power_diagram(mesh, [[0, 0, 0]]).volumes, 1 / 2)
    assert_allclose(gm.Solid(mesh, cell_density=[2, 3, 10]).mass, 2)
    two_sided = gm.Surface((CORNERS, [[0, 1, 2], [2, 1, 0]]), vertex_density=[0, 6, 0, 0, 0])
    cells = gm.power_diagram(two_sided, [[0, 0, 0]])
    assert_allclose([*cells.masses, *cells.centroids[0]], [1, 0.5, 0.25, 0])


def test_tetrahedra_that_overlap_stand_for_their_union():
    corners = np.indices((2, 2, 2)).reshape(3, -1).T
    tetrahedra = Delaunay(corners).simplices
    mesh = np.r_[corners, corners + 0.5], np.r_[tetrahedra, tetrahedra + 8]
    assert_allclose(gm.power_diagram(mesh, [[0, 0, 0], [1.5, 1.5, 1.5]]).volumes, 15 / 16)
    with pytest.raises(ValueError, match="tetrahedra overlap"):
        gm.Solid(mesh, vertex_density=np.ones(16))


def test_tetrahedra_that_touch_without_conforming_keep_their_density():
    corners = np.indices((2, 2, 2)).reshape(3, -1).T
    tetrahedra = Delaunay(corners).simplices
    mesh = np.r_[corners, corners + np.array([1, 0.3, 0])], np.r_[tetrahedra, tetrahedra + 8]
    assert_allclose(gm.Solid(mesh, vertex_density=np.repeat([1, 3], 8)).mass, 4)


def test_a_mesh_whose_vertices_are_shuffled_is_refused(rng):
    ball = trimesh.creation.icosphere(4)
    with pytest.raises(gm.TooLargeError, match="numbering of its vertices"):
        gm.Solid((rng.permutation(ball.vertices), ball.faces))
