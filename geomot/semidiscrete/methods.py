"""Runs a method's steps until they reach a goal or stall."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from geomot.semidiscrete.first_order import first_order_steps
from geomot.semidiscrete.merging import InseparableSites
from geomot.semidiscrete.newton import newton_steps
from geomot.semidiscrete.problem import Problem, State

# For each method: its steps, and how many of them it may take by default.
METHODS: dict[str, tuple[Callable[[Problem, State, float], Iterator[State]], int]] = {
    "newton": (newton_steps, 1000),
    "lbfgs": (partial(first_order_steps, memory_size=12), 20_000),
    "ascent": (partial(first_order_steps, memory_size=0), 100_000),
}


def steps_to(problem: Problem, state: State, tol: float, method: str) -> Iterator[State]:
    """Yield states until one is within `tol`, or a tenth of the method's steps gain nothing."""
    if state.residual <= tol:
        return
    make_steps, most = METHODS[method]
    best, idle = state.roughness, 0
    steps = make_steps(problem, state, tol)
    for state in steps:
        yield state
        best, idle = (state.roughness, 0) if state.roughness < 0.999 * best else (best, idle + 1)
        if state.residual <= tol or idle >= most // 10:
            return


def roughly_solved(problem: Problem, state: State, roughness: float) -> State:
    """Take Newton steps until relative errors are about `roughness`, and none ten times it."""

    def is_good() -> bool:
        return state.roughness < roughness and state.residual < 10 * roughness

    if not is_good():
        with suppress(InseparableSites):
            steps = steps_to(problem, state, roughness, "newton")
            for state in islice(steps, 200):  # noqa: B007
                if is_good():
                    break
    return state
