import pickle

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

import geomot as gm
from geomot.cosmology import (
    cross_correlation,
    density_contrast,
    power_spectrum,
    reconstruct,
    zeldovich_mock,
)

SIDES = np.array([200.0, 160, 120])
SHAPE = (20, 16, 12)
MOCK = zeldovich_mock(SHAPE, boxsize=SIDES, power=lambda k: 2e3 * np.exp(-((k / 0.08) ** 2)))


def shortest(vectors):
    return (vectors + SIDES / 2) % SIDES - SIDES / 2


MOVES = shortest(MOCK.positions - MOCK.initial_positions)


@pytest.mark.parametrize("rate", [0, 0.8])
def test_a_flow_without_crossing_is_undone(rate):
    seen = (MOCK.positions + MOVES * [0, rate, 0] - SIDES).astype(np.float32)
    past = reconstruct(seen, boxsize=SIDES, growth_rate=rate, line_of_sight=1)
    past = pickle.loads(pickle.dumps(past))
    assert MOVES.std() > 1
    assert abs(past.initial_positions - MOCK.initial_positions).max() < 0.3
    assert abs(past.displacements - MOVES).max() < 0.3
    assert abs(shortest(past.positions_at(0.5) - MOCK.initial_positions - MOVES / 2)).max() < 0.3
    assert abs(shortest(past.shift(MOCK.initial_positions) - MOCK.positions)).max() < 0.3
    assert (
        past.linear_density(SHAPE) - MOCK.linear_density
    ).std() < 0.05 * MOCK.linear_density.std()


def test_a_finer_grid_than_the_particles_has_no_holes():
    fine = reconstruct(MOCK.positions, boxsize=SIDES).linear_density((80, 64, 48))
    coarse = fine.reshape(20, 4, 16, 4, 12, 4).mean(axis=(1, 3, 5))
    assert (coarse - MOCK.linear_density).std() < 0.3 * MOCK.linear_density.std()


def test_lone_halos_gather_balls_of_dust():
    halos = np.array([[0, 0, 0], [0, 0, 0], [5, 5, 5], [3, 3, 3]])
    past = reconstruct(halos, [1, 1, 2, 0], boxsize=10, fill=2 * 4 / 3 * np.pi / 1000, tol=1e-9)
    assert_allclose(past.cost, 3 / 5)
    assert_allclose(past.displacements, 0, atol=1e-9)
    assert_allclose(past.shift([[2, 7, 2]]), [[2, 7, 2]])


@pytest.mark.parametrize("rate", [0, 1])
def test_surveys_agree_and_show_a_uniform_contraction(rate):
    box = gm.Box([0, 0, 0], SIDES)
    seen = MOCK.initial_positions - (MOCK.initial_positions - SIDES / 2) * [
        0.1,
        0.1,
        0.1 + rate / 10,
    ]
    solid = gm.Solid(trimesh.creation.box(bounds=[box.lower, box.upper]))
    for survey in (box, gm.Grid(np.ones((2, 3, 4)), box), solid):
        past = reconstruct(seen, domain=survey, growth_rate=rate, tol=1e-7)
        assert_allclose(past.initial_positions, MOCK.initial_positions, atol=1e-4)
        assert_allclose(past.linear_density(SHAPE), 0.3, atol=1e-4)


def test_a_stopped_run_resumes_and_other_files_are_left(tmp_path):
    def stop(step):
        if step.residual < 1e-3:
            raise KeyboardInterrupt

    path, options = tmp_path / "run.ckpt", {"boxsize": SIDES, "tol": 1e-10}
    whole = reconstruct(MOCK.positions, **options)
    with pytest.raises(KeyboardInterrupt):
        reconstruct(MOCK.positions, checkpoint=path, callback=stop, **options)
    resumed = reconstruct(MOCK.positions, checkpoint=path, **options)
    assert resumed.transport.history[0] < 1e-3 < whole.transport.history[0]
    assert_allclose(resumed.displacements, whole.displacements, atol=1e-7)

    np.savez(tmp_path / "new.npz", version=2)
    (tmp_path / "cut").write_bytes(path.read_bytes()[:500])
    for name, message in [
        ("run.ckpt", "other input"),
        ("new.npz", "version 2"),
        ("cut", "damaged"),
    ]:
        before = (tmp_path / name).read_bytes()
        with pytest.raises(ValueError, match=message):
            reconstruct(MOCK.positions + 1e-9, checkpoint=tmp_path / name, **options)
        assert (tmp_path / name).read_bytes() == before


def test_a_missed_tolerance_leaves_a_reconstruction_in_the_users_coordinates():
    seen = MOCK.positions + MOVES * [0, 0.8, 0]
    options = {"boxsize": SIDES, "growth_rate": 0.8, "line_of_sight": 1, "tol": 1e-12}
    with pytest.raises(gm.ConvergenceError, match="raise max_iter") as caught:
        reconstruct(seen, max_iter=2, **options)
    past = pickle.loads(pickle.dumps(caught.value)).result
    assert isinstance(past, gm.cosmology.Reconstruction)
    assert (past.transport.converged, past.transport.n_iter) == (False, 2)
    assert past.transport.residual > 1e-12
    assert abs(past.displacements - MOVES).max() < 0.3
    assert abs(shortest(past.shift(MOCK.initial_positions) - MOCK.positions)).max() < 0.3


def test_spectra_have_their_units():
    white = zeldovich_mock(48, boxsize=100, power=lambda k: np.full_like(k, 7.0)).linear_density
    spectrum = power_spectrum(white, boxsize=100)
    assert_allclose(np.average(spectrum.values[:-1], weights=spectrum.n_modes[:-1]), 7, rtol=0.02)
    today = density_contrast(MOCK.positions, boxsize=SIDES, n=SHAPE)
    assert cross_correlation(today, MOCK.linear_density, boxsize=SIDES).values[:3].min() > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either boxsize"),
        ({"boxsize": [1, 2]}, "boxsize has shape"),
        ({"boxsize": -1}, "boxsize is -1"),
        ({"boxsize": 1, "masses": [-1]}, r"masses\[0\] is -1"),
        ({"boxsize": 1, "line_of_sight": 3}, "line_of_sight is 3"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        reconstruct([[0, 0, 0]], **options)


def test_a_constant_field_correlates_with_nothing(rng):
    found = gm.cosmology.cross_correlation(
        np.full((7, 7, 7), 0.1), rng.random((7, 7, 7)), boxsize=1
    )
    assert not found.values.any()
