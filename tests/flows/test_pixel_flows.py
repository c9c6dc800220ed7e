"""Distances on pixels and voxels, against POT on distances that other libraries find."""

from concurrent.futures import ThreadPoolExecutor

import matplotlib.pyplot as plt
import numpy as np
import ot
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.sparse.csgraph import csgraph_from_dense, minimum_spanning_tree, shortest_path
from scipy.spatial.distance import cdist

import geomot as gm
from geomot.flows.pixels import lattices, segments
from geomot.flows.pixels import space as pixels
from geomot.flows.space import Supply

SQUARE = gm.Box([0, 0], [1, 1])
COPIES = 5  # Of a periodic mask, side by side, for the oracle.


def random_pair(shape, seed=0):
    masses = np.random.default_rng(seed).dirichlet(np.ones(np.prod(shape)), 2)
    return masses.reshape(2, *shape)


def box_of(shape, steps, periodic=False):
    return gm.Box([0] * len(shape), np.multiply(shape, steps), periodic=periodic)


def straight_distances(first, second, box, shape):
    """Between the pixels with these numbers."""
    sides = box.upper - box.lower
    x, y = (np.transpose(np.unravel_index(rows, shape)) * sides / shape for rows in (first, second))
    gaps = abs(x[:, None] - y)
    return np.linalg.norm(np.where(box.periodic, np.minimum(gaps, sides - gaps), gaps), axis=-1)


def exact_distance(box, a, b):
    excess = (a - b).ravel()
    sources, sinks = np.flatnonzero(excess > 0), np.flatnonzero(excess < 0)
    costs = straight_distances(sources, sinks, box, a.shape)
    return ot.emd2(excess[sources], -excess[sinks], costs, numItermax=10**8)


