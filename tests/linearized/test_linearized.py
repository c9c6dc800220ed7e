import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose
from oracles import unit_box

import geomot as gm


def test_shifts_and_scalings_embed_linearly(rng):
    cloud = rng.standard_normal((80, 2))
    moves = rng.uniform(0.5, 2, (6, 3))
    embedding = gm.linearized.embed(
        unit_box(2), [s * cloud + [x, y] for s, x, y in moves], tol=1e-9
    )
    features = embedding.features
    sizes = np.linalg.svd(features - features.mean(axis=0), compute_uv=False)
    assert sizes[3] < 1e-9 * sizes[2]
    first, second = (s * cloud + [x, y] for s, x, y in moves[:2])
    exact = np.sqrt(((first - second) ** 2).sum(axis=1).mean())
    assert_allclose(np.linalg.norm(features[0] - features[1]), exact, rtol=0.02)
    assert np.isin(embedding.to_points(features[0]).round(9), first.round(9)).all()


def test_periodic_fields_take_the_short_way():
    fields = gm.linearized.embed(unit_box(2, True), [[[7.95, 0.5]]], n_samples=50).displacements
    assert abs(fields).max() <= 0.5


def test_the_barycenter_of_boxes_is_the_box_between():
    boxes = [gm.Box([0, 0], [1, 3]), shapely.box(10, 4, 15, 5)]
    result = gm.linearized.barycenter(boxes, 400, [3, 1])
    assert result.converged
    assert (np.diff(result.history) < 0).all()
    assert_allclose(result.points.mean(axis=0), [3.5, 2.25], rtol=1e-3)
    assert_allclose(result.points.std(axis=0), np.array([2, 2.5]) / 12**0.5, rtol=0.01)
    assert_allclose(np.average(result.centroids, axis=0, weights=[3, 1]), result.points, atol=0.01)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match=r"clouds\[1\]\[0, 0\] is nan"):
        gm.linearized.embed(unit_box(2), [[[0, 0]], [[np.nan, 0]]])
    with pytest.raises(ValueError, match=r"domains\[1\] .* must be 2D"):
        gm.linearized.barycenter([unit_box(2), unit_box(3)], 5)


def test_a_light_outlier_between_the_samples_is_not_dropped_silently():
    clouds, shares = [[[0.5, 0.5], [316.5, 0.5]]], [[1, 1e-4]]
    with pytest.raises(ValueError, match=r"clouds\[0\] .* raise n_samples"):
        gm.linearized.embed(unit_box(2), clouds, shares, n_samples=100)
