import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.linalg import circulant
from scipy.optimize import minimize
from scipy.special import softmax
from small_spaces import CUBE_EDGES, HYPERCUBE, PAIR, SQUARE, bell, draws

import geomot as gm
from geomot import dynamic
from geomot._linalg.factoring import Pattern
from geomot.dynamic import action

MEANS = {
    "arithmetic": (lambda x: 1, 1.414213562),
    "logarithmic": (lambda x: x / np.arctanh(x) if x else 1, 1.558707451),
    "geometric": (lambda x: np.sqrt(1 - x * x), 1.694426170),
    "harmonic": (lambda x: 1 - x * x, 2.221441469),
}


@pytest.mark.parametrize("mean", MEANS)
def test_two_points(mean):
    theta, across = MEANS[mean]
    exact = quad(lambda x: (2 * theta(x)) ** -0.5, -0.8, 0.6)[0]
    found = dynamic.geodesic(PAIR, [0.9, 0.1], [0.2, 0.8], mean=mean, n_steps=64)
    assert_allclose(found.distance, exact, rtol=1e-4)
    coarse, fine = (
        abs(dynamic.geodesic(PAIR, [1, 0], [0, 1], mean=mean, n_steps=n).distance - across)
        for n in (16, 256)
    )
    assert fine < coarse / 10 + 1e-6


@pytest.mark.parametrize("mean", MEANS)
def test_diracs_obey_the_continuity_equation_in_each_component(mean):
    edges = np.array([*CUBE_EDGES, (3, 3), (16, 17), (18, 19)])
    graph = gm.Graph(edges, conductances=np.linspace(1, 9, 35), n_nodes=21)
    a, b = 5 * np.eye(21)[[[0, 16, 20], [15, 17, 20]]].sum(axis=1)
    path = dynamic.geodesic(graph, a, b, mean=mean, n_steps=8)
    incidence = np.eye(21)[edges[:, 1]] - np.eye(21)[edges[:, 0]]
    assert_allclose(8 * np.diff(path.masses, axis=0), path.flux @ incidence, atol=1e-9)
    assert_allclose(path.masses[[0, -1]], [a, b])
    assert path.masses.min() >= 0
    assert_allclose(
        dynamic.geodesic(graph, b, a, mean=mean, n_steps=8).distance, path.distance, rtol=1e-6
    )
    assert dynamic.geodesic(graph, a, a).distance == 0


def test_measures_that_differ_by_rounding_and_flows_that_have_ended():
    a = draws(1, 16)[0]
    for change in (0, 1e-14, 1e-12):
        assert dynamic.geodesic(HYPERCUBE, a, 3 * a + change, normalize=True).distance < 1e-10
    assert_allclose(dynamic.gradient_flow(SQUARE, a.reshape(4, 4), 1e6).masses[-1], 1 / 16)


def test_gaussians_approach_the_bures_distance():
    errors = []
    for count in (32, 128):
        x = (np.arange(count)[:, None] + 0.5) / count
        pair = bell(x, 0.3, 0.05), bell(x, 0.6, 0.08)
        found = dynamic.geodesic(gm.Box(0, 1), *pair, n_steps=count // 2, normalize=True)
        errors.append(abs(found.distance / np.hypot(0.3, 0.03) - 1))
    assert errors[1] < errors[0] / 8 < 0.01


def test_meshes_and_cells_measure_a_shift():
    box = gm.Box([0, 0], [3, 2])
    cells = gm.quantize(box, 400).cells
    vertices, faces = mesh = gm.flows.mesh_region(shapely.box(0, 0, 3, 2), 400)
    areas = gm.flows.vertex_masses(mesh, face_density=np.ones(len(faces)))
    for space, points, sizes in ((cells, cells.points, cells.volumes), (mesh, vertices, areas)):
        a, b = (sizes * bell(points, [x, 1], 0.3) for x in (1.2, 1.8))
        assert_allclose(
            dynamic.geodesic(space, a, b, n_steps=8, normalize=True).distance, 0.6, rtol=0.02
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dynamic.geodesic(gm.Graph([[0, 1]], lengths=[1]), [1, 0], [0, 1]), "conductances"),
        (lambda: dynamic.geodesic(PAIR, [1, 0], [0, 2]), "normalize=True"),
        (lambda: dynamic.geodesic(PAIR, [1, 0], [0, 1], n_steps=10**9), "n_steps|steps"),
        (lambda: dynamic.barycenter(PAIR, []), "references is empty"),
        (lambda: gm.Graph.from_kernel(circulant([0.1, 0.2, 0.7])), "not reversible"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_history_ends_within_the_tolerance(capsys):
    found = dynamic.geodesic(PAIR, [0.9, 0.1], [0.2, 0.8], progress=True)
    assert found.residual <= 1e-6 < found.history[0]
    assert f"{found.n_iter}step" in capsys.readouterr().err


@pytest.mark.parametrize("weakest", [1e-4, 1e-12])
def test_a_chain_with_a_weak_link(weakest):
    """On a chain the fluxes are sums of the masses, so two steps need no linear solve."""
    conductances = np.array([1, weakest, 0.5])
    volumes = np.r_[conductances, 0] + np.r_[0, conductances]
    a, b = draws(2, 4)

    def energy(logits):
        rows = np.array([a, softmax(logits), b])
        densities = (rows[1:] + rows[:-1]) / 2 / volumes
        mobilities = conductances * np.sqrt(densities[:, 1:] * densities[:, :-1])
        return np.log(2 * (np.diff(rows, axis=0).cumsum(axis=1)[:, :-1] ** 2 / mobilities).sum())

    least = minimize(energy, np.zeros(4), method="Powell", tol=1e-12).fun
    chain = gm.Graph([[0, 1], [1, 2], [2, 3]], conductances=conductances)
    found = dynamic.geodesic(chain, a, b, mean="geometric", n_steps=2)
    assert_allclose(found.distance**2, np.exp(least), rtol=2e-6)


@pytest.mark.parametrize("side", [1e-30, 1e30])
def test_distances_scale_with_the_space_and_not_the_masses(side):
    a, b = draws(2, 8)
    plain = dynamic.geodesic(gm.Box(0, 1), a, b).distance
    scaled = dynamic.geodesic(gm.Box(7 * side, 8 * side), a / side, b / side).distance
    assert_allclose(scaled, side * plain, rtol=1e-6)


def test_a_change_below_the_rounding_of_the_largest_mass():
    found = dynamic.geodesic(PAIR, [1, 1e-20], [1, 1e-30], mean="geometric")
    assert found.distance < 1e-12


def test_a_poor_factorisation_costs_only_time(monkeypatch):
    a, b = draws(2, 16)
    right = dynamic.geodesic(HYPERCUBE, a, b, n_steps=4)
    monkeypatch.setattr(action, "REGULARIZATION", 0.1)
    found = dynamic.geodesic(HYPERCUBE, a, b, n_steps=4)
    assert_allclose(found.masses, right.masses, atol=1e-7)


@pytest.mark.parametrize("size", [4 * 16, 7 * 16], ids=["continuity", "newton"])
def test_a_failed_linear_solve_is_noticed(monkeypatch, size):
    """A Newton step of zero would otherwise pass for convergence."""
    solve = Pattern.solve
    monkeypatch.setattr(Pattern, "solve", lambda self, b: solve(self, b) * (len(b) != size))
    with pytest.raises(gm.ConvergenceError) as error:
        dynamic.geodesic(HYPERCUBE, *draws(2, 16), n_steps=4)
    assert not error.value.result.converged
