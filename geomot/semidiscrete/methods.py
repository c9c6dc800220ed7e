"""Runs a method's steps until they reach a goal or stall."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from geomot.semidiscrete.first_order import first_order_steps
from geomot.semidiscrete.merging import InseparableSites
from geomot.semidiscrete.newton import newton_steps
from geomot.semidiscrete.problem import Problem, State

# A solve has stalled if the merit has not fallen to this fraction for a tenth of `max_iter` steps.
PROGRESS = 0.999
MAX_ROUGH_STEPS = 200


class Method(NamedTuple):
    """A generator of steps, and how many of them it may take by default."""

    steps: Callable[[Problem, State, float], Iterator[State]]
    max_iter: int


METHODS = {
    "newton": Method(newton_steps, 1000),
    "lbfgs": Method(partial(first_order_steps, memory_size=12), 20_000),
    "ascent": Method(partial(first_order_steps, memory_size=0), 100_000),
}


def steps_to(problem: Problem, state: State, tol: float, method: Method) -> Iterator[State]:
    """Yield states until one is within `tol`, or the method has stalled."""
    if state.residual <= tol:
        return
    best = state.rms_log_error
    idle_steps = 0
    steps = method.steps(problem, state, tol)
    for state in steps:
        yield state
        idle_steps += 1
        if state.rms_log_error < PROGRESS * best:
            best = state.rms_log_error
            idle_steps = 0
        if idle_steps >= method.max_iter // 10:
            return


def roughly_solved(problem: Problem, state: State, accuracy: float, outlier: float = 10) -> State:
    """Take Newton steps until relative errors are about `accuracy`, and none `outlier` times it."""

    def is_accurate() -> bool:
        return state.rms_log_error < accuracy and state.residual < outlier * accuracy

    if not is_accurate():
        with suppress(InseparableSites):
            steps = steps_to(problem, state, accuracy, METHODS["newton"])
            for state in islice(steps, MAX_ROUGH_STEPS):  # noqa: B007
                if is_accurate():
                    break
    return state
