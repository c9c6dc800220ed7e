import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.spatial.distance import cdist
from small_spaces import HYPERCUBE

import geomot as gm
from geomot import dynamic


def test_shortest_paths_take_the_shortest_of_repeated_edges_and_those_of_no_length():
    graph = gm.Graph([[0, 1], [0, 1], [1, 0], [1, 2], [2, 2]], lengths=[5, 2, 3, 0, 1])
    assert dynamic.cost_matrix(graph).tolist() == [[0, 4, 4], [4, 0, 0], [4, 0, 0]]


def test_one_way_edges():
    ring = gm.Graph([[0, 1], [1, 2], [2, 0]], lengths=[1, 1, 1], directed=True)
    assert dynamic.cost_matrix(ring).tolist() == [[0, 1, 4], [4, 0, 1], [1, 4, 0]]


def test_diffusion_distances_are_those_between_rows_of_the_heat_kernel():
    links = np.array([[1, 2, 0], [2, 0, 5], [0, 5, 0]])
    kernel = links / links.sum(axis=1, keepdims=True)
    rows = expm(0.7 * (kernel - np.eye(3))) / np.sqrt(links.sum(axis=1) / links.sum())
    found = dynamic.cost_matrix(gm.Graph.from_kernel(kernel), diffusion_time=0.7)
    assert_allclose(found, cdist(rows, rows, "sqeuclidean"))


@pytest.mark.parametrize("time", [1e-9, 0.5, 300])
def test_diffusion_distances_keep_their_digits_as_they_decay(time):
    """Each axis of the hypercube is a pair of nodes with a quarter of the rate."""
    found = dynamic.cost_matrix(HYPERCUBE, diffusion_time=time)[0, 1]
    assert_allclose(found, 4 * np.exp(-time) * (1 + np.exp(-time)) ** 3)


@pytest.mark.parametrize("options", [{}, {"diffusion_time": 1}])
def test_a_lone_node_has_no_cost_and_cannot_be_reached(options):
    lone, apart = (gm.Graph([[0, 0]], lengths=[1], conductances=[1], n_nodes=n) for n in (1, 2))
    assert dynamic.cost_matrix(lone, **options).tolist() == [[0]]
    with pytest.raises(ValueError, match="not connected"):
        dynamic.cost_matrix(apart, **options)
