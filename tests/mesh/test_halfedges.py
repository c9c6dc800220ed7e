import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

from geomot._mesh.halfedges import HalfedgeMesh
from geomot._mesh.shells import wind_alike
from geomot._mesh.simplices import barycentric_coordinates


def mesh_of(vertices, faces):
    return HalfedgeMesh.of(np.array(vertices, dtype=float), np.array(faces))


def test_a_soup_in_any_winding_becomes_a_closed_mesh(rng):
    triangles = rng.permuted(np.arange(36).reshape(12, 3), axis=1)
    mesh = mesh_of(trimesh.creation.box().triangles.reshape(-1, 3), triangles)
    assert len(mesh.points) == 8
    assert_array_equal(mesh.halfedges[mesh.twins], mesh.halfedges[:, ::-1])
    assert_allclose(np.sort(mesh.dihedral_angles), [0] * 12 + [np.pi / 2] * 24, atol=1e-7)


@pytest.mark.parametrize("flipped", [[0], [7], [0, 1, 2, 3, 4]])
def test_the_fewer_faces_of_a_shell_are_turned_over(flipped):
    faces = np.array(trimesh.creation.box().faces)
    given = faces.copy()
    given[flipped] = faces[flipped, ::-1]
    assert_array_equal(wind_alike(given)[0], faces)


def test_a_face_of_no_area_makes_no_crease_in_a_plane():
    vertices = [[0, 0, 0], [2, 0, 0], [1, 0, 0], [1, 1, 0], [1, -1, 0]]
    mesh = mesh_of(vertices, [[0, 1, 2], [0, 2, 3], [2, 1, 3], [1, 0, 4]])
    assert_allclose(mesh.normals, [[0, 0, 1]] * 4)
    assert not mesh.dihedral_angles.any()


def book(*pages):
    """Sheets along a spine of the vertices 0, 1 and 2. Each page lists the edges that it is on."""
    vertices = [[0, 0, z] for z in range(3)] + [
        [np.cos(k), np.sin(k), 1] for k in range(len(pages))
    ]
    return mesh_of(vertices, [[z, z + 1, 3 + k] for k, page in enumerate(pages) for z in page])


@pytest.mark.parametrize(
    ("pages", "is_branch"),
    [
        ([[0, 1]], False),
        ([[0, 1]] * 2, False),
        ([[0, 1]] * 3, False),
        ([[0, 1]] * 3 + [[0]], True),
        ([[0], [1]], True),
    ],
    ids=["border", "sheet", "seam", "a page ends", "bow tie"],
)
def test_a_vertex_is_a_branch_where_the_sheets_that_meet_change(pages, is_branch):
    assert book(*pages).branches()[1] == is_branch


@pytest.mark.parametrize("height", [1, 1e-8, 1e-13, 1e-15, 0])
def test_barycentric_coordinates_give_back_the_points_of_a_sliver(height, rng):
    start, along, across = rng.normal(size=(3, 2000, 3))
    apex = start + rng.random((2000, 1)) * along + height * across
    triangles = np.stack([start, start + along, apex], axis=1)
    points = np.einsum("nk,nkd->nd", rng.dirichlet([0.2] * 3, 2000), triangles)
    coordinates = barycentric_coordinates(points, triangles)
    assert coordinates.min() >= 0
    assert_allclose(coordinates.sum(axis=1), 1)
    assert_allclose(np.einsum("nk,nkd->nd", coordinates, triangles), points, rtol=0, atol=1e-12)
