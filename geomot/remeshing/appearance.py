"""The textures, colours and attributes of the input, and how they get onto a remeshing."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices, in_space, row_codes
from geomot._base.immutable import Immutable
from geomot._io.shown import as_scene, as_trimesh
from geomot._io.surfaces import COLOUR, TEXCOORD, FileSurface, split_vertices
from geomot._io.visuals import copy_material, shows_colours, surface_of
from geomot._mesh.welding import first_nearby
from geomot.domains.mesh_arguments import is_from_trimesh
from geomot.remeshing.normals import renew_normals
from geomot.remeshing.repeats import Repeats
from geomot.remeshing.transfer import Correspondence, interpolate

if TYPE_CHECKING:
    import trimesh

# UVs that are much closer than this are equal. It is a fiftieth of a texel in a picture of 4,096.
UV_WIDTH = 5e-6
NO_UV = -1e9  # Stands for NaN where UVs are compared.
# What a new vertex is doubled for: nothing, a jump of the UVs, or also a change of material.
Split = Literal["nothing", "uv", "material"]


@dataclass(frozen=True, eq=False)
class Appearance(Immutable):
    """All that a mesh has besides its shape. Pictures are shared with that mesh, not copied."""

    source: FileSurface | None = None
    shows_colours: bool = False  # The input's `visual` had colours, and so will the result's.
    metadata: dict[str, Any] = field(default_factory=dict)
    losses: tuple[str, ...] = ()  # Besides those that `source` lists.

    @classmethod
    def of(cls, mesh: Any) -> Self:
        """Take a mesh argument as it was given. Rows are those of its flattened triangles."""
        if not is_from_trimesh(mesh):
            return cls()
        source = surface_of(mesh)
        source.materials = [copy_material(material) for material in source.materials]
        # Names with an underscore are trimesh's own, such as the raw tables of a PLY file.
        metadata = {k: v for k, v in mesh.metadata.items() if not str(k).startswith("_")}
        metadata.pop("materials", None)
        return cls(source, shows_colours(mesh), metadata)

    @cached_property
    def corner_keys(self) -> Indices | None:
        """A number for each input corner, shape (faces, 3), or None if there can be no seam.

        An edge is a seam if its two faces have different keys at either end.
        """
        if self.source is None:
            return None
        uvs = self.source.corner_uvs
        materials = self.source.material_numbers.repeat(3)
        if uvs is None:
            return materials.reshape(-1, 3).astype(np.int64) if np.ptp(materials) else None
        return row_codes(materials, _first_equal_uv(uvs)).reshape(-1, 3)

    def without(self, repeats: Repeats) -> Self:
        """Return it with the loss of these faces, and two-sided materials where backs are lost."""
        source = self.source
        if source is not None and len(repeats.fronts):
            source = replace(source, materials=[copy_material(each) for each in source.materials])
            numbers = np.unique(source.material_numbers[repeats.fronts])
            for number in numbers[numbers >= 0]:
                source.materials[number].doubleSided = True
        return replace(self, source=source, losses=tuple(repeats.losses("weld=False")))

    def carried(
        self, vertices: Floats, faces: Indices, onto: Correspondence, split: Split
    ) -> FileSurface:
        """Return a new mesh with all of it. Doubles of vertices come after the vertices."""
        surface = FileSurface(vertices=in_space(vertices), faces=faces.copy())
        if (source := self.source) is None:
            return surface
        surface = replace(
            source,
            vertices=surface.vertices,
            faces=surface.faces,
            vertex_attributes={},
            face_attributes={k: onto.on_faces(v) for k, v in source.face_attributes.items()},
            materials=[copy_material(material) for material in source.materials],
        )
        keys: list[Indices] = [surface.material_numbers.repeat(3)] if split == "material" else []
        if source.corner_uvs is not None:
            uvs = onto.on_corners(source.corner_uvs)
            first = _first_equal_uv(uvs, at=faces)
            surface.face_attributes[TEXCOORD] = uvs.reshape(-1, 2)[first].reshape(-1, 6)
            keys += [first] if split != "nothing" else []
        surface.faces, originals, corners = split_vertices(faces, len(vertices), *keys)
        surface.vertices = surface.vertices[originals]

        # Each double of a vertex takes its values from its own side of the seam.
        is_double = np.bincount(originals)[originals] > 1
        homes = onto.vertex_faces[originals]
        weights = onto.vertex_barycentric[originals]
        homes[is_double] = onto.corner_faces.ravel()[corners[is_double]]
        weights[is_double] = onto.corner_barycentric.reshape(-1, 3)[corners[is_double]]
        for name, values in source.vertex_attributes.items():
            blend = _blend_colours if name == COLOUR else interpolate
            surface.vertex_attributes[name] = blend(values[source.faces[homes]], weights)
        renew_normals(surface, originals)
        return surface

    def to_trimesh(self, vertices: Floats, faces: Indices, onto: Correspondence) -> trimesh.Trimesh:
        """Return a new mesh as one Trimesh."""
        self._warn_of_losses()
        has_atlas = self.source is not None and self.source.needs_atlas and not self.shows_colours
        surface = self.carried(vertices, faces, onto, "material" if has_atlas else "uv")
        mesh = as_trimesh(surface, prefer_colours=self.shows_colours)
        mesh.metadata.update(self.metadata)
        return mesh

    def to_scene(self, vertices: Floats, faces: Indices, onto: Correspondence) -> trimesh.Scene:
        """Return a new mesh as a Trimesh for each material."""
        self._warn_of_losses()
        return as_scene(self.carried(vertices, faces, onto, "material"))

    def _warn_of_losses(self) -> None:
        left_out = [] if self.source is None else self.source.left_out
        if listed := "; ".join([*left_out, *self.losses]):
            warnings.warn(f"these parts of the input are left out: {listed}", stacklevel=4)


def _first_equal_uv(uvs: Floats, at: Indices | None = None) -> Indices:
    """Return, for each corner, the first with the same UV, and the same vertex if `at` has them."""
    points = np.nan_to_num(uvs.reshape(-1, 2), nan=NO_UV, posinf=NO_UV, neginf=NO_UV) / UV_WIDTH
    if at is not None:
        points = np.c_[points, 10.0 * at.ravel()]  # No group is ten widths across.
    return first_nearby(points, 1.0)


def _blend_colours(corner_colours: NDArray[np.uint8], weights: Floats) -> NDArray[np.uint8]:
    """Colours are the one kind of integer that is blended."""
    return np.rint(interpolate(corner_colours.astype(float), weights)).astype(np.uint8)
