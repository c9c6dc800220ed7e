"""Surfaces and solids."""

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    assert_hessian,
    assert_moments,
    assert_solves,
    cells_in_pieces,
    lattice,
    simplex_piece,
    unit_box,
)
from scipy.spatial.transform import Rotation
from shapes import doughnut, l_block, scattered_simplices

import geomot as gm

CORNERS = [[0.5, 0.5, 0.5], [1.5, 0.5, 0.5], [0.5, 1.5, 0.5]]
SHEET = (np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]), [[0, 1, 2], [0, 2, 3]])


def with_density(dim, kind, mesh, rng):
    """Return a domain, and the density at the corners of its simplices."""
    make, name = (gm.Surface, "face_density") if dim == 2 else (gm.Solid, "cell_density")
    if kind == "linear":
        values = 7 * rng.random(len(mesh[0]))
        return make(mesh, vertex_density=values), values[mesh[1]]
    values = np.arange(len(mesh[1])) % 4.0 if kind == "constant" else np.ones(len(mesh[1]))
    options = {name: values} if kind == "constant" else {}
    return make(mesh, **options), np.outer(values, np.ones(dim + 1))


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("kind", ["uniform", "constant", "linear"])
def test_simplices_against_brute_force(dim, kind, rng):
    mesh = scattered_simplices(dim, 11, rng)
    domain, densities = with_density(dim, kind, mesh, rng)
    points, weights = rng.uniform(-0.1, 1.1, (5, dim)), rng.uniform(0, 0.05, 5)
    pieces = list(map(simplex_piece, mesh[0][mesh[1]], densities))
    cells = gm.power_diagram(domain, points, weights)
    assert_moments(cells, cells_in_pieces(pieces, points, weights))
    assert_allclose(cells.masses.sum(), domain.mass)
    plain = gm.power_diagram(type(domain)(mesh), points, weights)
    assert_allclose(cells.volumes, plain.masses, atol=1e-14)
    assert_allclose(cells.adjacency.toarray(), plain.adjacency.toarray(), atol=1e-13)
    assert_hessian(domain, rng.random((80, dim)), rng.uniform(0, 1e-3, 80), step=1e-8)


@pytest.mark.parametrize("kind", ["uniform", "constant", "linear"])
@pytest.mark.parametrize("count", [1, 7, 3000])
def test_a_tilted_flat_surface_is_a_plane_with_other_weights(kind, count, rng):
    mesh = scattered_simplices(2, 30, rng)
    turn = Rotation.random(random_state=1).as_matrix()
    flat, _ = with_density(2, kind, mesh, np.random.default_rng(0))
    tilted_mesh = (np.c_[mesh[0], np.zeros(30)] @ turn, mesh[1])
    tilted, _ = with_density(2, kind, tilted_mesh, np.random.default_rng(0))
    points, heights = rng.random((count, 2)), rng.uniform(-1, 1, count) / np.sqrt(count)

    expected = gm.power_diagram(flat, points, -(heights**2))
    cells = gm.power_diagram(tilted, np.c_[points, heights] @ turn)
    assert_allclose(cells.volumes, expected.volumes, atol=1e-14)
    assert_allclose(cells.masses, expected.masses, atol=1e-13)
    assert_allclose(cells.costs, expected.costs + heights**2 * expected.masses, atol=1e-13)
    heavy = expected.masses > 1e-7
    assert_allclose((cells.centroids @ turn.T)[heavy, :2], expected.centroids[heavy], atol=1e-9)
    assert abs(cells.adjacency - expected.adjacency).max() < 1e-11
    assert abs(cells.hessian() - expected.hessian()).max() < 1e-8


def test_hessian_on_a_curved_surface(rng):
    mesh = doughnut()
    surface = gm.Surface(mesh, vertex_density=rng.random(len(mesh.vertices)))
    assert_hessian(surface, rng.random((400, 3)), rng.uniform(0, 1e-2, 400), step=1e-9)


def test_cuts_along_the_edges_of_a_surface():
    cells = gm.power_diagram(trimesh.creation.box(), np.r_[np.eye(3), -np.eye(3)] / 2)
    assert_allclose(cells.volumes, 1)
    assert_allclose(cells.adjacency.toarray(), 1 - np.tile(np.eye(3), (2, 2)))
    assert_array_equal(np.bincount(cells.rasterize()), 2)


@pytest.mark.parametrize("side", [2, 4, 32])
def test_a_lattice_on_a_sheet(side):
    points = np.c_[lattice(side, 2), np.zeros(side**2)]
    cells = gm.power_diagram(gm.Surface(SHEET), points)
    assert_allclose(cells.volumes, side**-2.0)
    expected = gm.power_diagram(unit_box(2), points[:, :2]).adjacency
    assert cells.adjacency.nnz == expected.nnz
    assert abs(cells.adjacency - expected).max() < 1e-14


def test_a_face_in_a_bisector_is_counted_once():
    points = np.c_[lattice(3, 2).repeat(2, axis=0), np.tile([1, -1], 9)]
    volumes = gm.power_diagram(gm.Surface(SHEET), points).volumes
    assert_allclose(volumes.reshape(9, 2).sum(axis=1), 1 / 9)


def test_a_contested_face_is_an_error_that_names_the_points():
    points = [[0.9, 0.9, 0], [0.3, 0.3, 0.2], [0.3, 0.3, -0.2]]
    with pytest.raises(gm.NoSolutionError, match=r"points\[1\] and points\[2\] contest faces"):
        gm.transport(gm.Surface(SHEET), points)


