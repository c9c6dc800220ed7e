"""Values on the input's vertices, faces and corners, carried to a remeshing."""

import numpy as np
import pandas as pd
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from textured import assert_uvs_of_tube, sheet, tube

import geomot as gm

BOX = trimesh.creation.box()


@pytest.fixture(scope="module")
def box():
    return gm.remesh(BOX, 150)


def normals(result):
    return trimesh.Trimesh(result.vertices, result.faces, process=False).face_normals


@pytest.mark.parametrize("factor", [1.0, 1j, np.arange(6.0).reshape(2, 3)])
def test_linear_fields_of_any_shape_are_exact(box, factor):
    def field(points):
        return np.multiply.outer(points @ [1, -2, 3], factor)

    assert_allclose(box.transfer(field(BOX.vertices)), field(box.vertices), atol=1e-9)
    at_corners = box.transfer(field(BOX.triangles), on="corners")
    assert_allclose(at_corners, field(box.vertices[box.faces]), atol=1e-9)


def test_faces_and_corners_stay_on_their_side_of_a_crease(box):
    assert_allclose(box.transfer(BOX.face_normals, on="faces"), normals(box), atol=1e-9)
    at_corners = box.transfer(BOX.face_normals[:, None].repeat(3, axis=1), on="corners")
    assert_allclose(at_corners, normals(box)[:, None].repeat(3, axis=1), atol=1e-9)


def test_corners_stay_on_their_side_of_a_seam():
    mesh = tube()
    result = gm.remesh(mesh, 300)
    uvs = result.transfer(mesh.visual.uv[mesh.faces], on="corners")
    assert_uvs_of_tube(result.vertices[result.faces], uvs)


@pytest.mark.parametrize("on", ["vertices", "faces", "corners"])
@pytest.mark.parametrize(
    "pair",
    [
        np.array([2**62, 2**62 + 3]),
        np.uint8([0, 200]),
        np.array([False, True]),
        np.array(["left", "right"]),
        np.array([None, "right"]),
    ],
    ids=str,
)
def test_all_but_floats_are_picked(on, pair):
    def xs(vertices, faces):
        corners = vertices[faces, 0]
        return {"vertices": vertices[:, 0], "faces": corners.mean(axis=1), "corners": corners}[on]

    mesh = sheet(10)
    result = gm.remesh(mesh, 300)
    moved = result.transfer(pair[1 * (xs(mesh.vertices, mesh.faces) > 0.45)], on=on)
    new = xs(result.vertices, result.faces)
    assert moved.dtype == pair.dtype
    assert set(moved.flat) == set(pair)
    assert (moved[new < 0.39] == pair[0]).all()
    assert (moved[new > 0.51] == pair[1]).all()


def test_columns_of_a_mixed_table_are_blended_or_picked_by_their_contents(box):
    table = pd.DataFrame({"x": BOX.vertices[:, 0], "name": list("abcdefgh")})
    assert_allclose(box.transfer(table.to_numpy()[:, 0]), box.vertices[:, 0], atol=1e-9)
    assert set(box.transfer(table["name"])) == set("abcdefgh")


def test_a_missing_value_spreads_only_where_it_has_weight(box):
    moved = box.transfer(np.where(BOX.vertices[:, 2] > 0, np.nan, 1.0))
    is_bottom = box.vertices[:, 2] == -0.5
    weights_on_top = box.barycentric * (BOX.triangles[box.source_faces, :, 2] > 0)
    assert_array_equal(np.isnan(moved), weights_on_top.any(axis=1))
    assert_allclose(np.nanmax(moved[is_bottom]), 1)


def test_rows_are_those_of_the_input_with_its_flipped_repeated_and_collapsed_faces():
    faces = np.r_[[[0, 0, 1]], BOX.faces[:1], BOX.faces]
    faces[5] = faces[5, ::-1]
    result = gm.remesh((BOX.vertices, faces), 100)
    moved = result.transfer(BOX.vertices[faces], on="corners")
    assert_allclose(moved, result.vertices[result.faces], atol=1e-9)


@pytest.mark.parametrize(
    ("values", "on", "message"),
    [
        (np.ones(12), "vertices", "each of the input's 8 vertices"),
        (np.ones(8), "faces", "each of the input's 12 faces"),
        (np.ones((12, 2)), "corners", r"shape \(12, 3, ...\)"),
        (np.ones(8), "edges", "on is 'edges'"),
        (np.ma.masked_equal(np.arange(8), 3), "vertices", r"values\[3\]"),
        ([[1], [1, 2]], "vertices", "regular array"),
    ],
)
def test_bad_values_are_named(box, values, on, message):
    with pytest.raises(ValueError, match=message):
        box.transfer(values, on=on)
