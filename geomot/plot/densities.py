"""Figures of the density of a 2D domain. A new kind of domain registers one function here."""

from functools import singledispatch
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection

from geomot._base.arrays import TINY
from geomot.domains import Domain, Grid, Surface, as_domain, density_of
from geomot.domains.region import Region
from geomot.plot.drawing import axes_for_plane, image_extent, polygon_paths

BLACK = 1.3  # In units of the highest density, so that lines still show on the darkest grey.
UNIFORM_GREY = "0.9"


def density(domain: object, ax: Axes | None = None) -> Axes:
    """Draw a 2D domain, darker where its density is higher.

    Parameters
    ----------
    domain : Domain, or a shapely polygon or flat mesh
    ax : Axes, optional
        By default, those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.density(gm.Grid([[1, 2], [3, 4]]))
    """
    domain = as_domain(domain)
    ax = axes_for_plane(domain, ax, "density")
    draw_density(domain, ax)
    ax.autoscale_view()
    return ax


@singledispatch
def draw_density(domain: Domain, ax: Axes) -> None:
    """Draw a domain behind all else. One with no function of its own is filled with one grey."""
    _draw_uniform(domain, ax)


@draw_density.register
def _draw_grid(domain: Grid, ax: Axes) -> None:
    extent = image_extent(domain.box.lower, domain.box.upper)
    ax.imshow(domain.values.T, origin="lower", extent=extent, **_greys(domain))


@draw_density.register
def _draw_region(domain: Region, ax: Axes) -> None:
    if domain.masses is None:
        _draw_uniform(domain, ax)
        return
    values = domain.masses / np.maximum(shapely.area(domain.polygons), TINY)
    paths = polygon_paths(domain.polygons)
    ax.add_collection(PathCollection(paths, array=values, lw=0, **_greys(domain)))


@draw_density.register
def _draw_surface(domain: Surface, ax: Axes) -> None:
    if domain.corner_densities is None:
        _draw_uniform(domain, ax)
        return
    values = domain.corner_densities.mean(axis=1)
    triangles = list(domain.vertices[domain.faces])
    ax.add_collection(PolyCollection(triangles, array=values, lw=0, **_greys(domain)))


def _draw_uniform(domain: Domain, ax: Axes) -> None:
    """Fill the outline. A domain that fills its whole box has none, and stays white."""
    if (outline := density_of(domain).outline) is not None:
        paths = polygon_paths([outline])
        ax.add_collection(PathCollection(paths, color=UNIFORM_GREY, lw=0, zorder=0))


def _greys(domain: Domain) -> dict[str, Any]:
    return {"cmap": "Greys", "clim": (0, BLACK * density_of(domain).unit), "zorder": 0}
