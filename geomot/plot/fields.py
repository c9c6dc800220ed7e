"""Figures of flows and their potentials."""

from typing import Any

from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from geomot._base.validation import check_type
from geomot.flows import Flow
from geomot.plot.spaces import view_of


def potential(result: Flow, ax: Any = None, *, positions: ArrayLike | None = None) -> Axes:
    """Colour a mesh, 2D grid or graph by its Kantorovich potential. Mass moves from red to blue.

    Parameters
    ----------
    result : Flow
        On a mesh, a 2D grid or a graph. Of tetrahedra, the boundary is drawn.
    ax : Axes, optional
        By default, those of a new figure. A mesh in space needs 3D axes.
    positions : array_like, shape (n, 2), optional
        Where to draw the nodes of a graph, which needs them.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.potential(gm.wasserstein1(gm.Box([0, 0], [2, 1]), [[1], [0]], [[0], [1]]))
    """
    check_type("result", result, Flow, "a Flow")
    view = view_of(result.space, positions)
    ax = view.axes(ax)
    view.draw_potential(result, ax)
    return ax


def flow(
    result: Flow, ax: Any = None, *, positions: ArrayLike | None = None, arrows: int = 30
) -> Axes:
    """Draw a flow as arrows on a mesh or 2D grid, or as the widths of a graph's edges.

    Parameters
    ----------
    result : Flow
        On a mesh, a 2D grid or a graph.
    ax : Axes, optional
        By default, those of a new figure. A mesh in space needs 3D axes.
    positions : array_like, shape (n, 2), optional
        Where to draw the nodes of a graph, which needs them.
    arrows : int
        How many arrows fit along the longest side of a mesh or grid. Through tetrahedra, half as
        many are drawn.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import geomot as gm
    >>> result = gm.wasserstein1(gm.Box([0, 0], [1, 1]), [[1, 0], [0, 0]], [[0, 0], [0, 1]])
    >>> ax = gm.plot.flow(result, gm.plot.potential(result))
    """
    check_type("result", result, Flow, "a Flow")
    view = view_of(result.space, positions)
    ax = view.axes(ax)
    view.draw_flow(result, ax, arrows)
    return ax
