"""Biased tracers and surveys, on mocks whose linear field and displacements are known."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

import geomot as gm
from geomot.cosmology import (
    correlation_function,
    cross_correlation,
    density_contrast,
    reconstruct,
    reconstruct_standard,
    zeldovich_mock,
)

SIDE = 200.0
N = 20
BOX = {"boxsize": SIDE}
GENTLE = zeldovich_mock(N, **BOX, power=lambda k: 4e3 * np.exp(-((k / 0.07) ** 2)))


def shortest(vectors):
    return (vectors + SIDE / 2) % SIDE - SIDE / 2


def slope(found, true):
    return np.vdot(found, true) / np.vdot(true, true)


def weights_of_bias(mock, bias):
    """A Lagrangian bias of b - 1 is an Eulerian one of b."""
    return np.maximum(1 + (bias - 1) * mock.linear_density.ravel(), 0)


MOVES = shortest(GENTLE.positions - GENTLE.initial_positions)


@pytest.fixture(autouse=True)
def coarse_meshes(monkeypatch):
    monkeypatch.setattr("geomot.cosmology.initial.MOST_REFINEMENT", 2)


@pytest.mark.parametrize(("bias", "rate"), [(0.6, 0), (1.01, 0), (2, 0), (2, 0.8)])
def test_biased_tracers_give_the_amplitude_of_matter(bias, rate):
    seen = GENTLE.positions + MOVES * [0, 0, rate]
    past = reconstruct(seen, weights_of_bias(GENTLE, bias), **BOX, bias=bias, growth_rate=rate)
    field = past.linear_density(N)
    assert slope(field, GENTLE.linear_density) == pytest.approx(1, abs=0.1)
    k, r, _ = cross_correlation(field, GENTLE.linear_density, **BOX)
    assert r[k < 0.13].min() > 0.98  # The mock has no power beyond.
    assert (past.displacements - MOVES).std() < 0.25 * MOVES.std()
    assert shortest(past.shift(seen, -1) - GENTLE.initial_positions).std() < 0.2 * MOVES.std()


def test_clustered_tracers_beat_the_best_standard_reconstruction():
    side = {"boxsize": 100}
    mock = zeldovich_mock(N, **side, growth=0.6)
    weights = weights_of_bias(mock, 1.5)
    lattice = zeldovich_mock(2 * N, **side).initial_positions

    def score(field):
        k, r, _ = cross_correlation(field, mock.linear_density, **side)
        return r[(k > 0.25) & (k < 0.45)].mean()

    def shifted(method):
        data = density_contrast(method.shift(mock.positions, -1), weights, n=N, **side)
        return data - density_contrast(method.shift(lattice, -1), n=N, **side)

    past = reconstruct(mock.positions, weights, bias=1.5, **side)
    rivals = [
        reconstruct_standard(mock.positions, weights, bias=1.5, smoothing=scale, **side)
        for scale in (2, 4, 6)
    ]
    assert score(past.linear_density(N)) > max(score(shifted(rival)) for rival in rivals)


def test_the_acoustic_peak_is_sharper_than_by_the_standard_method():
    """Twins with and without a thin shell in ξ share their phases, so their difference is clean."""
    side = {"boxsize": 160}
    edges = np.arange(17.5, 70, 5)
    lattice = zeldovich_mock(32, **side).initial_positions

    def monopoles(shell):
        def power(k):
            wiggles = shell * np.sin(40 * k) * np.exp(-((2 * k) ** 2))
            return 0.7 * gm.cosmology.linear_power(k, omega_b=1e-3) * (1 + wiggles)

        today = zeldovich_mock(28, **side, power=power).positions
        methods = [reconstruct(today, **side)]
        methods += [reconstruct_standard(today, smoothing=s, **side) for s in (5, 10)]
        pairs = [(m.shift(today, -1), m.shift(lattice, -1)) for m in methods] + [(today, lattice)]
        return np.array(
            [
                correlation_function(d, lattice, edges, shifted_randoms=s, **side)[1]
                for d, s in pairs
            ]
        )

    peaks = monopoles(0.2) - monopoles(0)
    ours, *standard, observed = peaks[:, 4] - (peaks[:, 2] + peaks[:, 6]) / 2
    assert ours > max(standard) > observed > 0


def ball_survey(rng, observer):
    """A ball whose completeness falls with x, in which tracers and randoms carry it as weights."""
    rays = GENTLE.positions - observer
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    seen = GENTLE.positions + 0.8 * (MOVES * rays).sum(axis=1, keepdims=True) * rays
    randoms = (np.indices((32,) * 3).reshape(3, -1).T + rng.random((32**3, 3))) * SIDE / 32

    def selection(points):
        return (np.linalg.norm(points - SIDE / 2, axis=1) < 95) * (1.3 - points[:, 0] / SIDE)

    rows = selection(seen) > 0
    randoms = randoms[selection(randoms) > 0]
    masses = (selection(seen) * weights_of_bias(GENTLE, 2))[rows]
    options = {"randoms": randoms, "random_masses": 7 * selection(randoms), "bias": 2}
    options |= {"growth_rate": 0.8, "line_of_sight": "radial", "observer": observer}
    return rows, seen[rows], masses, options


def test_a_survey_with_weights_and_radial_distortions_is_undone(rng):
    rows, seen, masses, options = ball_survey(rng, observer=(100, -20, 100))
    past = pickle.loads(pickle.dumps(reconstruct(seen, masses, **options)))
    standard = reconstruct_standard(seen, masses, smoothing=6, **options)
    start = GENTLE.initial_positions[rows]
    inner = np.linalg.norm(start - SIDE / 2, axis=1) < 60
    for method in (past, standard):
        assert (method.shift(seen, -1) - start)[inner].std() < 0.3 * (seen - start)[inner].std()
        assert_allclose(method.shift([[900, 0, 0]], -1), [[900, 0, 0]])

    field = past.linear_density(24)
    voxels = (start - past.frame.origin) / (past.frame.corner - past.frame.origin) * 24 - 0.5
    found = ndimage.map_coordinates(field, voxels[inner].T)
    true = GENTLE.linear_density.ravel()[rows][inner]
    assert slope(found, true) == pytest.approx(1, abs=0.15)
    assert (found - true).std() < 0.4 * true.std()
    assert not field[:3, :3, :3].any()
    assert past.spacing == pytest.approx(SIDE / N, rel=0.1)  # The rim counts a little too much.


def test_an_unclustered_survey_stays_whatever_its_selection_function():
    start = GENTLE.initial_positions[GENTLE.initial_positions[:, 2] < 100]
    weights = np.exp(-start[:, 0] / 150)
    twice = {"randoms": np.r_[start, start], "random_masses": np.r_[weights, weights]}
    past = reconstruct(start, weights, **twice, bias=1.5)
    assert abs(past.shift(start, -1) - start).max() < 0.1 * past.spacing


def test_radial_distortions_from_far_away_are_plane_parallel():
    seen = GENTLE.positions + MOVES * [0, 0.8, 0] - SIDE / 2
    options = {"smoothing": 8, "growth_rate": 0.8, **BOX}
    parallel = reconstruct_standard(seen, line_of_sight=1, **options).shift(seen, -1)
    radial = reconstruct_standard(seen, line_of_sight="radial", observer=(0, -1e6, 0), **options)
    assert abs(shortest(radial.shift(seen, -1) - parallel)).max() < 0.03 * abs(MOVES).max()


def test_standard_reconstruction_damps_a_plane_wave_by_its_gaussian():
    start = GENTLE.initial_positions
    k = 2 * np.pi / SIDE
    moves = 0.1 * np.sin(k * start) * [1, 0, 0]
    back = reconstruct_standard(start + moves, smoothing=30, bias=2, **BOX).shift(start, -1)
    assert slope(start - back, moves) == pytest.approx(np.exp(-((30 * k) ** 2) / 2) / 2, rel=0.03)


def test_a_domain_with_a_bias_stands_for_its_randoms():
    weights = weights_of_bias(GENTLE, 2)
    rows = GENTLE.positions[:, 2] < 120
    slab = gm.Box([0, 0, 0], [SIDE, SIDE, 120])
    past = reconstruct(GENTLE.positions[rows], weights[rows], domain=slab, bias=2)
    inner = (abs(GENTLE.positions[rows] - [100, 100, 60]) < [70, 70, 30]).all(axis=1)
    assert slope(past.displacements[inner], MOVES[rows][inner]) == pytest.approx(1, abs=0.25)


def test_a_survey_resumes_and_its_checkpoint_knows_its_arguments(rng, tmp_path):
    seen, randoms = np.split(rng.uniform(0, 100, (1100, 3)), [100])
    options = {"randoms": randoms, "bias": 2, "checkpoint": tmp_path / "run.npz"}
    assert reconstruct(seen, **options).transport.n_iter > 0
    assert reconstruct(seen, **options, smoothing=9).transport.n_iter == 0
    for change in ({"bias": 3}, {"randoms": randoms[1:]}, {"growth_rate": 0.5}):
        with pytest.raises(ValueError, match="other input"):
            reconstruct(seen, **options | change)


def test_tracers_where_there_are_no_randoms_are_refused(rng):
    points = rng.uniform(0, 100, (9000, 3))
    with pytest.raises(ValueError, match="lie where there are no randoms"):
        reconstruct(points[:1500], randoms=points[abs(points[:, 0] - 50) > 40])
