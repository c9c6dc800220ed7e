"""Scenes, finite-element files and archives."""

import base64
import bz2
import json
import re
import zipfile
import zlib
from itertools import permutations
from pathlib import Path

import meshio
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

import geomot as gm
from geomot._io import meshes, reading

MANUAL = Path(__file__).parents[2] / "docs" / "mesh-files.md"
BRICK = trimesh.creation.box(bounds=[[0, 0, 0], [1, 2, 3]])
SIMPLEX = np.r_[np.zeros((1, 3)), np.eye(3)]
SKIN = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name, content, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return gm.read_mesh(name, **options)


def volumes(vertices, tetrahedra):
    return np.linalg.det(vertices[tetrahedra[:, 1:]] - vertices[tetrahedra[:, :1]]) / 6


def test_paths(monkeypatch):
    with pytest.raises(FileNotFoundError, match=r"none\.ply"):
        gm.read_mesh("none.ply")
    with pytest.raises(TypeError, match="path is a Trimesh"):
        gm.read_mesh(BRICK)
    with pytest.raises(ValueError, match="save it as PLY"):
        read("a.fbx", "")
    with pytest.raises(ValueError, match=r"a\.3mf cannot be read: (?!No module)"):
        read("a.3mf", "")
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.obj", " " * 2000)
    monkeypatch.setattr(reading, "MOST_BYTES", 1000)
    for name, content in ("a.obj", " " * 2000), ("a.obj.bz2", bz2.compress(b" " * 2000)):
        with pytest.raises(ValueError, match="over the limit"):
            read(name, content)
    with pytest.raises(ValueError, match="unpacked, it is over the limit"):
        gm.read_mesh("a.zip")


def test_the_manual_lists_the_formats_that_are_read():
    table = MANUAL.read_text().split("## Formats")[1].split("##")[0]
    assert set(re.findall(r"`(\.\w+)`", table)) == {*meshes.READERS, *meshes.ARCHIVES}


@pytest.mark.parametrize(
    "suffix",
    [
        "avs",
        "bdf",
        "dato",
        "inp",
        "mdpa",
        "mesh",
        "meshb",
        "msh",
        "tec",
        "vol",
        "vtk",
        "wkt",
        "xml",
    ],
)
def test_formats_of_meshio_whole_and_cut(suffix, capsys):
    kind = "gmsh" if suffix == "msh" else None
    meshio.Mesh(BRICK.vertices, [("triangle", BRICK.faces)]).write(f"a.{suffix}", kind)
    capsys.readouterr()
    assert_array_equal(gm.read_mesh(f"a.{suffix}").triangles, BRICK.triangles)
    whole = Path(f"a.{suffix}").read_bytes()
    for part in 0, 0.1, 0.3, 0.5:
        with pytest.raises(ValueError, match="cannot be read"):
            read(f"a.{suffix}", whole[: int(part * len(whole))])
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.su2", "NDIME= 2\nNPOIN= 3\n0 0\n2 0\n0 1\nNELEM= 1\n5 0 1 2\nNMARK= 0\n"),
        ("a.ugrid", "3 1 0 0 0 0 0\n0 0 0\n2 0 0\n0 1 0\n1 2 3\n1\n"),
        ("a.f3grid", "G 1 0 0 0\nG 2 2 0 0\nG 3 0 1 0\nF T3 1 1 2 3\n"),
    ],
)
def test_one_triangle(name, content):
    assert read(name, content).triangles.tolist() == [[[0, 0, 0], [2, 0, 0], [0, 1, 0]]]


@pytest.mark.parametrize(("suffix", "message"), [("inp", "blocks of nodes"), ("tec", "zones")])
def test_a_second_part_that_meshio_would_drop_is_refused(suffix, message):
    meshio.Mesh(BRICK.vertices, [("triangle", BRICK.faces)]).write(f"a.{suffix}")
    with pytest.raises(ValueError, match=message):
        read(f"a.{suffix}", Path(f"a.{suffix}").read_bytes() * 2)


