import itertools

import numpy as np
import pytest
import shapely
import trimesh
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.linalg import circulant, expm

import geomot as gm
from geomot import dynamic
from geomot._mesh.halfedges import HalfedgeMesh
from geomot.dynamic.intrinsic import finite_volumes

PAIR = gm.Graph([[0, 1]], conductances=[1])
SQUARE = gm.Box([0, 0], [1, 1])
CUBE_EDGES = [(i, i | bit) for i, bit in itertools.product(range(16), (1, 2, 4, 8)) if not i & bit]
HYPERCUBE = gm.Graph(CUBE_EDGES, conductances=np.ones(32), lengths=np.ones(32))
MEANS = {
    "arithmetic": (lambda x: 1, 1.414213562),
    "logarithmic": (lambda x: x / np.arctanh(x) if x else 1, 1.558707451),
    "geometric": (lambda x: np.sqrt(1 - x * x), 1.694426170),
    "harmonic": (lambda x: 1 - x * x, 2.221441469),
}


def draws(count, shape, seed=0):
    masses = np.random.default_rng(seed).dirichlet(np.full(np.prod(shape), 3), count)
    return masses.reshape(count, *np.atleast_1d(shape))


def bell(points, centre, width):
    return np.exp(-((points - centre) ** 2).sum(axis=-1) / (2 * width**2))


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


def test_flips_keep_the_area_and_linear_precision():
    can = trimesh.creation.cylinder(1, 5, sections=30).subdivide()
    mesh = HalfedgeMesh.of(np.array(can.vertices), np.array(can.faces))
    edges, conductances, areas = finite_volumes(mesh)
    assert_allclose(areas.sum(), mesh.areas.sum(), rtol=1e-6)
    flat = np.flatnonzero(np.hypot(*(mesh.points * mesh.scale + mesh.origin)[:, :2].T) < 1e-9)
    pulls = conductances[:, None] * np.diff(mesh.points[edges], axis=1)[:, 0]
    for centre in flat:
        assert_allclose(pulls.T @ ((edges == centre) @ [1, -1]), 0, atol=1e-6)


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


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("space", "shape"), [(SQUARE, (4, 4)), (HYPERCUBE, 16)])
def test_coordinates_are_recovered(space, shape, seed):
    references, weights = draws(3, shape, seed), draws(1, 3, seed)[0]
    middle = dynamic.barycenter(space, references, weights, n_steps=6)
    found = dynamic.coordinates(space, references, middle.masses, n_steps=6)
    assert_allclose(found.coordinates, weights, atol=1e-5)


def test_descent_and_geodesics_agree_with_the_joint_problem():
    references = draws(2, 16)
    joint, descent = (
        dynamic.barycenter(HYPERCUBE, references, [3, 1], method=m) for m in ("joint", "descent")
    )
    assert_allclose(descent.masses, joint.masses, atol=1e-5)
    path = dynamic.geodesic(HYPERCUBE, *references, n_steps=32)
    assert_allclose(joint.masses, path.masses[8], atol=1e-4)
    assert_allclose(joint.cost, 3 / 16 * path.distance**2, rtol=1e-3)


@pytest.mark.parametrize("options", [{}, {"diffusion_time": 0.5}])
def test_entropic_coordinates_are_recovered(options):
    costs, references = dynamic.cost_matrix(HYPERCUBE, **options), draws(3, 16)
    reg = costs[0, 1] / 3
    middle = dynamic.entropic_barycenter(costs, references, [0.2, 0.3, 0.5], reg=reg)
    found = dynamic.entropic_coordinates(costs, references, middle, reg=reg)
    assert_allclose(found.coordinates, [0.2, 0.3, 0.5], atol=1e-5)


def test_closed_forms_of_the_static_model():
    assert_allclose(dynamic.cost_matrix(PAIR, diffusion_time=0.5)[0, 1], 4 * np.exp(-2))
    costs = dynamic.cost_matrix(gm.Graph([[0, 1], [1, 2]], lengths=[1, 1]))
    assert_allclose(
        dynamic.entropic_barycenter(costs, np.eye(3)[::2], reg=1e-3), [0, 1, 0], atol=1e-9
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
