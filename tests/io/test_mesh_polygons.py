"""OBJ, PLY and OFF files as users save them, and what is written back."""

import io
import struct
from pathlib import Path

import meshio
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import geomot as gm
from geomot._io.mesh_writers import write_mesh
from geomot._io.visuals import surface_of

SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
CORNERS = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n"
RED, BLUE, WHITE = [255, 0, 0, 255], [0, 0, 255, 255], [255] * 4


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return gm.read_mesh(name)


def ply(body, faces=1, vertices=4, encoding="ascii", on_vertex="", on_face="", top=""):
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    return (
        f"ply\nformat {encoding} 1.0\n{top}element vertex {vertices}\n{axes}{on_vertex}"
        f"element face {faces}\nproperty list uchar int vertex_indices\n{on_face}end_header\n{body}"
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.obj", SQUARE + "f 1 2 3 4"),
        ("a.obj", "f 1 2 3 4\n" + SQUARE),
        ("a.obj", SQUARE + "f 1 2\nf 1 2 3 4\nf 2 3\n"),
        ("a.obj", "// exported\n//by hand\n" + SQUARE + "f 1 2 3 4\n\0\0\0"),
        ("a.obj", SQUARE + "vt\nf 1/1 2/1 3/1 4/1\n"),
        (
            "a.ply",
            ply(CORNERS + "4 0 1 2 3 7\n", on_face="property float Number of returns\n"),
        ),
        ("a.obj", SQUARE + "vn 0 0 1\nf 1//1 2// 3/ 4\nl 1 2\nvp 0.5\nshadow_obj a.obj\n"),
        ("a.obj", SQUARE + "o C:\\\nf 1 2 3 3\nf 1 2 3\n# C:\\\nf 1 1 1 1\n\x1a"),
        ("a.obj", "v 0 0 0 1\nv 1e0 0 0 1\nv +1 1. 0 1\nv 0 1 -0 1\nf 1/7 2/7 3/7 4/7\n"),
        ("a.obj", "v 0 0\nv 1 0\nv 1 1\nv 0 1\nf 1 2 3 4\n"),
        ("a.off", f"OFF4 1 0\n{CORNERS}4 0 1 2 3"),
        ("a.off", f"4 3 0\n{CORNERS}1 0\n2 0 1\n4 0 1 2 3\n"),
        ("a.off", f"OFF\n4 1 2\n{CORNERS}4 0 1 2 3\n0 1\n1 2\n"),
        ("a.off", "4OFF\n4 1 0\n0 0 0 1\n2 0 0 2\n3 3 0 3\n0 1 0 1\n4 0 1 2 3\n"),
        ("a.off", "nOFF\n2\n4 1 0\n0 0\n1 0\n1 1\n0 1\n4 0 1 2 3\n"),
        ("a.ply", ply(CORNERS + "4 0 1 2 3", top="Made by a scanner\nelement none 999999999999\n")),
        ("a.ply", ply(CORNERS + "5 0 1 3 2 -1\n").replace("face", "tristrips")),
    ],
)
def test_a_square_in_many_spellings(name, content):
    mesh = read(name, content)
    assert_array_equal(mesh.vertices, np.loadtxt(io.StringIO(CORNERS)))
    assert_allclose(mesh.triangles_cross, [[0, 0, 1]] * 2)


