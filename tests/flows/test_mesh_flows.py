import pickle
from concurrent.futures import ThreadPoolExecutor

import igl
import matplotlib.pyplot as plt
import numpy as np
import ot
import pytest
import shapely
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import geomot as gm
from geomot.flows.inputs import mesh_space
from geomot.flows.meshes import column_generation, solids, surfaces
from geomot.flows.space import Supply

SHEET = (np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]]), np.array([[0, 1, 3], [1, 2, 3]]))
TETRAHEDRON = (np.r_[np.zeros((1, 3)), np.eye(3)], np.array([[0, 1, 2, 3]]))
ELL = shapely.box(0, 0, 2, 2) - shapely.box(1, 1, 2, 2)
SLOTTED = shapely.box(0, 0, 3, 2) - shapely.box(0.5, 0.3, 0.52, 1.7) - shapely.box(2, 0.4, 2.1, 3)


def random_pair(count, seed=0):
    return np.random.default_rng(seed).dirichlet(np.ones(count), 2)


def point_pair(count, points, seed=0):
    rows = np.random.default_rng(seed).choice(count, (2, points), replace=False)
    return np.eye(count)[rows].mean(axis=1)


def pairs_on(vertices):
    """Single points, a few, noise on every vertex, and a field against a moved copy."""
    count = len(vertices)
    phases = 7 * vertices @ [1, 0.6, 0.3][: vertices.shape[1]] / np.ptp(vertices)
    waves = 1.2 + np.sin([phases, phases + 0.2])
    yield from (point_pair(count, 1, seed) for seed in range(3))
    yield point_pair(count, 4)
    yield random_pair(count)
    yield waves / waves.sum(axis=1, keepdims=True)


def geodesic_matrix(mesh):
    vertices, faces = np.array(mesh.vertices), np.array(mesh.faces)
    every = np.arange(len(vertices))
    none = every[:0]
    return np.array(
        [igl.exact_geodesic(vertices, faces, k, none, every, none) for k in every[:, None]]
    )


def polygon_matrix(polygon, places):
    """Shortest paths in the visibility graph of some places, which include the corners."""
    places, numbers = np.unique(places, axis=0, return_inverse=True)
    ends = np.stack(np.broadcast_arrays(places[:, None], places), axis=2)
    is_seen = shapely.covers(polygon.buffer(1e-9), shapely.linestrings(ends))
    return shortest_path(cdist(places, places) * is_seen)[numbers][:, numbers]


def coarse_triangles(polygon):
    rings = shapely.get_coordinates(shapely.constrained_delaunay_triangles(polygon))
    corners = rings.reshape(-1, 4, 2)[:, :3].reshape(-1, 2)
    vertices, numbers = np.unique(corners, axis=0, return_inverse=True)
    return vertices, numbers.reshape(-1, 3)


def extruded(vertices, faces, heights):
    count = len(vertices)
    prisms = np.c_[np.sort(faces), np.sort(faces) + count]
    layer = np.concatenate([prisms[:, k : k + 4] for k in range(3)])
    points = np.c_[np.tile(vertices, (len(heights), 1)), np.repeat(heights, count)]
    return points, np.concatenate([layer + k * count for k in range(len(heights) - 1)])


def check_distance(space, a, b, distances, rtol, **options):
    exact = ot.emd2(a, b, distances)
    result = gm.wasserstein1(space, a, b, **options)
    assert_allclose(result.cost, exact, rtol=rtol)
    assert result.lower_bound * (1 - 1e-9) <= exact <= result.upper_bound * (1 + 1e-9)
    assert_allclose(result.potential @ (a - b), result.lower_bound, rtol=1e-9)
    assert (result.potential[:, None] - result.potential <= distances + 1e-8).all()
    return result


def bumpy_ball():
    ball = trimesh.creation.icosphere(2)
    radii = np.random.default_rng(0).uniform(0.7, 1.3, (len(ball.vertices), 1))
    return trimesh.Trimesh(ball.vertices * radii, ball.faces)


