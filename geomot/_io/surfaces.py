"""The surface that a file holds, with its colours and textures, and its form as a Trimesh."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices, row_codes
from geomot._io.materials import picture_of
from geomot._io.polygons import as_corners, check_vertices, triangulate
from geomot._io.words import offsets

if TYPE_CHECKING:
    import trimesh

Attributes = dict[str, NDArray[Any]]
COLOUR = "color"
TEXCOORD = "texcoord"
MATERIAL = "material"
# Labels have meshio's names: Gmsh's groups and elementary entities, and Medit's references.
PHYSICAL = "gmsh:physical"
ENTITY = "gmsh:geometrical"
REFERENCE = "medit:ref"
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


def split_vertices(faces: Indices, count: int, *keys: Indices) -> tuple[Indices, Indices, Indices]:
    """Double each of `count` vertices for every further set of keys that its corners have.

    Returns the new faces, the vertex that each new one stands for, and a corner at each new one.
    The first `count` vertices keep their numbers.
    """
    groups = row_codes(faces.ravel(), *keys) if keys else faces.ravel()
    _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
    owners = faces.ravel()[firsts]
    is_double = np.diff(owners, prepend=-1) == 0
    numbers = np.where(is_double, count + is_double.cumsum() - 1, owners)
    corners = np.zeros(count + is_double.sum(), dtype=np.int64)
    corners[numbers] = firsts
    return numbers[groups].reshape(-1, 3), np.r_[np.arange(count), owners[is_double]], corners


@dataclass(kw_only=True)
class FileSurface:
    """Triangles in a file's order.

    Among the attributes, `COLOUR` has four bytes for each vertex or face, `TEXCOORD` has the u
    and v of the three corners of each face, and `MATERIAL` each face's place in `materials`.
    `label_names` names numbers of `PHYSICAL`, and `left_out` says in words what was not read.
    `lines` are the line elements that have a group or a reference, as pairs of vertices.
    """

    vertices: Floats
    faces: Indices
    vertex_attributes: Attributes = field(default_factory=dict)
    face_attributes: Attributes = field(default_factory=dict)
    materials: list[Any] = field(default_factory=list)
    missing_files: list[str] = field(default_factory=list)
    label_names: dict[int, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    lines: Indices = field(default_factory=lambda: np.empty((0, 2), dtype=np.int64))
    line_attributes: Attributes = field(default_factory=dict)
    line_names: dict[int, str] = field(default_factory=dict)
    has_normals: bool = False  # The file has normals for shading, which are not read.

    @property
    def corner_uvs(self) -> Floats | None:
        """Of shape (m, 3, 2), with NaN in a face that has none."""
        uvs = self.face_attributes.get(TEXCOORD)
        is_valid = uvs is not None and uvs.dtype.kind == "f" and uvs.shape[1:] in ((6,), (3, 2))
        return self.face_attributes[TEXCOORD].reshape(-1, 3, 2) if is_valid else None

    @property
    def material_numbers(self) -> NDArray[np.int32]:
        """Each face's place in `materials`, or -1."""
        if self.materials and MATERIAL in self.face_attributes:
            return self.face_attributes[MATERIAL]
        return np.full(len(self.faces), -1, dtype=np.int32)

    @property
    def plain_colours(self) -> NDArray[np.uint8]:
        """The colour of each face's material, without its picture."""
        palette = [*(material.main_color for material in self.materials), [ABSENT[COLOUR]] * 4]
        return np.array(palette, dtype=np.uint8)[self.material_numbers]

    @property
    def has_pictures(self) -> bool:
        """Whether any material has one for its colour."""
        return any(picture_of(material) is not None for material in self.materials)

    @property
    def needs_atlas(self) -> bool:
        """Whether neither one material nor face colours can show it."""
        return self.has_pictures and bool(np.ptp(self.material_numbers))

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
            if materials and not part.materials and MATERIAL in attributes:
                attributes[f"input_{MATERIAL}"] = attributes.pop(MATERIAL)
            if part.materials:
                renumbered = np.array([*(numbers[id(each)] for each in part.materials), -1], "i4")
                attributes[MATERIAL] = renumbered[attributes[MATERIAL]]
        counts = np.array([len(part.vertices) for part in parts])
        faces = [part.faces + first for part, first in zip(parts, offsets(counts), strict=True)]
        left_out = [each for part in parts for each in part.left_out]
        left_out += ["its labelled lines" for part in parts if len(part.lines)]
        vertex_attributes = [part.vertex_attributes for part in parts]
        return cls(
            vertices=np.concatenate([part.vertices for part in parts]),
            faces=np.concatenate(faces),
            vertex_attributes=stacked(vertex_attributes, list(counts), left_out),
            face_attributes=stacked(face_attributes, [len(part.faces) for part in parts], left_out),
            materials=list(materials.values()),
            missing_files=[name for part in parts for name in part.missing_files],
            label_names={k: name for part in parts for k, name in part.label_names.items()},
            left_out=left_out,
            has_normals=any(part.has_normals for part in parts),
        )

    def to_trimesh(self, visual: Any = None) -> trimesh.Trimesh:
        """Return the surface with no vertex merged, split or moved in the order.

        By default, the `visual` is made of its colours, or else of its materials.
        """
        import trimesh

        if not len(self.faces):
            raise ValueError("it has no faces")
        vertex_attributes = dict(self.vertex_attributes)
        face_attributes = dict(self.face_attributes)
        if visual is None and COLOUR in vertex_attributes:
            visual = trimesh.visual.ColorVisuals(vertex_colors=vertex_attributes.pop(COLOUR))
        elif visual is None and COLOUR in face_attributes:
            visual = trimesh.visual.ColorVisuals(face_colors=face_attributes.pop(COLOUR))
        elif visual is None:
            visual = self._visual_of_materials()
        mesh = trimesh.Trimesh(self.vertices, self.faces, visual=visual, process=False)
        mesh.vertex_attributes.update(vertex_attributes)
        mesh.face_attributes.update(face_attributes)
        missing = list(dict.fromkeys(self.missing_files))
        mesh.metadata.update(materials=self.materials, missing_files=missing)
        left_out = self.left_out + ["its labelled lines"] * bool(len(self.lines))
        mesh.metadata.update(label_names=self.label_names, left_out=list(dict.fromkeys(left_out)))
        return mesh

    def _visual_of_materials(self) -> Any:
        """Return the materials as trimesh shows them, or None if that would split vertices."""
        from trimesh.visual import ColorVisuals, TextureVisuals

        numbers = self.material_numbers
        if self.materials and not self.missing_files and not self.has_pictures:
            return ColorVisuals(face_colors=self.plain_colours)
        if (corner_uvs := self.corner_uvs) is None or np.ptp(numbers):
            return None
        uvs = np.zeros((len(self.vertices), 2))
        uvs[self.faces] = corner_uvs
        if not np.array_equal(uvs[self.faces], corner_uvs):
            return None
        material = self.materials[numbers[0]] if numbers[0] >= 0 else None
        return TextureVisuals(uv=uvs, material=material)  # type: ignore[no-untyped-call]


def stacked(tables: list[Attributes], counts: list[int], left_out: list[str]) -> Attributes:
    """Concatenate attributes, and fill in for the parts that lack one. Misfits go to `left_out`."""
    samples = {name: values for table in tables for name, values in table.items()}
    joined = {}
    for name, sample in samples.items():
        blank = np.zeros(sample.shape[1:], dtype=sample.dtype)
        if name in ABSENT and np.can_cast(np.min_scalar_type(ABSENT[name]), sample.dtype):
            blank[...] = ABSENT[name]
        pieces = [
            table.get(name, np.broadcast_to(blank, (count, *blank.shape)))
            for table, count in zip(tables, counts, strict=True)
        ]
        try:
            joined[name] = np.concatenate(pieces)
        except (ValueError, TypeError):
            left_out.append(f"the attribute {name!r}, whose shape or type differs between parts")
    return joined
