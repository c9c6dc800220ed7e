"""Textures, colours and attributes, through `remesh` and back to trimesh."""

import io
import pickle

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from textured import assert_looks_like_floor, assert_uvs_of_tube, floor, picture, sheet, tube
from trimesh.visual import TextureVisuals

import geomot as gm
from geomot.remeshing.appearance import Appearance


def seam_points(mesh):
    """The places where corners have different keys."""
    keys = Appearance.of(mesh).corner_keys.ravel()
    flat = mesh.to_mesh() if isinstance(mesh, trimesh.Scene) else mesh
    rows = np.unique(np.c_[flat.triangles.reshape(-1, 3).round(9) + 0.0, keys], axis=0)
    places, counts = np.unique(rows[:, :3], axis=0, return_counts=True)
    return places[counts > 1]


def test_only_jumps_of_uvs_and_materials_are_seams():
    for plain in sheet(), (sheet().vertices, sheet().faces), gm.Surface(sheet()):
        assert Appearance.of(plain).corner_keys is None
    loose = tube()
    loose.unmerge_vertices()
    loose.visual.uv = loose.visual.uv + np.random.default_rng(0).uniform(0, 1e-9, (3456, 2))
    for mesh in tube(), loose:
        assert_array_equal(seam_points(mesh)[:, :2], [[1, 0]] * 25)
    assert_array_equal(seam_points(floor())[:, 0], [1] * 9 + [2] * 9)


def test_a_texture_stays_in_place_and_only_its_seam_is_split():
    result = pickle.loads(pickle.dumps(gm.remesh(tube(), 400)))
    mesh = result.to_trimesh()
    assert_uvs_of_tube(mesh.triangles, mesh.visual.uv[mesh.faces])
    assert_array_equal(mesh.visual.material.image, picture())
    assert_array_equal(mesh.triangles, result.vertices[result.faces])
    assert_array_equal(mesh.vertices[:400], result.vertices)
    on_seam = np.isclose(result.vertices[:, :2], [1, 0], atol=1e-9).all(axis=1)
    assert_array_equal(mesh.vertices[400:], result.vertices[on_seam])


def test_uvs_by_corner_as_read_mesh_keeps_them(tmp_path):
    mesh = tube()
    lines = [f"v {x} {y} {z}" for x, y, z in mesh.vertices[:600]]
    lines += [f"vt {u} {v}" for u, v in mesh.visual.uv]
    lines += ["f " + " ".join(f"{k % 600 + 1}/{k + 1}" for k in face) for face in mesh.faces]
    (tmp_path / "a.obj").write_text("\n".join(lines) + "\n")
    new = gm.remesh(gm.read_mesh(tmp_path / "a.obj"), 300).to_trimesh()
    assert_uvs_of_tube(new.triangles, new.visual.uv[new.faces])
    assert_uvs_of_tube(new.triangles, new.face_attributes["texcoord"].reshape(-1, 3, 2))


def test_each_double_of_a_vertex_has_the_values_of_its_own_side():
    mesh = tube()
    mesh.vertex_attributes["u"] = mesh.visual.uv[:, 0].copy()
    mesh.visual.vertex_attributes["color"] = np.uint8(240 * mesh.visual.uv[:, [0, 0, 0]] + 0.5)
    new = gm.remesh(mesh, 300).to_trimesh()
    assert_allclose(new.vertex_attributes["u"], new.visual.uv[:, 0], atol=1e-5)
    assert_allclose(new.visual.vertex_attributes["color"][:, 0], 240 * new.visual.uv[:, 0], atol=1)


def test_several_materials_stay_where_they_were_with_their_tiles():
    result = gm.remesh(floor(), 500)
    assert_looks_like_floor(result.to_scene().dump())
    mesh = result.to_trimesh()
    names = np.array([material.name for material in mesh.metadata["materials"]])
    wanted = np.array(["tiles", "rug", "paint"])[mesh.triangles_center[:, 0].astype(int)]
    assert_array_equal(names[mesh.face_attributes["material"]], wanted)
    assert_looks_like_floor([trimesh.load_mesh(io.BytesIO(mesh.export(file_type="glb")), "glb")])
    again = gm.remesh(mesh, 300).to_scene()
    assert sorted(again.geometry) == ["paint", "rug", "tiles"]
    assert_looks_like_floor(again.dump())


