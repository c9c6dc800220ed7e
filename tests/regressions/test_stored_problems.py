"""The inputs that have exposed a fault. Each file in `problems` is named for its fault.

`python -m stress START STOP --store FOLDER` writes such files. All get the checks of the stress
driver. The later tests assert that they reach the code, or have the shape, that they are named for.
"""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree
from stress.problems import Problem

import geomot as gm
from geomot.quantization.constraints import Constraints
from geomot.semidiscrete import insertion, run, start
from geomot.semidiscrete.line_search import CycleGuard, Patience
from geomot.semidiscrete.merging import MergedSites

FOLDER = Path(__file__).parent / "problems"
SLOW = {"quantizing-a-contest"}  # It has a test of its own.
FEW_POINTS = 40  # Up to this many, the oracle checks every cell.


def stored(*patterns):
    paths = [path for pattern in patterns for path in sorted(FOLDER.glob(f"{pattern}.npz"))]
    assert paths, patterns
    paths = [path for path in paths if path.stem not in SLOW]
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


@pytest.fixture
def returns_of(monkeypatch):
    """Watch a function. The list that this returns grows by what each call of it returns."""

    def watch(owner, name):
        function, returned = getattr(owner, name), []

        def recorded(*arguments, **options):
            returned.append(function(*arguments, **options))
            return returned[-1]

        monkeypatch.setattr(owner, name, recorded)
        return returned

    return watch


@stored("*")
def test_a_stored_problem_is_solved(path):
    problem = Problem.load(path)
    if problem.kind in ("diagram", "transport") and len(problem.inputs["points"]) <= FEW_POINTS:
        problem.solve_and_check(n_checked=FEW_POINTS)
    else:
        problem.solve_and_check()


@stored("*twins*")
def test_twins_are_distinct_points_within_rounding_of_each_other(path):
    inputs = Problem.load(path).inputs
    points = np.unique(inputs["points"], axis=0)
    assert KDTree(points).query(points, k=2)[0][:, 1].min() < 1e-13 * inputs["scale"]


@stored("contest-that-is-hard-to-spot-[2-5]")
def test_a_contest_is_spotted(path):
    assert isinstance(Problem.load(path).solve_and_check(), gm.NoSolutionError)


def test_a_contest_on_the_way_does_not_hide_a_solution():
    """L-BFGS solves this problem, so its faces need not be contested."""
    plan = Problem.load(FOLDER / "contest-that-is-hard-to-spot-1.npz").solve_and_check()
    assert isinstance(plan, gm.Transport)


@stored("steps-that-go-round-in-a-cycle-*")
def test_a_cycle_reaches_the_guard(path, returns_of, monkeypatch):
    """The damped steps cycle from the start that plain insertion gives."""
    monkeypatch.setattr(Patience, "allows_bold_step", lambda *_: False)
    monkeypatch.setattr(start, "_voronoi_start", lambda _: None)
    monkeypatch.setattr(start, "_interpolated_start", lambda *_: None)
    monkeypatch.setattr(insertion, "QUICK_ROUNDS", 0)
    bounds = returns_of(CycleGuard, "merit_bound")
    Problem.load(path).solve_and_check()
    assert min(bounds) < math.inf


def test_a_tiny_cloud_is_merged_during_the_solve(returns_of):
    merges = returns_of(MergedSites, "join")
    assert (
        Problem.load(FOLDER / "partial-transport-to-a-tiny-cloud.npz").solve_and_check().converged
    )
    assert merges


def test_a_warm_stall_reaches_the_restart(returns_of):
    """Its balls are so large that a Newton step is lost in the rounding of their weights."""
    warm, cold = returns_of(run, "warm_start"), returns_of(run, "cold_start")
    plan = Problem.load(FOLDER / "warm-stall.npz").solve_and_check()
    assert [state.potentials.min() for state in warm] == [1e18]
    assert len(cold) == 1
    assert plan.converged
    assert plan.history[0] == cold[0].residual != warm[0].residual


@pytest.mark.native_speed
def test_a_start_that_contests_a_face_is_perturbed(returns_of):
    perturbed = returns_of(Constraints, "perturbed")
    result = Problem.load(FOLDER / "quantizing-a-contest.npz").solve_and_check()
    assert perturbed
    assert math.isfinite(result.history[-1])