SURFACES = {
    "cube": trimesh.creation.box(),
    "long thin faces": trimesh.creation.annulus(1, 1.2, 9, sections=24),
    "saddles": bumpy_ball(),
    "borders": trimesh.Trimesh(
        bumpy_ball().vertices, np.delete(bumpy_ball().faces, [0, 1, 2, 3, 150, 300], 0)
    ),
}


@pytest.mark.parametrize("name", SURFACES)
def test_surfaces_agree_with_exact_geodesics(name):
    mesh = SURFACES[name]
    distances = geodesic_matrix(mesh)
    for a, b in pairs_on(np.array(mesh.vertices)):
        result = check_distance(mesh, a, b, distances, 1e-7, tol=1e-7)
        assert result.upper_bound - result.lower_bound <= 1e-7 * result.upper_bound


def test_paths_in_the_plane_go_round_holes():
    mesh = coarse_triangles(SLOTTED)
    for a, b in pairs_on(mesh[0]):
        check_distance(mesh, a, b, polygon_matrix(SLOTTED, mesh[0]), 1e-4)


def test_a_lattice_with_faces_of_no_area():
    """Rays run through vertices, and along faces that fill T-junctions."""
    vertices = np.indices((7, 7)).reshape(2, -1).T * 1.0
    faces = Delaunay(vertices).simplices
    first, second, apex = faces[::3].T
    middles = len(vertices) + np.arange(len(apex))
    pieces = [(first, middles, apex), (middles, second, apex), (first, second, middles)]
    faces = np.r_[faces[1::3], faces[2::3], np.hstack(pieces).T]
    vertices = np.r_[vertices, 0.7 * vertices[first] + 0.3 * vertices[second]]
    for a, b in pairs_on(vertices):
        exact = ot.emd2(a, b, cdist(vertices, vertices))
        assert_allclose(gm.wasserstein1((vertices, faces), a, b).cost, exact, rtol=1e-4)


def test_paths_cross_between_any_sheets_of_a_non_manifold_edge():
    tips = [[1, 0, 1], [0, 2, 5], [-3, 0, 2]]
    book = ([[0, 0, 0], [0, 0, 9], *tips], [[0, 1, 2], [1, 0, 3], [0, 1, 4]])
    costs = gm.flows.pairwise(book, np.eye(5)[2:], tol=1e-7)
    assert_allclose(costs[[0, 0, 1], [1, 2, 2]], np.hypot([3, 4, 5], [4, 1, 3]))


def test_paths_pass_a_vertex_that_two_bodies_share():
    spike = np.array([[0, 0, 0], [1, 0, 9], [0, 1, 9], [-1, -1, 9]])
    body = Delaunay(spike).convex_hull
    for cells in (body, np.array([[0, 1, 2, 3]])):
        mesh = (np.r_[spike, -spike], np.r_[cells, cells + 4])
        assert_allclose(gm.wasserstein1(mesh, *np.eye(8)[[1, 6]]).cost, 2 * np.sqrt(82), rtol=1e-4)


@pytest.mark.parametrize("solid", [False, True])
def test_components_that_cross_keep_their_own_mass(solid):
    vertices, cells = coarse_triangles(ELL)
    if solid:
        vertices, cells = extruded(vertices, cells, [0, 1, 3])
    count = len(vertices)
    a, b = random_pair(count)
    both = (np.r_[vertices, 2 * vertices - 0.3], np.r_[cells, cells + count])
    alone = gm.wasserstein1((vertices, cells), a, b).cost
    assert_allclose(gm.wasserstein1(both, np.r_[a, b], np.r_[b, a]).cost, 3 * alone, rtol=3e-3)
    assert_allclose(gm.wasserstein1(both, np.r_[a, b], np.r_[b, b]).cost, alone, rtol=3e-3)