def binary_ply(faces, rows):
    header = ply("", faces, encoding="binary_little_endian").encode()
    return header + np.loadtxt(io.StringIO(CORNERS), "<f4").tobytes() + rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.obj", SQUARE, "no faces"),
        ("a.obj", SQUARE + "f 1 2 3\nf 1 3", "line 6 is 'f 1 3'"),
        ("a.obj", SQUARE + "f 1/1 2/1 3", "cut short"),
        ("a.obj", SQUARE + "f 1 2 \\\n3\nf 1 2 5\n", "line 7 .* not there"),
        ("a.obj", SQUARE + "f 0 1 2\n", "counted from 1"),
        ("a.obj", SQUARE + "f -5 1 2\nv 2 2 2\n", "not there"),
        ("a.obj", SQUARE + "f 1 2 3\nf 1 2 /3\n", "line 6"),
        ("a.obj", SQUARE + "f 1 2 3.5\n", "line 5"),
        ("a.obj", SQUARE + "v 0,5 1 1\nf 1 2 3\n", "line 5 .* a point for decimals"),
        ("a.obj", SQUARE + "v 1 1\nf 1 2 3\n", "x, y and z"),
        ("a.obj", SQUARE + "v nan 1 1\nf 1 2 3\n", "vertex 4 is"),
        ("a.obj", "v1 1 1\n" + SQUARE + "f 1 2 3\n", "line 1"),
        ("a.obj", SQUARE + "f 1 2 3\nsurf 0 1 0 1 1 2 3 4\n", "polygon mesh"),
        ("a.obj", SQUARE + "f 1 2 3\0\0\0\0", "zero bytes"),
        pytest.param("a.obj", SQUARE + "f 1 2 3\n" + "\0" * 5000, "zero bytes", id="unwritten"),
        ("a.obj", SQUARE + "f 1 3 2 4\n", "face 0 crosses itself"),
        pytest.param("a.obj", SQUARE + "f" + " 1 2 3" * 6667, "20,001 corners", id="huge face"),
        ("a.off", f"OFF\n4 2 0\n{CORNERS}3 0 1 2\n", "cut short"),
        ("a.off", f"OFF\n4 1 0\n{CORNERS}3 0 1 2\n3 0 2 3\n", "only 1 faces"),
        ("a.off", f"OFF\n4 1 0\n{CORNERS}3 0 1 -1\n", "vertex -1"),
        ("a.off", f"OFF\n4 1 0\n{CORNERS}3 0 1 2.5\n", "vertex 2.5"),
        ("a.off", f"OFF\n4 1 0\n{CORNERS}{10**18} 0 1 2\n", "line 7"),
        ("a.off", f"OFF\n{10**30} {10**12} 0\n{CORNERS}", "cut short"),
        ("a.off", "OFF BINARY\n\0\0\0\4", "save it as text"),
        ("a.ply", ply(CORNERS + "3 0 1 2\n", faces=10**15), "cut short"),
        ("a.ply", ply(CORNERS + "3 0 1 2\n3 0 2 3\n"), "fewer lines"),
        ("a.ply", ply(CORNERS + "3 0 1 2 3\n"), "line 14"),
        ("a.ply", ply(CORNERS + "3 0 1 4\n"), "vertex 4"),
        ("a.ply", ply(CORNERS, faces=0), "no faces"),
        ("a.ply", binary_ply(10**15, struct.pack("<B3i", 3, 0, 1, 2)), "cut short"),
        ("a.ply", binary_ply(1, struct.pack("<B3i", 255, 0, 1, 2)), "cut short"),
        ("a.ply", binary_ply(1, 2 * struct.pack("<B3i", 3, 0, 1, 2)), "13 more bytes"),
    ],
)
def test_refusals_name_their_cause(name, content, message):
    with pytest.raises(ValueError, match=f"{name} cannot be read: .*{message}"):
        read(name, content)


@pytest.mark.parametrize("suffix", ["off", "ply"])
def test_a_cut_within_the_last_number_is_told_from_a_missing_line_end(suffix):
    ball = trimesh.creation.icosphere(2)
    options = {"encoding": "ascii"} if suffix == "ply" else {}
    ball.export(f"a.{suffix}", **options)
    whole = Path(f"a.{suffix}").read_bytes().rstrip()
    assert_array_equal(read(f"a.{suffix}", whole).faces, ball.faces)
    with pytest.raises(ValueError, match="cut short"):
        read(f"a.{suffix}", whole[:-1])


def test_a_cut_within_the_last_number_of_faces_that_share_no_vertices():
    faces = "4 0 1 2 3\n4 4 5 6 7\n4 8 9 10 11"
    whole = ply(3 * CORNERS + faces, faces=3, vertices=12)
    assert read("a.ply", whole).area == 3
    with pytest.raises(ValueError, match="cut short"):
        read("a.ply", whole[:-1])


@pytest.mark.parametrize("scale", [1e-40, 1, 1e40])
@pytest.mark.parametrize("first", range(6))
def test_a_warped_concave_face_covers_its_outline(first, scale):
    ell = np.array([[2, 1, 0], [1, 1, 0.1], [1, 2, 0], [0, 2, 0.1], [0, 0, 0], [2, 0, 0.1]]) * scale
    rows = "".join("v {} {} {}\n".format(*vertex) for vertex in np.roll(ell, first, axis=0))
    shadows = read("a.obj", rows + "f 1 2 3 4 5 6\n").triangles_cross[:, 2] / 2 / scale**2
    assert shadows.min() > -1e-12
    assert_allclose(shadows.sum(), 3)


def test_a_face_with_a_hole_that_a_slit_joins_to_its_rim():
    hole = "v .25 .25 0\nv .75 .25 0\nv .75 .75 0\nv .25 .75 0\n"
    assert_allclose(read("a.obj", SQUARE + hole + "f 1 2 3 4 1 5 8 7 6 5\n").area, 0.75)


TEXTURED = SQUARE + "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nmtllib my look.mtl\nusemtl Größe #1\n"


