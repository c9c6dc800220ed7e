import matplotlib.pyplot as plt
import numpy as np
import ot
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

import geomot as gm

SQUARE = gm.Box([0, 0], [1, 1])
SHEET = (np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]]), np.array([[0, 1, 3], [1, 2, 3]]))
PATH = gm.Graph([[0, 1], [1, 2]], lengths=[0.3, 0.7])


def random_pair(shape, seed=0):
    masses = np.random.default_rng(seed).dirichlet(np.ones(np.prod(shape)), 2)
    return masses.reshape(2, *np.atleast_1d(shape))


def check_bounds(result, a, b, tol):
    assert_allclose((result.potential * (a - b)).sum(), result.lower_bound, rtol=1e-9)
    assert 0 <= result.upper_bound - result.lower_bound <= tol * result.upper_bound


@pytest.mark.parametrize("directed", [False, True])
def test_graphs_agree_with_pot_and_carry_a_proof(directed):
    rng = np.random.default_rng(1)
    ring = np.c_[np.arange(60), np.roll(np.arange(60), 1)]
    edges = np.r_[ring, ring[:5], rng.integers(60, size=(150, 2))]
    lengths = rng.random(len(edges)) * (rng.random(len(edges)) > 0.1)
    a, b = random_pair(60)
    result = gm.wasserstein1(gm.Graph(edges, lengths=lengths, directed=directed), a, b)

    dense = np.full((60, 60), np.inf)
    np.minimum.at(dense, tuple(edges.T), lengths)
    graph = sparse.csgraph.csgraph_from_dense(dense, null_value=np.inf)
    assert_allclose(result.cost, ot.emd2(a, b, shortest_path(graph, directed=directed)), rtol=1e-12)
    check_bounds(result, a, b, 1e-12)
    sent, received = (np.bincount(nodes, result.flow, 60) for nodes in edges.T)
    assert_allclose(sent - received, a - b, atol=1e-15)
    drops = result.potential[edges] @ [1, -1]
    assert ((drops if directed else abs(drops)) <= lengths + 1e-14).all()
    assert (result.flow.min() >= 0) == directed


def test_trees_and_cycles():
    a, b = random_pair(50)
    lengths, crossing = np.linspace(1, 2, 50), np.cumsum(a - b)
    edges = np.c_[np.arange(50), np.roll(np.arange(50), -1)]
    tree = gm.Graph(edges[:-1], lengths=lengths[:-1])
    assert_allclose(gm.wasserstein1(tree, a, b).flow, crossing[:-1], atol=1e-15)
    round_trip = abs(crossing - np.median(crossing)).sum()
    assert_allclose(gm.wasserstein1(gm.Graph(edges, lengths=np.ones(50)), a, b).cost, round_trip)
    assert_allclose(gm.wasserstein1(gm.Box(0, 50, periodic=True), a, b, tol=1e-7).cost, round_trip)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_totals_that_differ_by_round_off(dtype, directed):
    a, b = np.array([[0.3, 0, 0, 0.7], [0, 0.1, 0.2, 0.7]], dtype)
    for bridge in ([2, 3], [3, 2]):
        graph = gm.Graph([[0, 1], [1, 2], bridge], lengths=[0.3, 0.7, 1], directed=directed)
        assert_allclose(gm.wasserstein1(graph, a, b).cost, 0.23, rtol=1e-6)


def test_stored_zeros_closed_roads_and_no_edges():
    matrix = sparse.coo_array(([0, 1e-3, 1e30], ([0, 1, 0], [1, 2, 2])), shape=(4, 4))
    assert_allclose(gm.wasserstein1(matrix, [1, 0, 0, 5], [0, 0, 1, 5]).cost, 1e-3, rtol=1e-12)
    assert gm.wasserstein1(gm.Graph([], lengths=[], n_nodes=2), [1, 2], [1, 2]).cost == 0


@pytest.mark.parametrize(("space", "shape"), [(PATH, 3), (SHEET, 4), (SQUARE, (80, 80))])
def test_pairwise_and_plots(space, shape):
    a, b = random_pair(shape)
    result = gm.wasserstein1(space, a, b, tol=1e-2)
    costs = gm.flows.pairwise(space, [a, b, a], tol=1e-2)
    assert_allclose(costs, result.cost * np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]]), rtol=1e-9)
    options = {"positions": SHEET[0][:3]} if space is PATH else {}
    ax = gm.plot.flow(result, gm.plot.potential(result, **options), **options)
    assert len(ax.collections) + len(ax.images) == 2
    plt.close("all")


def test_an_unreachable_tolerance_keeps_its_bounds():
    with pytest.raises(gm.ConvergenceError, match="raise tol") as caught:
        gm.wasserstein1(SQUARE, *random_pair((8, 8)), tol=1e-17, discrete=True)
    check_bounds(caught.value.result, *random_pair((8, 8)), 1e-7)


