import numpy as np
import pytest
import trimesh
from remeshed import bare, crossing_faces, hollow_ball

import geomot as gm


def crossed_cubes():
    cube = trimesh.creation.box([0.06] * 3).apply_translation([3, 0, 0])
    return cube + cube.copy().apply_translation([0.021, 0.012, 0.017])


@pytest.mark.parametrize("fit", [False, True])
@pytest.mark.parametrize(("wall", "count"), [(0.002, 300), (0.004, 1500), (0.03, 1500)])
def test_crossings_are_counted_beside_those_of_the_input(wall, count, fit):
    result = gm.remesh(hollow_ball(wall) + crossed_cubes(), count, fit=fit)
    mesh = bare(result)
    on_ball = mesh.triangles_center[crossing_faces(mesh), 0] < 1.1
    assert result.n_new_crossings == on_ball.sum()
    assert not on_ball.all()
    assert not (result.converged and on_ball.any())
    assert result.converged or wall < 0.03
    assert on_ball.any() or wall > 0.002


@pytest.mark.parametrize(
    "size", [{"n_vertices": 500}, {"max_distance": 0.03}, {"edge_length": 0.3}]
)
def test_a_wall_that_is_thin_in_one_place_is_parted(size):
    result = gm.remesh(hollow_ball(0.1, shift=0.097), **size)
    assert result.converged
    assert not len(crossing_faces(bare(result)))
    assert result.quality.n_crossings == 0


@pytest.mark.parametrize("shift", [[1, 0, 0], [1, 1, 0], [1, 1, 1]])
def test_bodies_that_touch_stay_apart_without_welding(shift):
    cubes = trimesh.creation.box() + trimesh.creation.box().apply_translation(shift)
    result = gm.remesh(cubes, 400, weld=False)
    assert result.converged
    volumes = [body.volume for body in bare(result).split()]
    np.testing.assert_allclose(volumes, [1, 1])
    assert bare(gm.remesh(cubes, 400)).body_count == 1
