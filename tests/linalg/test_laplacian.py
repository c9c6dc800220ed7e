import numpy as np
import pytest
from scipy import sparse

import geomot as gm
from geomot import _core
from geomot._linalg.laplacian import Laplacian


def grid_graph(side, rng, decades):
    """Two copies of a square grid, and one node without edges."""
    path = sparse.diags_array([np.ones(side - 1)], offsets=[1])
    upper = sparse.block_diag([sparse.kronsum(path, path)] * 2 + [[[0]]], format="csr")
    upper.eliminate_zeros()
    upper.data = np.float32(10 ** rng.uniform(0, decades, upper.nnz))
    return sparse.csr_array(upper + upper.T)


@pytest.mark.parametrize(("side", "decades"), [(3, 1), (30, 6), (120, 2)])
@pytest.mark.parametrize("leak", [0.0, 1e-3, 1e3])
def test_multigrid_meets_its_bounds_in_few_steps(side, decades, leak, rng):
    edges = grid_graph(side, rng, decades)
    leaks = np.full(edges.shape[0], leak)
    matrix = sparse.diags_array(edges.astype(float).sum(axis=1) + leaks) - edges
    rhs = matrix @ rng.standard_normal(len(leaks))
    bounds = np.full(len(rhs), 1e-7 * abs(rhs).max())
    x, steps, excess = _core.Multigrid().solve(
        edges.indptr, edges.indices, edges.data, leaks, rhs, bounds, 200, 2
    )
    assert excess <= 1
    assert steps < (100 if decades > 2 else 40)
    assert (abs(matrix @ x - rhs) <= 1.01 * bounds).all()


def test_a_factorisation_stands_behind_it(rng, monkeypatch):
    monkeypatch.setattr("geomot._linalg.laplacian.MAX_CG_STEPS", 1)
    edges = grid_graph(20, rng, 3)
    matrix = sparse.diags_array(edges.astype(float).sum(axis=1)) - edges
    rhs = matrix @ rng.standard_normal(edges.shape[0])
    laplacian = Laplacian(edges.indptr, edges.indices, edges.data, np.zeros(len(rhs)))
    bounds = np.full(len(rhs), 1e-6)
    found = laplacian.solve(rhs, bounds)
    assert found.is_accurate
    assert abs(matrix @ found.x - rhs).max() < 1e-6
    assert not laplacian.solve(rhs, 1e-12 * bounds).is_accurate
    monkeypatch.setattr("geomot._linalg.laplacian.MAX_FACTORED_ENTRIES", 0)
    assert not laplacian.solve(rhs, bounds).is_accurate


@pytest.mark.parametrize("factor", [-1, np.nan])
def test_newton_does_not_follow_a_solve_that_failed(factor, rng, monkeypatch):
    solve, calls = Laplacian.solve, []

    def fail_twice(self, *arguments):
        calls.append(solve(self, *arguments))
        return calls[-1] if len(calls) > 2 else (factor * calls[-1].x, False)

    monkeypatch.setattr(Laplacian, "solve", fail_twice)
    cells = gm.transport(gm.Box([0, 0], [1, 1]), rng.random((30, 2))).cells
    assert abs(30 * cells.volumes - 1).max() < 1e-6


@pytest.mark.parametrize("change", ["a little", "few edges", "all edges", "size"])
def test_a_multigrid_that_is_used_again_still_meets_its_bounds(change, rng):
    multigrid = _core.Multigrid()
    first = grid_graph(80, rng, 1)
    if change == "a little":
        second = first * np.float32(1.03)
    elif change == "few edges":
        # No diagonal entry that is sampled changes much, but the two halves nearly part.
        rows, columns = first.nonzero()
        second = first.copy()
        second.data[(rows < 3210) != (columns < 3210)] *= 1e-6
    else:
        second = grid_graph(80 if change == "all edges" else 50, rng, 3)
    for edges in (first, second):
        matrix = sparse.diags_array(edges.astype(float).sum(axis=1)) - edges
        rhs = matrix @ rng.standard_normal(edges.shape[0])
        bounds = np.full(len(rhs), 1e-3 * abs(rhs).max())
        arrays = (edges.indptr, edges.indices, edges.data, 0 * rhs, rhs, bounds)
        assert (abs(matrix @ multigrid.solve(*arrays, 200, 2)[0] - rhs) <= 1.01 * bounds).all()
