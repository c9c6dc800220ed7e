"""Figures of cells in space: from outside, and in slices."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from numpy.typing import ArrayLike

from geomot._base.arrays import Bools, Indices
from geomot._base.resources import check_size
from geomot._base.validation import as_count, as_number
from geomot.domains import density_of
from geomot.plot.drawing import INK, Cells, as_diagram, axes_2d, image_extent, row_colours
from geomot.plot.surfaces import draw_shaded

BYTES_PER_PIXEL = 200
AXIS_NAMES = ("x", "y", "z")


def patches(diagram: Cells, ax: Any = None, *, values: ArrayLike | None = None) -> Axes:
    """Draw the cells on a surface, or the outside of 3D cells, on 3D axes.

    Parameters
    ----------
    diagram : PowerDiagram, or a result that has `cells`
    ax : Axes3D, optional
        By default, those of a new figure.
    values : array_like, shape (n,), optional
        Colour the cells by these, and not by their rows.

    Returns
    -------
    Axes3D

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.patches(gm.quantize(gm.Box([0, 0, 0], [1, 1, 1]), 20))
    """
    found = as_diagram(diagram)
    if found.domain.dim != 3:
        raise ValueError(f"the domain is {found.domain.dim}D; patches needs 3D, so use cells")
    mesh = found.to_mesh()
    faces, polygons = mesh.triangles
    # Facets between two cells are there twice, and are hidden.
    _, first, counts = np.unique(np.sort(faces), axis=0, return_index=True, return_counts=True)
    shown = first[counts == 1]
    colours = row_colours(found, mesh.cells[polygons[shown]], values)
    return draw_shaded(mesh.vertices[faces[shown]], colours, ax)


def section(
    diagram: Cells,
    ax: Axes | None = None,
    *,
    axis: int = 2,
    position: float = 0.5,
    values: ArrayLike | None = None,
    pixels: int = 600,
) -> Axes:
    """Draw a slice of 3D cells. On a `Torus`, the picture's axes count periods.

    Parameters
    ----------
    diagram : PowerDiagram, or a result that has `cells`
    ax : Axes, optional
        By default, those of a new figure.
    axis : {0, 1, 2}
        The axis that the slice is across.
    position : float
        Where the slice is along that axis, from 0 to 1 over the domain's box.
    values : array_like, shape (n,), optional
        Colour the cells by these, and not by their rows.
    pixels : int
        The picture's width and height.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.section(gm.quantize(gm.Box([0, 0, 0], [1, 1, 1]), 20), axis=0, pixels=100)
    """
    found = as_diagram(diagram)
    if found.domain.rank != 3:
        raise ValueError("section needs cells that fill a volume; use cells or patches")
    if as_count("axis", axis, least=0) > 2:
        raise ValueError(f"axis is {axis}; it must be 0, 1 or 2")
    side = as_count("pixels", pixels)
    check_size("the picture", side**2, BYTES_PER_PIXEL)
    position = as_number("position", position, above=-1e-9, at_most=1)

    window = density_of(found.domain).window
    middle_slice = window.pixel_centres(tuple(1 if k == axis else side for k in range(3)))
    labels = found.locate(middle_slice + (position - 0.5) * window.edges[axis]).ravel()
    is_inside = labels >= 0
    image = np.c_[row_colours(found, labels, values), is_inside].reshape(side, side, 4)
    image[_borders(labels.reshape(side, side))] = to_rgba(INK)

    corners = [np.zeros(3), np.ones(3)] if window.is_skewed else [window.origin, window.corner]
    lower, upper = np.delete(corners, axis, axis=1)
    xlabel, ylabel = np.delete(AXIS_NAMES, axis)
    ax = axes_2d(ax)
    ax.imshow(image.swapaxes(0, 1), origin="lower", extent=image_extent(lower, upper))
    ax.set(xlabel=xlabel, ylabel=ylabel)
    return ax


def _borders(labels: Indices) -> Bools:
    """Mark the pixels whose label differs from the one before them along either axis."""
    is_border = np.zeros(labels.shape, dtype=bool)
    is_border[1:] |= labels[1:] != labels[:-1]
    is_border[:, 1:] |= labels[:, 1:] != labels[:, :-1]
    return is_border
