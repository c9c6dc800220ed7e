import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linprog

import geomot as gm
from geomot._linalg.contraction import Hierarchy
from geomot._linalg.network_simplex import min_cost_flow


@st.composite
def networks(draw):
    """With loops, parallel arcs, ties, idle nodes and, often, no feasible flow."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.integers(1, 60))
    tails, heads = rng.integers(count, size=(2, draw(st.integers(1, 6)) * count))
    if draw(st.booleans()):
        tails, heads = np.r_[tails, heads], np.r_[heads, tails]
    costs = rng.integers(3, size=len(tails)) if draw(st.booleans()) else rng.random(len(tails))
    supply = np.zeros(count, dtype=np.int64)
    for _ in range(draw(st.integers(0, 2 * count))):
        np.add.at(supply, rng.integers(count, size=2), rng.choice([1, 1, 50]) * np.array([1, -1]))
    return rng, (supply, tails, heads, costs.astype(float))


def incidence(count, tails, heads):
    arcs = np.tile(np.arange(len(tails)), 2)
    signs = np.repeat([1, -1], len(tails))
    return sparse.csr_array((signs, (np.r_[tails, heads], arcs)), shape=(count, len(tails)))


def check_against_highs(found, supply, tails, heads, costs):
    outflow = incidence(len(supply), tails, heads)
    assert (found.amounts >= 0).all()
    assert_array_equal(outflow[:, found.arcs] @ found.amounts + found.stranded, supply)
    right = linprog(costs, A_eq=outflow, b_eq=supply, method="highs")
    assert right.success != found.stranded.any()
    if right.success:
        values = [found.amounts @ costs[found.arcs], found.potentials @ supply]
        assert_allclose(values, right.fun, rtol=1e-9, atol=1e-9)
        assert (found.potentials[tails] - found.potentials[heads] <= costs + 1e-12).all()
    else:
        # The least demand that must go unmet, with slack arcs at each node.
        slack = sparse.eye_array(len(supply))
        prices = np.repeat([0, 1], [len(costs), 2 * len(supply)])
        least = linprog(prices, A_eq=sparse.hstack([outflow, slack, -slack]), b_eq=supply).fun
        assert_allclose(abs(found.stranded).sum(), least)


@settings(max_examples=150, deadline=None)
@given(networks(), st.booleans(), st.booleans())
def test_any_start_gives_the_optimum(drawn, has_basis, has_potentials):
    rng, network = drawn
    supply, tails = network[:2]
    basis = rng.integers(len(tails), size=len(supply)) if has_basis else None
    potentials = 10 * rng.normal(size=len(supply)) if has_potentials else None
    check_against_highs(min_cost_flow(*network, basis=basis, potentials=potentials), *network)


@settings(max_examples=60, deadline=None)
@given(networks())
def test_costs_may_be_negative_if_no_cycle_is(drawn):
    rng, (supply, tails, heads, costs) = drawn
    heights = rng.integers(9, size=len(supply))
    network = (supply, tails, heads, costs + heights[tails] - heights[heads])
    check_against_highs(min_cost_flow(*network), *network)


@settings(max_examples=60, deadline=None)
@given(networks())
def test_arcs_can_be_priced_in(drawn):
    _, (supply, *arcs) = drawn
    first = min_cost_flow(supply, *(each[: len(each) // 2] for each in arcs))
    guess = None if first.stranded.any() else first.potentials
    found = min_cost_flow(supply, *arcs, basis=first.arcs, potentials=guess)
    check_against_highs(found, supply, *arcs)


@settings(max_examples=60, deadline=None)
@given(networks())
def test_contraction_changes_only_the_start(drawn):
    _, (supply, *arcs) = drawn
    check_against_highs(Hierarchy(len(supply), *arcs).solve(supply), supply, *arcs)


def grid_network(side, rng):
    nodes = np.arange(side**2).reshape(side, side)
    edges = np.concatenate([np.c_[x[:-1].ravel(), x[1:].ravel()] for x in (nodes, nodes.T)])
    supply = rng.integers(1000, size=side**2)
    return supply - rng.permutation(supply), *np.r_[edges, edges[:, ::-1]].T


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_the_scale_of_the_costs_does_not_matter(scale, rng):
    supply, tails, heads = grid_network(15, rng)
    costs = rng.random(len(tails))
    found = min_cost_flow(supply, tails, heads, scale * costs)
    found = found._replace(potentials=found.potentials / scale)
    check_against_highs(found, supply, tails, heads, costs)


def test_an_optimal_basis_is_kept_among_ties(rng):
    supply, tails, heads = grid_network(20, rng)
    costs = np.ones(len(tails))
    first = Hierarchy(len(supply), tails, heads, costs).solve(supply)
    again = min_cost_flow(supply, tails, heads, costs, basis=first.arcs)
    assert set(again.arcs[again.amounts > 0]) == set(first.arcs[first.amounts > 0])


def test_threads_do_not_change_the_result(rng):
    supply, tails, heads = grid_network(130, rng)
    hierarchy = Hierarchy(len(supply), tails, heads, np.ones(len(tails)))
    with gm.threads(1):
        alone = hierarchy.solve(supply)
    with gm.threads(3):
        together = hierarchy.solve(supply)
    assert [each.tobytes() for each in alone] == [each.tobytes() for each in together]


def test_a_deep_tree_keeps_the_digits_of_its_potentials():
    count = 200_000
    supply = np.zeros(count, dtype=np.int64)
    supply[[0, -1]] = 1, -1
    tails = np.arange(count - 1)
    found = Hierarchy(count, tails, tails + 1, np.full(count - 1, 0.1)).solve(supply)
    assert_allclose(np.ptp(found.potentials), 0.1 * (count - 1), rtol=1e-15)


def test_small_potentials_keep_their_digits_beyond_large_ones():
    """If they did not, an arc between two of them could seem violated at every pivot."""
    rng = np.random.default_rng(0)
    large, small = 1 + rng.random(20), 1e-10 * rng.random(20)
    rises = np.c_[large, small, -large].ravel()  # Along a path, each arc of which carries 1.
    nodes = np.arange(len(rises))
    tails, heads = nodes + (rises > 0), nodes + (rises < 0)
    supply = np.bincount(tails, minlength=61) - np.bincount(heads, minlength=61)
    found = min_cost_flow(supply, tails, heads, abs(rises), basis=nodes)
    assert_allclose(np.diff(found.potentials[::3]), small, rtol=1e-12)
