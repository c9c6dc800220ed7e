"""Random polygon meshes, written here in many dialects of OBJ, PLY and OFF, whole and damaged.

The oracle is the mesh that was written: its vertices, and the area and outline of each polygon.
Set GEOMOT_FUZZ to a number of seeds for a longer run.
"""

import os
import struct
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import geomot as gm

SEEDS = range(int(os.environ.get("GEOMOT_FUZZ", 25)))


@dataclass
class Model:
    vertices: np.ndarray
    colours: np.ndarray
    polygons: list
    areas: list
    uvs: list


def outline(rng, size):
    """A simple anticlockwise polygon, star-shaped or with runs of collinear corners."""
    if size is None and rng.random() < 0.3:
        heights = rng.integers(1, 4, rng.integers(2, 6))
        top = [(x + side, height) for x, height in enumerate(heights) for side in (0, 1)]
        ring = [(x, 0) for x in range(len(heights) + 1)] + list(dict.fromkeys(top))[::-1]
        return np.roll(np.array(ring, dtype=float), rng.integers(20), axis=0)
    size = size or rng.integers(3, 10)
    angles = 2 * np.pi * (np.arange(size) + rng.uniform(0, 0.45, size)) / size
    return rng.uniform(0.1, 2, (size, 1)) * np.c_[np.cos(angles), np.sin(angles)]


def random_model(rng):
    size = [None, None, 3, 4][rng.integers(4)]
    rings = [outline(rng, size) for _ in range(rng.integers(1, 8))]
    placed = [
        Rotation.from_rotvec(rng.normal(size=3)).apply(np.pad(ring, ((0, 0), (0, 1))))
        + rng.normal(size=3)
        for ring in rings
    ]
    points = np.vstack([*placed, rng.normal(size=(2, 3))])  # The last two are unused.
    numbers = rng.permutation(len(points))
    return Model(
        vertices=points[np.argsort(numbers)].astype(np.float32).astype(float),
        colours=rng.integers(2, 256, (len(points), 3)),
        polygons=[
            each.tolist() for each in np.split(numbers, np.cumsum(list(map(len, rings))))[:-1]
        ],
        areas=[shapely.Polygon(ring).area for ring in rings],
        uvs=[rng.integers(0, 64, (len(ring), 2)) / 64 for ring in rings],
    )


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def as_text(rng, rows, comments):
    gap = pick(rng, " ", "\t", "   ")
    lines = []
    for row in rows:
        lines.append(pick(rng, "", "", " ") + gap.join(map(str, row)) + pick(rng, "", "", " "))
        if comments and rng.random() < 0.1 and row[0] != "usemtl":
            lines[-1] += " # f 1 2 3"
        if rng.random() < 0.1:
            lines.append(pick(rng, "", " ", "# Gehäuse in C:\\") if comments else "")
    end = pick(rng, "\n", "\r\n", "\r")
    return (end.join(lines) + end).encode(pick(rng, "utf-8", "utf-8-sig", "cp1252", "utf-16"))


def as_obj(rng, model):
    """Each vertex comes just before the first face that needs it."""
    vertices = [
        ["v", *x, *colour / 255] for x, colour in zip(model.vertices, model.colours, strict=True)
    ]
    rows = [["mtllib", "absent.mtl"], ["vn", 0, 0, 1]]
    n_vertices = n_uvs = 0
    for polygon, uvs in zip(model.polygons, model.uvs, strict=True):
        rows += [[pick(rng, "o", "g", "usemtl"), "Teil_ä"], *(["vt", *uv] for uv in uvs)]
        rows += vertices[n_vertices : max(polygon) + 1]
        n_vertices = max(n_vertices, max(polygon) + 1)
        n_uvs += len(uvs)
        form = pick(rng, "{}/{}", "{}/{}/1", "{}/{}/-1")
        corners = [
            form.format(pick(rng, vertex + 1, vertex - n_vertices), pick(rng, k, n_uvs + k + 1))
            for k, vertex in enumerate(polygon, -len(polygon))
        ]
        rows.append(["f", corners[0], *pick(rng, [], [], ["\\\n"]), *corners[1:]])
    return as_text(rng, rows + vertices[n_vertices:], comments=True)


def as_off(rng, model):
    uvs = np.zeros((len(model.vertices), 2))
    uvs[np.concatenate(model.polygons)] = np.vstack(model.uvs)
    normal = pick(rng, [], [0, 0, 1])
    keyword = "STCNOFF" if normal else "STCOFF"
    counts = [len(uvs), len(model.polygons), pick(rng, 0, 99)]
    rows = pick(rng, [[keyword], counts], [[keyword, *counts]])
    white = pick(rng, 1, 255)
    for x, colour, uv in zip(model.vertices, model.colours, uvs, strict=True):
        rows.append([*x, *normal, *colour * white / 255, white, *uv])
    rows += [[len(each), *each, *pick(rng, [], [7], [9, 9, 9])] for each in model.polygons]
    return as_text(rng, rows, comments=True)


