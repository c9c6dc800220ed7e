import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from oracles import topology
from remeshed import bare, remeshed, rough_ball, square

import geomot as gm


def country_at(x, y):
    return np.select([(abs(x - 0.75) < 0.125) & (abs(y - 0.25) < 0.125), y > x], [-3, 8], 2)


@pytest.mark.parametrize(
    "size", [{"n_vertices": 150}, {"edge_length": 0.03}, {"max_distance": 0.01}]
)
def test_labels_keep_their_areas(size):
    sheet = square(16)
    result = gm.remesh(sheet, face_labels=country_at(*sheet.triangles_center.T[:2]), **size)
    mesh = bare(result)
    assert_array_equal(result.face_labels, country_at(*mesh.triangles_center.T[:2]))
    areas = [mesh.area_faces[result.face_labels == label].sum() for label in (-3, 8, 2)]
    assert_allclose(areas, [1 / 16, 1 / 2, 7 / 16])


def test_a_ragged_border_is_followed_within_the_distance():
    ball = rough_ball(0, 2000)
    is_north = ball.triangles_center[:, 2] > 0
    result = gm.remesh(ball, 600, face_labels=is_north)
    areas = bare(result).area_faces
    assert_allclose(areas @ result.face_labels / areas.sum(), 0.5, atol=0.01)
    by_corner = result.transfer(is_north[:, None].repeat(3, axis=1), on="corners")
    assert_array_equal(by_corner, result.face_labels[:, None].repeat(3, axis=1))


def cycles(triangles):
    return {min(np.roll(each, k, axis=0).tobytes() for k in range(3)) for each in triangles + 0.0}


@pytest.mark.parametrize("count", [500, 1500])
def test_faces_that_are_not_selected_keep_every_bit(count):
    ball = trimesh.creation.icosphere(3, radius=3.7).apply_translation([0.1, -20, 3])
    selection = ball.triangles_center[:, 2] > 3.5
    result = remeshed(ball, count, selection=selection)
    assert len(result.vertices) == count
    assert cycles(ball.triangles[~selection]) < cycles(result.triangles)
    assert topology(result) == topology(ball)
    assert np.degrees(result.face_angles.min()) > 20


def test_an_edge_that_selected_sheets_share_with_a_frozen_one_stays():
    points = [[0, 0, 0], [0, 0, 9], [1, 0, 4], [-1, 0, 5], [0, 3, 4]]
    fins = trimesh.Trimesh(points, [[0, 1, 2], [1, 0, 3], [0, 1, 4]], process=False)
    result = remeshed(fins, 30, selection=[True, True, False])
    assert np.bincount(result.edges_unique_inverse).max() == 3


def test_a_count_below_the_frozen_vertices_is_refused():
    ball = trimesh.creation.icosphere(3)
    with pytest.raises(ValueError, match=r"n_vertices is 100, .* not selected; \d+ works"):
        gm.remesh(ball, 100, selection=ball.triangles_center[:, 2] > 0.5)
