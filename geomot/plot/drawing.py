"""What the figures share: axes, colours, and the cells that an argument stands for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.path import Path
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, Indices
from geomot._base.validation import as_vector
from geomot._io.cell_writers import cell_colours
from geomot._mesh.polygons import ring_edges
from geomot.diagrams import PowerDiagram
from geomot.domains import Domain

if TYPE_CHECKING:
    from geomot.quantization import Quantization
    from geomot.semidiscrete import Transport

Cells: TypeAlias = "PowerDiagram | Transport | Quantization"

INK = "#22303c"
ACCENT = "#c8372d"


def as_diagram(result: Cells) -> PowerDiagram:
    """Return a diagram, or the `cells` of a result."""
    found = getattr(result, "cells", result)
    if not isinstance(found, PowerDiagram):
        raise TypeError(f"diagram is a {type(result).__name__}; it must be or have a PowerDiagram")
    return found


def axes_2d(ax: Axes | None) -> Axes:
    """Return the given axes, or those of a new figure."""
    return ax or plt.figure().add_subplot()


def axes_3d(ax: Any) -> Any:
    """Return the given axes, or the 3D axes of a new figure."""
    return ax or plt.figure().add_subplot(projection="3d")


def axes_for_plane(domain: Domain, ax: Axes | None, function: str) -> Axes:
    """Return axes with one scale for x and y, or refuse a domain that `function` cannot draw."""
    if domain.dim != 2:
        raise ValueError(
            f"the domain is {domain.dim}D; {function} needs 2D, so use patches or section"
        )
    ax = axes_2d(ax)
    ax.set_aspect("equal")
    return ax


def image_extent(lower: Floats, upper: Floats) -> tuple[float, float, float, float]:
    """Return the corners of a rectangle in the order that `imshow` takes."""
    return lower[0], upper[0], lower[1], upper[1]


def row_colours(diagram: PowerDiagram, rows: Indices, values: ArrayLike | None) -> Floats:
    """Return the RGB of some cells: by their `values`, or else as saved files colour them."""
    if values is None:
        return cell_colours(rows)
    scaled = Normalize()(as_vector("values", values, len(diagram)))
    return plt.colormaps["viridis"](scaled[rows])[:, :3]


def polygon_paths(geometries: Any) -> list[Path]:
    """Return a path for each polygon or multipolygon, whose holes stay open when it is filled."""
    points, edge_starts, edge_geometries = ring_edges(np.asarray(geometries))
    codes = np.full(len(points), Path.MOVETO)
    codes[edge_starts + 1] = Path.LINETO
    first_edges = np.searchsorted(edge_geometries, np.arange(1, len(geometries)))
    cuts = np.append(edge_starts, len(points))[first_edges]
    return list(map(Path, np.split(points, cuts), np.split(codes, cuts)))
