import manifold3d
import numpy as np
import pytest
import shapely
import trimesh
from numpy.testing import assert_allclose
from remeshed import (
    distances_to,
    even_length,
    flange,
    least_angle,
    remeshed,
    rough_ball,
    sampled_hausdorff,
)
from scipy.spatial import KDTree

import geomot as gm


def edges_over(mesh, degrees):
    return mesh.face_adjacency_edges[mesh.face_adjacency_angles > np.radians(degrees)]


def chamfered(sides):
    profile = [[0, 0], [0.85, 0], [1, 0.15], [1, 1.35], [0.85, 1.5], [0, 1.5]]
    return trimesh.creation.revolve(profile, sections=sides)


@pytest.mark.parametrize("sides", [7, 13, 15, 40])
@pytest.mark.parametrize("make", [flange, chamfered])
def test_sharp_edges_stay_however_the_curves_are_faceted(make, sides):
    part = make(sides)
    result = remeshed(part, 1200)
    sharp = edges_over(part, 42)
    probes = np.r_[part.vertices[sharp[:, 0]], part.vertices[sharp].mean(axis=1)]
    gaps = distances_to(probes, result.vertices, edges_over(result, 25))
    assert gaps.max() < 0.2 * even_length(part, 1200)
    assert_allclose(result.volume, part.volume, rtol=0.015)


def test_shallow_edges_are_creases_only_between_wide_facets():
    prism = trimesh.creation.cylinder(1, 2, sections=16)
    assert_allclose(remeshed(prism, 3000).volume, prism.volume, rtol=1e-12)
    coarse = gm.remesh(prism, 100)
    assert coarse.quality.min_angle > 28
    assert abs(coarse.to_trimesh().volume / prism.volume - 1) > 1e-3


@pytest.mark.parametrize(("height", "sides", "count"), [(1, 40, 600), (6, 24, 150), (2, 11, 800)])
def test_the_tip_of_a_cone_stays(height, sides, count):
    result = remeshed(trimesh.creation.cone(1, height, sections=sides), count)
    assert KDTree(result.vertices).query([0, 0, height])[0] == 0


@pytest.mark.parametrize("count", [400, 2000])
@pytest.mark.parametrize("roughness", [0.02, 0.1])
def test_noise_makes_no_creases(roughness, count):
    ball = rough_ball(roughness)
    assert (ball.face_adjacency_angles > np.radians(30)).mean() > 0.01
    assert least_angle(remeshed(ball, count)) > 20


def test_noise_in_one_place_does_not_hide_the_creases_of_another():
    box = trimesh.creation.box([1, 1, 1]).apply_translation([3, 0, 0])
    result = remeshed(rough_ball(0.1) + box, 800)
    assert_allclose(KDTree(result.vertices).query(box.vertices)[0], 0)


def test_a_crease_angle_keeps_the_noise_too():
    with pytest.raises(ValueError, match="too few"):
        gm.remesh(rough_ball(0.1, 500), 100, crease_angle=30)


@pytest.mark.parametrize("radius", [0.03, 0.3])
def test_a_narrow_fillet_is_not_left_saw_toothed(radius):
    """A crease along its middle is off by under 0.3 radii, and one at its side by under 0.5."""
    bar = trimesh.creation.extrude_polygon(shapely.box(0, 0, 20, 9).buffer(radius), 35)
    allowed = max(0.5 * radius, 0.05 * even_length(bar, 500))
    assert sampled_hausdorff(bar, remeshed(bar, 500)) < allowed


@pytest.mark.parametrize("count", [150, 500])
def test_the_steps_of_voxels_do_not_take_the_count(count):
    cubes = [
        manifold3d.Manifold.cube([1, 1, 2 * height]).translate([x, y, -height])
        for x, y in np.ndindex(24, 24)
        if (height := int(max(144 - (x - 11.5) ** 2 - (y - 11.5) ** 2, 0) ** 0.5))
    ]
    union = manifold3d.Manifold.batch_boolean(cubes, manifold3d.OpType.Add).to_mesh()
    assert gm.remesh((union.vert_properties, union.tri_verts), count).quality.min_angle > 20
