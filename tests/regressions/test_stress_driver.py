"""The first seeds of the stress driver, and how it stores a problem that fails."""

import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from stress.problems import KINDS, ROTA, Problem, kind_of

SUPPORT = Path(__file__).parents[1] / "support"


def contents(problem):
    inputs = dict(problem.inputs)
    if "world" in inputs:
        inputs["world"] = asdict(inputs["world"])
    return problem.kind, inputs, problem.rng_state


@pytest.mark.parametrize("first", range(0, 1000, 100))
def test_a_slice_of_the_seeds(first):
    for seed in range(first, first + 100):
        Problem.draw(seed).solve_and_check()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_problem_can_be_stored(kind, tmp_path):
    seed = next(seed for seed in range(len(ROTA)) if kind_of(seed) == kind)
    Problem.draw(seed).save(tmp_path / "problem.npz")
    stored = Problem.load(tmp_path / "problem.npz")
    np.testing.assert_equal(contents(stored), contents(Problem.draw(seed)))
    stored.solve_and_check()


@pytest.mark.parametrize(
    ("fault", "n_kept"),
    [("raise AssertionError", None), ("os._exit(1)", 1)],
    ids=["wrong", "crash"],
)
def test_the_driver_keeps_the_problems_that_fail(fault, n_kept, tmp_path):
    script = f"""if True:
        import os, runpy, sys, geomot as gm
        def transport(*arguments, **options):
            {fault}
        gm.transport = transport
        sys.path.insert(0, {str(SUPPORT)!r})
        runpy.run_module("stress")
    """
    command = [sys.executable, "-c", script, "0", "12", "--store", tmp_path]
    assert subprocess.run(command, capture_output=True).returncode == 1
    failing = [seed for seed in range(12) if kind_of(seed) == "transport"][:n_kept]
    assert failing
    assert {path.name for path in tmp_path.iterdir()} == {f"seed-{seed}.npz" for seed in failing}
    stored = Problem.load(tmp_path / f"seed-{failing[0]}.npz")
    np.testing.assert_equal(contents(stored), contents(Problem.draw(failing[0])))
