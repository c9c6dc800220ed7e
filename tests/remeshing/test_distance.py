import re

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from oracles import topology
from remeshed import (
    bare,
    even_length,
    flange,
    least_angle,
    lollipop,
    remeshed,
    rough_ball,
    sampled_hausdorff,
    square,
)

import geomot as gm
from geomot._mesh.halfedges import HalfedgeMesh
from geomot.remeshing import attempts
from geomot.remeshing.checks import Excess


def assert_within(mesh, distance, **options):
    result = remeshed(mesh, max_distance=distance, **options)
    assert sampled_hausdorff(mesh, result) <= distance
    assert topology(result) == topology(mesh)
    return result


def test_the_proof_finds_a_maximum_that_is_at_no_vertex_or_edge():
    """A triangle lies across the foot of a pyramid, and is furthest from it at its incentre."""
    foot = np.array([[0, 0, 0], [0.8, 0, 0], [0, 0.6, 0]])
    inradius, height = 0.2, 0.3
    points = np.r_[foot, [[inradius, inradius, height]]]
    pyramid = HalfedgeMesh.of(points, np.array([[0, 1, 3], [1, 2, 3], [2, 0, 3]]))
    triangle = pyramid.with_faces(foot, np.array([[0, 1, 2]]))
    right = inradius * height / np.hypot(inradius, height)
    assert right / 1.01 <= triangle.surface.distance_to(pyramid.surface, 1e-9, 1) <= right
    assert len(Excess.of(triangle, pyramid, 0.99 * height).faces)
    assert not len(Excess.of(triangle, pyramid, 1.02 * height).faces)


@pytest.mark.parametrize("count", [60, 700])
def test_the_reported_distance_is_no_less_than_any_sample_shows(count):
    result = gm.remesh(lollipop(0.1), count)
    sampled = sampled_hausdorff(lollipop(0.1), bare(result))
    assert sampled / 1.01 <= result.quality.hausdorff < 1.2 * sampled


@pytest.mark.parametrize(("radius", "count"), [(0.04, 600), (0.02, 2500)])
def test_a_thin_stick_is_not_eaten(radius, count):
    result = remeshed(lollipop(radius), count)
    assert sampled_hausdorff(lollipop(radius), result) < 0.2 * even_length(result, count)
    assert least_angle(result) > 20


def test_even_sizes_can_be_asked_for():
    egg = trimesh.creation.icosphere(4).apply_scale([4, 1, 1])
    even, adapted = (remeshed(egg, 1500, adaptivity=a).edges_unique_length for a in (0, None))
    assert even.std() < 0.11 * even.mean() < adapted.std()


def test_a_ball_gets_few_vertices():
    """An equilateral face of side h sags by h² / 6, so 2.42 / distance vertices are the least."""
    assert len(assert_within(trimesh.creation.icosphere(5), 0.005).vertices) < 2.4 * 2.42 / 0.005


def test_flat_faces_need_none():
    assert len(assert_within(trimesh.creation.box().subdivide(iterations=3), 1e-5).vertices) == 8


@pytest.mark.parametrize("fit", [False, True])
@pytest.mark.parametrize(
    ("mesh", "distance"), [(lollipop(0.04), 0.01), (flange(24), 0.05), (rough_ball(0.2, 400), 0.01)]
)
def test_the_bound_holds(mesh, distance, fit):
    assert_within(mesh, distance, fit=fit)


def test_a_tiny_distance_keeps_the_facets_and_takes_few_vertices():
    ball = rough_ball(0.05, 100)
    assert len(assert_within(ball, 1e-6).vertices) < 20 * len(ball.vertices)


def test_the_bound_holds_even_if_no_repair_is_made(monkeypatch):
    monkeypatch.setattr(attempts.Schedule, "split_far_faces", lambda _: None)
    monkeypatch.setattr(attempts, "MOST_REPAIRS", 1)
    assert_within(rough_ball(0.2, 200), 0.01)


def test_with_a_length_it_refines_only_where_needed():
    result = assert_within(lollipop(0.04), 0.01, edge_length=0.13)
    heights = result.vertices[result.edges_unique, 2].mean(axis=1)
    assert_allclose(np.median(result.edges_unique_length[heights < 0]), 0.13, rtol=0.15)
    assert np.median(result.edges_unique_length[heights > 1.2]) < 0.06


def test_too_few_vertices_are_told_a_count_that_works():
    ball = trimesh.creation.icosphere(4)
    with pytest.raises(ValueError, match=r"n_vertices is 50, too few .* max_distance") as error:
        gm.remesh(ball, 50, max_distance=0.01)
    enough = int(re.search(r"(\d+) works", str(error.value))[1])
    assert len(assert_within(ball, 0.01, n_vertices=enough).vertices) == enough < 3 * 2.42 / 0.01


@pytest.mark.parametrize("fit", [False, True])
def test_flat_faces_of_a_machined_part_get_the_length(fit):
    lengths = remeshed(flange(48, thickness=8), edge_length=0.8, fit=fit).edges_unique_length / 0.8
    assert lengths.max() < 1.8
    assert 0.85 < np.median(lengths) < 1.1


def test_a_length_for_each_vertex():
    sheet = square(30)
    result = remeshed(sheet, edge_length=0.01 + 0.1 * sheet.vertices[:, 0])
    xs = result.vertices[result.edges_unique, 0].mean(axis=1)
    ratios = result.edges_unique_length / (0.01 + 0.1 * xs)
    assert_allclose([np.median(ratios[xs // 0.25 == k]) for k in range(4)], 1, atol=0.12)
    assert ratios.max() < 1.8


def stray_vertex():
    ball = trimesh.creation.icosphere(3)
    ball.vertices[7] *= 1e5
    return ball


@pytest.mark.parametrize("mesh", [trimesh.creation.cylinder(1, 3000, sections=24), stray_vertex()])
def test_long_triangles_never_take_many_more_vertices_than_the_count(mesh, monkeypatch):
    counts = []
    apply = attempts.Sizes.apply

    def counting(sizes, remesher):
        counts.append(len(remesher))
        return apply(sizes, remesher)

    monkeypatch.setattr(attempts.Sizes, "apply", counting)
    assert topology(remeshed(mesh, 1000)) == topology(mesh)
    assert max(counts) <= 2000


def test_noise_does_not_shorten_the_edges():
    lengths = remeshed(rough_ball(0.15), edge_length=0.15).edges_unique_length
    assert_allclose(np.median(lengths), 0.15, rtol=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_edges_over_folds_without_creases_are_bounded_and_few(seed):
    rng = np.random.default_rng(seed)
    strip = trimesh.Trimesh(rng.random((9, 3)), np.arange(7)[:, None] + np.arange(3))
    result = remeshed(strip, edge_length=even_length(strip, 500), crease_angle=180, adaptivity=0)
    assert result.edges_unique_length.max() < 1.8 * even_length(strip, 500)
    assert len(result.vertices) < 2000