def test_a_large_mesh_is_bracketed_to_a_hundredth():
    vertices = np.random.default_rng(0).random((2200, 2))
    mesh = (vertices, Delaunay(vertices).simplices)
    a, b = point_pair(2200, 300)
    result = check_distance(mesh, a, b, cdist(vertices, vertices), 5e-3, tol=1e-6)
    assert result.lower_bound >= 0.99 * result.upper_bound
    assert result.residual <= 1e-6


def test_smooth_masses_on_a_fine_mesh_need_no_geodesics(monkeypatch):
    """A shift in the plane costs its length."""
    monkeypatch.delattr(surfaces.SurfaceSpace, "_transform")
    vertices = np.indices((90, 60)).reshape(2, -1).T * 1.0
    a = np.pad(np.outer(np.hanning(30), np.hanning(30)), [(0, 60), (0, 30)])
    b = np.roll(a, (60, 25), axis=(0, 1))
    mesh = (vertices, Delaunay(vertices).simplices)
    result = gm.wasserstein1(mesh, a.ravel(), b.ravel(), normalize=True)
    assert 0.985 * result.upper_bound <= result.lower_bound <= 65 <= result.upper_bound


def test_a_search_that_stops_short_has_not_converged(monkeypatch):
    monkeypatch.setattr(column_generation, "MAX_ROUNDS", 1)
    monkeypatch.setattr(surfaces, "MOST_FOR_TOL", 0)
    mesh = SURFACES["saddles"]
    a, b = random_pair(len(mesh.vertices))
    with pytest.raises(gm.ConvergenceError) as caught:
        gm.wasserstein1(mesh, a, b)
    result = caught.value.result
    assert_allclose(result.residual, 1 - result.lower_bound / result.upper_bound)


def test_a_mesh_is_crossed_straight_not_along_edges():
    result = gm.wasserstein1(SHEET, *np.eye(4)[[0, 2]], tol=1e-7)
    assert_allclose(result.cost, np.sqrt(2))
    assert_allclose(result.flow, np.ones((2, 2)), atol=1e-3)


def test_zonal_masses_on_a_sphere_converge():
    errors = []
    for level in (2, 3, 4):
        ball = trimesh.creation.icosphere(level)
        z = ball.triangles_center[:, 2]
        a, b = (gm.flows.vertex_masses(ball, face_density=1 + s * z) for s in (1, -1))
        result = gm.wasserstein1(ball, a, b, tol=1e-6, normalize=True, discrete=True)
        errors.append(abs(result.cost - np.pi / 4))
    assert errors[2] < errors[1] / 2 < errors[0] / 4 < 0.01  # First order, as the poles are kinks.


def test_the_discrete_proof_on_a_mesh():
    ring = trimesh.creation.torus(3, 1)
    a, b = 7 * random_pair(len(ring.vertices))
    result = pickle.loads(pickle.dumps(gm.wasserstein1(ring, a, b, tol=1e-6, discrete=True)))
    assert_allclose(result.potential @ (a - b), result.lower_bound, rtol=1e-9)
    assert 0 <= result.upper_bound - result.lower_bound <= 1e-6 * result.upper_bound
    assert_allclose(ring.area_faces @ np.linalg.norm(result.flow, axis=1), result.upper_bound)
    opposite = np.roll(ring.triangles, 1, axis=1) - np.roll(ring.triangles, -1, axis=1)
    halves = np.cross(ring.face_normals[:, None], opposite) / 2
    arriving = np.einsum("fki,fi->fk", halves, result.flow)
    assert_allclose(np.bincount(ring.faces.ravel(), arriving.ravel()), b - a, atol=1e-12)
    slopes = np.einsum("fki,fk->fi", halves, result.potential[ring.faces])
    assert (np.linalg.norm(slopes, axis=1) <= ring.area_faces * (1 + 1e-12)).all()
    assert_array_equal(gm.wasserstein1(ring, a, b, tol=1e-6).flow, result.flow)


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_seams_flat_faces_and_unused_vertices(scale, discrete):
    vertices = np.r_[SHEET[0][SHEET[1].ravel()], [[0.5, 0], [9, 9]]]
    mesh = (scale * vertices, [[0, 1, 2], [3, 4, 5], [0, 6, 1], [0, 0, 1]])
    a, b = np.eye(8)[[0, 4]] + np.eye(8)[7]
    result = gm.wasserstein1(mesh, a, b, discrete=discrete)
    assert_allclose(result.cost, scale * np.sqrt(2), rtol=1e-4)
    assert result.potential[1] == result.potential[3]


