"""Textures, labels and data through `remesh`, read back by trimesh and meshio."""

from pathlib import Path

import meshio
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from textured import assert_looks_like_floor, assert_uvs_of_tube, floor, picture, sheet, tube

import geomot as gm
from geomot._io.meshes import read_surface
from geomot.cli.labels import find_labels, select

pytestmark = pytest.mark.native_speed

LABELS = {"msh": "gmsh:physical", "mesh": "medit:ref", "vtu": "zone"}
# Two unit squares. Both are in group 9, the right one also in 5, and the left side is line 2.
OVERLAPPING = """$MeshFormat\n4.1 0 8\n$EndMeshFormat
$PhysicalNames\n3\n1 2 "inlet"\n2 5 "rechte Hälfte"\n2 9 "all"\n$EndPhysicalNames
$Entities\n0 1 2 0\n1 0 0 0 0 1 0 1 2 0\n1 0 0 0 1 1 0 1 9 0\n2 1 0 0 2 1 0 2 9 5 0\n$EndEntities
$Nodes\n1 6 1 6\n2 1 0 6\n1\n2\n3\n4\n5\n6\n0 0 0\n1 0 0\n2 0 0\n0 1 0\n1 1 0\n2 1 0\n$EndNodes
$Elements\n3 3 1 3\n1 1 1 1\n1 4 1\n2 1 3 1\n2 1 2 5 4\n2 2 3 1\n3 2 3 6 5\n$EndElements
"""
THE_SAME_IN_VERSION_2 = """$MeshFormat\n2.2 0 8\n$EndMeshFormat
$PhysicalNames\n3\n1 2 "inlet"\n2 5 "rechte Hälfte"\n2 9 "all"\n$EndPhysicalNames
$Nodes\n6\n1 0 0 0\n2 1 0 0\n3 2 0 0\n4 0 1 0\n5 1 1 0\n6 2 1 0\n$EndNodes
$Elements\n4\n1 1 2 2 1 4 1\n2 3 2 9 1 1 2 5 4\n3 3 2 9 2 2 3 6 5\n4 3 2 5 2 2 3 6 5\n$EndElements
"""


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def write_tube_obj(library="a.mtl", image="a.jpg"):
    mesh = tube()
    lines = [f"mtllib {library}", "usemtl old wood"]
    lines += [f"v {x} {y} {z}" for x, y, z in mesh.vertices]
    lines += [f"vt {u} {v}" for u, v in mesh.visual.uv]
    lines += ["f " + " ".join(f"{k}/{k}" for k in face) for face in mesh.faces + 1]
    Path("a.obj").write_text("\n".join(lines) + "\n")
    statements = f"newmtl old wood\nd 0.5\nmap_Kd {image}\nmap_Bump -bm 2 bumps.png\n"
    Path(library).write_text(statements)
    picture().save(image)
    Image.linear_gradient("L").save("bumps.png")


def zone(points):
    return np.where(points[:, 1] > points[:, 0], 7, 0) + 2 * (points[:, 0] > 0.75)


def write_zones(name, **cell_data):
    mesh = sheet()
    cell_data[LABELS[name.split(".")[1]]] = zone(mesh.triangles_center)
    if name.endswith("msh"):
        cell_data["gmsh:geometrical"] = 1 + zone(mesh.triangles_center)
    point_data = {"height": mesh.vertices[:, 1]} if name.endswith("vtu") else {}
    data = {key: [values] for key, values in cell_data.items()}
    written = meshio.Mesh(mesh.vertices, [("triangle", mesh.faces)], point_data, data)
    written.write(name, "gmsh22" if name.endswith("msh") else None)


@pytest.mark.parametrize("suffix", ["glb", "obj"])
def test_several_materials_and_their_tiles(suffix, notes):
    floor().export("a.glb")
    said = notes(f"remesh a.glb b.{suffix} --vertices 300")
    assert said == f"Note: left out of b.{suffix}: its division into objects\n"
    scene = trimesh.load_scene(f"b.{suffix}")
    assert_looks_like_floor(scene.dump())
    assert {each.visual.material.name for each in scene.dump()} == {"tiles", "rug", "paint"}


@pytest.mark.parametrize("suffix", ["glb", "obj"])
def test_a_seam_and_a_jpeg_that_is_not_encoded_again(suffix, notes):
    write_tube_obj()
    said = notes(f"remesh a.obj b.{suffix} --vertices 300")
    new = trimesh.load_mesh(f"b.{suffix}")
    assert_uvs_of_tube(new.triangles, new.visual.uv[new.faces])
    files = contents()
    if suffix == "glb":
        assert files["a.jpg"] in files["b.glb"]
        assert new.visual.material.baseColorFactor.tolist() == [255, 255, 255, 128]
        assert "map_bump of the material 'old wood'" in said
    else:
        assert (files["b.jpg"], files["b.png"]) == (files["a.jpg"], files["bumps.png"])
        assert {"d 0.5", "map_bump -bm 2 b.png"} < set(Path("b.mtl").read_text().splitlines())
        assert files["b.obj"].count(b"\nv ") == 300


