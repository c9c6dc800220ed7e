"""Figures of flows and their potentials."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, group_sums
from geomot._base.validation import as_count, as_points, check_type
from geomot._mesh.welding import weld
from geomot.domains import Box, frame_of
from geomot.flows import Flow
from geomot.plot.partitions import INK
from geomot.plot.surfaces import shaded
from geomot.spaces.graph import Graph

COLOURS = "coolwarm"


def potential(result: Flow, ax: Any = None, *, positions: ArrayLike | None = None) -> Axes:
    """Colour a mesh, 2D grid or graph by its potential. Mass moves from red to blue.

    A graph needs the `positions` of its nodes, of shape (n, 2).

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.potential(gm.wasserstein1(gm.Box([0, 0], [2, 1]), [[1], [0]], [[0], [1]]))
    """
    check_type("result", result, Flow, "a Flow")
    space, values = result.space, result.potential
    ax = _axes(result, ax)
    if isinstance(space, Graph):
        size = np.clip(2e4 / space.n_nodes, 0.5, 60)
        ax.scatter(*_places(space, positions).T, c=values, s=size, cmap=COLOURS, lw=0)
    elif isinstance(space, Box):
        extent = tuple(np.c_[space.lower, space.upper].ravel())
        ax.imshow(
            np.where(result.mask, values, np.nan).T, origin="lower", extent=extent, cmap=COLOURS
        )
    elif space[0].shape[1] == 2:
        ax.tripcolor(*space[0].T, space[1], values, shading="gouraud", cmap=COLOURS)
    else:
        colours = plt.colormaps[COLOURS](Normalize()(values[space[1]].mean(axis=1)))
        shaded(space[0][space[1]], colours[:, :3], ax)
    return ax


def flow(
    result: Flow, ax: Any = None, *, positions: ArrayLike | None = None, arrows: int = 30
) -> Axes:
    """Draw a flow as some `arrows` across a mesh or 2D grid, or as the widths of a graph's edges.

    A graph needs the `positions` of its nodes, of shape (n, 2).

    Examples
    --------
    >>> import geomot as gm
    >>> result = gm.wasserstein1(gm.Box([0, 0], [1, 1]), [[1, 0], [0, 0]], [[0, 0], [0, 1]])
    >>> ax = gm.plot.flow(result, gm.plot.potential(result))
    """
    check_type("result", result, Flow, "a Flow")
    space, vectors = result.space, result.flow
    ax = _axes(result, ax)
    if isinstance(space, Graph):
        widths = 0.1 + 3 * np.sqrt(abs(vectors) / (abs(vectors).max(initial=0) or 1))
        ax.add_collection(
            LineCollection(list(_places(space, positions)[space.edges]), lw=widths, color=INK)
        )
        ax.autoscale_view()
        return ax
    if isinstance(space, Box):
        shape = result.potential.shape
        places = frame_of(space).pixel_centres(shape).reshape(-1, 2)
        centred = [vectors[..., k] + np.roll(vectors[..., k], 1, k) for k in (0, 1)]
        vectors = np.stack(centred, axis=-1).reshape(-1, 2) * (space.upper - space.lower) / shape
        extent = (space.upper - space.lower).max()
    else:
        places, extent = (
            space[0][space[1]].mean(axis=1),
            np.ptp(space[0][space[1]], axis=(0, 1)).max(),
        )

    width = extent / as_count("arrows", arrows)
    bins = weld(np.floor(places / width))[1]
    places, vectors = (
        group_sums(bins, each) / np.bincount(bins)[:, None] for each in (places, vectors)
    )
    sizes = np.linalg.norm(vectors, axis=1)
    shown = sizes > 0.005 * sizes.max()
    # Lengths go as a cube root, so that a narrow stream does not hide a broad one.
    steps = 1.5 * width * vectors[shown] / (np.cbrt(sizes[shown, None]) ** 2 * np.cbrt(sizes.max()))
    style = (
        {"angles": "xy", "scale_units": "xy", "scale": 1} if steps.shape[1] == 2 else {"lw": 0.7}
    )
    ax.quiver(*places[shown].T, *steps.T, color=INK, pivot="middle", zorder=3, **style)
    return ax


def _axes(result: Flow, ax: Any) -> Any:
    space = result.space
    if isinstance(space, Box) and space.dim != 2:
        raise ValueError(f"the box is {space.dim}D; only 2D grids can be drawn")
    if isinstance(space, tuple) and space[0].shape[1] == 3:
        ax = ax or plt.figure().add_subplot(projection="3d")
        ax.computed_zorder = False
        ax.auto_scale_xyz(*space[0][np.unique(space[1])].T)
    ax = ax or plt.subplots()[1]
    ax.set_aspect("equal")
    return ax


def _places(graph: Graph, positions: ArrayLike | None) -> Floats:
    if positions is None or np.shape(positions) != (graph.n_nodes, 2):
        raise ValueError(f"to draw this graph, give positions of shape ({graph.n_nodes}, 2)")
    return as_points("positions", positions, 2)
