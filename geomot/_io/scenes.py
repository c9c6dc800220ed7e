"""Reads STL, glTF and other scenes through trimesh, once it is known to read them rightly."""

import io
import json
import os
import re
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from geomot._io.polygons import as_corners, check_vertices
from geomot._io.surfaces import FileSurface
from geomot._io.visuals import surface_of
from geomot._io.words import as_utf8

STL_HEADER_BYTES = 84  # The last four are the number of triangles.
STL_TRIANGLE_BYTES = 50
GLB_HEADER = struct.Struct("<4sIII4s")  # Magic, version, length, and the JSON's length and type.
# Modes of a glTF primitive. Lower ones are points and lines.
TRIANGLES = 4
TRIANGLE_FAN = 6
REPEAT = 10497  # How a glTF sampler wraps by default.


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
    tree = _checked_gltf(path.read_bytes())
    surface = read_scene(path, json.dumps(tree).encode(), "gltf")
    return _with_losses(surface, tree, path)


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
    text = json.dumps(tree).encode()
    header = GLB_HEADER.pack(magic, version, length - json_length + len(text), len(text), kind)
    return _with_losses(read_scene(path, header + text + data[json_end:length], "glb"), tree, path)


def _with_losses(surface: FileSurface, tree: dict[str, Any], path: Path) -> FileSurface:
    """Name what a glTF file has that trimesh does not read, and the pictures that are missing."""
    primitives = [each for mesh in tree.get("meshes", []) for each in mesh["primitives"]]
    attributes = {name for each in primitives for name in each["attributes"]}
    wraps = {each.get(k, REPEAT) for each in tree.get("samplers", []) for k in ("wrapS", "wrapT")}
    losses = {
        "its division into objects": sum("mesh" in each for each in tree.get("nodes", [])) > 1,
        "its animations": tree.get("animations"),
        "its skins": tree.get("skins"),
        "its morph targets": any("targets" in each for each in primitives),
        "its second set of UVs": "TEXCOORD_1" in attributes,
        "the clamping or mirroring of its textures": wraps - {REPEAT},
    }
    surface.left_out += [loss for loss, is_there in losses.items() if is_there]
    surface.left_out += [f"the extension {name}" for name in tree.get("extensionsUsed", [])]
    surface.has_normals = "NORMAL" in attributes
    uris = [image.get("uri", "data:") for image in tree.get("images", [])]
    files = [uri for uri in uris if not uri.startswith("data:")]
    surface.missing_files += [name for name in files if not os.path.isfile(path.parent / name)]
    return surface


def _checked_gltf(text: bytes) -> dict[str, Any]:
    """Refuse geometry that trimesh would drop or misplace, and return the JSON for it to read."""
    tree = json.loads(as_utf8(text))
    if feature := _unread_feature(tree):
        raise ValueError(f"it uses {feature}; save it without, or as PLY or OBJ")
    for node in tree.get("nodes", []):
        node.pop("camera", None)  # trimesh drops the mesh and the children of a camera's node.
    for item in tree.get("buffers", []) + tree.get("images", []):
        if not item.get("uri", "data:").startswith("data:"):
            item["uri"] = unquote(item["uri"])
    return tree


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
    meshes = [each for each in scene.geometry.values() if isinstance(each, trimesh.Trimesh)]
    for mesh in meshes:
        as_corners(mesh.faces.view(np.ndarray), len(mesh.vertices))
        mesh.face_attributes.pop("stl", None)  # Two bytes of padding.
        mesh.metadata.clear()  # A file's "extras" are not what `read_mesh` lists there.
    surface = surface_of(scene)
    if not len(surface.faces):
        raise ValueError("it has no faces")
    check_vertices(surface.vertices)
    return surface