@pytest.mark.parametrize("suffix", ["glb", "obj"])
def test_normals_for_shading_are_new_and_sharp_at_creases(suffix, run):
    box = trimesh.creation.box()
    box.visual = trimesh.visual.TextureVisuals(uv=box.vertices[:, :2], image=picture())
    box.export("a.glb", include_normals=True)
    run(f"remesh a.glb b.{suffix} --vertices 100")
    (new,) = trimesh.load_scene(f"b.{suffix}", process=False).geometry.values()
    assert_allclose(new.vertex_normals[new.faces[:, 0]], new.face_normals, atol=1e-5)


def test_the_files_of_an_input_are_never_replaced_and_a_second_run_changes_nothing(run):
    write_tube_obj(library="b.mtl", image="b.png")
    before = contents()
    run("remesh a.obj b.obj --vertices 100")
    after = contents()
    assert before.items() < after.items()
    assert_array_equal(trimesh.load_mesh("b.obj").visual.material.image, picture())
    run("remesh a.obj b.obj --vertices 100")
    assert contents() == after


@pytest.mark.parametrize("suffix", ["glb", "ply", "msh", "vtu", "mesh"])
def test_a_second_run_writes_the_same_bytes(suffix, run):
    floor().export("a.glb")
    for name in "b", "c":
        run(f"remesh a.glb {name}.{suffix} --vertices 100")
    assert Path(f"b.{suffix}").read_bytes() == Path(f"c.{suffix}").read_bytes()


def test_what_is_missing_or_not_held_is_named(notes):
    write_tube_obj()
    assert "its textures, which a .glb or .obj would keep" in notes(
        "remesh a.obj b.stl --vertices 99"
    )
    Path("a.jpg").unlink()
    assert "missing: 'a.jpg'" in notes("remesh a.obj b.obj --vertices 99")
    notes("remesh a.obj c.obj --vertices 99 --no-textures")
    assert "vt " not in Path("c.obj").read_text()
    write_zones("a.vtu")
    assert "the vertex data 'height'; the face data 'zone'" in notes(
        "remesh a.vtu b.off --vertices 99"
    )


@pytest.mark.parametrize("suffix", ["ply", "off", "glb"])
def test_face_colours_keep_their_borders(suffix, run):
    mesh = sheet()
    mesh.visual.face_colors = np.uint8(20 * zone(mesh.triangles_center)[:, None] + [9, 9, 9])
    mesh.export("a.ply")
    run(f"remesh a.ply b.{suffix} --vertices 150")
    new = gm.read_mesh(f"b.{suffix}")
    assert_array_equal(new.visual.face_colors[:, 0], 20 * zone(new.triangles_center) + 9)


@pytest.mark.parametrize("written", LABELS)
@pytest.mark.parametrize("given", LABELS)
def test_labels_keep_their_areas_between_any_two_formats(given, written, run):
    write_zones(f"a.{given}")
    run(f"remesh a.{given} b.{written} --vertices 150")
    new = meshio.read(f"b.{written}", "gmsh" if written == "msh" else None)
    mesh = trimesh.Trimesh(new.points, new.cells[0].data, process=False)
    (labels,) = new.cell_data[LABELS[given if written == "vtu" else written]]
    assert len(new.points) == 150
    assert_array_equal(labels, zone(mesh.triangles_center))
    areas = np.bincount(labels, mesh.area_faces)[[0, 2, 7, 9]]
    assert_allclose(areas, np.array([9, 7, 15, 1]) / 32)


@pytest.mark.parametrize("text", [OVERLAPPING, THE_SAME_IN_VERSION_2], ids=["4.1", "2.2"])
def test_groups_that_overlap_and_their_names(text, notes):
    Path("a.msh").write_text(text, encoding="utf-8")
    assert notes("remesh a.msh b.msh --vertices 100") == ""
    new = meshio.read("b.msh", "gmsh")
    for name, area in ("all", 2), ("rechte Hälfte", 1):
        faces = new.cells_dict["triangle"][new.cell_sets_dict[name]["triangle"]]
        assert_allclose(trimesh.Trimesh(new.points, faces).area, area)
        assert new.points[faces, 0].min() == 2 - area
    steps = np.diff(new.points[new.cells_dict["line"][new.cell_sets_dict["inlet"]["line"]]], axis=1)
    assert_allclose([steps.sum(axis=(0, 1)), -abs(steps).sum(axis=(0, 1))], [[0, -1, 0]] * 2)
    said = notes("remesh a.msh b.mesh --vertices 100")
    assert "'gmsh:physical_2'" in said
    assert "'rechte Hälfte' (5)" in said
    assert "'rechte Hälfte'" not in notes("remesh b.msh c.msh --vertices 50")