def test_thousands_of_repeats_make_an_atlas_of_bounded_size():
    scene = floor()
    next(iter(scene.geometry.values())).visual.uv *= [1e6, 1]
    assert max(gm.remesh(scene, 100).to_trimesh().visual.material.baseColorTexture.size) < 5000


def test_colours_of_the_parts_of_a_scene():
    parts = [trimesh.creation.box().apply_translation([x, 0, 0]) for x in (-2, 2)]
    parts[0].visual.face_colors = [200, 0, 0, 255]
    parts[1].visual.vertex_colors = [0, 0, 200, 255]
    new = gm.remesh(trimesh.Scene(parts), 100).to_trimesh()
    wanted = np.where(new.vertices[:, :1] < 0, [200, 0, 0, 255], [0, 0, 200, 255])
    assert_array_equal(new.visual.vertex_colors, wanted)


@pytest.mark.parametrize("name", ["side", "material", "color", "texcoord"])
def test_face_colours_and_attributes_of_any_name(name):
    box = trimesh.creation.box()
    box.visual.face_colors = np.uint8(100 + 100 * box.face_normals)
    box.face_attributes[name] = np.array(list("xyz"))[abs(box.face_normals).argmax(axis=1)]
    box.vertex_attributes[name] = box.vertices[:, 2].tolist()
    box.units = "mm"
    new = gm.remesh(box, 100).to_trimesh()
    assert_array_equal(new.visual.face_colors[:, :3], np.rint(100 + 100 * new.face_normals))
    wanted = np.array(list("xyz"))[abs(new.face_normals).argmax(axis=1)]
    assert_array_equal(new.face_attributes[name], wanted)
    assert_allclose(new.vertex_attributes[name], new.vertices[:, 2], atol=1e-9)
    assert (len(new.vertices), new.units) == (100, "mm")


@pytest.mark.parametrize("sign", [1, -1])
def test_stored_normals_are_those_of_the_new_mesh(sign):
    """On a cube, blended normals would bulge."""
    box = trimesh.creation.box()
    box.vertex_attributes.update(zip(["nx", "ny", "nz"], sign * box.vertex_normals.T, strict=True))
    ball = trimesh.creation.icosphere(3)
    ball.face_attributes["Normals"] = sign * ball.face_normals
    new = gm.remesh(box, 150).to_trimesh()
    is_on_top = (new.vertices[:, 2] > 0.49) & (abs(new.vertices[:, :2]) < 0.49).all(axis=1)
    assert_allclose(new.vertex_attributes["nz"][is_on_top], sign)
    new = gm.remesh(ball, 50).to_trimesh()
    assert_allclose(new.face_attributes["Normals"], sign * new.face_normals, atol=1e-9)


def test_what_cannot_be_carried_is_named():
    box = trimesh.creation.box()
    box.vertex_attributes["short"] = [1, 2]
    box.face_attributes["stress"] = np.ones((12, 3))
    other = trimesh.creation.box().apply_translation([3, 0, 0])
    other.face_attributes["stress"] = np.ones((12, 6))
    result = gm.remesh(
        trimesh.Scene({"a": box, "b": other, "dots": trimesh.PointCloud(np.eye(3))}), 60
    )
    with pytest.warns(UserWarning, match=r"'short'.*'stress'.*'dots'"):
        result.to_trimesh()


def test_later_changes_to_the_input_or_an_output_do_not_reach_the_result():
    mesh = tube()
    mesh.face_attributes["part"] = np.ones(len(mesh.faces), dtype=int)
    result = gm.remesh(mesh, 300)
    for changed in mesh, result.to_trimesh():
        changed.visual.material.image = None
        changed.visual.uv[:] = 0
        changed.face_attributes["part"][:] = 7
    new = result.to_trimesh()
    assert_array_equal(new.visual.material.image, picture())
    assert_uvs_of_tube(new.triangles, new.visual.uv[new.faces])
    assert (new.face_attributes["part"] == 1).all()


def test_a_texture_that_is_set_after_reading_overrules_the_file(tmp_path):
    floor().export(tmp_path / "a.glb")
    mesh = gm.read_mesh(tmp_path / "a.glb")
    mesh.visual = TextureVisuals(uv=mesh.vertices[:, :2] / 3, image=picture())
    new = gm.remesh(mesh, 100).to_trimesh()
    assert_allclose(new.visual.uv, new.vertices[:, :2] / 3, atol=1e-9)
    assert len(new.vertices) == 100
