"""Mesh files through the commands."""

from pathlib import Path

import meshio
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

pytestmark = pytest.mark.native_speed


@pytest.mark.parametrize("name", ["a.OBJ", "a.ply", "a.off", "a.glb", "a.vtu", "a.mesh"])
def test_meshes(name, run):
    box = trimesh.creation.box([1, 2, 3])
    if name in ("a.vtu", "a.mesh"):
        meshio.Mesh(box.vertices, [("triangle", box.faces)]).write(name)
    else:
        box.export(name, file_type=name[2:].lower())
    run(f"remesh {name} out.stl --vertices 100")
    assert_allclose(trimesh.load_mesh("out.stl").volume, 6, rtol=1e-6)


@pytest.mark.parametrize(
    "faces",
    ["f 1 2 3 4", "f 3/1 2/1 1/1 4/1", "usemtl a\nf 1/1 2/1 4/1\nusemtl b\nf -4//1 -3//1 -2//1"],
)
def test_concave_faces_materials_and_a_bom_in_obj_files(faces, run):
    Path("a.obj").write_text(
        f"\ufeffv 2 0 0\nv .5 .5 0\nv 0 2 0\nv 0 0 0\nv 9 9 9\nvt 0 0\n{faces}", "utf-8"
    )
    run("remesh a.obj out.off --vertices 40")
    assert_allclose(trimesh.load_mesh("out.off").area, 1)
    np.save("a.npy", [1, 0, 0, 0, 0])
    np.save("b.npy", [0, 0, 0, 1, 0])
    assert_allclose(run("w1 a.npy b.npy --mesh a.obj")["distance"], 2, rtol=1e-3)


def test_a_mesh_far_from_the_origin_keeps_its_digits_and_colours(run, refusal):
    ball = trimesh.creation.icosphere(2).apply_translation([5e5, 5e6, 0])
    ball.visual.vertex_colors = [200, 30, 10, 255]
    ball.export("a.obj")
    reported = run("remesh a.obj out.ply --vertices 100")["min_angle"]
    even = trimesh.load_mesh("out.ply")
    assert_allclose(np.degrees(even.face_angles.min()), reported, rtol=1e-6)
    assert (even.visual.vertex_colors == [200, 30, 10, 255]).all()
    assert "write a .ply" in refusal("remesh a.obj out.stl --vertices 100")


def test_a_file_with_faces_and_tetrahedra_is_a_surface_or_a_solid(run):
    """The one face is the base of the tetrahedron."""
    vertices = 6 * np.r_[np.zeros((1, 3)), np.eye(3)]
    meshio.Mesh(vertices, [("triangle", [[0, 1, 2]]), ("tetra", [[0, 1, 2, 3]])]).write("a.vtu")
    run("remesh a.vtu out.ply --vertices 30")
    assert_allclose(trimesh.load_mesh("out.ply").area, 18)
    np.save("a.npy", [1, 0, 0, 0])
    np.save("b.npy", [0, 1, 0, 0])
    assert_allclose(run("w1 a.npy b.npy --mesh a.vtu")["distance"], 6, rtol=1e-3)
    Path("site.csv").write_text("x,y,z\n1,1,1\n")
    assert_allclose(run("cells site.csv out.vtu --domain a.vtu")["max_volume"], 36)
