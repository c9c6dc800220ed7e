"""Figures of how a solver converged."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from geomot._base.arrays import TINY
from geomot._base.monitoring import Iterative, history_label
from geomot._base.validation import check_type
from geomot.plot.drawing import axes_2d

FEW_STEPS = 60  # Fewer steps than this are each marked with a dot.


def convergence(result: Iterative, ax: Axes | None = None, *, label: str | None = None) -> Axes:
    """Draw the `history` of an iterative result, on a logarithmic scale.

    Parameters
    ----------
    result : a result that has `history`
    ax : Axes, optional
        By default, those of a new figure.
    label : str, optional
        The curve's name in a legend.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import geomot as gm
    >>> ax = gm.plot.convergence(gm.quantize(gm.Box([0, 0], [1, 1]), 20))
    """
    check_type("result", result, Iterative, "the result of an iterative solver, with a history")
    ax = axes_2d(ax)
    marker = "." if result.n_iter < FEW_STEPS else ""
    ax.semilogy(np.maximum(result.history, TINY), marker=marker, label=label)
    ax.set(xlabel="step", ylabel=history_label(result))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if label:
        ax.legend()
    return ax