@pytest.mark.parametrize(
    ("space", "a", "b", "options", "message"),
    [
        (PATH, [1, 0, 0], [0, 0, 2], {}, "sums to 1 and b to 2.*normalize=True"),
        (PATH, [1, 0], [0, 1], {}, r"a has shape \(2,\).*each node"),
        (PATH, [2, -1, 0], [0, 0, 1], {}, r"a\[1\] is -1"),
        (PATH, [0, 0, 0], [0, 0, 1], {"normalize": True}, "a is all zero"),
        (gm.Graph([[0, 1]], conductances=[1]), [1, 0], [0, 1], {}, "no lengths"),
        (gm.Graph([[1, 2]], lengths=[1]), [0, 1, 0], [1, 0, 0], {}, r"node 0 \(size 1\) holds 0"),
        (gm.Graph([[0, 1]], lengths=[1], directed=True), [0, 1], [1, 0], {}, "node 1 .* no edge"),
        (SQUARE, [[1, 0], [0, 0]], [[0, 0], [0, 1]], {"mask": np.eye(2)}, "pixel 0, 0"),
        (SQUARE, [[0, 1], [0, 0]], [[0, 0], [0, 1]], {"mask": np.eye(2)}, r"a\[0, 1\] is 1; mask"),
    ],
)
def test_bad_input_is_named(space, a, b, options, message):
    with pytest.raises(ValueError, match=message):
        gm.wasserstein1(space, a, b, **options)


def test_the_history_of_gaps_ends_at_the_bounds(rng, capsys):
    a, b = rng.dirichlet(np.ones(64), 2).reshape(2, 8, 8)
    found = gm.wasserstein1(gm.Box([0, 0], [1, 1]), a, b, progress=True)
    assert found.residual == 1 - found.lower_bound / found.upper_bound <= 1e-4 < found.history[0]
    assert f"{found.n_iter}step" in capsys.readouterr().err


def test_the_padding_of_sparse_blocks_is_no_edge():
    path = sparse.diags_array([[1.0] * 3] * 2, offsets=[-1, 1]).tobsr(blocksize=(2, 2))
    assert gm.wasserstein1(path, [1, 0, 0, 0], [0, 0, 0, 1]).cost == 3


def test_a_closed_road_to_a_town_that_needs_nothing(rng):
    ring = np.c_[np.arange(80), np.roll(np.arange(80), 1)]
    graph = gm.Graph(np.r_[ring, ring + 80, [[5, 99]]], lengths=[0.1] * 160 + [1e30])
    a = rng.integers(9, size=(2, 80))
    b = rng.permuted(a, axis=1)
    crossing = np.cumsum(a - b, axis=1)
    right = 0.1 * abs(crossing - np.median(crossing, axis=1, keepdims=True)).sum()
    result = gm.wasserstein1(graph, a.ravel(), b.ravel())
    assert_allclose([result.lower_bound, result.upper_bound], right, rtol=1e-12)


def test_a_mass_under_the_rounding_with_far_to_go_is_not_ignored():
    graph = gm.Graph([[0, 1], [1, 2], [2, 3]], lengths=[1, 1, 1e25])
    with pytest.raises(gm.ConvergenceError):
        gm.wasserstein1(graph, [1, 0, 0, 1e-25], [0, 1, 1e-25, 0])


@pytest.mark.parametrize(("space", "shape"), [(PATH, 3), (SHEET, 4), (SQUARE, (8, 8))])
def test_a_measure_and_its_multiple_within_round_off(space, shape, rng):
    a = rng.integers(1, 9, shape)
    assert gm.wasserstein1(space, a, a * (1 + 2.0**-40)).cost == 0


def test_pairwise_on_threads_in_both_directions(rng):
    ring = np.c_[np.arange(70), np.roll(np.arange(70), -1)]
    measures = rng.dirichlet(np.ones(70), 4)
    crossing = np.cumsum(measures[:, None] - measures, axis=2)
    right = (crossing - crossing.min(axis=2, keepdims=True)).sum(axis=2)
    graph = gm.Graph(ring, lengths=np.ones(70), directed=True)
    assert_allclose(gm.flows.pairwise(graph, measures, workers=3), right, atol=1e-12)
    with pytest.raises(ValueError, match=r"measures\[0\] sums to 1 and measures\[4\] to 2"):
        gm.flows.pairwise(graph, [*measures, 2 * measures[0]], workers=3)


def test_round_off_is_no_reason_to_refuse_a_distance_of_zero():
    free = gm.Graph([[0, 1], [1, 2]], lengths=[0, 1])
    assert gm.wasserstein1(free, [0.1, 0.2, 0.5], [0, 0.3, 0.5]).cost < 1e-15
    assert gm.wasserstein1(free, [1, 4, 6], [0, 5, 6], normalize=True).cost < 1e-15
    one_way = gm.Graph(np.c_[:9, 1:10], lengths=np.ones(9), directed=True)
    for a in np.random.default_rng(0).random((10, 10)):
        assert gm.wasserstein1(one_way, a, a.astype("f4")).cost < 1e-5
        assert gm.wasserstein1(one_way, a, 3 * a, normalize=True).cost < 1e-14