@pytest.mark.parametrize("mesh", [SHEET, TETRAHEDRON])
def test_masses_that_differ_by_round_off_do_not_move(mesh, rng):
    vertices = np.r_[mesh[0], mesh[0][:1] + 9]
    for _ in range(100):
        a = rng.random() * np.eye(5)[rng.integers(5)]
        b = a * (1 + rng.normal() * 10.0 ** rng.integers(-16, -12))
        assert gm.wasserstein1((vertices, mesh[1]), a, b).cost == 0


def test_flow_goes_round_an_obstacle():
    mesh = gm.flows.mesh_region(shapely.box(-5, -5, 5, 5) - shapely.box(-1, -4, 1, 4), 4000)
    a, b = (gm.flows.vertex_masses(mesh, [[x, 0]]) for x in (-4, 4))
    assert_allclose(gm.wasserstein1(mesh, a, b).cost, 12, rtol=0.02)


@pytest.mark.parametrize("lattice", [False, True])
def test_a_convex_solid_is_crossed_straight(lattice, rng):
    """Delaunay's tetrahedra of a lattice include flat ones."""
    vertices = np.indices((4, 4, 4)).reshape(3, -1).T * 1.0 if lattice else rng.random((80, 3))
    mesh = (vertices, Delaunay(vertices).simplices)
    for a, b in pairs_on(vertices):
        result = check_distance(mesh, a, b, cdist(vertices, vertices), 1e-6, tol=1e-6)
        assert result.upper_bound - result.lower_bound <= 1e-6 * result.upper_bound


@pytest.mark.parametrize("polygon", [ELL, SLOTTED], ids=["L", "slotted"])
def test_paths_bend_round_the_edges_of_an_extrusion(polygon):
    """A shortest path unfolds to a hypotenuse over the one in the plane."""
    vertices, cells = extruded(*coarse_triangles(polygon), [0, 0.1, 3, 3.3, 10])
    rise = vertices[:, 2, None] - vertices[:, 2]
    distances = np.hypot(polygon_matrix(polygon, vertices[:, :2]), rise)
    turned = gm.Solid((Rotation.from_rotvec([1, 2, 3]).apply(vertices), cells))
    for a, b in pairs_on(vertices):
        check_distance(turned, a, b, distances, 3e-3)


def test_bends_that_do_not_settle_have_not_converged(monkeypatch):
    monkeypatch.setattr(solids, "SPACINGS", [8])
    mesh = extruded(*coarse_triangles(SLOTTED), [0, 3, 10])
    with pytest.raises(gm.ConvergenceError):
        gm.wasserstein1(mesh, *random_pair(len(mesh[0])))


def test_the_flow_through_tetrahedra_carries_the_mass(rng):
    """Its work against any function of the vertices is the change in that function's total."""
    vertices, cells = extruded(*coarse_triangles(ELL), [0, 1, 30])
    a, b = random_pair(len(vertices))
    result = gm.wasserstein1((vertices, cells), a, b, discrete=True)
    arms = vertices[cells[:, 1:]] - vertices[cells[:, :1]]
    volumes = abs(np.linalg.det(arms)) / 6
    field = rng.random(len(vertices))
    gradients = np.linalg.solve(arms, (field[cells[:, 1:]] - field[cells[:, :1]])[..., None])
    assert_allclose(volumes @ (gradients[..., 0] * result.flow).sum(axis=1), field @ (b - a))
    assert_allclose(volumes @ np.linalg.norm(result.flow, axis=1), result.upper_bound)


