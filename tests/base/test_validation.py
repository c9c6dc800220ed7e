import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from oracles import row, unit_box

import geomot as gm

SQUARE = unit_box(2)
TWO = row(0.2, 0.7)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gm.transport(SQUARE, row(0.1, np.nan)), r"points\[1, 0\] is nan"),
        (lambda: gm.power_diagram(SQUARE, row(np.inf)), r"points\[0, 0\] is inf"),
        (lambda: gm.power_diagram(SQUARE, row(1e200)), r"points\[0, 0\] is 1e\+200; rescale"),
        (lambda: gm.power_diagram(SQUARE, np.ma.masked_less(TWO, 0.3)), r"points\[0, 0\].*masked"),
        (lambda: gm.power_diagram(SQUARE, [0.1, 0.2]), r"points has shape \(2,\)"),
        (lambda: gm.power_diagram(SQUARE, np.empty((0, 2))), "at least 1"),
        (lambda: gm.power_diagram(SQUARE, [[0, 1], [2]]), "points must be a regular array"),
        (lambda: gm.power_diagram(SQUARE, TWO, [1]), r"weights has shape \(1,\).*\(2,\)"),
        (lambda: gm.power_diagram(SQUARE, TWO, [0, 0], radii=[1, 1]), "give one"),
        (lambda: gm.power_diagram(SQUARE, TWO, radii=[1, -1]), r"radii\[1\] is -1.0"),
        (lambda: gm.power_diagram(SQUARE, TWO, workers=0), "workers is 0"),
        (lambda: gm.power_diagram(SQUARE, TWO).locate([1, 2, 3]), r"x has shape \(3,\)"),
        (lambda: gm.transport(SQUARE, TWO, [1, -0.2]), r"shares\[1\] is -0.2; .* zero or more"),
        (lambda: gm.transport(SQUARE, TWO, [1, np.inf]), r"shares\[1\] is inf"),
        (lambda: gm.transport(SQUARE, TWO, [0, 0]), "shares are all zero"),
        (lambda: gm.transport(SQUARE, TWO, tol=0), "tol is 0.0"),
        (lambda: gm.transport(SQUARE, TWO, tol=np.nan), "tol is nan"),
        (lambda: gm.transport(SQUARE, TWO, method="magic"), "method is 'magic'"),
        (lambda: gm.transport(SQUARE, TWO, init=[0, np.nan]), r"init\[1\] is nan"),
        (lambda: gm.transport(SQUARE, TWO, init=gm.transport(SQUARE, row(0))), "init has points"),
        (lambda: gm.Box([0, 1], [1, 1]), r"upper\[1\] is 1.0; it must be above lower"),
        (lambda: gm.Box([0, 0], [1, 1e-12]), r"upper\[1\] is 1e-12"),
        (lambda: gm.Box([0] * 4, [1] * 4), "1, 2 or 3"),
        (lambda: gm.Box([0, 0], [1, 1], periodic=[True]), "periodic is"),
        (lambda: gm.Grid(np.zeros((3, 3))), "values are all zero"),
        (lambda: gm.Grid([[1, 2], [-3, 4]]), r"values\[1, 0\] is -3.0"),
        (lambda: gm.Grid([[1, np.nan]]), r"values\[0, 1\] is nan"),
        (lambda: gm.Grid([[1]], unit_box(3)), "values has 2 axes and box has 3"),
        (lambda: gm.Grid.from_image(np.ones((2, 2)), invert=True), "all white"),
    ],
)
def test_bad_values_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gm.power_diagram(TWO, TWO), "domain is a ndarray"),
        (lambda: gm.power_diagram(SQUARE, [["a", "b"]]), "points must hold real numbers"),
        (lambda: gm.power_diagram(SQUARE, TWO * 1j), "not complex"),
        (lambda: gm.transport(SQUARE, TWO, max_iter=2.5), "max_iter is 2.5"),
        (lambda: gm.transport(SQUARE, TWO, callback=3), "callback is 3"),
    ],
)
def test_bad_types_are_named(call, message):
    with pytest.raises(TypeError, match=message):
        call()


@pytest.mark.parametrize(("count", "message"), [(2**31, "can be indexed"), (2**31 - 1, "GB")])
def test_too_large_a_problem_is_refused_before_it_is_copied(count, message):
    points = np.broadcast_to(0.5, (count, 3))
    for function in (gm.power_diagram, gm.transport):
        with pytest.raises(gm.TooLargeError, match=message):
            function(unit_box(3), points)


def test_any_array_like_is_taken_and_left_alone(rng):
    points = rng.integers(0, 1000, (50, 2))
    box = gm.Box([0, 0], [1000, 1000], periodic=[True, False])
    expected = gm.transport(box, points.astype(float)).weights
    strided = np.repeat(points, 2, axis=0).astype(np.float32)[::2]
    for given in (points, points.tolist(), strided, np.asfortranarray(points, dtype=">f8")):
        assert_array_equal(gm.transport(box, given).weights, expected)
        assert_array_equal(given, points)


def test_results_are_frozen_and_keep_no_tie_to_the_input():
    points = TWO.copy()
    result = gm.transport(gm.Grid([[1.0, 2.0]]), points)
    points[:] = 0
    for each in (result, pickle.loads(pickle.dumps(result))):
        assert_array_equal(each.points, TWO)
        assert_array_equal(each.cells.hessian().toarray(), result.cells.hessian().toarray())
        assert len(repr(each)) + len(repr(each.cells)) < 200
        with pytest.raises(dataclasses.FrozenInstanceError):
            each.cost = 0
        with pytest.raises(ValueError, match="read-only"):
            each.cells.masses[0] = 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gm.Box(0, 1).sample(-1), "count is -1"),
        (lambda: gm.Box(0, 1).sample(10**13), "count has"),
        (lambda: gm.Grid.from_function(3, gm.Box(0, 1), 4), "f is a int"),
        (lambda: gm.Graph.from_kernel(1), "must be square"),
        (lambda: gm.flows.pairwise(gm.Box(0, 1), 3), "measures is a int"),
        (lambda: gm.plot.flow(None), "must be a Flow"),
        (
            lambda: gm.cosmology.reconstruct([[0, 0, 0]], boxsize=1, checkpoint="a", callback=1),
            "callback is 1",
        ),
        (lambda: gm.dynamic.entropic_barycenter([[0, 1], [1, 0]], [[1, 0]], reg=1e-300), "reg is"),
    ],
)
def test_other_arguments_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
