"""The result of a power diagram."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray

from geomot._base.arrays import Floats, Indices
from geomot._base.files import replacing
from geomot._base.immutable import Immutable
from geomot._base.resources import check_size
from geomot._base.validation import as_choice, as_floats, as_numbers, as_shape
from geomot._io import cell_writers
from geomot.diagrams import formats, raster, shapes
from geomot.diagrams.mesh import CellMesh
from geomot.diagrams.tessellation import Tessellation
from geomot.domains import Domain

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from scipy import sparse

    from geomot.diagrams.facets import Facets


@dataclass(frozen=True, eq=False, repr=False)
class PowerDiagram(Immutable):
    """The cells of weighted points in a domain. Row `i` of each array is about point `i`.

    Attributes
    ----------
    domain : Domain
    points : ndarray, shape (n, d)
    weights : ndarray, shape (n,)
        Cell `i` is where ``|x - points[i]|² - weights[i]`` is least.
    volumes : ndarray, shape (n,)
        The length, area or volume of each cell inside the domain.
    masses : ndarray, shape (n,)
        The integral of the density over each cell.
    centroids : ndarray, shape (n, d)
        Centres of mass, or NaN without mass. On a periodic domain, that of the whole cell that
        surrounds or faces the point as it was given.
    costs : ndarray, shape (n,)
        The integral of ``|x - points[i]|²`` times the density.
    owner : ndarray of int, shape (n,)
        The row that holds each point's geometry. It is the point's own row, unless `transport`
        made it share the cell of a point at the same place.
    """

    domain: Domain
    points: Floats
    weights: Floats
    volumes: Floats
    masses: Floats
    centroids: Floats
    costs: Floats
    owner: Indices
    _tessellation: Tessellation

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"PowerDiagram({len(self)} cells in {self.domain})"

    def _threads(self) -> AbstractContextManager[None]:
        """Later work on the cells keeps to the `workers` that made them."""
        return self._tessellation.backend.activated()

    @cached_property
    def facets(self) -> Facets:
        """Each contact between cells, with its periodic shift and size."""
        from geomot.diagrams.facets import list_facets

        with self._threads():
            return list_facets(self._tessellation, self.points)

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """The size of the facets that each two cells share, as a symmetric sparse array.

        Periodic images are summed and the diagonal is empty. Contacts of about 1e-12 of the
        cells' size are rounding, and are left out.
        """
        from geomot.diagrams.facets import adjacency_of

        return adjacency_of(self.facets, len(self))

    def hessian(self) -> sparse.csr_array:
        """Return the derivative of `masses` by `weights`, as a sparse array.

        Entry ``(i, j)`` is minus the mass of the shared facets over twice the distance between the
        two points, and each row adds up to zero. Unequal values of `max_radius` make it
        asymmetric. In partial transport the radii follow the weights, which adds to the diagonal.

        Returns
        -------
        scipy.sparse.csr_array, shape (n, n)

        Examples
        --------
        >>> import geomot as gm
        >>> cells = gm.power_diagram(gm.Box([0, 0], [1, 1]), [[0.25, 0.5], [0.75, 0.5]])
        >>> cells.hessian().toarray()
        array([[ 1., -1.],
               [-1.,  1.]])
        """
        with self._threads():
            return self._tessellation.hessian(len(self))

    def locate(self, x: ArrayLike) -> Indices:
        """Return the row of the cell that holds each point, or -1 outside all cells.

        On a surface in space, a point near the surface gets the 3D cell that it lies in.

        Parameters
        ----------
        x : array_like, shape (..., d)

        Returns
        -------
        ndarray of int, shape (...)

        Examples
        --------
        >>> import geomot as gm
        >>> cells = gm.power_diagram(gm.Box([0, 0], [1, 1]), [[0.25, 0.5], [0.75, 0.5]])
        >>> cells.locate([[0.9, 0.1], [0.1, 0.1], [2.0, 0.1]])
        array([ 1,  0, -1])
        """
        numbers = as_numbers("x", x)
        dim = self.domain.dim
        if dim == 1 and numbers.ndim < 2:
            numbers = numbers[..., None]
        if numbers.shape[-1:] != (dim,):
            raise ValueError(f"x has shape {numbers.shape}; it must have shape (..., {dim})")
        check_size("x", numbers.size // dim, 64 * dim)
        queries = as_floats("x", numbers).reshape(-1, dim)
        with self._threads():
            return self._tessellation.locate(queries).reshape(numbers.shape[:-1])[()]

    def rasterize(self, shape: int | Sequence[int] | None = None) -> Indices:
        """Return the row of the cell at the centre of each pixel or voxel, or -1 outside all cells.

        Parameters
        ----------
        shape : int or sequence of int, optional
            The number of pixels along each axis of the domain's box, bounding box or unit cell.
            Labels are indexed ``[ix, iy, iz]``. Leave it out on a `Surface`, for one label for each
            face, at its centroid.

        Returns
        -------
        ndarray of int

        Examples
        --------
        >>> import geomot as gm
        >>> cells = gm.power_diagram(gm.Box([0, 0], [1, 1]), [[0.2, 0.5], [0.4, 0.5]])
        >>> cells.rasterize((3, 2)).tolist()
        [[0, 0], [1, 1], [1, 1]]
        """
        with self._threads():
            if shape is None:
                return raster.label_faces(self._tessellation)
            counts = as_shape(shape, self.domain.dim, bytes_each=raster.BYTES_PER_PIXEL)
            return raster.label_pixels(self._tessellation, counts)

    def to_shapely(self, *, whole: bool = False) -> NDArray[Any]:
        """Return an array with a valid shapely polygon or multipolygon for each row.

        They tile the domain, and neighbours have the same coordinates along their border. An empty
        cell is an empty polygon. A circle becomes a polygon of 256 sides.

        Parameters
        ----------
        whole : bool
            Keep periodic cells in one piece, about their points as wrapped into the domain. By
            default they are cut to the box or unit cell.

        Returns
        -------
        ndarray of shapely geometries, shape (n,)

        Examples
        --------
        >>> import geomot as gm
        >>> cells = gm.power_diagram(gm.Box([0, 0], [2, 1]), [[0, 0], [1, 0]])
        >>> [polygon.bounds for polygon in cells.to_shapely()]
        [(0.0, 0.0, 0.5, 1.0), (0.5, 0.0, 2.0, 1.0)]
        """
        if self.domain.dim != 2:
            raise ValueError(f"the domain is {self.domain.dim}D and shapely is 2D; use to_mesh")
        with self._threads():
            return shapes.build_polygons(self._tessellation, len(self), whole)

    def to_mesh(self, *, whole: bool = False) -> CellMesh:
        """Return the cells as polygons with shared vertices.

        Parameters
        ----------
        whole : bool
            As in `to_shapely`.

        Returns
        -------
        CellMesh

        Examples
        --------
        >>> import geomot as gm
        >>> gm.power_diagram(gm.Box([0, 0], [2, 1]), [[0, 0], [1, 0]]).to_mesh()
        CellMesh(6 vertices, 2 polygons)
        """
        with self._threads():
            return shapes.build_mesh(self._tessellation, whole)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        whole: bool = False,
        fields: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Write the cells to a file, in the format that its suffix names.

        Parameters
        ----------
        path : path
            Ends in ``.geojson`` or ``.svg`` for 2D cells, or in ``.vtu``, ``.ply`` or ``.obj``.
        whole : bool
            As in `to_shapely`.
        fields : mapping of str to array_like, shape (n,), optional
            Further numbers for each cell, such as ids or orientations, for ``.vtu`` and
            ``.geojson``.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> import geomot as gm
        >>> cells = gm.power_diagram(gm.Box([0, 0], [2, 1]), [[0, 0], [1, 0]])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     cells.save(pathlib.Path(folder, "cells.ply"))
        ...     mesh = gm.read_mesh(pathlib.Path(folder, "cells.ply"))
        >>> mesh.vertex_attributes["cell"].tolist()
        [0, 0, 0, 0, 1, 1, 1, 1]
        """
        suffixes = {
            1: (".vtu",),
            2: (".geojson", ".svg", ".vtu", ".ply", ".obj"),
            3: (".vtu", ".ply", ".obj"),
        }
        suffix = as_choice(
            "the suffix of path", Path(path).suffix.lower(), suffixes[self.domain.dim]
        )
        if not self.volumes.any():
            raise ValueError("all cells are empty, so there is nothing to save")
        columns = {"volume": self.volumes, "mass": self.masses, "weight": self.weights}
        if fields:
            as_choice("with fields, the suffix of path", suffix, (".vtu", ".geojson"))
            columns |= cell_writers.as_fields(fields, len(self))
        with replacing(path) as scratch:
            match suffix:
                case ".geojson":
                    cell_writers.write_geojson(scratch, self.to_shapely(whole=whole), columns)
                case ".svg":
                    cell_writers.write_svg(scratch, self.to_shapely(whole=whole))
                case ".vtu":
                    formats.save_vtu(scratch, self.to_mesh(whole=whole), self.domain.rank, columns)
                case ".ply":
                    formats.save_ply(scratch, self.to_mesh(whole=whole))
                case ".obj":
                    formats.save_obj(scratch, self.to_mesh(whole=whole))
