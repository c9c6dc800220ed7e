"""Figures of triangles in space."""

from functools import singledispatch
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from numpy.typing import ArrayLike

from geomot._base.arrays import TINY, Floats, Indices, in_space
from geomot.domains import Surface
from geomot.domains.mesh_arguments import as_triangles
from geomot.plot.drawing import axes_3d

MESH_COLOUR = (0.85, 0.92, 1)
# Edges are this many points wide over the root of the number of faces, up to a limit.
EDGE_SCALE = 20
WIDEST_EDGE = 0.8
# Lambert's shading, with a light above the default viewpoint.
LIGHT_DIRECTION = (0.4, -0.5, 0.77)
AMBIENT = 0.6
DIFFUSE = 0.4
LEAST_ASPECT = 0.02  # The box round a flat mesh keeps this much of its longest side as depth.


def mesh(surface: Any, ax: Any = None) -> Axes:
    """Draw the triangles of a mesh, on 3D axes.

    Parameters
    ----------
    surface : Remeshing, Surface, Trimesh or (vertices, faces)
    ax : Axes3D, optional
        By default, those of a new figure.

    Returns
    -------
    Axes3D

    Examples
    --------
    >>> import geomot as gm, trimesh
    >>> ax = gm.plot.mesh(gm.remesh(trimesh.creation.cylinder(1, 2), 300))
    """
    vertices, faces = triangles_of(surface)
    width = min(EDGE_SCALE / np.sqrt(len(faces)), WIDEST_EDGE)
    return draw_shaded(in_space(vertices)[faces], MESH_COLOUR, ax, edge_width=width)


@singledispatch
def triangles_of(surface: Any) -> tuple[Floats, Indices]:
    """Return the vertices and faces that show an object. A new kind registers one function."""
    return as_triangles(surface)


@triangles_of.register
def _triangles_of_surface(surface: Surface) -> tuple[Floats, Indices]:
    """A solver would refuse to drop the density, but a picture of the triangles needs none."""
    return surface.vertices, surface.faces


def draw_shaded(triangles: Floats, colours: ArrayLike, ax: Any, *, edge_width: float = 0) -> Any:
    """Draw triangles, shape (m, 3, 3), that are lit from both sides, on axes that fit them."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    cosines = abs(normals @ LIGHT_DIRECTION) / np.maximum(np.linalg.norm(normals, axis=1), TINY)
    brightness = np.minimum(AMBIENT + DIFFUSE * cosines, 1)
    # Without edges to cover them, antialiasing would leave pale seams between triangles.
    edges = {"edgecolors": "k", "antialiased": True} if edge_width else {"antialiased": False}
    lit = np.asarray(colours) * brightness[:, None]
    ax = axes_3d(ax)
    ax.add_collection3d(Poly3DCollection(triangles, facecolors=lit, lw=edge_width, **edges))

    lower = triangles.min(axis=(0, 1))
    sides = triangles.max(axis=(0, 1)) - lower
    sides = np.maximum(sides, LEAST_ASPECT * sides.max())
    xlim, ylim, zlim = zip(lower, lower + sides, strict=True)
    ax.set(xlim=xlim, ylim=ylim, zlim=zlim, box_aspect=sides)
    return ax
