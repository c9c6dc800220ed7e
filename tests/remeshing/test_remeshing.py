import pickle
import re

import numpy as np
import pytest
import shapely
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import topology
from scipy.spatial import KDTree
from shapes import doughnut

import geomot as gm

SHEET = trimesh.Trimesh([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2], [0, 2, 3]])


def assert_valid(source, result, count):
    mesh = result.to_trimesh()
    assert len(mesh.vertices) == count
    assert topology(mesh) == topology(source)
    assert mesh.unique_faces().all()
    assert (result.barycentric >= 0).all()
    assert_allclose(result.transfer(source.vertices), result.vertices, atol=1e-9)
    return mesh


def test_an_open_sheet_keeps_its_border():
    mesh = assert_valid(SHEET, gm.remesh(SHEET, 200), 200)
    assert_allclose(mesh.area, 1)
    assert_allclose(mesh.face_normals, np.tile([0, 0, 1], (len(mesh.faces), 1)), atol=1e-12)


def test_a_plate_thinner_than_a_cell():
    mesh = gm.remesh(trimesh.creation.box([1, 1, 0.01]), 500).to_trimesh()
    assert mesh.is_watertight
    assert len(mesh.faces) == 996
    assert_allclose([mesh.volume, mesh.area], [0.01, 2.04])


def test_unwelded_triangles_and_their_fields(rng):
    vertices = trimesh.creation.box().triangles.reshape(-1, 3) + 1e-10 * rng.random((36, 3))
    faces = np.arange(36).reshape(12, 3)
    faces[:3] = faces[:3, ::-1]
    faces = np.r_[[[0, 0, 1]], faces, faces[5:6]]
    result = gm.remesh((np.r_[vertices, [[9, 9, 9]]], faces), 300)
    assert_allclose(result.to_trimesh().volume, 1)
    slope = np.array([2.0, 3.0, -1.0])
    assert_allclose(result.transfer(np.r_[vertices @ slope, 0]), result.vertices @ slope, atol=1e-9)


@st.composite
def bodies(draw):
    thin = draw(st.sampled_from([0.003, 0.03, 0.3]))
    sections = draw(st.integers(3, 40))
    kind = draw(st.sampled_from(["torus", "plate", "cone", "tube", "sleeve", "pair"]))
    if kind == "torus":
        return trimesh.creation.torus(1, thin, sections + 10, 12)
    if kind == "plate":
        holes = shapely.multipoints([[0.3, 0.3], [0.7, 0.6]]).buffer(
            thin / 2, quad_segs=sections // 3
        )
        return trimesh.creation.extrude_polygon(shapely.box(0, 0, 1, 1) - holes, thin)
    if kind == "cone":
        return trimesh.creation.cone(thin, 1, sections=sections)
    if kind == "tube":
        return trimesh.creation.annulus(0.5, 0.5 + thin, 1, sections=sections)
    if kind == "pair":
        return trimesh.creation.icosphere(2) + trimesh.creation.icosphere(
            2, thin
        ).apply_translation([2, 0, 0])
    can = trimesh.creation.cylinder(thin, 1, sections=sections)
    return can.submesh([np.flatnonzero(abs(can.face_normals[:, 2]) < 0.5)], append=True)


@settings(max_examples=80)
@given(bodies(), st.sampled_from([4, 30, 200, 1500]))
def test_topology_and_count_are_kept_or_the_error_gives_a_count(body, count):
    try:
        result = gm.remesh(body, count)
    except ValueError as error:
        count = int(re.search(r"(\d+) works", str(error))[1])
        result = gm.remesh(body, count)
    mesh = assert_valid(body, result, count)
    assert mesh.is_winding_consistent
    if count == 1500:
        assert_allclose(mesh.area, body.area, rtol=0.3)
        assert not body.is_watertight or mesh.volume > 0


def test_a_smooth_surface_gets_good_triangles_and_a_fit_comes_closer():
    body = trimesh.creation.torus(1, 0.4, 160, 80)
    result, fitted = gm.remesh(body, 2000), gm.remesh(body, 2000, fit=True)
    assert result.converged
    assert result.quality.mean_q > 0.93
    assert result.quality.min_angle > 35
    assert_allclose(result.quality.min_angle, np.degrees(result.to_trimesh().face_angles.min()))
    assert fitted.quality.rms < 0.5 * result.quality.rms


def test_crease_angle_overrides():
    box = trimesh.creation.box()
    assert gm.remesh(box, 400).quality.hausdorff < 1e-12
    assert gm.remesh(box, 400, crease_angle=180).quality.hausdorff > 1e-3


