"""The result of a remeshing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import ArrayLike, NDArray

from geomot._base.arrays import Floats, Indices
from geomot._base.monitoring import Iterative
from geomot._base.validation import as_choice
from geomot._io.surfaces import FileSurface
from geomot.domains.mesh_arguments import TriangleMesh, Triangles
from geomot.remeshing.appearance import Appearance, Split
from geomot.remeshing.quality import Quality, corner_angles, measure
from geomot.remeshing.repeats import Repeats
from geomot.remeshing.transfer import Correspondence, as_rows

if TYPE_CHECKING:
    import trimesh


@dataclass(frozen=True, eq=False, repr=False)
class Remeshing(Iterative, TriangleMesh):
    """A new mesh of a surface, and where its vertices are on the old one.

    Attributes
    ----------
    vertices : ndarray, shape (n, d)
    faces : ndarray of int, shape (m, 3)
    source_faces : ndarray of int, shape (n,)
        The input triangle that each vertex lies on.
    barycentric : ndarray, shape (n, 3)
        Its coordinates in that triangle.
    face_labels : ndarray of int, shape (m,), or None
        The label of each face, if the input's faces were given labels.
    converged, n_iter, residual, history
        Of the Lloyd steps. The residual is the root mean square distance from vertices to their
        centroids, in edge lengths. The mesh has the right topology either way. `converged` is
        also False if `n_new_crossings` is not zero.
    """

    vertices: Floats
    faces: Indices
    source_faces: Indices
    barycentric: Floats
    face_labels: Indices | None
    _correspondence: Correspondence
    _source_vertices: Floats
    _source_triangles: Indices
    _welded_numbers: Indices
    _appearance: Appearance
    _new_crossings: int

    def _as_triangles(self) -> Triangles:
        return Triangles(self.vertices, self.faces)

    @cached_property
    def _repeats(self) -> Repeats:
        keys = self._appearance.corner_keys
        return Repeats.of(self._welded_numbers[self._source_triangles], keys)

    @property
    def _kept_appearance(self) -> Appearance:
        return self._appearance.without(self._repeats)

    @property
    def n_new_crossings(self) -> int:
        """The number of faces that meet another, away from where the input meets itself."""
        return self._new_crossings

    def transfer(
        self, values: ArrayLike, *, on: Literal["vertices", "faces", "corners"] = "vertices"
    ) -> NDArray[Any]:
        """Carry values from the input to the new mesh.

        Floats on vertices and corners are interpolated linearly. Integers, booleans and text are
        never blended: they come from the corner of the input's face that has the largest
        barycentric coordinate.

        Parameters
        ----------
        values : array_like
            Of shape (input vertices, ...), (input faces, ...) or (input faces, 3, ...).
        on : {"vertices", "faces", "corners"}
            A new face takes the value under its middle. Its corners take theirs from its own side
            of any seam, crease or border between labels, so values may jump there.

        Returns
        -------
        ndarray, shape (n, ...), (m, ...) or (m, 3, ...)

        Examples
        --------
        >>> import geomot as gm, trimesh
        >>> box = trimesh.creation.box()
        >>> result = gm.remesh(box, 100)
        >>> is_top = result.transfer(box.face_normals[:, 2] > 0.5, on="faces")
        >>> round(float(result.to_trimesh().area_faces[is_top].sum()), 9)
        1.0
        """
        as_choice("on", on, ("vertices", "faces", "corners"))
        onto = self._correspondence
        count = len(self._source_vertices if on == "vertices" else self._source_triangles)
        if on == "corners":
            wanted = f"shape ({count}, 3, ...), for the corners of the input's faces"
            return onto.on_corners(as_rows(values, (count, 3), wanted))
        rows = as_rows(values, (count,), f"a row for each of the input's {count} {on}")
        return (
            onto.on_faces(rows) if on == "faces" else onto.on_vertices(rows, self._source_triangles)
        )

    def to_trimesh(self) -> trimesh.Trimesh:
        """Return the mesh with the input's textures, colours and attributes.

        Its faces are `faces`, and its vertices start with `vertices`. Those on UV seams have
        doubles, which follow. A Trimesh shows one material, so several textures are packed into
        an atlas of their base colours, while `to_scene` keeps each material as it was.

        Returns
        -------
        trimesh.Trimesh

        Warns
        -----
        UserWarning
            If the input had something that cannot be carried, such as an attribute of the wrong
            length, or the lines of a Scene. Also if faces were dropped as repeats of others though
            their winding, UVs or material differ. A glTF material whose faces so lose their backs
            becomes ``doubleSided``.
        """
        return self._kept_appearance.to_trimesh(self.vertices, self.faces, self._correspondence)

    def to_scene(self) -> trimesh.Scene:
        """Return the mesh as one Trimesh for each of the input's materials.

        Returns
        -------
        trimesh.Scene

        Warns
        -----
        UserWarning
            As `to_trimesh` does.
        """
        return self._kept_appearance.to_scene(self.vertices, self.faces, self._correspondence)

    @cached_property
    def angles(self) -> Floats:
        """The angle at each corner of each face, in degrees."""
        return corner_angles(self.vertices, self.faces)

    @cached_property
    def quality(self) -> Quality:
        """Angles, Q and the distance to the input."""
        return measure(self.vertices, self.faces, self._source_vertices, self._source_triangles)

    def __repr__(self) -> str:
        return f"Remeshing({len(self.vertices)} vertices, {len(self.faces)} faces)"


def to_surface(result: Remeshing, split: Split) -> FileSurface:
    """Return a remeshing with all that it carries, for the writers of files."""
    appearance = result._kept_appearance
    return appearance.carried(result.vertices, result.faces, result._correspondence, split)


def repeats_of(result: Remeshing) -> Repeats:
    """Return the faces that it dropped, though they differ from the ones that they repeat."""
    return result._repeats