def as_ply(rng, model):
    encoding = pick(rng, "ascii", "binary_little_endian", "binary_big_endian")
    real, real_code = pick(rng, ("float", "f"), ("double", "d"), ("float32", "f"))
    length, length_code = pick(rng, ("uchar", "B"), ("int", "i"), ("uint16", "H"))
    index, index_code = pick(rng, ("int", "i"), ("uint", "I"), ("short", "h"))
    vertex_header = [f"element vertex {len(model.vertices)}"]
    vertex_header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
    vertex_header += [f"property {real} {axis}" for axis in "xyz"]
    vertex_rows = [
        ("BBB" + 3 * real_code, [*colour, *x])
        for x, colour in zip(model.vertices, model.colours, strict=True)
    ]
    face_header = [
        f"element face {len(model.polygons)}",
        "property short label",
        f"property list {length} {index} {pick(rng, 'vertex_indices', 'vertex_index')}",
        "property list uchar float texcoord",
        "property double quality",
    ]
    face_rows = [
        (
            f"h{length_code}{len(each)}{index_code}B{uvs.size}fd",
            [-k, len(each), *each, uvs.size, *uvs.ravel(), 0.5],
        )
        for k, (each, uvs) in enumerate(zip(model.polygons, model.uvs, strict=True))
    ]
    edge = (["element edge 1", "property int vertex1", "property int vertex2"], [("ii", [0, 1])])
    elements = [(vertex_header, vertex_rows), (face_header, face_rows), edge]
    headers, tables = zip(*(elements[k] for k in rng.permutation(3)), strict=True)
    header = ["ply", f"format {encoding} 1.0", "comment Gehäuse #2"]
    header += [*(line for lines in headers for line in lines), "end_header"]
    rows = [row for table in tables for row in table]
    if encoding == "ascii":
        return as_text(rng, [[line] for line in header] + [row for _, row in rows], comments=False)
    order = "<" if "little" in encoding else ">"
    end = pick(rng, "\n", "\r\n")
    body = b"".join(struct.pack(order + codes, *row) for codes, row in rows)
    return (end.join(header) + end).encode(pick(rng, "utf-8", "cp1252")) + body


WRITERS = {"obj": as_obj, "off": as_off, "ply": as_ply}


def sides(ring):
    return list(zip(ring, [*ring[1:], ring[0]], strict=True))


def assert_is_model(mesh, model):
    assert_array_equal(mesh.vertices, model.vertices)
    assert_array_equal(mesh.visual.vertex_colors[:, :3], model.colours)
    owners = np.repeat(range(len(model.polygons)), [len(each) - 2 for each in model.polygons])
    assert_allclose(np.bincount(owners, mesh.area_faces), model.areas, rtol=1e-4)
    for k, (polygon, uvs) in enumerate(zip(model.polygons, model.uvs, strict=True)):
        triangles = mesh.faces[owners == k].tolist()
        edges = Counter(side for triangle in triangles for side in sides(triangle))
        assert edges - Counter(side[::-1] for side in edges) == Counter(sides(polygon))
        expected = [uvs[polygon.index(vertex)] for triangle in triangles for vertex in triangle]
        assert_array_equal(mesh.face_attributes["texcoord"][owners == k].reshape(-1, 2), expected)


@pytest.fixture(params=WRITERS)
def path(request, tmp_path):
    return tmp_path / f"mesh.{request.param}"


def cases(path):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        model = random_model(rng)
        yield rng, model, WRITERS[path.suffix[1:]](rng, model)


def read_or_none(path, data):
    """An error must be one that a reader raised on purpose, and not an accident within it."""
    path.write_bytes(data)
    try:
        return gm.read_mesh(path)
    except ValueError as error:
        cause = error.__cause__
    assert type(cause) is ValueError, repr(cause)
    return None


def test_every_dialect_gives_the_mesh_that_was_written(path):
    for _, model, data in cases(path):
        path.write_bytes(data)
        assert_is_model(gm.read_mesh(path), model)


@pytest.mark.parametrize("path", ["off", "ply"], indirect=True)
def test_a_cut_file_is_refused_unless_the_cut_is_in_its_last_line(path):
    for rng, _, data in cases(path):
        end = len(data)
        if b"format binary" not in data:
            encoding = "utf-16" if data.startswith(b"\xff\xfe") else "latin-1"
            lines = data.decode(encoding).splitlines(keepends=True)
            last = max(k for k, line in enumerate(lines) if line.strip()[:1] not in ("", "#"))
            end = len("".join(lines[:last]).encode(encoding))
        for cut in [*rng.integers(0, end, 6), end - 1]:
            assert read_or_none(path, data[:cut]) is None


def test_a_damaged_file_is_refused_or_gives_a_valid_mesh(path):
    junk = [b"", b"-", b"/", b"\n", b" ", b"nan", b"1e999", b"99999999999999999999", b"\xff", b"#"]
    outcomes = set()
    for rng, _, data in cases(path):
        for place in rng.integers(0, len(data), 8):
            damaged = data[:place] + pick(rng, *junk) + data[place + rng.integers(3) :]
            mesh = read_or_none(path, damaged)
            outcomes.add(mesh is None)
            if mesh is not None:
                assert np.isfinite(mesh.vertices).all()
                assert 0 <= mesh.faces.min() <= mesh.faces.max() < len(mesh.vertices)
    assert outcomes == {True, False}
