"""Figures of cells and their points in the plane."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, PathCollection
from numpy.typing import ArrayLike

from geomot.domains import density_of, frame_of
from geomot.plot.densities import density
from geomot.plot.drawing import (
    ACCENT,
    INK,
    Cells,
    as_diagram,
    axes_for_plane,
    polygon_paths,
    row_colours,
)

OPACITY_OVER_DENSITY = 0.35
INK_COVERAGE = 0.6  # The part of the densest place that dots cover.
STIPPLING_DIAGONAL = 9  # Inches.
# Lines are one point wide up to this many cells, and then thin in step with the cells' size.
FEW_CELLS = 144
THINNEST_LINE = 0.1
# These hold at a line width of one.
MARKER_AREA = 12  # Square points.
ARROW_WIDTH = 0.003  # Of the axes' width.


def cells(
    diagram: Cells,
    ax: Axes | None = None,
    *,
    values: ArrayLike | None = None,
    points: bool = True,
) -> Axes:
    """Draw 2D cells over their density.

    Parameters
    ----------
    diagram : PowerDiagram, or a result that has `cells`
    ax : Axes, optional
        By default, those of a new figure.
    values : array_like, shape (n,), optional
        Colour the cells by these, and not by their rows.
    points : bool
        Whether to mark the points.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.cells(gm.transport(gm.Box([0, 0], [1, 1]), [[0.1, 0.2], [0.3, 0.3]]))
    """
    found = as_diagram(diagram)
    ax = axes_for_plane(found.domain, ax, "cells")
    density(found.domain, ax)
    is_shaded = bool(ax.images) or any(each.get_array() is not None for each in ax.collections)
    opacity = OPACITY_OVER_DENSITY if is_shaded and values is None else 1
    colours = row_colours(found, np.arange(len(found)), values)
    rgba = np.c_[colours, np.full(len(found), opacity)]
    width = _line_width(len(found))
    paths = polygon_paths(found.to_shapely())
    ax.add_collection(PathCollection(paths, facecolors=rgba, edgecolors=INK, lw=width))
    if points:
        x, y = frame_of(found.domain).wrap(found.points).T
        ax.scatter(x, y, s=MARKER_AREA * width**2, color=INK, lw=0)
    ax.autoscale_view()
    return ax


def dots(diagram: Cells, ax: Axes | None = None) -> Axes:
    """Draw 2D points as a stippling, in which dots cover 60% of the densest place.

    Parameters
    ----------
    diagram : PowerDiagram, or a result that has `cells`
    ax : Axes, optional
        By default, they fill a new figure of the domain's shape.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.dots(gm.quantize(gm.Grid([[1, 2], [3, 4]]), 100, equal_mass=True))
    """
    found = as_diagram(diagram)
    frame = frame_of(found.domain)
    if ax is None and found.domain.dim == 2:
        inches = STIPPLING_DIAGONAL * (frame.corner - frame.origin) / frame.diameter
        ax = plt.figure(figsize=tuple(inches)).add_axes((0, 0, 1, 1))
    ax = axes_for_plane(found.domain, ax, "dots")
    inked_area = INK_COVERAGE * found.domain.mass / density_of(found.domain).unit
    diameter = 2 * np.sqrt(inked_area / len(found) / np.pi)
    discs = EllipseCollection(
        widths=diameter,
        heights=diameter,
        angles=0,
        units="xy",
        offsets=found.points,
        offset_transform=ax.transData,
        color="k",
        lw=0,
    )
    ax.add_collection(discs)
    xlim, ylim = zip(frame.origin, frame.corner, strict=True)
    ax.set(xlim=xlim, ylim=ylim)
    ax.set_axis_off()
    return ax


def arrows(diagram: Cells, ax: Axes | None = None) -> Axes:
    """Draw an arrow from the centroid of each 2D cell to its point.

    Parameters
    ----------
    diagram : PowerDiagram, or a result that has `cells`
    ax : Axes, optional
        By default, those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.arrows(gm.transport(gm.Box([0, 0], [1, 1]), [[0.1, 0.2], [0.3, 0.3]]))
    """
    found = as_diagram(diagram)
    ax = axes_for_plane(found.domain, ax, "arrows")
    has_mass = found.masses > 0
    starts = frame_of(found.domain).wrap(found.centroids[has_mass])
    steps = (found.points - found.centroids)[has_mass]
    width = ARROW_WIDTH * _line_width(len(found))
    ax.quiver(
        *starts.T, *steps.T, angles="xy", scale_units="xy", scale=1, width=width, color=ACCENT
    )
    ax.update_datalim(starts + steps)
    ax.autoscale_view()
    return ax


def _line_width(n_cells: int) -> float:
    return float(np.clip(np.sqrt(FEW_CELLS) / np.sqrt(n_cells), THINNEST_LINE, 1))
