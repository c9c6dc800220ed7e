"""Lattices, duplicates, cospherical and nearly equal points, and changes of units."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_moments, box_cells, degenerate, unit_box

import geomot as gm


@settings(max_examples=50)
@given(degenerate())
def test_ties_against_brute_force(case):
    box, points, weights = case
    points, rows = np.unique(points, axis=0, return_index=True)
    cells = gm.power_diagram(box, points, weights[rows])
    assert_moments(cells, box_cells(box, points, weights[rows]), atol=1e-9)


@settings(max_examples=600)
@given(degenerate(nudges=(0.0, 1e-300, 1e-17, 2e-16, 1e-15, 1e-13, 1e-10, 1e-7)))
def test_cells_tile_the_box(case):
    box, points, weights = case
    cells = gm.power_diagram(box, points, weights)
    assert_allclose(cells.volumes.sum(), 1, rtol=1e-11)
    assert (cells.volumes[cells.facets.cells] > 0).all()
    solid = np.flatnonzero(cells.volumes > 1e-6)
    assert_array_equal(cells.locate(cells.centroids[solid]), solid)


@given(degenerate(), st.integers(0, 2**32))
def test_the_order_of_points_does_not_matter(case, seed):
    box, points, weights = case
    points, rows = np.unique(points, axis=0, return_index=True)
    order = np.random.default_rng(seed).permutation(len(points))
    cells = gm.power_diagram(box, points, weights[rows])
    shuffled = gm.power_diagram(box, points[order], weights[rows][order])
    assert_allclose(shuffled.volumes, cells.volumes[order], atol=1e-13)
    expected = cells.adjacency.toarray()[np.ix_(order, order)]
    assert_allclose(shuffled.adjacency.toarray(), expected, atol=1e-12)
    assert shuffled.adjacency.nnz == cells.adjacency.nnz


@pytest.mark.parametrize("dim", [2, 3])
def test_cospherical_points_meet_only_their_neighbours(dim):
    angles = 2 * np.pi * np.arange(600) / 600
    points = np.full((600, dim), 0.5)
    points[:, :2] += 0.3 * np.c_[np.cos(angles), np.sin(angles)]
    cells = gm.power_diagram(unit_box(dim), points)
    assert_allclose(cells.volumes.sum(), 1, rtol=1e-12)
    assert_allclose(cells.volumes[0], 0.25 * np.tan(np.pi / 600), rtol=1e-9)
    assert (cells.adjacency > 1e-9).nnz == 2 * 600


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize(
    ("scale", "offset"), [(1e-8, 0), (1e8, 0), (1e-40, 0), (1e40, 0), (64, 4e6)]
)
def test_units_and_offset_do_not_matter(dim, periodic, scale, offset, rng):
    points, weights = rng.integers(0, 2**16, (200, dim)) / 2**16, rng.uniform(0, 1e-3, 200)
    cells = gm.power_diagram(unit_box(dim, periodic), points, weights)
    box = gm.Box([offset] * dim, [offset + scale] * dim, periodic=periodic)
    moved = gm.power_diagram(box, offset + scale * points, scale**2 * weights)
    assert_allclose(moved.volumes / scale**dim, cells.volumes, atol=1e-14)
    assert_allclose(moved.costs / scale ** (dim + 2), cells.costs, atol=1e-15)
    assert_allclose((moved.centroids - offset) / scale, cells.centroids, atol=1e-10)
    assert moved.adjacency.nnz == cells.adjacency.nnz