def geodesic_distances(mask, steps, periodic=(False, False)):
    """Between open pixels, on the visibility graph of their centres and all their corners."""
    copies = np.where(periodic, COPIES, 1)
    tiled = np.tile(mask, copies)
    lows = np.argwhere(tiled)
    free = shapely.union_all(shapely.box(*lows.T, *(lows + 1).T))
    padded = np.pad(tiled, 1).astype(int)
    diagonals = padded[1:, 1:] + padded[:-1, :-1], padded[1:, :-1] + padded[:-1, 1:]
    pinches = shapely.multipoints(np.argwhere(abs(diagonals[0] - diagonals[1]) == 2))
    shapely.prepare([free, pinches])
    points = np.r_[lows + 0.5, np.argwhere(sum(diagonals) == 3)]
    own = points[(points // mask.shape == copies // 2).all(axis=1)]
    numbers = {tuple(point % mask.shape): k for k, point in enumerate(own)}
    nodes = [numbers[tuple(point % mask.shape)] for point in points]
    lengths = np.full((len(own), len(own)), np.inf)
    for row, point in zip(lengths, own, strict=True):
        lines = shapely.linestrings(np.stack(np.broadcast_arrays(point, points), axis=1))
        is_clear = shapely.covers(free, lines) & ~shapely.intersects(pinches, lines)
        spans = np.linalg.norm((points - point) * steps, axis=1)
        np.minimum.at(row, nodes, np.where(is_clear, spans, np.inf))
    return shortest_path(csgraph_from_dense(lengths, np.inf))[: mask.sum(), : mask.sum()]


def masses_on(mask, distances, seed):
    """Two images that balance in each component, and the distance between them."""
    parts = np.isfinite(distances).argmax(axis=1)
    masses = np.random.default_rng(seed).random((2, len(parts))) ** 4
    masses /= [np.bincount(parts, row)[parts] for row in masses]
    images = np.zeros((2, *mask.shape))
    images[:, mask] = masses
    return *images, ot.emd2(*masses, np.minimum(distances, 1e4))


def check_flow(result, a, b):
    """It is conservative, and crosses only sides between open pixels."""
    mask, outflow = np.broadcast_to(result.mask, a.shape), 0
    for axis in range(a.ndim):
        moved = result.flow[..., axis]
        outflow += moved - np.roll(moved, 1, axis)
        assert not moved[~(mask & np.roll(mask, -1, axis))].any()
        assert result.space.periodic[axis] or not moved.take(-1, axis).any()
    assert_allclose(outflow, a - b, atol=1e-13 * a.sum())


def check_result(result, a, b, exact, rtol):
    assert result.lower_bound * (1 - 1e-11) <= exact <= result.upper_bound * (1 + 1e-11)
    assert_allclose(result.cost, exact, rtol=rtol)
    assert_allclose((result.potential * (a - b)).sum(), result.lower_bound, rtol=1e-9)
    check_flow(result, a, b)


def check_slopes(potential, distances):
    assert (potential[:, None] - potential <= distances * (1 + 1e-11) + 1e-11).all()


@pytest.fixture
def as_if_large(monkeypatch):
    """Send small grids, which the oracles can solve, the way of large ones."""
    monkeypatch.setattr(segments, "MOST_EXACT", 0)
    monkeypatch.setattr(pixels, "MOST_EXACT", 0)
    monkeypatch.setattr(pixels, "FEW_MASSES", 0)


# Without a mask


def test_four_units_each_move_one_pixel():
    a, b = [[0, 0, 0], [0, 4, 0], [0, 0, 0]], [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    assert_allclose(gm.wasserstein1(box_of((3, 3), 1), a, b).cost, 4)
    assert_allclose(gm.wasserstein1(box_of((3, 3), 1), a, b, discrete=True).cost, 8**0.5, 1e-4)


def test_a_checkerboard_and_its_inverse():
    black = np.indices((8, 8)).sum(axis=0) % 2
    assert_allclose(gm.wasserstein1(box_of((8, 8), 1), black, 1 - black).cost, 32)


GRIDS = [
    ((300,), [2], [True]),
    ((1, 400), [1, 3], [True, False]),
    ((2, 150), [5, 1], [True, True]),
    ((21, 26), [1, 1], [False, False]),
    ((17, 20), [1e-3, 1], [True, False]),
    ((12, 1, 15), [1, 7, 2], [False, False, True]),
    ((6, 7, 8), [1, 2, 1.5], [False, True, False]),
]


@pytest.mark.parametrize(("shape", "steps", "periodic"), GRIDS)
def test_small_grids_are_exact(shape, steps, periodic):
    box, (a, b) = box_of(shape, steps, periodic), random_pair(shape)
    result = gm.wasserstein1(box, a, b, tol=1e-9)
    check_result(result, a, b, exact_distance(box, a, b), rtol=1e-9)
    assert result.lower_bound >= (1 - 1e-9) * result.upper_bound
    everywhere = np.arange(a.size)
    check_slopes(result.potential.ravel(), straight_distances(everywhere, everywhere, box, shape))


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("kind", ["noise", "blur", "shift"])
@pytest.mark.parametrize(("shape", "steps", "periodic"), GRIDS[2:])
def test_large_grids_are_within_one_percent(shape, steps, periodic, kind):
    box, (a, b) = box_of(shape, steps, periodic), random_pair(shape)
    b = {"noise": b, "blur": ndimage.gaussian_filter(a, 1), "shift": np.roll(a, (1, 2), (0, -1))}
    result = gm.wasserstein1(box, a, b[kind], tol=0.1)
    check_result(result, a, b[kind], exact_distance(box, a, b[kind]), rtol=0.01)


def test_a_large_image_and_its_blur():
    """Both are blank but for a patch, so that the oracle is quick."""
    a = np.zeros((72, 80))
    a[20:50, 30:60] = random_pair((30, 30))[0]
    b = ndimage.gaussian_filter(a, 0.7)
    exact = exact_distance(SQUARE, a, b)
    # A faint checkerboard and its inverse put every pixel in the support.
    faint = 1e-17 * (np.indices(a.shape).sum(axis=0) % 2)
    a, b = a + faint, b + faint[::-1]
    result = gm.wasserstein1(SQUARE, a, b, tol=1e-3)
    assert result.lower_bound * (1 - 1e-9) < exact < result.upper_bound * (1 + 1e-9)
    assert_allclose(result.cost, exact, rtol=0.01)
    assert gm.wasserstein1(SQUARE, a, b, tol=1e-3, discrete=True).cost < 0.95 * exact


def test_a_few_masses_on_a_large_grid_are_exact():
    a, b = np.zeros((2, 200, 300))
    rng = np.random.default_rng(0)
    for image in (a, b):
        image.flat[rng.choice(image.size, 30, replace=False)] = rng.dirichlet(np.ones(30))
    result = gm.wasserstein1(SQUARE, a, b, tol=1e-9)
    check_result(result, a, b, exact_distance(SQUARE, a, b), rtol=1e-9)
    some = rng.choice(a.size, 500)
    check_slopes(result.potential.flat[some], straight_distances(some, some, SQUARE, a.shape))


@pytest.mark.parametrize("side", [50, 80])
def test_a_shift_costs_its_length(side):
    a = np.zeros((128, 128))
    a[2 : 2 + side, 2 : 2 + side] = np.outer(np.hanning(side), np.hanning(side))
    b = np.roll(a, (30, 40), axis=(0, 1))
    result = gm.wasserstein1(box_of(a.shape, 1), a, b, normalize=True)
    assert_allclose(result.cost, 50, rtol=1e-4)


def test_a_long_line_follows_its_cumulative_sums():
    a, b = random_pair((1, 20_000))
    result = gm.wasserstein1(box_of(a.shape, 1), a, b, tol=1e-9)
    assert_allclose(result.cost, abs(np.cumsum(a - b)).sum(), rtol=1e-9)


def test_the_flow_of_one_mass_keeps_to_its_segment():
    a, b = np.zeros((2, 30, 30))
    a[2, 25] = b[26, 8] = 1
    flow = gm.wasserstein1(SQUARE, a, b).flow
    assert_allclose(flow.sum(axis=(0, 1)), [24, -17])
    used = shapely.points(np.argwhere(flow.any(axis=-1)))
    assert shapely.distance(shapely.LineString([(2, 25), (26, 8)]), used).max() < 0.5**0.5


@pytest.mark.parametrize("shape", [(1,), (1, 1), (5, 4)])
def test_equal_images_are_no_distance_apart(shape):
    a = random_pair(shape)[0]
    result = gm.wasserstein1(box_of(shape, 1), a, a)
    assert result.upper_bound == 0
    assert result.flow.shape == (*shape, len(shape))


# With a mask

MASKS = [
    ((14, 15), [1, 1], [False, False], 0.05),
    ((13, 12), [1, 1], [False, False], 0.35),
    ((10, 16), [3, 0.4], [False, False], 0.15),
    ((2, 40), [1, 1], [False, False], 0.2),
    ((7, 9), [1, 2], [True, False], 0.2),
    ((5, 6), [1, 1], [True, True], 0.1),
]


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(("shape", "steps", "periodic", "closed"), MASKS)
def test_paths_bend_at_the_corners_of_a_mask(shape, steps, periodic, closed, is_large, request):
    if is_large:
        request.getfixturevalue("as_if_large")
    mask = np.random.default_rng(1).random(shape) > closed
    distances = geodesic_distances(mask, steps, periodic)
    a, b, exact = masses_on(mask, distances, seed=2)
    result = gm.wasserstein1(box_of(shape, steps, periodic), a, b, mask=mask, tol=1e-9)
    check_result(result, a, b, exact, rtol=0.005 if is_large else 1e-9)
    check_slopes(result.potential[mask], distances)


@pytest.mark.parametrize(
    ("shape", "steps", "periodic"),
    [((32, 13), [1, 1], [False, False]), ((32, 1, 6), [1, 2, 0.7], [False, False, True])],
)
def test_masses_that_move_far_gather_in_blocks(shape, steps, periodic, monkeypatch):
    monkeypatch.setattr(pixels, "MOST_UNGATHERED", 0)
    monkeypatch.setattr(pixels, "WANTED_BLOCKS", 1)
    monkeypatch.setattr(pixels, "BLOCKS_PER_MOVE", 7)
    monkeypatch.setattr(pixels, "WIDEST_GAP", 0.05)  # The lower bound loses most of a pixel.
    monkeypatch.delattr(segments.SegmentGraph, "solve")
    plan = np.ones((shape[0], shape[-1]), dtype=bool)
    plan[13, : shape[-1] // 2] = plan[20:23, -4:-1] = plan[7, 3] = False
    distances = geodesic_distances(plan, np.take(steps, [0, -1]), np.take(periodic, [0, -1]))
    a, b = random_pair(plan.shape) * plan
    a[6:] = b[:-6] = 0
    a, b = a / a.sum(), b / b.sum()
    exact = ot.emd2(a[plan], b[plan], distances)
    a, b, mask = (each.reshape(shape) for each in (a, b, plan))
    result = gm.wasserstein1(box_of(shape, steps, periodic), a, b, mask=mask)
    check_result(result, a, b, exact, rtol=0.005)
    check_slopes(result.potential[mask], distances)


def test_a_large_yard_with_a_wall():
    """From (9.5, 49.5) by the corners (40, 10) and (60, 10) to (90.5, 49.5)."""
    mask, (a, b) = np.ones((100, 100), dtype=bool), np.zeros((2, 100, 100))
    mask[40:60, 10:90] = False
    a[9, 49] = b[90, 49] = 1
    result = gm.wasserstein1(box_of(mask.shape, 1), np.where(mask, a, np.nan), b, mask=mask)
    check_result(result, a, b, 20 + 2 * np.hypot(30.5, 39.5), rtol=0.005)


def test_a_straight_path_may_wind_round_a_periodic_axis():
    rows, columns = np.indices((30, 6))
    mask, (a, b) = (columns - rows) % 6 < 4, np.zeros((2, 30, 6))
    a[0, 1] = b[29, 1] = 1
    result = gm.wasserstein1(box_of(mask.shape, 1, [False, True]), a, b, mask=mask, tol=1e-9)
    check_result(result, a, b, np.hypot(29, 30), rtol=1e-9)


def test_a_masked_ring_is_a_line():
    a, b = [0, 1, 0, 0, 0, 0], [0, 0, 0, 1, 0, 0]
    ring = gm.Box(0, 6, periodic=True)
    assert_allclose(gm.wasserstein1(ring, a, b, mask=np.arange(6) != 2).cost, 4)


@pytest.mark.parametrize("most_blocks", [4096, 30])
@pytest.mark.parametrize("periodic", [False, True])
def test_bounds_among_voxels_hold_round_pillars(periodic, most_blocks, monkeypatch):
    """A path round pillars unfolds into a plane, where it is straight."""
    monkeypatch.setattr("geomot.flows.pixels.multilinear.MOST_BLOCKS", most_blocks)
    plan = np.ones((9, 8), dtype=bool)
    plan[4, :6] = plan[1:3, 3] = plan[7, 5] = False
    mask = np.repeat(plan[..., None], 5, axis=2)
    level = geodesic_distances(plan, [1, 1.5], [periodic, False])
    heights = np.arange(5)[:, None] - np.arange(5)
    distances = np.hypot(level[:, None, :, None], heights[:, None]).reshape(mask.sum(), -1)
    a, b = np.zeros((2, *mask.shape))
    a[3, :2], b[5, :2] = random_pair((2, 5))
    exact = ot.emd2(a[mask], b[mask], distances)
    box = box_of(mask.shape, [1, 1.5, 1], [periodic, False, False])
    result = gm.wasserstein1(box, a, b, mask=mask)
    check_result(result, a, b, exact, rtol=0.01)
    check_slopes(result.potential[mask], distances)
    assert result.lower_bound > 0.6 * exact > exact_distance(box, a, b)


def maze(rooms, seed):
    """Passages one pixel wide, between walls as thin."""
    plan = np.zeros((2 * rooms - 1,) * 2, dtype=bool)
    plan[::2, ::2] = True
    places = np.argwhere(plan)
    weights = np.random.default_rng(seed).random((len(places),) * 2)
    first, second = minimum_spanning_tree(weights * (cdist(places, places) == 2)).nonzero()
    plan[*((places[first] + places[second]) // 2).T] = True
    return plan


@pytest.mark.parametrize("count", [1, 1000])
def test_paths_among_voxels_are_taut_in_a_maze(count):
    plan, height = maze(4, seed=0), 8
    mask = np.repeat(plan[..., None], height, axis=2)
    level, heights = geodesic_distances(plan, [1, 1]), np.arange(height)
    distances = np.hypot(level[:, None, :, None], (heights[:, None] - heights)[:, None])
    masses = random_pair((mask.sum(),))
    masses[0, count:] = masses[1, :-count] = 0
    a, b = images = np.zeros((2, *mask.shape))
    images[:, mask] = masses / masses.sum(axis=1, keepdims=True)
    exact = ot.emd2(a[mask], b[mask], distances.reshape(mask.sum(), -1))
    result = gm.wasserstein1(box_of(mask.shape, 1), a, b, mask=mask)
    check_result(result, a, b, exact, rtol=0.01)


def test_voxels_that_share_only_an_edge_are_not_joined():
    mask = np.zeros((2, 2, 2), dtype=bool)
    mask[0, 0] = mask[1, 1] = mask[0, 1, 1] = True
    a, b = np.zeros((2, 2, 2, 2))
    a[0, 0, 0] = b[1, 1, 0] = 1
    result = gm.wasserstein1(box_of(mask.shape, 1), a, b, mask=mask)
    # The shortest path touches the vertex that all eight share.
    assert result.lower_bound <= 3**0.5 <= result.upper_bound
    check_flow(result, a, b)


@pytest.mark.parametrize(
    ("a", "message"),
    [([[1, 0], [0, 0]], "pixel 0, 0"), ([[0, 1], [0, 0]], r"a\[0, 1\] is 1; mask")],
)
def test_mass_that_a_mask_stops_is_named(a, message):
    with pytest.raises(ValueError, match=message):
        gm.wasserstein1(SQUARE, a, [[0, 0], [0, 1]], mask=np.eye(2))


@pytest.mark.parametrize("shape", [(2**11, 2**11), (2**7, 2**7, 2**8)])
def test_a_mask_that_is_too_large_is_refused(shape, monkeypatch):
    monkeypatch.setattr("geomot._base.resources._memory_limits", lambda: [(2**31, "the limit")])
    lattice = lattices.Lattice(np.ones(shape, bool), np.ones(len(shape)), np.zeros(3, bool))
    with pytest.raises(gm.TooLargeError, match="the grid"):
        segments.SegmentGraph(lattice)


# The discrete problem


@pytest.mark.parametrize("shape", [(9, 2), (1, 7), (75, 81), (4, 5, 3), (18, 19, 17)])
def test_the_discrete_proof(shape):
    dim = len(shape)
    box = gm.Box([0] * dim, [1, 2, 1.5][:dim], periodic=[False, True, False][:dim])
    a, b = random_pair(shape)
    result = gm.wasserstein1(box, a, b, tol=1e-3, discrete=True)
    assert_allclose((result.potential * (a - b)).sum(), result.lower_bound, rtol=1e-9)
    assert 0 <= result.upper_bound - result.lower_bound <= 1e-3 * result.upper_bound
    check_flow(result, a, b)
    squares = 0
    for k, step in enumerate(box.upper / shape):
        padding = [(j == k, j == k) for j in range(dim)]
        padded = np.pad(result.potential, np.array(padding, int), "wrap" if k == 1 else "edge")
        slopes = np.diff(padded, axis=k) ** 2 / step**2
        squares += np.maximum(np.delete(slopes, 0, k), np.delete(slopes, -1, k))
    assert squares.max() <= 1 + 1e-12


def test_both_discrete_solvers_bracket_one_value():
    a, b = random_pair((75, 81))
    split = gm.wasserstein1(SQUARE, a, b, tol=1e-2, discrete=True)
    factored = gm.wasserstein1(SQUARE, a, b, tol=1e-7, discrete=True)
    assert split.lower_bound < factored.cost < split.upper_bound


def test_an_unreachable_tolerance_keeps_its_bounds():
    a, b = random_pair((8, 8))
    with pytest.raises(gm.ConvergenceError, match="raise tol") as caught:
        gm.wasserstein1(SQUARE, a, b, tol=1e-17, discrete=True)
    result = caught.value.result
    assert 0 <= result.upper_bound - result.lower_bound <= 1e-7 * result.upper_bound


# Both


@pytest.mark.parametrize("discrete", [False, True])
def test_mirrored_and_transposed_images_are_as_far_apart(discrete):
    a, b = random_pair((8, 8))
    pairs = [(a, b), (a[::-1], b[::-1]), (a.T, b.T)]
    costs = [gm.wasserstein1(SQUARE, *pair, tol=1e-7, discrete=discrete).cost for pair in pairs]
    assert_allclose(costs, costs[0])


@pytest.mark.parametrize("discrete", [False, True])
def test_the_history_of_gaps_ends_at_the_bounds(discrete, capsys):
    found = gm.wasserstein1(SQUARE, *random_pair((20, 20)), progress=True, discrete=discrete)
    assert found.residual == 1 - found.lower_bound / found.upper_bound <= 1e-4 < found.history[0]
    assert f"{found.n_iter}step" in capsys.readouterr().err


def test_pairwise_and_plots():
    a, b = random_pair((70, 70))
    result = gm.wasserstein1(SQUARE, a, b, tol=1e-2)
    costs = gm.flows.pairwise(SQUARE, [a, b, a], tol=1e-2)
    assert_allclose(costs, result.cost * np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]]), rtol=0.01)
    ax = gm.plot.flow(result, gm.plot.potential(result))
    assert len(ax.collections) + len(ax.images) == 2
    plt.close("all")


@pytest.mark.parametrize(("shape", "closed"), [((20, 20), 0), ((20, 20), 1), ((6, 6, 6), 1)])
def test_threads_share_a_space(shape, closed):
    mask = np.ones(shape, dtype=bool)
    mask[3, : 4 * closed] = False
    space = pixels.PixelSpace(box_of(shape, 1), shape, mask, discrete=False)
    images = [(random_pair(shape, seed) * mask).reshape(2, -1) for seed in range(4)]
    supplies = [Supply(a - b, a + b, round_off=1) for a, b in images]

    def solve(supply):
        return space.solve(supply, 1e-4, lambda _: None).potential

    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(solve, supplies)), list(map(solve, supplies)))