def test_given_edges_and_vertices_stay():
    sheet = SHEET.subdivide(iterations=3)
    kept = np.flatnonzero((sheet.vertices == [0.25, 0.75, 0]).all(axis=1))
    diagonal = sheet.edges_unique[
        (np.diff(sheet.vertices[sheet.edges_unique, :2]) == 0).all(axis=(1, 2))
    ]
    result = gm.remesh(sheet, 150, feature_edges=diagonal, fixed=kept)
    assert KDTree(result.vertices).query(sheet.vertices[kept])[0] == 0
    sides = np.diff(result.vertices[result.faces, :2])[..., 0]
    assert ((sides.min(axis=1) > -1e-12) | (sides.max(axis=1) < 1e-12)).all()


def test_non_manifold_edges_and_pinches_stay():
    vertices = [
        [0, 0, 0],
        [0, 0, 1],
        [1, 0, 0.5],
        [-1, 1, 0.5],
        [-1, -1, 0.5],
        [2, 1, 0],
        [2, -1, 0],
    ]
    fins = trimesh.Trimesh(vertices, [[0, 1, 2], [0, 1, 3], [1, 0, 4], [2, 5, 6]])
    assert_allclose(assert_valid(fins, gm.remesh(fins, 300), 300).area, fins.area)


def test_edge_length_density_and_adaptivity_set_the_sizes():
    assert_allclose(
        gm.remesh(SHEET, edge_length=0.05).to_trimesh().edges_unique_length.mean(), 0.05, rtol=0.1
    )
    sheet = SHEET.subdivide(iterations=4)
    graded = gm.remesh(sheet, 3000, density=1 + 8 * sheet.vertices[:, 0])
    assert_allclose((graded.vertices[:, 0] > 0.5).mean(), 0.7, atol=0.04)
    egg = trimesh.creation.icosphere(5).apply_scale([3, 1, 1])
    even, adapted = (gm.remesh(egg, 4000, adaptivity=a) for a in (0, 1))
    assert (abs(adapted.vertices[:, 0]) > 2.5).sum() > 1.3 * (abs(even.vertices[:, 0]) > 2.5).sum()


def test_colours_units_threads_and_pickles():
    body = doughnut()
    body.visual.vertex_colors = (255 * body.vertices).round().astype(np.uint8)
    result = pickle.loads(pickle.dumps(gm.remesh(body, 3000, workers=3)))
    assert_allclose(result.to_trimesh().visual.vertex_colors[:, :3], 255 * result.vertices, atol=1)
    scaled = gm.remesh((2.0**-30 * body.vertices, body.faces), 3000, workers=1)
    assert_array_equal(scaled.faces, result.faces)
    assert_array_equal(scaled.vertices, 2.0**-30 * result.vertices)


def test_scenes_and_flat_meshes():
    scene = trimesh.Scene(
        [trimesh.creation.box(), trimesh.creation.box().apply_translation([3, 0, 0])]
    )
    assert_allclose(gm.remesh(scene, 100).to_trimesh().volume, 2)
    assert gm.remesh((SHEET.vertices[:, :2], SHEET.faces), 50).vertices.shape == (50, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_vertices": 3}, r"too few .* \d+ works"),
        ({"n_vertices": 9, "edge_length": 1}, "give one"),
        ({"edge_length": 1e-9}, "edge_length .* has .* entries"),
        ({"edge_length": [1, 1, 0, 1]}, r"edge_length\[2\] is 0"),
        ({"edge_length": [1, 1, 1, 1], "density": [1, 1, 1, 1]}, "give no density"),
        ({"max_distance": -1}, "max_distance is -1"),
        ({"max_distance": 1e-12}, "max_distance is 1e-12; for this mesh it must be over"),
        ({"max_distance": 1, "density": [1, 1, 1, 1]}, "a density needs n_vertices"),
        ({"face_labels": [1]}, r"face_labels has shape \(1,\)"),
        ({"face_labels": [1, 0.5]}, r"face_labels\[1\] is 0.5"),
        ({"selection": [1]}, "it must be a mask"),
        ({"selection": [0, 2]}, r"selection\[1\] is 2"),
        ({"selection": [False, False]}, "select at least one"),
        ({"fixed": [4]}, r"fixed\[0\] is 4"),
        ({"feature_edges": [[1, 3]]}, r"feature_edges\[0\] is \[1 3\]; no face has that edge"),
        ({"density": [1, 1, 1, -1]}, r"density\[3\] is -1.0"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gm.remesh(SHEET, **options)


def test_a_callback_sees_every_step_and_changes_nothing():
    steps = []
    watched = gm.remesh(doughnut(), 300, callback=steps.append)
    assert [step.residual for step in steps] == list(watched.history)
    assert {step.points.shape for step in steps} == {(300, 3)}
    assert_array_equal(watched.vertices, gm.remesh(doughnut(), 300).vertices)
