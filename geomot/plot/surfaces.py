"""Figures of triangles in space."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, in_space
from geomot.domains import Surface
from geomot.domains.mesh_arguments import as_triangles


def mesh(surface: Any, ax: Any = None) -> Axes:
    """Draw the triangles of a `Remeshing`, a Trimesh or ``(vertices, faces)``, on 3D axes.

    Examples
    --------
    >>> import geomot as gm, trimesh
    >>> ax = gm.plot.mesh(gm.remesh(trimesh.creation.cylinder(1, 2), 300))
    """
    if isinstance(surface, Surface):
        surface = surface.vertices, surface.faces
    vertices, faces = as_triangles(surface)
    edges = {"edgecolors": "k", "lw": min(20 / np.sqrt(len(faces)), 0.8), "antialiased": True}
    return shaded(in_space(vertices)[faces], [0.85, 0.92, 1], ax, edges)


def shaded(
    triangles: Floats, colours: ArrayLike, ax: Any, style: dict[str, Any] | None = None
) -> Any:
    """Draw triangles that are lit from both sides, on axes that fit them."""
    ax = ax or plt.figure().add_subplot(projection="3d")
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    light = abs(normals @ [0.4, -0.5, 0.77]) / np.maximum(np.linalg.norm(normals, axis=1), 1e-300)
    lit = np.asarray(colours) * np.minimum(0.6 + 0.4 * light, 1)[:, None]
    style = {"facecolors": lit, "antialiased": False, "lw": 0} | (style or {})
    ax.add_collection3d(Poly3DCollection(triangles, **style))
    lower, upper = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    sides = np.maximum(upper - lower, 0.02 * (upper - lower).max())
    xlim, ylim, zlim = zip(lower, lower + sides, strict=True)
    ax.set(xlim=xlim, ylim=ylim, zlim=zlim, box_aspect=sides)
    return ax
