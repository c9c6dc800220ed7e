"""Meshes whose UVs, colours and labels are known functions of position."""

import numpy as np
import trimesh
from PIL import Image
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

QUARTERS = np.uint8([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 0]]])


def sheet(cells=8):
    """The unit square in the plane z = 0."""
    steps = np.linspace(0, 1, cells + 1)
    points = np.stack(np.meshgrid(steps, steps, [0.0], indexing="ij"), axis=-1).reshape(-1, 3)
    numbers = np.arange(len(points)).reshape(cells + 1, -1)
    a, b, c, d = numbers[:-1, :-1], numbers[1:, :-1], numbers[1:, 1:], numbers[:-1, 1:]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    return trimesh.Trimesh(points, faces, process=False)


def picture(quarters=QUARTERS):
    """Four squares of 16 pixels."""
    return Image.fromarray(quarters.repeat(16, axis=0).repeat(16, axis=1))


def tube():
    """An open cylinder of height 1. Its u is the turn round the axis, and its v the height."""
    square = sheet(24)
    u, v, _ = square.vertices.T
    vertices = np.c_[np.cos(2 * np.pi * u), np.sin(2 * np.pi * u), v]
    visual = TextureVisuals(uv=np.c_[u, v], image=picture())
    return trimesh.Trimesh(vertices, square.faces, visual=visual, process=False)


def assert_uvs_of_tube(triangles, uvs):
    turns = np.arctan2(triangles[..., 1], triangles[..., 0]) / (2 * np.pi)
    assert abs((uvs[..., 0] - turns + 0.5) % 1 - 0.5).max() < 1e-4  # Chords are not arcs.
    assert abs(uvs[..., 1] - triangles[..., 2]).max() < 1e-5
    assert np.ptp(uvs[..., 0], axis=1).max() < 0.2, "a face lies across the seam"


def floor():
    """Three unit squares in a row from x = 0: tiled three times, a mirror image, and plain."""
    scene = trimesh.Scene()
    mirror = np.array([[-1, 0, 0, 2], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    for material, repeats, matrix in (
        (PBRMaterial("tiles", baseColorTexture=picture()), 3, np.eye(4)),
        (PBRMaterial("rug", baseColorTexture=picture(QUARTERS // 2)), 1, mirror),
        (PBRMaterial("paint", baseColorFactor=[10, 20, 30, 255]), 0, np.eye(4)),
    ):
        part = sheet().apply_translation([0 if repeats else 2, 0, 0])
        uv = repeats * part.vertices[:, :2] if repeats else None
        part.visual = TextureVisuals(uv=uv, material=material)
        scene.add_geometry(part, transform=matrix)
    return scene


def assert_looks_like_floor(meshes):
    """Compare the colour at the middle of each face, unless that is at the edge of a square."""
    assert abs(sum(mesh.area for mesh in meshes) - 3) < 1e-6
    for mesh in meshes:
        x, y, _ = mesh.triangles_center.T
        uvs = np.where(x < 1, [3 * x, 3 * y], [2 - x, y]).T
        is_clear = (abs(2 * uvs % 1 - 0.5) < 0.4).all(axis=1)
        wanted = _lookup(QUARTERS, uvs) // np.where(x < 1, 1, 2)[:, None]
        wanted[x > 2] = [10, 20, 30]
        material = mesh.visual.material
        image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
        if image is None:
            found = np.tile(material.main_color[:3], (len(x), 1))
        else:
            found = _lookup(np.array(image.convert("RGB")), mesh.visual.uv[mesh.faces].mean(axis=1))
        np.testing.assert_array_equal(found[is_clear], wanted[is_clear])


def _lookup(pixels, uvs):
    columns, rows = (uvs % 1 * pixels.shape[1::-1]).astype(int).T
    return pixels[::-1][rows, columns]


def card():
    """Two sheets back to back, with their own vertices and their own parts of one picture."""
    front = sheet()
    faces = np.r_[front.faces, front.faces[:, ::-1] + len(front.vertices)]
    uvs = front.vertices[:, :2] / 2
    material = trimesh.visual.material.PBRMaterial("leaf", baseColorTexture=picture())
    visual = trimesh.visual.TextureVisuals(np.r_[uvs, uvs + 0.5], material=material)
    return trimesh.Trimesh(np.tile(front.vertices, (2, 1)), faces, visual=visual, process=False)