def test_tetrahedra_are_welded_and_repeats_dropped():
    vertices, cells = extruded(*coarse_triangles(ELL), [0, 1, 3])
    a, b = random_pair(len(vertices))
    loose = np.r_[vertices[cells.ravel()], [[9, 9, 9]]]
    rows = np.arange(cells.size).reshape(-1, 4)
    shared = np.pad((np.array([a, b]) / np.bincount(cells.ravel()))[:, cells.ravel()], (0, 1))[:2]
    result = gm.wasserstein1((loose, np.r_[rows, rows[:2, ::-1], [[0, 0, 1, 2]]]), *shared)
    assert_allclose(result.cost, gm.wasserstein1((vertices, cells), a, b).cost, rtol=1e-3)
    assert not result.flow[len(cells) :].any()


def test_vertex_masses_of_tetrahedra_keep_the_centre_of_mass(rng):
    vertices, cells = extruded(*coarse_triangles(ELL), [0, 1, 3])
    solid = gm.Solid((vertices, cells))
    places = rng.random((50, 3)) * [2, 1, 3]
    amounts = rng.random(50)
    masses = gm.flows.vertex_masses(solid, places, amounts)
    assert_allclose(masses @ vertices, amounts @ places)
    assert_allclose(gm.flows.vertex_masses(solid, [[1.2, 1.7, 2]]) @ vertices, [1, 1.7, 2])
    masses = gm.flows.vertex_masses(solid, face_density=np.full(len(cells), 2))
    assert_allclose(masses @ vertices, 18 * np.array([5 / 6, 5 / 6, 1.5]))
    assert_allclose(gm.flows.vertex_masses(TETRAHEDRON, [[0.1, 0.2, 0.3]]), [0.4, 0.1, 0.2, 0.3])


OVERLAPPING = (np.r_[TETRAHEDRON[0], TETRAHEDRON[0] + 0.1], [[0, 1, 2, 3], [4, 5, 6, 7]])


@pytest.mark.parametrize(
    ("space", "error", "message"),
    [
        (gm.Solid(trimesh.creation.box()), TypeError, "needs tetrahedra"),
        (gm.Solid(TETRAHEDRON, cell_density=[2]), ValueError, "density, which would be ignored"),
        (gm.Solid(OVERLAPPING), ValueError, "overlap"),
        ((np.c_[SHEET[0], np.ones(4)], [[0, 1, 2, 3]]), ValueError, "no volume"),
    ],
)
def test_solids_that_are_no_space_are_refused(space, error, message):
    with pytest.raises(error, match=message):
        gm.wasserstein1(space, np.ones(4), np.ones(4))


@pytest.mark.parametrize("solid", [False, True])
def test_threads_may_share_a_space(solid):
    mesh = gm.flows.mesh_region(ELL, 60 if solid else 400)
    space = mesh_space(extruded(*mesh, [0, 1, 2]) if solid else mesh, discrete=False)

    def solve(seed):
        a, b = random_pair(len(space.points), seed)
        return space.solve(Supply(a - b, a + b, 1e-11), 1e-4, lambda gap: None).upper_bound

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(solve, range(8))) == [solve(seed) for seed in range(8)]


@pytest.mark.parametrize("mesh", [SHEET, TETRAHEDRON])
def test_pairwise_and_plots(mesh):
    a, b = random_pair(4)
    result = gm.wasserstein1(mesh, a, b)
    costs = gm.flows.pairwise(mesh, [a, b, a])
    assert_allclose(costs, result.cost * np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]]), rtol=1e-4)
    ax = gm.plot.flow(result, gm.plot.potential(result))
    assert len(ax.collections) == 2
    plt.close("all")
