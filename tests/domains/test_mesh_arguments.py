"""A mesh means the same to every function, and anything else is refused."""

from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from textured import card

import geomot as gm
from geomot.domains.mesh_arguments import flattened

BALL = trimesh.creation.icosphere(1)
SITES = BALL.vertices[:3] + 0.01
A, B = 1.5 + BALL.vertices.T[:2]
ON_TRIANGLES = {
    "Surface": lambda mesh: gm.Surface(mesh).mass,
    "Solid": lambda mesh: gm.Solid(mesh).mass,
    "remesh": lambda mesh: gm.remesh(mesh, 30).vertices,
    "wasserstein1": lambda mesh: gm.wasserstein1(mesh, A, B).cost,
    "vertex_masses": lambda mesh: gm.flows.vertex_masses(mesh, SITES),
    "geodesic": lambda mesh: gm.dynamic.geodesic(mesh, A, B, n_steps=2).distance,
}
ON_DOMAINS = {
    "power_diagram": lambda mesh: gm.power_diagram(mesh, SITES).masses,
    "transport": lambda mesh: gm.transport(mesh, SITES).cost,
    "quantize": lambda mesh: gm.quantize(mesh, 5).cost,
}


@pytest.mark.parametrize("name", [*ON_TRIANGLES, *ON_DOMAINS])
def test_every_function_takes_every_form(name):
    call = (ON_TRIANGLES | ON_DOMAINS)[name]
    scene = trimesh.Scene()
    halved = trimesh.Trimesh(BALL.vertices / 2, BALL.faces)
    scene.add_geometry(halved, transform=np.diag([2, 2, 2, 1]))
    for form in (BALL.vertices, BALL.faces), scene, gm.Surface(BALL):
        assert_allclose(call(form), call(BALL), atol=1e-9)
    with pytest.raises(TypeError, match="is a SimpleNamespace"):
        call(SimpleNamespace(vertices=BALL.vertices, faces=BALL.faces))


@pytest.mark.parametrize("name", ON_TRIANGLES)
def test_a_solid_is_not_its_skin(name):
    with pytest.raises(TypeError, match="is a Solid"):
        ON_TRIANGLES[name](gm.Solid(BALL))


@pytest.mark.parametrize("name", sorted(set(ON_TRIANGLES) - {"remesh"}))
def test_a_density_is_not_dropped(name):
    with pytest.raises(ValueError, match="Surface with a density"):
        ON_TRIANGLES[name](gm.Surface(BALL, vertex_density=A))


def test_remeshing_follows_the_density_of_a_surface():
    ball = trimesh.creation.icosphere(3)
    for surface in (
        gm.Surface(ball, vertex_density=1 + 8 * (ball.vertices[:, 2] > 0)),
        gm.Surface(ball, face_density=1 + 8 * (ball.triangles_center[:, 2] > 0)),
    ):
        assert_allclose((gm.remesh(surface, 1000).vertices[:, 2] > 0).mean(), 0.9, atol=0.05)
    with pytest.raises(ValueError, match="give one"):
        gm.remesh(surface, density=np.ones(len(ball.vertices)))


@pytest.mark.parametrize("rows", [slice(None), slice(0, 24), [0, 1, 24, 25]])
@pytest.mark.parametrize("welded", [True, False])
def test_quads_are_not_taken_for_tetrahedra(rows, welded, rng):
    i, j = np.indices((6, 24))
    steps = (0, 0), (1, 0), (1, 1), (0, 1)
    quads = np.dstack([(i + di) % 6 * 24 + (j + dj) % 24 for di, dj in steps]).reshape(-1, 4)[rows]
    mesh = rng.random((144, 3)), quads
    if not welded:
        mesh = mesh[0][quads.ravel()], np.arange(quads.size).reshape(-1, 4)
    for call in gm.Solid, gm.Surface, ON_DOMAINS["transport"]:
        with pytest.raises(ValueError, match="quads"):
            call(mesh)


def test_a_scene_is_flattened_in_the_order_of_to_mesh_without_its_textures():
    scene = trimesh.Scene({"card": card(), "dots": trimesh.PointCloud(SITES), "ball": BALL})
    mirror = trimesh.transformations.reflection_matrix([3, 0, 0], [1, 2, 3])
    scene.graph.update("image", matrix=mirror, geometry="card")
    wanted = scene.to_mesh()
    flat = flattened(scene)
    assert_array_equal(flat.vertices, wanted.vertices)
    assert_array_equal(flat.faces, wanted.faces)
    assert flattened(trimesh.Scene(card())).visual.kind is None
