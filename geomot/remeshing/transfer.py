"""Carries values from the vertices, faces or corners of the input to those of a remeshing."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geomot._base.arrays import Floats, Indices
from geomot._base.immutable import Immutable
from geomot._base.validation import refuse_entries


@dataclass(frozen=True, eq=False)
class Correspondence(Immutable):
    """Where a new mesh lies on the input, in the rows and corner order of the input's faces.

    Attributes
    ----------
    vertex_faces, vertex_barycentric : ndarray, shapes (n,) and (n, 3)
        The input face under each new vertex, and the place in it.
    corner_faces, corner_barycentric : ndarray, shapes (m, 3) and (m, 3, 3)
        The same for each corner of each new face, on that face's own side of any seam, crease or
        border between labels.
    face_faces : ndarray, shape (m,)
        The input face under the middle of each new face, also on its side.
    """

    vertex_faces: Indices
    vertex_barycentric: Floats
    corner_faces: Indices
    corner_barycentric: Floats
    face_faces: Indices

    def on_vertices(self, values: NDArray[Any], triangles: Indices) -> NDArray[Any]:
        """Carry a row for each input vertex. `triangles` are the input's faces."""
        return interpolate(values[triangles[self.vertex_faces]], self.vertex_barycentric)

    def on_faces(self, values: NDArray[Any]) -> NDArray[Any]:
        """Carry a row for each input face."""
        return values[self.face_faces]

    def on_corners(self, values: NDArray[Any]) -> NDArray[Any]:
        """Carry an array of shape (input faces, 3, ...)."""
        rows = interpolate(
            values[self.corner_faces.ravel()], self.corner_barycentric.reshape(-1, 3)
        )
        return rows.reshape(self.corner_faces.shape + values.shape[2:])


def interpolate(corner_values: NDArray[Any], barycentric: Floats) -> NDArray[Any]:
    """Return a value in each triangle: floats blended, and all else from the heaviest corner."""
    if corner_values.dtype.kind not in "fc":
        return corner_values[np.arange(len(barycentric)), barycentric.argmax(axis=1)]
    # A corner of no weight must not spread its NaN or infinity.
    has_weight = (barycentric != 0).reshape(barycentric.shape + (1,) * (corner_values.ndim - 2))
    return np.einsum("nk,nk...->n...", barycentric, np.where(has_weight, corner_values, 0))


def as_rows(values: ArrayLike, rows: tuple[int, ...], wanted: str) -> NDArray[Any]:
    """Return an array of any type whose shape starts with `rows`."""
    if isinstance(values, np.ma.MaskedArray):
        refuse_entries("values", values, np.ma.getmaskarray(values), "fill the masked entries")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"values must be a regular array: {error}") from None
    if array.shape[: len(rows)] != rows:
        raise ValueError(f"values has shape {array.shape}; it must have {wanted}")
    # A table with columns of several types holds even its floats as objects.
    if array.dtype.kind == "O" and all(isinstance(each, Real) for each in array.flat):
        return array if all(isinstance(x, Integral) for x in array.flat) else array.astype(float)
    return array
