"""Reads STL, glTF and other scenes through trimesh, once it is known to read them rightly."""

import io
import json
import re
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from geomot._io.polygons import as_corners, check_vertices
from geomot._io.surfaces import COLOUR, MATERIAL, TEXCOORD, FileSurface, as_rgba
from geomot._io.words import as_utf8

STL_HEADER_BYTES = 84  # The last four are the number of triangles.
STL_TRIANGLE_BYTES = 50
GLB_HEADER = struct.Struct("<4sIII4s")  # Magic, version, length, and the JSON's length and type.
# Modes of a glTF primitive. Lower ones are points and lines.
TRIANGLES = 4
TRIANGLE_FAN = 6


def read_stl(path: Path) -> FileSurface:
    """Return the triangles of a binary or text STL file, each with three vertices of its own."""
    data = path.read_bytes()
    count = int.from_bytes(data[STL_HEADER_BYTES - 4 : STL_HEADER_BYTES], "little")
    length = STL_HEADER_BYTES + STL_TRIANGLE_BYTES * count
    if length <= len(data) < length + STL_TRIANGLE_BYTES:
        return read_scene(path, data[:length], "stl")

    # A binary header may start with "solid" too.
    text = as_utf8(data).lower().strip(b" \t\n\0\x1a")
    if not text.startswith(b"solid") or b"\0" in text:
        raise ValueError(
            f"it is cut short or damaged: it is not a text STL, and a binary one of {count:,} "
            f"triangles has {length:,} bytes, not {len(data):,}"
        )
    ends = list(re.finditer(rb"\n[ \t]*end ?solid.*", text))
    if not ends or re.search(rb"\n\s*(solid|facet)", text[ends[-1].end() :]):
        raise ValueError("it is cut short: its last solid has no 'endsolid'")
    text = text[: ends[-1].end()]
    # trimesh takes a keyword within the name of a solid for a statement.
    facets = re.sub(rb"\n[ \t]*(end ?)?solid.*", b"", b"\n" + text)
    surface = read_scene(path, b"solid\n%b\nendsolid\n" % facets, "stl")
    n_faces = len(surface.faces)
    # Each facet says "outer loop" and "endloop".
    if facets.count(b"loop") != 2 * n_faces or facets.count(b"vertex") != 3 * n_faces:
        raise ValueError("each of its facets must be a loop of three vertices")
    return surface


def read_gltf(path: Path) -> FileSurface:
    """Return the triangles of the default scene of a glTF file."""
    return read_scene(path, _checked_gltf(path.read_bytes()), "gltf")


def read_glb(path: Path) -> FileSurface:
    """Return the triangles of the default scene of a binary glTF file."""
    data = path.read_bytes()
    if len(data) < GLB_HEADER.size or not data.startswith(b"glTF"):
        raise ValueError("it does not start with the header of a GLB file")
    magic, version, length, json_length, kind = GLB_HEADER.unpack_from(data)
    if version != 2:
        raise ValueError(f"it is glTF {version}; save it as glTF 2")
    if len(data) < length:
        raise ValueError(f"it is cut short: it has {len(data):,} of its {length:,} bytes")
    json_end = GLB_HEADER.size + json_length
    tree = _checked_gltf(data[GLB_HEADER.size : json_end])
    header = GLB_HEADER.pack(magic, version, length - json_length + len(tree), len(tree), kind)
    return read_scene(path, header + tree + data[json_end:length], "glb")


def _checked_gltf(text: bytes) -> bytes:
    """Refuse geometry that trimesh would drop or misplace, and return the JSON for it to read."""
    tree = json.loads(as_utf8(text))
    if feature := _unread_feature(tree):
        raise ValueError(f"it uses {feature}; save it without, or as PLY or OBJ")
    for node in tree.get("nodes", []):
        node.pop("camera", None)  # trimesh drops the mesh and the children of a camera's node.
    for item in tree.get("buffers", []) + tree.get("images", []):
        if not item.get("uri", "data:").startswith("data:"):
            item["uri"] = unquote(item["uri"])
    return json.dumps(tree).encode()


def _unread_feature(tree: dict[str, Any]) -> str | None:
    for name in tree.get("extensionsRequired", []):
        if name.endswith("_compression"):
            return f"the compression {name}"
    nodes = tree.get("nodes", [])
    meshes = tree.get("meshes", [])
    if any("EXT_mesh_gpu_instancing" in node.get("extensions", {}) for node in nodes):
        return "EXT_mesh_gpu_instancing"
    if any(any(item.get("weights", [])) for item in nodes + meshes):
        return "morph targets that are switched on"
    children = [child for node in nodes for child in node.get("children", [])]
    roots = {root for scene in tree.get("scenes", []) for root in scene.get("nodes", [])}
    if len(roots | set(children)) < len(roots) + len(children):
        return "a node with two parents"
    for primitive in (each for mesh in meshes for each in mesh["primitives"]):
        if primitive.get("mode") == TRIANGLE_FAN:
            return "triangle fans"
        if primitive.get("mode", TRIANGLES) < TRIANGLES:
            continue
        positions = primitive["attributes"]["POSITION"]
        for number in positions, primitive.get("indices", positions):
            accessor = tree["accessors"][number]
            if "sparse" in accessor or "bufferView" not in accessor:
                return "sparse or compressed positions"
            if accessor.get("normalized"):
                return "quantized positions"
    return None


def read_scene(path: Path, data: bytes, kind: str) -> FileSurface:
    """Return each instance of each mesh in a scene, at its place."""
    import trimesh

    resolver = trimesh.resolvers.FilePathResolver(str(path))
    try:
        scene = trimesh.load_scene(io.BytesIO(data), kind, resolver=resolver, process=False)
    except FileNotFoundError as error:
        raise ValueError(f"it needs the file {error}, which is not beside it") from error
    instances = (scene.graph[node] for node in scene.graph.nodes_geometry)
    return FileSurface.joined(
        [
            _placed(scene.geometry[name], matrix)
            for matrix, name in instances
            if isinstance(scene.geometry[name], trimesh.Trimesh)
        ]
    )


def _placed(mesh: Any, matrix: Any) -> FileSurface:
    """Return a mesh under an affine map. Faces are turned in a mirror image, to face outwards."""
    vertices = np.einsum("nk,jk->nj", np.asarray(mesh.vertices), matrix[:3, :3]) + matrix[:3, 3]
    check_vertices(vertices)
    faces = as_corners(np.asarray(mesh.faces), len(vertices)).reshape(-1, 3)
    if np.linalg.det(matrix[:3, :3]) < 0:
        faces = faces[:, ::-1]
    surface = FileSurface(
        vertices=vertices, faces=faces, vertex_attributes=dict(mesh.vertex_attributes)
    )
    visual = mesh.visual
    if visual.kind == "vertex":
        surface.vertex_attributes[COLOUR] = np.asarray(visual.vertex_colors)
    elif visual.kind == "face":
        surface.face_attributes[COLOUR] = np.asarray(visual.face_colors)
    elif visual.kind == "texture":
        surface.materials = [visual.material]
        surface.face_attributes[MATERIAL] = np.zeros(len(faces), dtype=np.int32)
        if visual.uv is not None:
            surface.face_attributes[TEXCOORD] = np.asarray(visual.uv)[faces].reshape(-1, 6)
        if "color" in visual.vertex_attributes:
            channels = np.asarray(visual.vertex_attributes["color"])
            surface.vertex_attributes[COLOUR] = as_rgba(channels)
    return surface
