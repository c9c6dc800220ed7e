"""Reports the steps of an iterative solver to a callback and a progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from geomot.arrays import Floats
from geomot.immutable import Immutable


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
# Takes the residual, and a function that gives the points and weights if they are wanted.
Report: TypeAlias = Callable[[float, Callable[[], tuple[Floats, Floats]]], None]


@contextmanager
def monitor(title: str, callback: Callback | None, progress: bool) -> Iterator[Report]:
    """Yield the function that a solver calls after each step."""
    if callback is not None and not callable(callback):
        raise TypeError(f"callback is {callback!r}; it must be a function of one argument")
    bar: Any = None
    if progress:
        from tqdm.auto import tqdm

        bar = tqdm(desc=title, unit="step")
    steps = 0

    def report(residual: float, state: Callable[[], tuple[Floats, Floats]]) -> None:
        nonlocal steps
        steps += 1
        if bar is not None:
            bar.set_postfix(residual=residual, refresh=False)
            bar.update()
        if callback is not None:
            callback(Iteration(steps, residual, *state()))

    try:
        yield report
    finally:
        if bar is not None:
            bar.close()
