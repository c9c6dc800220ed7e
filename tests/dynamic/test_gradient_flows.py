import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.special import softmax
from small_spaces import PAIR, bell

import geomot as gm
from geomot import dynamic


def test_the_flow_of_entropy_is_the_markov_chain():
    kernel = np.array([[0.5, 0.5, 0], [0.2, 0.1, 0.7], [0, 0.4, 0.6]])
    exact = np.array([0.7, 0.2, 0.1]) @ expm(kernel - np.eye(3))
    flows = [
        dynamic.gradient_flow(gm.Graph.from_kernel(kernel), [0.7, 0.2, 0.1], 1, n_steps=n)
        for n in (8, 32)
    ]
    coarse, fine = (abs(flow.masses[-1] - exact).max() for flow in flows)
    assert fine < coarse / 3.5 < 3e-3
    assert (np.diff(flows[0].energies) < 0).all()


def test_heat_spreads_and_settles_in_a_well():
    x, line = np.linspace(-4, 4, 81), gm.Box(-4.05, 4.05)
    masses = dynamic.gradient_flow(line, bell(x[:, None], 0, 0.5), 0.2, n_steps=32).masses[-1]
    assert_allclose(np.average(x**2, weights=masses), 0.25 + 0.4, rtol=0.01)
    masses = dynamic.gradient_flow(line, np.eye(81)[5], 40, potential=x**2).masses[-1]
    assert_allclose(masses, np.exp(-(x**2)) / np.exp(-(x**2)).sum(), atol=1e-6)


@pytest.mark.parametrize("offset", [0, 1e12])
def test_each_component_settles_in_its_own_well(offset):
    graph = gm.Graph([[0, 1], [2, 3]], conductances=[1, 5], n_nodes=5)
    potential = [0, 1, offset + 2, offset, 7]
    flow = dynamic.gradient_flow(graph, [1, 0, 3, 0, 2], 1e4, potential=potential, n_steps=4)
    assert_allclose(flow.masses[-1], [*softmax([0, -1]), *(3 * softmax([-2, 0])), 2], atol=1e-7)


@pytest.mark.parametrize("duration", [1e-6, 1e-3])
def test_a_short_flow_moves_at_the_rate_of_the_chain(duration):
    flow = dynamic.gradient_flow(PAIR, [0.9, 0.1], duration)
    assert_allclose(0.9 - flow.masses[-1, 0], -0.4 * np.expm1(-2 * duration), rtol=1e-3)


def test_a_steep_potential_drives_mass_at_the_speed_of_its_slope():
    x = (np.arange(100) + 0.5) / 100
    start = bell(x[:, None], 0.3, 0.06)
    flow = dynamic.gradient_flow(gm.Box(0, 1), start, 2e-7, potential=-1e6 * x, n_steps=4)
    assert_allclose(np.average(x, weights=flow.masses[-1]), 0.5, rtol=0.02)