def test_a_texture_is_shown_when_no_vertex_needs_two_uvs():
    Path("maps").mkdir()
    Image.new("RGB", (2, 2), "red").save("maps/red one.png")
    library = "newmtl Größe #1\nKd 0.5\nmap_Kd -s 1 1 1 -clamp on maps\\red one.png\n"
    Path("my look.mtl").write_text(library, "cp1252")
    mesh = read("a.obj", TEXTURED + "f 1/1 2/2 3/3 4/4\n")
    assert_array_equal(mesh.visual.uv, mesh.vertices[:, :2])
    assert mesh.visual.material.image.getpixel((0, 0)) == (255, 0, 0)
    assert mesh.metadata["missing_files"] == []

    seamed = read("a.obj", TEXTURED + "f 1/1 2/2 3/3\nf 1/4 3/3 4\n")
    assert (len(seamed.vertices), seamed.visual.kind) == (4, None)
    uvs = [[0, 0, 1, 0, 1, 1], [0, 1, 1, 1, np.nan, np.nan]]
    assert_array_equal(seamed.face_attributes["texcoord"], uvs)
    assert seamed.metadata["materials"][0].image.size == (2, 2)


def test_plain_materials_colour_their_faces():
    Path("a.mtl").write_text("newmtl Material #1\nKd 1 0 0\n")
    Path("b.mtl").write_text("newmtl Material #2\nKd 0 0 1\n")
    faces = "f 1 2 3\nusemtl Material #2\nf 1 2 3 4\nusemtl Material #1\nf 1 3 4\n"
    mesh = read("a.obj", "mtllib a.mtl b.mtl\n" + SQUARE + faces)
    assert mesh.face_attributes["material"].tolist() == [-1, 0, 0, 1]
    assert mesh.visual.face_colors.tolist() == [WHITE, BLUE, BLUE, RED]


@pytest.mark.parametrize("library", ["absent.mtl", "../outside.mtl", "x" * 300])
def test_a_library_that_is_missing_or_outside_the_folder_is_listed(library):
    Path("inner").mkdir()
    Path("outside.mtl").write_text("newmtl a\nKd 1 0 0\n")
    mesh = read("inner/a.obj", f"mtllib {library}\n{SQUARE}usemtl a\nf 1 2 3 4\n")
    assert (mesh.area, mesh.visual.kind, mesh.metadata["missing_files"]) == (1, None, [library])


def test_properties_and_images_of_a_ply_file():
    Image.new("RGB", (3, 3)).save("b.png")
    rows = "".join(f"{row} {row[:3]} {k}.5\n" for k, row in enumerate(CORNERS.splitlines()))
    text = ply(
        rows + "4 0 1 2 3 1 -7 2 8 9\n3 0 1 2 0 5 1 6\n",
        faces=2,
        top="comment TextureFile a.png\ncomment TextureFile b.png\n",
        on_vertex="property float s\nproperty float t\nproperty float quality\n",
        on_face="property int texnumber\nproperty short label\nproperty list uchar int tags\n",
    )
    mesh = read("a.ply", text)
    assert mesh.vertex_attributes["quality"].tolist() == [0.5, 1.5, 2.5, 3.5]
    assert mesh.face_attributes["label"].tolist() == [-7, -7, 5]
    assert [list(tags) for tags in mesh.face_attributes["tags"]] == [[8, 9], [8, 9], [6]]
    assert mesh.face_attributes["material"].tolist() == [1, 1, 0]
    assert_array_equal(mesh.face_attributes["texcoord"], mesh.triangles[..., :2].reshape(-1, 6))
    assert mesh.metadata["materials"][1].image.size == (3, 3)
    assert mesh.metadata["missing_files"] == ["a.png"]


@pytest.mark.parametrize("red", ["255 0 0", "1.0 0 0", "1 0 0 1"])
def test_colours_of_faces_in_off_files(red):
    mesh = read("a.off", f"OFF\n4 2 0\n{CORNERS}3 0 1 2 {red}\n3 0 2 3\n")
    assert mesh.visual.face_colors.tolist() == [RED, WHITE]


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".stl", ".off", ".glb"])
def test_written_meshes_repeat_and_other_libraries_read_them(suffix):
    for name in "first", "second":
        ball = trimesh.creation.icosphere(1)
        ball.visual.vertex_colors = np.arange(4 * 42).reshape(-1, 4) | [0, 0, 0, 255]
        write_mesh(Path(name + suffix), surface_of(ball))
    assert Path("first" + suffix).read_bytes() == Path("second" + suffix).read_bytes()
    found = trimesh.load_mesh("first" + suffix, process=False)
    rounding = 1e-7 if suffix in (".stl", ".glb") else 0
    assert_allclose(found.triangles, ball.triangles, rtol=0, atol=rounding)
    if suffix != ".stl":
        colours = gm.read_mesh("first" + suffix).visual.vertex_colors
        assert_array_equal(colours, ball.visual.vertex_colors)
    if suffix == ".ply":
        assert_array_equal(meshio.read("first.ply").points, ball.vertices)


@pytest.mark.parametrize("suffix", ["geojson", "svg", "vtu", "ply", "obj"])
def test_saved_cells_repeat(suffix):
    for name in "first", "second":
        gm.power_diagram(gm.Box([0, 0], [1, 1]), [[0, 0], [1, 0.3]]).save(f"{name}.{suffix}")
    assert Path(f"first.{suffix}").read_bytes() == Path(f"second.{suffix}").read_bytes()
