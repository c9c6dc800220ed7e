"""The surface that a file holds, with its colours and textures, and its form as a Trimesh."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices
from geomot._io.polygons import as_corners, check_vertices, triangulate
from geomot._io.words import offsets

if TYPE_CHECKING:
    import trimesh

Attributes = dict[str, NDArray[Any]]
COLOUR = "color"
TEXCOORD = "texcoord"
MATERIAL = "material"
# What a part of a mesh gets for an attribute that only other parts have.
ABSENT = {COLOUR: 255, TEXCOORD: np.nan, MATERIAL: -1}


def opaque_white(count: int) -> NDArray[np.uint8]:
    """Return that many rows of RGBA, for the items that a file gives no colour."""
    return np.full((count, 4), 255, dtype=np.uint8)


def as_rgba(channels: NDArray[Any]) -> NDArray[np.uint8]:
    """Return rows of three or four channels as four bytes.

    Unsigned integers span their type. Text does not say whether its white is 1 or 255, so other
    numbers are bytes if any is 2 or more.
    """
    white = np.iinfo(channels.dtype).max if channels.dtype.kind == "u" else 1
    if channels.dtype.kind != "u" and (channels[:, :3] >= 2).any():
        white = 255
    rgba = opaque_white(len(channels))
    rgba[:, : channels.shape[1]] = np.rint(np.nan_to_num(channels * (255 / white)).clip(0, 255))
    return rgba


@dataclass(kw_only=True)
class FileSurface:
    """Triangles in a file's order.

    Among the attributes, `COLOUR` has four bytes for each vertex or face, `TEXCOORD` has the u
    and v of the three corners of each face, and `MATERIAL` each face's place in `materials`.
    """

    vertices: Floats
    faces: Indices
    vertex_attributes: Attributes = field(default_factory=dict)
    face_attributes: Attributes = field(default_factory=dict)
    materials: list[Any] = field(default_factory=list)
    missing_files: list[str] = field(default_factory=list)

    @classmethod
    def from_polygons(
        cls,
        vertices: Floats,
        corners: NDArray[Any],
        sizes: Indices,
        *,
        vertex_attributes: Attributes | None = None,
        polygon_attributes: Attributes | None = None,
        corner_uvs: Floats | None = None,
    ) -> Self:
        """Check polygons and split them. Each triangle takes the attributes of its polygon."""
        check_vertices(vertices)
        corners = as_corners(corners, len(vertices))
        places: Any = slice(None)
        sources: Any = slice(None)
        if (sizes != 3).any():
            places, sources = triangulate(vertices, corners, sizes)
        attributes = {name: values[sources] for name, values in (polygon_attributes or {}).items()}
        if corner_uvs is not None:
            attributes[TEXCOORD] = corner_uvs[places].reshape(-1, 6)
        return cls(
            vertices=vertices,
            faces=corners[places].reshape(-1, 3),
            vertex_attributes=vertex_attributes or {},
            face_attributes=attributes,
        )

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Lay surfaces end to end. A material that several of them share is listed once."""
        if len(parts) == 1:
            return parts[0]
        if not parts:
            raise ValueError("it has no faces")
        materials = {id(material): material for part in parts for material in part.materials}
        numbers = {key: number for number, key in enumerate(materials)}
        face_attributes = [dict(part.face_attributes) for part in parts]
        for part, attributes in zip(parts, face_attributes, strict=True):
            if part.materials:
                renumbered = np.array([*(numbers[id(each)] for each in part.materials), -1], "i4")
                attributes[MATERIAL] = renumbered[attributes[MATERIAL]]
        counts = np.array([len(part.vertices) for part in parts])
        faces = [part.faces + first for part, first in zip(parts, offsets(counts), strict=True)]
        return cls(
            vertices=np.concatenate([part.vertices for part in parts]),
            faces=np.concatenate(faces),
            vertex_attributes=_stacked([part.vertex_attributes for part in parts], list(counts)),
            face_attributes=_stacked(face_attributes, [len(part.faces) for part in parts]),
            materials=list(materials.values()),
            missing_files=[name for part in parts for name in part.missing_files],
        )

    def to_trimesh(self) -> trimesh.Trimesh:
        """Return the surface with no vertex merged, split or moved in the order."""
        import trimesh

        if not len(self.faces):
            raise ValueError("it has no faces")
        vertex_attributes = dict(self.vertex_attributes)
        face_attributes = dict(self.face_attributes)
        visual: Any
        if COLOUR in vertex_attributes:
            visual = trimesh.visual.ColorVisuals(vertex_colors=vertex_attributes.pop(COLOUR))
        elif COLOUR in face_attributes:
            visual = trimesh.visual.ColorVisuals(face_colors=face_attributes.pop(COLOUR))
        else:
            visual = self._visual_of_materials()
        mesh = trimesh.Trimesh(self.vertices, self.faces, visual=visual, process=False)
        mesh.vertex_attributes.update(vertex_attributes)
        mesh.face_attributes.update(face_attributes)
        missing = list(dict.fromkeys(self.missing_files))
        mesh.metadata.update(materials=self.materials, missing_files=missing)
        return mesh

    def _visual_of_materials(self) -> Any:
        """Return the materials as trimesh shows them, or None if that would split vertices."""
        from trimesh.visual import ColorVisuals, TextureVisuals

        numbers = self.face_attributes.get(MATERIAL) if self.materials else None
        is_plain = not self.missing_files and not any(map(_image_of, self.materials))
        if numbers is not None and is_plain:
            palette = [*(material.main_color for material in self.materials), [ABSENT[COLOUR]] * 4]
            return ColorVisuals(face_colors=np.array(palette, dtype=np.uint8)[numbers])
        if TEXCOORD not in self.face_attributes or (numbers is not None and np.ptp(numbers)):
            return None
        corner_uvs = self.face_attributes[TEXCOORD].reshape(-1, 3, 2)
        uvs = np.zeros((len(self.vertices), 2))
        uvs[self.faces] = corner_uvs
        if not np.array_equal(uvs[self.faces], corner_uvs):
            return None
        material = self.materials[numbers[0]] if numbers is not None and numbers[0] >= 0 else None
        return TextureVisuals(uv=uvs, material=material)  # type: ignore[no-untyped-call]


def _image_of(material: Any) -> Any:
    return getattr(material, "image", None) or getattr(material, "baseColorTexture", None)


def _stacked(tables: list[Attributes], counts: list[int]) -> Attributes:
    """Concatenate attributes, and fill in for the parts that lack one."""
    samples = {name: values for table in tables for name, values in table.items()}
    stacked = {}
    for name, sample in samples.items():
        blank = np.full(sample.shape[1:], ABSENT.get(name, 0), dtype=sample.dtype)
        stacked[name] = np.concatenate(
            [
                table.get(name, np.broadcast_to(blank, (count, *blank.shape)))
                for table, count in zip(tables, counts, strict=True)
            ]
        )
    return stacked