@pytest.mark.parametrize("suffix", ["vtu", "vtk", "mesh", "inp"])
def test_tetrahedra_faces_and_other_elements(suffix):
    name = f"a.{suffix}"
    meshio.Mesh(SIMPLEX, [("triangle", SKIN), ("tetra", [[0, 1, 2, 3]])]).write(name)
    vertices, tetrahedra = gm.read_mesh(name)
    assert (vertices.tolist(), tetrahedra.tolist()) == (SIMPLEX.tolist(), [[0, 1, 2, 3]])
    assert gm.read_mesh(name, surface=True).faces.tolist() == SKIN
    meshio.Mesh(BRICK.vertices, [("tetra", [[0, 1, 2, 4]]), ("hexahedron", [range(8)])]).write(name)
    with pytest.raises(ValueError, match="hexahedron elements; save it as"):
        gm.read_mesh(name)


@pytest.mark.parametrize("suffix", ["avs", "dat", "f3grid", "inp", "su2", "vtk"])
def test_tetrahedra_that_are_cut_within_their_last_number(suffix):
    points = np.vstack([SIMPLEX + shift for shift in range(4)])
    options = {"binary": False} if suffix == "vtk" else {}
    meshio.Mesh(points, [("tetra", np.arange(16).reshape(4, 4))]).write(f"a.{suffix}", **options)
    text = re.split(r"NMARK|\* ZONE GROUPS", Path(f"a.{suffix}").read_text())[0].rstrip()
    assert_allclose(abs(volumes(*read(f"a.{suffix}", text + "\n"))), [1 / 6] * 4)
    if suffix != "su2":
        assert len(read(f"a.{suffix}", text)[1]) == 4
    with pytest.raises(ValueError, match="cut short"):
        read(f"a.{suffix}", text[:-1])


def test_su2_is_held_to_its_counts():
    points = "NDIME= 2\nNPOIN= 4\n0 0\n1 0\n1 1\n0 1\n"
    elements = "NELEM= 2\n5 0 1 2\n5 0 2 3\nNMARK= 1\nMARKER_TAG= a\nMARKER_ELEMS= 1\n3 0 1"
    assert read("a.su2", points + elements).area == 1
    for end in "5 0 2 3", "MARKER_TAG":
        with pytest.raises(ValueError, match="cut short"):
            read("a.su2", points + elements.split(end)[0])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.bdf",
            "$ Gmsh\nGRID,1,0,0.,0.,0.\nGRID,2,0,2.,0.,0.\nGRID,3,0,0.,1.,0.\n"
            "CTRIA3,1,1,1,2,3\nENDDATA\n",
        ),
        (
            "a.inp",
            "*NODE\n1,0,0,0\n2,2,0,0\n3,0,1,0\n4,1,0,0\n5,1,.5,0\n6,0,.5,0\n"
            "*ELEMENT, type=CPS6, ELSET=Surface1\n1,1,2,3,4,5,6\n",
        ),
        (
            "a.msh",
            "$MeshFormat\n4 0 8\n$EndMeshFormat\n$Nodes\n1 3\n1 2 0 3\n1 0 0 0\n2 2 0 0\n3 0 1 0\n"
            "$EndNodes\n$Elements\n1 1\n1 2 2 1\n1 1 2 3\n$EndElements\n",
        ),
    ],
)
def test_the_dialects_of_gmsh(name, content):
    mesh = read(name, content)
    assert (mesh.area, mesh.bounds.tolist()) == (1, [[0, 0, 0], [2, 1, 0]])


def gmsh_2(points, elements):
    nodes = "".join(f"{k} {x} {y} {z}\n" for k, (x, y, z) in enumerate(points, 1))
    rows = "".join(f"{k} {row}\n" for k, row in enumerate(elements, 1))
    return (
        f"$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{len(points)}\n{nodes}$EndNodes\n"
        f"$Elements\n{len(elements)}\n{rows}$EndElements\n"
    )


def test_an_element_in_two_physical_groups_counts_once():
    text = gmsh_2(SIMPLEX, ["2 2 1 1 1 2 3", "4 2 1 1 1 2 3 4", "2 2 2 1 1 2 3", "4 2 2 1 1 2 3 4"])
    assert read("a.msh", text)[1].tolist() == [[0, 1, 2, 3]]
    assert gm.read_mesh("a.msh", surface=True).faces.tolist() == [[0, 1, 2]]
    with pytest.raises(ValueError, match="cut short"):
        read("a.msh", text[:-16])


