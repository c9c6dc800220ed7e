"""Figures of densities, cells and the solvers that find them."""

from typing import Any, TypeAlias

import matplotlib.pyplot as plt
import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, PathCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, Indices
from geomot._base.resources import check_size
from geomot._base.validation import as_count, as_number, as_vector
from geomot._io.cell_writers import cell_colours
from geomot._mesh.polygons import ring_edges
from geomot.diagrams import PowerDiagram
from geomot.domains import Domain, Grid, Surface, as_domain, density_of, frame_of
from geomot.domains.region import Region
from geomot.linearized import Barycenter
from geomot.plot.surfaces import shaded
from geomot.quantization import Quantization
from geomot.semidiscrete import Transport

Cells: TypeAlias = PowerDiagram | Transport | Quantization

INK = "#22303c"
ACCENT = "#c8372d"


def density(domain: object, ax: Axes | None = None) -> Axes:
    """Draw a 2D domain, darker where its density is higher.

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.density(gm.Grid([[1, 2], [3, 4]]))
    """
    domain = as_domain(domain)
    ax = _plane(domain, ax, "density")
    style: dict[str, Any] = {
        "cmap": "Greys",
        "clim": (0, 1.3 * density_of(domain).unit),
        "zorder": 0,
    }
    if isinstance(domain, Grid):
        extent = np.c_[domain.box.lower, domain.box.upper].ravel()
        ax.imshow(domain.values.T, origin="lower", extent=tuple(extent), **style)
    elif isinstance(domain, Region) and domain.masses is not None:
        values = domain.masses / np.maximum(shapely.area(domain.polygons), 1e-300)
        ax.add_collection(PathCollection(_paths(domain.polygons), array=values, lw=0, **style))
    elif isinstance(domain, Surface) and domain.corner_densities is not None:
        values = domain.corner_densities.mean(axis=1)
        ax.add_collection(
            PolyCollection(list(domain.vertices[domain.faces]), array=values, lw=0, **style)
        )
    elif density_of(domain).outline is not None:
        ax.add_collection(
            PathCollection(_paths([density_of(domain).outline]), color="0.9", lw=0, zorder=0)
        )
    ax.autoscale_view()
    return ax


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
    values : array_like, shape (n,), optional
        Colour the cells by these, and not by their rows.
    points : bool
        Whether to mark the points.

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.cells(gm.transport(gm.Box([0, 0], [1, 1]), [[0.1, 0.2], [0.3, 0.3]]))
    """
    found = _diagram(diagram)
    ax = density(found.domain, _plane(found.domain, ax, "cells"))
    is_shaded = bool(ax.images or any(each.get_array() is not None for each in ax.collections))
    colours = _colours(found, np.arange(len(found)), values)
    faces = np.c_[colours, np.full(len(found), 0.35 if is_shaded and values is None else 1)]
    width = _line_width(len(found))
    ax.add_collection(
        PathCollection(_paths(found.to_shapely()), facecolors=faces, edgecolors=INK, lw=width)
    )
    if points:
        x, y = frame_of(found.domain).wrap(found.points).T
        ax.scatter(x, y, s=12 * width**2, color=INK, lw=0)
    ax.autoscale_view()
    return ax


def dots(diagram: Cells, ax: Axes | None = None) -> Axes:
    """Draw 2D points as a stippling, in which dots cover 60% of the densest place.

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.dots(gm.quantize(gm.Grid([[1, 2], [3, 4]]), 100, equal_mass=True))
    """
    found = _diagram(diagram)
    frame = frame_of(found.domain)
    (left, bottom), (right, top) = np.resize(frame.origin, 2), np.resize(frame.corner, 2)
    if ax is None:
        ax = plt.figure(
            figsize=tuple(9 * np.array([right - left, top - bottom]) / frame.diameter)
        ).add_axes((0, 0, 1, 1))
    ax = _plane(found.domain, ax, "dots")
    size = 2 * np.sqrt(0.6 * found.domain.mass / density_of(found.domain).unit / len(found) / np.pi)
    style: dict[str, Any] = {"units": "xy", "offset_transform": ax.transData, "color": "k", "lw": 0}
    ax.add_collection(EllipseCollection(size, size, 0, offsets=found.points, **style))
    ax.set(xlim=(left, right), ylim=(bottom, top))
    ax.set_axis_off()
    return ax


def arrows(diagram: Cells, ax: Axes | None = None) -> Axes:
    """Draw an arrow from the centroid of each 2D cell to its point.

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.arrows(gm.transport(gm.Box([0, 0], [1, 1]), [[0.1, 0.2], [0.3, 0.3]]))
    """
    found = _diagram(diagram)
    ax = _plane(found.domain, ax, "arrows")
    moving = found.masses > 0
    starts = frame_of(found.domain).wrap(found.centroids[moving])
    steps = (found.points - found.centroids)[moving]
    width = 0.003 * _line_width(len(found))
    ax.quiver(
        *starts.T, *steps.T, angles="xy", scale_units="xy", scale=1, width=width, color=ACCENT
    )
    ax.update_datalim(starts + steps)
    ax.autoscale_view()
    return ax


def patches(diagram: Cells, ax: Any = None, *, values: ArrayLike | None = None) -> Axes:
    """Draw the cells on a surface, or the outside of 3D cells, on 3D axes. See `cells`.

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.patches(gm.quantize(gm.Box([0, 0, 0], [1, 1, 1]), 20))
    """
    found = _diagram(diagram)
    if found.domain.dim != 3:
        raise ValueError(f"the domain is {found.domain.dim}D; patches needs 3D, so use cells")
    mesh = found.to_mesh()
    faces, polygons = mesh.triangles
    # Facets between two cells are there twice, and are hidden.
    _, first, counts = np.unique(np.sort(faces), axis=0, return_index=True, return_counts=True)
    shown = first[counts == 1]
    colours = _colours(found, mesh.cells[polygons[shown]], values)
    return shaded(mesh.vertices[faces[shown]], colours, ax)


def section(
    diagram: Cells,
    ax: Axes | None = None,
    *,
    axis: int = 2,
    position: float = 0.5,
    values: ArrayLike | None = None,
    pixels: int = 600,
) -> Axes:
    """Draw a slice of 3D cells across `axis`, at the fraction `position` of the domain's box.

    See `cells` for `values`. On a `Torus`, the picture's axes count periods.

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.section(gm.quantize(gm.Box([0, 0, 0], [1, 1, 1]), 20), axis=0, pixels=100)
    """
    found = _diagram(diagram)
    if found.domain.rank != 3:
        raise ValueError("section needs cells that fill a volume; use cells or patches")
    if as_count("axis", axis, least=0) > 2:
        raise ValueError(f"axis is {axis}; it must be 0, 1 or 2")
    ax = ax or plt.subplots()[1]
    window = density_of(found.domain).window
    side = as_count("pixels", pixels)
    check_size("the picture", side**2, 200)
    offset = (as_number("position", position, above=-1e-9, at_most=1) - 0.5) * window.edges[axis]
    centres = window.pixel_centres(tuple(1 if k == axis else side for k in range(3))) + offset
    labels = found.locate(centres).reshape(side, side)

    image = np.c_[_colours(found, labels.ravel(), values), labels.ravel() >= 0].reshape(
        side, side, 4
    )
    borders = sum(np.diff(labels, axis=k, prepend=labels.take([0], axis=k)) != 0 for k in (0, 1))
    image[borders > 0] = to_rgba(INK)
    limits = (
        np.c_[np.zeros(3), np.ones(3)] if window.is_skewed else np.c_[window.origin, window.corner]
    )
    ax.imshow(
        image.swapaxes(0, 1), origin="lower", extent=tuple(np.delete(limits, axis, 0).ravel())
    )
    xlabel, ylabel = np.delete(["x", "y", "z"], axis)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    return ax


def convergence(result: Any, ax: Axes | None = None, *, label: str | None = None) -> Axes:
    """Draw the `history` of an iterative result, on a logarithmic scale.

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.convergence(gm.quantize(gm.Box([0, 0], [1, 1]), 20))
    """
    if not hasattr(result, "history"):
        raise TypeError(f"result is a {type(result).__name__}; it must have a history")
    ax = ax or plt.subplots()[1]
    marker = "." if result.n_iter < 60 else ""
    ax.semilogy(np.maximum(result.history, 1e-300), marker=marker, label=label)
    titles = {Transport: "largest relative mass error", Quantization: "cost", Barycenter: "cost"}
    ax.set(xlabel="step", ylabel=titles.get(type(result), "residual"))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if label:
        ax.legend()
    return ax


def _diagram(result: Any) -> PowerDiagram:
    found = getattr(result, "cells", result)
    if not isinstance(found, PowerDiagram):
        raise TypeError(f"diagram is a {type(result).__name__}; it must be or have a PowerDiagram")
    return found


def _plane(domain: Domain, ax: Axes | None, name: str) -> Axes:
    if domain.dim != 2:
        raise ValueError(f"the domain is {domain.dim}D; {name} needs 2D, so use patches or section")
    ax = ax or plt.subplots()[1]
    ax.set_aspect("equal")
    return ax


def _line_width(count: int) -> float:
    return float(np.clip(12 / np.sqrt(count), 0.1, 1))


def _colours(diagram: PowerDiagram, rows: Indices, values: ArrayLike | None) -> Floats:
    if values is None:
        return cell_colours(rows)
    scaled = Normalize()(as_vector("values", values, len(diagram)))
    return plt.colormaps["viridis"](scaled[rows])[:, :3]


def _paths(geometries: Any) -> list[Path]:
    """Return a path for each polygon or multipolygon, whose holes stay open when it is filled."""
    points, starts, sources = ring_edges(np.asarray(geometries))
    codes = np.full(len(points), Path.MOVETO)
    codes[starts + 1] = Path.LINETO
    cuts = np.r_[starts, len(points)][np.searchsorted(sources, np.arange(1, len(geometries)))]
    return list(map(Path, np.split(points, cuts), np.split(codes, cuts)))
