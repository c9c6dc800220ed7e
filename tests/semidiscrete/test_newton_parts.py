"""Safeguards that change how Newton's method gets to its result, and so do not show in it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import row, unit_box

import geomot as gm
from geomot._engine import QuadraticCost
from geomot.domains import engine_for
from geomot.semidiscrete.line_search import line_search
from geomot.semidiscrete.problem import Problem


@pytest.mark.parametrize(("ratio", "expected_step"), [(0.03, 1), (0.01, 0.5)])
def test_a_step_that_crushes_a_cell_is_halved_though_the_merit_falls(ratio, expected_step):
    engine, targets = engine_for(unit_box(2)), np.array([0.001, 0.999])
    problem = Problem(engine, QuadraticCost(engine.frame), row(0.25, 0.75), targets)
    halves = problem.evaluate(np.zeros(2), None)
    # The sites are half a unit apart, so their facet moves as far as a weight changes.
    direction = np.array([ratio * targets[0] - 0.5, 0])
    assert problem.evaluate(direction, None).rms_log_error < 0.8 * halves.rms_log_error
    state, step = line_search(problem, halves, direction, step=1.0, tol=1e-6)
    assert step == expected_step
    assert_allclose(state.masses[0], 0.5 + step * direction[0])


def test_shares_of_high_contrast_need_few_linear_solves(rng, monkeypatch):
    hessian, sizes = Problem.hessian, []

    def counted(problem, state):
        sizes.append(len(problem))
        return hessian(problem, state)

    monkeypatch.setattr(Problem, "hessian", counted)
    gm.transport(unit_box(2), rng.random((3000, 2)), 1e-6 ** rng.random(3000))
    # It takes about 30, and about 100 if the start does not smooth the shares.
    assert sizes.count(3000) < 50