def test_gmsh_4_with_only_some_elements_in_a_physical_group():
    sections = {
        "MeshFormat": "4.1 0 8",
        "PhysicalNames": '1\n3 1 "Gehäuse"',
        "Entities": "0 0 1 1\n1 0 0 0 1 1 0 0 0\n1 0 0 0 1 1 1 1 1 1 1",
        "Nodes": "1 4 1 4\n3 1 0 4\n1\n2\n3\n4\n0 0 0\n1 0 0\n0 1 0\n0 0 1",
        "Elements": "2 2 1 2\n2 1 2 1\n1 1 2 3\n3 1 4 1\n2 1 2 3 4",
    }
    text = "".join(f"${name}\n{body}\n$End{name}\n" for name, body in sections.items())
    assert_allclose(volumes(*read("a.msh", text.encode("cp1252"))), [1 / 6])


@pytest.mark.parametrize("order", list(permutations(range(4)))[::3])
def test_ten_node_tetrahedra_follow_their_curved_edges(order):
    """Pushing one mid-edge node down by h adds a pyramid over 3/4 of the base, of h / 8."""
    corners = SIMPLEX[list(order)]
    gmsh_edges = [[0, 1], [1, 2], [2, 0], [3, 0], [3, 2], [3, 1]]
    points = np.r_[corners, corners[gmsh_edges].mean(axis=1)]
    elements = ["11 2 1 1 1 2 3 4 5 6 7 8 9 10", "9 2 1 1 1 2 3 5 6 7", "8 2 1 1 1 2 5"]
    whole = volumes(corners, np.array([[0, 1, 2, 3]]))[0]
    assert_allclose(volumes(*read("a.msh", gmsh_2(points, elements))), [whole / 8] * 8)
    face = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    assert_allclose(gm.read_mesh("a.msh", surface=True).triangles_cross, [face / 4] * 4)
    points[(points == [0.5, 0, 0]).all(axis=1), 2] = -0.1
    assert_allclose(abs(volumes(*read("a.msh", gmsh_2(points, elements)))).sum(), 1 / 6 + 0.1 / 8)


@pytest.mark.parametrize(("kind", "count"), [("quad", 4), ("quad8", 8), ("quad9", 9)])
def test_quadrilaterals_use_all_their_nodes(kind, count):
    nodes = np.array([[0, 0], [2, 0], [2, 2], [0, 2], [1, 0], [2, 1], [1, 2], [0, 1], [1, 1.0]])
    meshio.Mesh(np.pad(nodes, ((0, 0), (0, 1))), [(kind, [range(count)])]).write("a.vtu")
    mesh = gm.read_mesh("a.vtu")
    assert (mesh.area, mesh.triangles_cross[:, 2].sum(), len(np.unique(mesh.faces))) == (
        4,
        8,
        count,
    )


ELL = [[2, 1, 0], [1, 1, 0], [1, 2, 0], [0, 2, 0], [0, 0, 0], [2, 0, 0]]


