"""How a flow is drawn on each kind of space. A new kind registers one `View`."""

from abc import ABC, abstractmethod
from functools import singledispatch
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, Indices, group_sums
from geomot._base.validation import as_count, as_points
from geomot._mesh.tetrahedra import TetrahedralMesh
from geomot._mesh.welding import weld
from geomot.domains import Box, frame_of
from geomot.flows import Flow
from geomot.plot.drawing import INK, axes_2d, axes_3d, image_extent
from geomot.plot.surfaces import draw_shaded
from geomot.spaces.graph import Graph

COLOUR_MAP = "coolwarm"
# The nodes of a graph share this area in square points, within limits for each.
ALL_NODES_AREA = 2e4
NODE_AREA_LIMITS = (0.5, 60)
IDLE_EDGE_WIDTH = 0.1  # Points.
BUSIEST_EDGE_WIDTH = 3  # On top of that.
LONGEST_ARROW = 1.5  # In spacings of the arrows.
FAINTEST_ARROW = 0.005  # A flux under this part of the largest gets no arrow.
ARROW_WIDTH_3D = 0.7
SOLID_SPACING = 2  # Arrows that fill a volume are this much further apart, as they hide each other.


class View(ABC):
    """A space as a picture shows it."""

    def axes(self, ax: Any) -> Any:
        """Return the given axes or new ones, set up for this space."""
        ax = axes_2d(ax)
        ax.set_aspect("equal")
        return ax

    @abstractmethod
    def draw_potential(self, result: Flow, ax: Any) -> None:
        """Colour the space by the potential."""

    @abstractmethod
    def draw_flow(self, result: Flow, ax: Any, arrows: int) -> None:
        """Draw the flow, with about that many `arrows` along the longest side if it has any."""


@singledispatch
def view_of(space: object, positions: ArrayLike | None) -> View:
    """Return the view of a flow's space. Only a graph needs the `positions` of its nodes."""
    raise TypeError(f"the space is a {type(space).__name__}, which cannot be drawn")


@view_of.register(Graph)
class _GraphView(View):
    def __init__(self, graph: Graph, positions: ArrayLike | None) -> None:
        if positions is None or np.shape(positions) != (graph.n_nodes, 2):
            raise ValueError(f"to draw this graph, give positions of shape ({graph.n_nodes}, 2)")
        self.nodes = as_points("positions", positions, 2)
        self.edges = graph.edges

    def draw_potential(self, result: Flow, ax: Any) -> None:
        area = np.clip(ALL_NODES_AREA / len(self.nodes), *NODE_AREA_LIMITS)
        ax.scatter(*self.nodes.T, c=result.potential, s=area, cmap=COLOUR_MAP, lw=0)

    def draw_flow(self, result: Flow, ax: Any, arrows: int) -> None:
        loads = abs(result.flow)
        widths = IDLE_EDGE_WIDTH + BUSIEST_EDGE_WIDTH * np.sqrt(loads / (loads.max(initial=0) or 1))
        ax.add_collection(LineCollection(list(self.nodes[self.edges]), lw=widths, color=INK))
        ax.autoscale_view()


@view_of.register(Box)
class _PixelView(View):
    def __init__(self, box: Box, positions: ArrayLike | None) -> None:
        if box.dim != 2:
            raise ValueError(f"the box is {box.dim}D; only 2D grids can be drawn")
        self.box = box

    def draw_potential(self, result: Flow, ax: Any) -> None:
        image = np.where(result.mask, result.potential, np.nan).T
        extent = image_extent(self.box.lower, self.box.upper)
        ax.imshow(image, origin="lower", extent=extent, cmap=COLOUR_MAP)

    def draw_flow(self, result: Flow, ax: Any, arrows: int) -> None:
        shape = result.potential.shape
        sides = self.box.upper - self.box.lower
        centres = frame_of(self.box).pixel_centres(shape).reshape(-1, 2)
        # The grid is staggered, so a pixel's flux is the sum of those through its opposite sides.
        staggered = np.moveaxis(result.flow, -1, 0)
        centred = [flux + np.roll(flux, 1, axis) for axis, flux in enumerate(staggered)]
        vectors = np.stack(centred, axis=-1).reshape(-1, 2) * sides / shape
        _draw_arrows(centres, vectors, ax, spacing=sides.max() / as_count("arrows", arrows))


@view_of.register(tuple)
class _MeshView(View):
    def __init__(self, mesh: tuple[Floats, Indices], positions: ArrayLike | None) -> None:
        self.vertices, cells = mesh
        self.centres = self.vertices[cells].mean(axis=1)
        self.is_solid = cells.shape[1] == 4
        self.faces = TetrahedralMesh.of(*mesh).boundary(cells) if self.is_solid else cells
        self.triangles = self.vertices[self.faces]
        self.is_flat = self.vertices.shape[1] == 2

    def axes(self, ax: Any) -> Any:
        if not self.is_flat:
            ax = axes_3d(ax)
            ax.computed_zorder = False  # Arrows would otherwise go behind the whole surface.
            ax.auto_scale_xyz(*self.vertices[np.unique(self.faces)].T)
        return super().axes(ax)

    def draw_potential(self, result: Flow, ax: Any) -> None:
        if self.is_flat:
            x, y = self.vertices.T
            ax.tripcolor(x, y, self.faces, result.potential, shading="gouraud", cmap=COLOUR_MAP)
        else:
            by_face = result.potential[self.faces].mean(axis=1)
            rgba = plt.colormaps[COLOUR_MAP](Normalize()(by_face))
            draw_shaded(self.triangles, rgba[:, :3], ax)

    def draw_flow(self, result: Flow, ax: Any, arrows: int) -> None:
        spacing = np.ptp(self.triangles, axis=(0, 1)).max() / as_count("arrows", arrows)
        if self.is_solid:
            spacing *= SOLID_SPACING
        _draw_arrows(self.centres, result.flow, ax, spacing=spacing)


def _draw_arrows(places: Floats, vectors: Floats, ax: Any, *, spacing: float) -> None:
    """Draw the mean vector of each square or cube of a lattice."""
    _, bins = weld(np.floor(places / spacing))
    counts = np.bincount(bins)[:, None]
    places = group_sums(bins, places) / counts
    vectors = group_sums(bins, vectors) / counts
    sizes = np.linalg.norm(vectors, axis=1)
    shown = sizes > FAINTEST_ARROW * sizes.max()
    # Lengths go as a cube root, so that a narrow stream does not hide a broad one.
    divisors = np.cbrt(sizes[shown, None]) ** 2 * np.cbrt(sizes.max())
    steps = LONGEST_ARROW * spacing * vectors[shown] / divisors
    in_plane = {"angles": "xy", "scale_units": "xy", "scale": 1}
    style = in_plane if places.shape[1] == 2 else {"lw": ARROW_WIDTH_3D}
    ax.quiver(*places[shown].T, *steps.T, color=INK, pivot="middle", zorder=3, **style)