def test_soup_slivers_and_fins_change_nothing_but_the_area(rng):
    mesh = doughnut()
    fin = [mesh.triangles[0, 0], mesh.triangles[0, 1], [0.5, 0.5, 0.6]]
    needle = mesh.triangles[5, [0, 1, 1]]
    soup = np.r_[mesh.vertices[rng.permuted(mesh.faces, axis=1)], [fin, needle]]
    messy = gm.Surface(
        (np.r_[soup.reshape(-1, 3), [[9, 9, 9]]], np.arange(3 * len(soup)).reshape(-1, 3))
    )
    points = rng.random((100, 3))
    parts = [
        gm.power_diagram(each, points).volumes for each in (mesh, gm.Surface((fin, [[0, 1, 2]])))
    ]
    assert_allclose(gm.power_diagram(messy, points).volumes, sum(parts), atol=1e-14)


@pytest.mark.parametrize("make", [gm.Surface, gm.Solid])
@pytest.mark.parametrize("off", [False, True])
def test_converges_over_several_bodies(make, off, rng):
    plate = trimesh.creation.box([0.4, 0.4, 0.01]).apply_translation([1.4, 0.5, 0.5])
    domain = make(doughnut() + plate)
    assert_solves(domain, rng.random((200, 3)) if off else domain.sample(200, rng))


def test_inside_a_non_convex_closed_surface():
    cells = gm.power_diagram(gm.Solid(l_block()), CORNERS)
    assert_allclose(cells.volumes, 1)
    assert_allclose(cells.adjacency.toarray(), [[0, 1, 1], [1, 0, 0], [1, 0, 0]])
    assert_array_equal(cells.rasterize((2, 2, 1))[..., 0], [[0, 2], [1, -1]])


@pytest.mark.parametrize("noise", [0, 1e-12, 1e-8])
@pytest.mark.parametrize("flipped", [0, 0.3, 1])
def test_a_surface_as_files_hold_it_is_mended(noise, flipped, rng):
    mesh = doughnut()
    soup = mesh.triangles + noise * rng.uniform(-1, 1, mesh.triangles.shape)
    flips = rng.random(len(soup)) < flipped
    soup[flips] = soup[flips, ::-1]
    solid = gm.Solid((soup.reshape(-1, 3), np.arange(3 * len(soup)).reshape(-1, 3)))
    points = rng.random((50, 3))
    expected = gm.power_diagram(gm.Solid(mesh), points).volumes
    assert_allclose(expected.sum(), mesh.volume)
    assert_allclose(gm.power_diagram(solid, points).volumes, expected, atol=1e-14 + noise)


def test_an_inward_shell_is_a_cavity_only_inside_a_body():
    inward = trimesh.creation.box()
    inward.invert()
    mesh = trimesh.creation.box([3, 3, 3]) + inward + inward.copy().apply_translation([5, 0, 0])
    assert_allclose(gm.power_diagram(gm.Solid(mesh), [[0, 0, 0], [6, 0, 0]]).volumes, [26, 1])


def test_an_open_surface_is_no_solid():
    block = l_block()
    with pytest.raises(ValueError, match=r"not closed: 3 edges .* faces\[\d+\] from \[.*\] to \["):
        gm.Solid((block.vertices, block.faces[1:]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gm.Surface((SHEET[0], [[0, 1, 4]])), r"faces\[0, 2\] is 4"),
        (lambda: gm.Surface((SHEET[0], [[0, 1, 2, 3]])), r"faces has shape \(1, 4\)"),
        (lambda: gm.Surface((SHEET[0] * np.nan, SHEET[1])), r"vertices\[0, 0\] is nan"),
        (lambda: gm.Surface((SHEET[0], [[0, 1, 1]])), "no area"),
        (lambda: gm.Surface(SHEET, face_density=[1, -1]), r"face_density\[1\] is -1.0"),
        (lambda: gm.Surface(SHEET, face_density=[1, 1], vertex_density=[1] * 4), "give one"),
        (lambda: gm.Solid((SHEET[0], [[0, 1, 2, 3]])), "no volume"),
        (lambda: gm.Solid((SHEET[0], [[0, 1, 2], [2, 1, 0]])), "no volume"),
        (lambda: gm.Solid(l_block(), vertex_density=np.ones(12)), "needs tetrahedra"),
    ],
)
def test_bad_meshes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_bodies_that_overlap_stand_for_their_union():
    def block(extents, sign=1, at=(0, 0, 0)):
        mesh = trimesh.creation.box(extents).apply_translation(at)
        return trimesh.Trimesh(mesh.vertices, mesh.faces[:, ::sign])

    cross = gm.Solid(block([9, 1, 1]) + block([1, 9, 1]))
    assert_allclose(gm.power_diagram(cross, [[-1, 0, 0], [1, 0, 0]]).masses, 8.5)
    pierced = block([4, 4, 4]) + block([2, 2, 2], -1) + block([20, 1, 1])
    assert_allclose(gm.Solid(pierced).mass, 64 - 8 + 16 + 2)
    assert_allclose(gm.Solid(block([4, 4, 4]) + block([1, 1, 1], at=(1, 0, 0))).mass, 64)


def test_a_very_thin_shell_is_sampled_evenly(rng):
    outer, inner = trimesh.creation.icosphere(2), trimesh.creation.icosphere(2, 1 - 1e-6)
    shell = gm.Solid(outer + trimesh.Trimesh(inner.vertices, inner.faces[:, ::-1]))
    points = shell.sample(4000, rng)
    assert shell.contains(points).all()
    assert_allclose((points**2).mean(axis=0), (points**2).mean(), rtol=0.08)