@pytest.mark.parametrize("encoding", ["ASCII", "BINARY"])
@pytest.mark.parametrize("version", ["4.2", "5.1"])
def test_legacy_polydata(version, encoding):
    """An L of area 3, a triangle of 1, a strip of 1.5, and a line."""

    def array(heading, values, kind):
        body = np.array(values, kind).tobytes()
        if encoding == "ASCII":
            body = " ".join(map(str, np.ravel(values))).encode()
        return b"%b\n%b\n" % (heading.encode(), body)

    def cells(name, lists):
        if version == "4.2":
            flat = [number for each in lists for number in (len(each), *each)]
            return array(f"{name} {len(lists)} {len(flat)}", flat, ">i4")
        ends = np.cumsum([0, *map(len, lists)])
        heading = f"{name} {len(ends)} {ends[-1]}\nOFFSETS vtktypeint64"
        nodes = np.concatenate(lists)
        return array(heading, ends, ">i8") + array("CONNECTIVITY vtktypeint64", nodes, ">i8")

    whole = b"".join(
        [
            f"# vtk DataFile Version {version}\nGröße\n{encoding}\n".encode("cp1252"),
            array("DATASET POLYDATA\nFIELD FieldData 1\nTIME 1 1 double", [3], ">f8"),
            array("POINTS 6 float", ELL, ">f4") + b"METADATA\nINFORMATION 0\n\n",
            cells("LINES", [[0, 1]]),
            cells("POLYGONS", [range(6), [4, 5, 0]]),
            cells("TRIANGLE_STRIPS", [[4, 5, 1, 0]]),
        ]
    )
    mesh = read("a.vtk", whole)
    assert mesh.vertices.tolist() == ELL
    assert (mesh.area, mesh.triangles_cross[:, 2].sum()) == (5.5, 11)
    for cut in range(whole.index(b"TRIANGLE") + 1, len(whole) - 1, 3):
        with pytest.raises(ValueError, match="cut short"):
            read("a.vtk", whole[:cut])


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("encoding", ["ascii", "binary", "raw", "base64"])
@pytest.mark.parametrize("suffix", ["vtu", "vtp"])
def test_all_pieces_of_an_xml_file_without_their_ghosts(suffix, encoding, compressed):
    appended = bytearray()

    def array(name, values, kind="Int32"):
        start = f'<DataArray Name="{name}" type="{kind}" NumberOfComponents="1" format='
        if encoding == "ascii":
            return f'{start}"ascii">{" ".join(map(str, np.ravel(values)))}</DataArray>'
        data = np.array(values, np.dtype(kind.lower()).newbyteorder(">")).tobytes()
        parts = [np.array(len(data), ">u8").tobytes() + data]
        if compressed:
            packed = zlib.compress(data)
            parts = [np.array([1, len(data), len(data), len(packed)], ">u8").tobytes(), packed]
        stored = b"".join(parts if encoding == "raw" else map(base64.b64encode, parts))
        if encoding == "binary":
            return f'{start}"binary">\n{stored.decode()}\n</DataArray>'
        appended.extend(stored)
        return f'{start}"appended" offset="{len(appended) - len(stored)}"/>'

    grid, cells = ("UnstructuredGrid", "Cells") if suffix == "vtu" else ("PolyData", "Polys")
    pieces = "".join(
        f'<Piece NumberOfPoints="6" NumberOf{cells}="2">'
        f"<CellData>{array('vtkGhostType', [0, 1], 'UInt8')}</CellData>"
        f"<Points>{array('Points', np.multiply(ELL, scale), 'Float32')}</Points><{cells}>"
        f"{array('connectivity', [*range(6), 0, 1, 2])}{array('offsets', [6, 9])}"
        f"{array('types', [7, 5], 'UInt8')}</{cells}></Piece>"
        f'<Piece NumberOfPoints="0" NumberOf{cells}="0"/>'
        for scale in (1, -2)
    )
    compressor = 'compressor="vtkZLibDataCompressor"' * compressed
    text = f'<VTKFile type="{grid}" byte_order="BigEndian" header_type="UInt64" {compressor}>'
    text = f"{text}<{grid}>{pieces}</{grid}>".encode()
    if appended:
        text += f'<AppendedData encoding="{encoding}">\n _'.encode() + appended + b"</AppendedData>"
    mesh = read(f"a.{suffix}", text + b"</VTKFile>")
    assert_array_equal(mesh.vertices, np.r_[ELL, np.multiply(ELL, -2)])
    assert mesh.area == 15
    with pytest.raises(ValueError, match="cut short"):
        read(f"a.{suffix}", text)


def test_stl_files_with_awkward_names_and_cut_ones():
    facets = BRICK.export(file_type="stl_ascii").split("\n", 1)[1].rsplit("endsolid", 1)[0]
    names = "solid Gehäuse", "vertex normal loop"
    text = "".join(f"solid {name}\n{facets}endsolid {name}\n" for name in names)
    for content in text.encode("cp1252"), text.upper().replace("\n", "\r\n").encode("utf-16"):
        assert_array_equal(read("a.stl", content).triangles, np.tile(BRICK.triangles, (2, 1, 1)))
    assert len(read("a.stl", text + "; made by a solid modeller\n").faces) == 24
    binary = b"solid" + BRICK.export(file_type="stl")[5:]
    assert_array_equal(read("a.stl", binary + b"\r\n").triangles, BRICK.triangles)
    for cut in binary[:-50], binary[:-1], text[: text.rindex("facet normal")]:
        with pytest.raises(ValueError, match="cut short"):
            read("a.stl", cut)
    with pytest.raises(ValueError, match="three vertices"):
        read("a.stl", text.replace("endloop", "vertex 1 1 1\nendloop", 3))


def gltf(nodes, primitive=(), accessor=(), **more):
    """The simplex, as a mesh that the first node leads to."""
    data = SIMPLEX.astype("<f4").tobytes() + np.array(SKIN, "<u4").tobytes()
    Path("my data.bin").write_bytes(data)
    positions = {"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"}
    indices = {"bufferView": 1, "componentType": 5125, "count": 12, "type": "SCALAR"}
    tree = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": "my%20data.bin", "byteLength": 96}],
        "bufferViews": [{"buffer": 0, "byteOffset": start, "byteLength": 48} for start in (0, 48)],
        "accessors": [positions | dict(accessor), indices],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 0}, "indices": 1, **dict(primitive)}]}
        ],
        "nodes": nodes,
        "scenes": [{"nodes": [0]}],
    }
    return json.dumps(tree | more)


