"""Reports the steps of an iterative solver to a callback and a progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeAlias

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


# Takes the residual of a step.
Record: TypeAlias = Callable[[float], None]


class Iterative(Immutable):
    """A result with a `history` of one residual for each step."""

    history: Floats

    @property
    def n_iter(self) -> int:
        """The number of steps."""
        return len(self.history)

    @property
    def residual(self) -> float:
        """The last figure that the solver compared with `tol`, or zero if it took no step."""
        return float(self.history[-1]) if len(self.history) else 0.0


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
