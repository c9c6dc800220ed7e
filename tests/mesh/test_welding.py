import numpy as np
import pytest
from numpy.testing import assert_array_equal

from geomot import _core
from geomot._mesh.welding import weld


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_close_points_are_welded_wherever_the_walls_of_the_bins_lie(dim, rng):
    # Twelfths include the walls of every shifted grid. The pairs lie ten widths apart.
    centres = 10 * np.arange(500)[:, None] + rng.integers(12, size=(500, dim)) / 12
    points, groups = weld(np.r_[centres - 1e-9, centres + 1e-9], width=1.0)
    assert_array_equal(points, centres - 1e-9)
    assert_array_equal(groups, np.tile(np.arange(500), 2))


def test_a_dense_cloud_is_not_chained_into_one_group(rng):
    cloud = rng.uniform(0, 20, (20_000, 2))
    points, groups = weld(cloud, width=1.0)
    assert abs(cloud - points[groups]).max() <= 3


def test_without_a_width_only_equal_points_are_welded():
    _, groups = weld(np.array([[1.0, 0], [np.nextafter(1, 2), 0], [1, -0.0]]))
    assert groups.tolist() == [0, 1, 0]


@pytest.mark.parametrize("width", [2, 3, 4])
@pytest.mark.parametrize(("least", "limit"), [(-1, 6), (0, 300), (0, 2**31 - 1)])
def test_equal_simplices_are_matched_in_any_order(width, least, limit, rng):
    rows = rng.permuted(rng.choice(rng.integers(least, limit, (500, width)), 1000), axis=1)
    _, firsts, groups = np.unique(np.sort(rows), axis=0, return_index=True, return_inverse=True)
    assert_array_equal(_core.first_equal_set(rows), firsts[groups.ravel()])