def test_instances_of_a_gltf_scene_are_placed_and_face_outwards():
    nodes = [
        {"children": [1, 2], "scale": [2, 2, 2], "camera": 0},
        {"mesh": 0, "translation": [5, 0, 0]},
        {"mesh": 0, "scale": [-3, 1, 1]},
        {"mesh": 0},
    ]
    mesh = read("a.gltf", gltf(nodes, cameras=[{"type": "orthographic"}]))
    assert_allclose(mesh.volume, 8 * (1 + 3) / 6)
    assert mesh.bounds.tolist() == [[-6, 0, 0], [12, 2, 2]]
    Path("my data.bin").unlink()
    with pytest.raises(ValueError, match=r"my data\.bin"):
        gm.read_mesh("a.gltf")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"extensionsRequired": ["KHR_draco_mesh_compression"]}, "draco"),
        ({"primitive": {"mode": 6}}, "fans"),
        ({"primitive": {"mode": 1}}, "no faces"),
        ({"accessor": {"sparse": {}}}, "sparse"),
        ({"accessor": {"normalized": True}}, "quantized"),
        ({"accessor": {"count": 3}}, "vertex 3"),
        ({"nodes": [{"mesh": 0, "weights": [0.5]}]}, "morph"),
        ({"nodes": [{"mesh": 0, "children": [0]}]}, "two parents"),
        ({"nodes": [{"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {}}}]}, "instancing"),
    ],
)
def test_gltf_that_would_be_misread_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        read("a.gltf", gltf(**{"nodes": [{"mesh": 0}]} | change))


def test_a_gltf_strip_faces_one_way():
    numbers = np.ravel(SKIN)
    wanted = [numbers[[k, k + 1 + k % 2, k + 2 - k % 2]] for k in range(10)]
    mesh = read("a.gltf", gltf([{"mesh": 0}], primitive={"mode": 5}))
    corners = SIMPLEX[wanted]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    assert_allclose(mesh.triangles_cross, normals)


def test_a_glb_keeps_its_materials_and_is_refused_when_cut():
    parts = [BRICK.copy(), BRICK.copy().apply_translation([5, 0, 0])]
    material = trimesh.visual.material.PBRMaterial(baseColorFactor=[255, 0, 0, 255])
    parts[1].visual = trimesh.visual.TextureVisuals(BRICK.vertices[:, :2] / 2, material)
    whole = trimesh.Scene(parts).export(file_type="glb")
    mesh = read("a.glb", whole)
    is_moved = mesh.triangles_center[:, 0] > 4
    assert_array_equal(mesh.face_attributes["material"], is_moved - 1)
    uvs = mesh.face_attributes["texcoord"][is_moved]
    assert_array_equal(uvs, BRICK.triangles[..., :2].reshape(-1, 6) / 2)
    assert mesh.metadata["materials"][0].baseColorFactor.tolist() == [255, 0, 0, 255]
    with pytest.raises(ValueError, match="cut short"):
        read("a.glb", whole[:-4])


def test_archives():
    stl = BRICK.export(file_type="stl")
    assert read("a.stl.bz2", bz2.compress(stl)).volume == pytest.approx(6)

    def zipped(members):
        with zipfile.ZipFile("a.zip", "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return gm.read_mesh("a.zip")

    obj = "mtllib b.mtl\nv 0 0 0\nv 2 0 0\nv 0 1 0\nusemtl red\nf -3 -2 -1\n"
    members = {"a.stl": stl, "x/b.obj": obj, "x/b.mtl": "newmtl red\nKd 1 0 0\n"}
    mesh = zipped(members | {"__MACOSX/._a.stl": "notes", "about.xml": "<a/>"})
    assert (mesh.area, mesh.visual.face_colors[-1].tolist()) == (23, [255, 0, 0, 255])
    with pytest.raises(ValueError, match=r"in c\.stl, it is cut short"):
        zipped(members | {"c.stl": stl[:-9]})
    with pytest.raises(ValueError, match="several formats"):
        zipped(members | {"b.stl": stl})
