"""Reports the steps of an iterative solver to a callback and a progress bar."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import ClassVar, TypeAlias, TypedDict

import numpy as np

from geomot._base.arrays import Floats
from geomot._base.immutable import Immutable


@dataclass(frozen=True, eq=False)
class Iteration(Immutable):
    """What a `callback` is given after each step.

    Attributes
    ----------
    n_iter : int
        The number of steps so far.
    residual : float
        The figure that the solver compares with `tol`.
    points : ndarray, shape (n, d)
    weights : ndarray, shape (n,)
    """

    n_iter: int
    residual: float
    points: Floats = field(repr=False)
    weights: Floats = field(repr=False)


Callback: TypeAlias = Callable[[Iteration], object]
# Takes the residual of a step.
Record: TypeAlias = Callable[[float], None]
# Takes the residual too, and a function that gives the points and weights if they are wanted.
Report: TypeAlias = Callable[[float, Callable[[], tuple[Floats, Floats]]], None]


@dataclass(frozen=True, eq=False, kw_only=True)
class Iterative(Immutable):
    """The fields that the result of every iterative solver has.

    Attributes
    ----------
    converged : bool
        Whether the solver met `tol`.
    n_iter : int
        The number of steps.
    residual : float
        The figure that the solver compares with `tol`, at the end.
    history : ndarray
        Its last `n_iter` entries are the residuals after each step.
    """

    converged: bool
    n_iter: int = field(repr=False)
    residual: float = field(repr=False)
    history: Floats = field(repr=False)
    _history_label: ClassVar[str] = "residual"


class Convergence(TypedDict):
    """The fields of `Iterative`, as keywords."""

    converged: bool
    n_iter: int
    residual: float
    history: Floats


def convergence(residuals: Sequence[float], *, converged: bool) -> Convergence:
    """Sum up a solve from the residual after each step. One of no steps was exact at its start."""
    return Convergence(
        converged=bool(converged),
        n_iter=len(residuals),
        residual=float(residuals[-1]) if residuals else 0.0,
        history=np.array(residuals, dtype=float),
    )


def history_label(result: Iterative) -> str:
    """Say what the `history` of a result holds."""
    return result._history_label


def as_callback(callback: Callback | None) -> Callback | None:
    """Return a function, or None."""
    if callback is not None and not callable(callback):
        raise TypeError(f"callback is {callback!r}; it must be a function of one argument")
    return callback


@contextmanager
def recording(title: str, progress: bool) -> Iterator[tuple[Record, list[float]]]:
    """Yield the function that a solver calls after each step, and the list that it fills."""
    history: list[float] = []
    if not progress:
        yield history.append, history
        return
    from tqdm.auto import tqdm

    with tqdm(desc=title, unit="step") as bar:

        def record(residual: float) -> None:
            history.append(residual)
            bar.set_postfix(residual=residual, refresh=False)
            bar.update()

        yield record, history


@contextmanager
def monitor(title: str, callback: Callback | None, progress: bool) -> Iterator[Report]:
    """As `recording`, for the solvers that move points or weights, and take a `callback`."""
    notify = as_callback(callback)
    with recording(title, progress) as (record, history):

        def report(residual: float, state: Callable[[], tuple[Floats, Floats]]) -> None:
            record(residual)
            if notify is not None:
                notify(Iteration(len(history), residual, *state()))

        yield report
