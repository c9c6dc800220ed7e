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


@pytest.mark.parametrize("rate", [0, 0.8])
def test_a_shift_back_takes_observed_positions_to_the_start(rate):
    seen = MOCK.positions + MOVES * [0, rate, 0]
    past = reconstruct(seen, boxsize=SIDES, growth_rate=rate, line_of_sight=1, smoothing=0)
    for growth in (-1, -0.5):
        expected = MOCK.initial_positions + (1 + growth) * MOVES
        assert shortest(past.shift(seen, growth) - expected).std() < 0.2 * MOVES.std()
    smoother = past.smoothed(30).shift(seen, -1)
    assert shortest(smoother - seen).std() < 0.7 * shortest(past.shift(seen, -1) - seen).std()


def test_a_shift_back_looks_where_matter_is_and_not_where_it_was():
    """A sheet collapses by 80%, so the two places have very different displacements."""
    start = (np.indices((32, 4, 4)).reshape(3, -1).T + 0.5) * 2
    today = start + 0.8 * 64 / (2 * np.pi) * np.sin(2 * np.pi * start / 64) * [1, 0, 0]
    back = reconstruct(today, boxsize=[64, 8, 8], smoothing=0).shift(today, -1)
    assert (back - start).std() < 0.1 * (today - start).std()


def test_spherical_collapse_has_its_linear_density_to_second_order():
    """In a top hat the radius is 1 - δ/3 - δ²/21 of what it was, and first order is 4% off."""
    linear = 0.3
    seen = SIDES / 2 + (MOCK.initial_positions - SIDES / 2) * (1 - linear / 3 - linear**2 / 21)
    past = reconstruct(seen, domain=gm.Box([0, 0, 0], SIDES), tol=1e-7)
    assert_allclose(past.linear_density(SHAPE), linear, rtol=0.005)


@pytest.mark.parametrize("periodic", [True, False])
def test_members_of_one_halo_share_a_patch_unless_the_tolerance_is_tight(periodic, monkeypatch):
    monkeypatch.setattr("geomot.cosmology.groups.FEW_TRACERS", 0)
    lattice = (np.indices((4, 4, 4)).reshape(3, -1).T + 0.5) * 10 - 20
    along_x = np.eye(3)[0]
    pairs = np.r_[lattice - 0.1 * along_x, lattice + 0.1 * along_x]
    box = gm.Box([-20] * 3, [20] * 3, periodic=periodic)
    shared = reconstruct(pairs, domain=box)
    assert_allclose(shared.initial_positions, np.r_[lattice, lattice], atol=0.02)
    assert_allclose(shared.positions_at(1), pairs, atol=1e-12)
    halves = np.r_[lattice - 2.5 * along_x, lattice + 2.5 * along_x]
    assert_allclose(reconstruct(pairs, domain=box, tol=1e-8).initial_positions, halves, atol=1e-5)


def test_a_run_resumes_with_the_groups_that_it_began_with(tmp_path, monkeypatch):
    twins = np.r_[MOCK.positions[::5], MOCK.positions[::5] + 0.1]
    options = {"boxsize": SIDES, "checkpoint": tmp_path / "run.npz"}
    first = reconstruct(twins, **options)
    monkeypatch.setattr("geomot.cosmology.groups.FEW_TRACERS", 0)
    again = reconstruct(twins, **options)
    assert (again.transport.n_iter, again.cost) == (0, pytest.approx(first.cost))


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
        assert_allclose(past.linear_density(SHAPE), 0.3 - 3 / 7 * 3 * 0.1**2, atol=1e-4)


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
        ({"boxsize": 1, "line_of_sight": "w"}, "0, 1, 2, 'x', 'y', 'z' or 'radial'"),
        ({"boxsize": 1, "observer": [0, 0]}, "observer has shape"),
        ({"boxsize": 1, "bias": 0}, "bias is 0"),
        ({"boxsize": 1, "smoothing": -1}, "smoothing is -1"),
        ({"boxsize": 1, "randoms": np.eye(3)}, "either boxsize"),
        ({"boxsize": 1, "random_masses": [1]}, "without randoms"),
        ({"randoms": np.eye(3), "random_masses": [1, -1, 1]}, r"random_masses\[1\] is -1"),
        ({"randoms": [[0, 0, 0], [1, 1, 0]]}, "randoms lie in a plane"),
        ({"randoms": np.eye(3) + 100}, r"positions\[0, 0\] is 0.0; that is beyond the randoms"),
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