@pytest.mark.parametrize("count", [25, 400])
def test_labelled_lines_on_the_border_and_within(count, run):
    """Line 1 runs round a corner of the square, line 2 goes on from it, and line 3 is a loop."""
    mesh = sheet()
    paths = {
        1: [*range(0, 72, 9), *range(72, 76)],
        2: range(75, 79),
        3: [20, 29, 38, 47, 48, 49, 50, 41, 32, 23, 22, 21, 20],
    }
    lines = np.concatenate([np.c_[path[:-1], path[1:]] for path in paths.values()])
    references = np.repeat(list(paths), [len(path) - 1 for path in paths.values()])
    cells = [("line", lines), ("triangle", mesh.faces)]
    meshio.Mesh(mesh.vertices, cells, {}, {"medit:ref": [references, [4] * 128]}).write("a.mesh")
    run(f"remesh a.mesh b.mesh --vertices {count}")
    new = meshio.read("b.mesh")
    edges = new.cells_dict["line"]
    lengths = np.linalg.norm(np.diff(new.points[edges], axis=1), axis=(1, 2))
    labels = new.cell_data_dict["medit:ref"]["line"]
    assert_allclose(np.bincount(labels, lengths)[1:], np.array([11, 3, 12]) / 8)
    assert set(edges[labels == 3, 0]) == set(edges[labels == 3, 1])


def test_data_pass_through_and_ids_are_no_labels(notes):
    title = "é <id>"
    write_zones("a.vtu", **{"&#233; &lt;id&gt;": np.arange(128), "flux": np.full((128, 3), 0.5)})
    assert f"only --labels would keep: {title!r}" in notes("remesh a.vtu b.vtu --vertices 40")
    new = meshio.read("b.vtu")
    assert_allclose(new.point_data["height"], new.points[:, 1], atol=1e-9)
    assert_array_equal(new.cell_data["flux"][0], np.full((len(new.cells[0]), 3), 0.5))
    assert new.cell_data[title][0].dtype == np.int64
    notes("remesh b.vtu c.ply --vertices 8 --labels none")
    mesh = gm.read_mesh("c.ply")
    assert_allclose(mesh.vertex_attributes["height"], mesh.vertices[:, 1], atol=1e-9)
    assert set(mesh.face_attributes) == {"zone", "__<id>", "flux_0", "flux_1", "flux_2"}


def test_meshio_reads_the_labels_of_a_ply_file(run):
    write_zones("a.vtu")
    run("remesh a.vtu b.ply --vertices 50")
    new = meshio.read("b.ply")
    assert_array_equal(new.cell_data["zone"][0], zone(new.points[new.cells[0].data].mean(axis=1)))


def test_a_face_without_uvs_does_not_cost_the_others_theirs(run):
    write_tube_obj()
    with Path("a.obj").open("a") as file:
        file.write("v 0 0 3\nv 1 0 3\nv 0 1 3\nf -3 -2 -1\n")
    run("remesh a.obj b.obj --vertices 300")
    new = trimesh.load_mesh("b.obj")
    faces = new.faces[new.triangles_center[:, 2] < 2]
    assert_uvs_of_tube(new.vertices[faces], new.visual.uv[faces])


def test_groups_and_materials_are_selected_by_name_or_number():
    Path("a.msh").write_text(OVERLAPPING, encoding="utf-8")
    floor().export("a.glb")
    for name, wanted, squares in (
        ("a.msh", ["rechte Hälfte"], [1]),
        ("a.msh", ["9"], [0, 1]),
        ("a.glb", ["tiles", "paint"], [0, 2]),
    ):
        surface = read_surface(Path(name))
        xs = surface.vertices[surface.faces, 0].mean(axis=1)
        assert_array_equal(select(surface, find_labels(surface), wanted), np.isin(xs // 1, squares))
    with pytest.raises(ValueError, match=r"--only-label is 'roof'.*\d \(rug\)"):
        select(surface, ["material"], ["roof"])


def test_materials_become_named_groups(run):
    floor().export("a.glb")
    run("remesh a.glb b.msh --vertices 100")
    new = meshio.read("b.msh", "gmsh")
    squares = new.points[new.cells[0].data, 0].mean(axis=1).astype(int)
    tags = np.array([new.field_data[name][0] for name in ("tiles", "rug", "paint")])
    assert_array_equal(new.cell_data["gmsh:physical"][0], tags[squares])
