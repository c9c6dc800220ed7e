"""Faces on the same corners, of which welding keeps one."""

import warnings

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from textured import card, sheet, tube

import geomot as gm

N_FACES = len(sheet().faces)
WARNING = rf": {N_FACES} of its faces, dropped as repeats .*weld=False"


def quietly(result):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return result.to_trimesh()


def test_a_card_that_loses_its_back_warns_and_becomes_double_sided():
    given = card()
    result = gm.remesh(given, 100)
    with pytest.warns(UserWarning, match=WARNING):
        mesh = result.to_trimesh()
    with pytest.warns(UserWarning, match=WARNING):
        (part,) = result.to_scene().geometry.values()
    assert mesh.visual.material.doubleSided
    assert part.visual.material.doubleSided
    assert not given.visual.material.doubleSided


def test_an_atlas_is_double_sided_too():
    result = gm.remesh(trimesh.Scene([card(), tube().apply_translation([5, 0, 0])]), 300)
    with pytest.warns(UserWarning, match=WARNING):
        assert result.to_trimesh().visual.material.doubleSided


def test_without_welding_both_sides_stay():
    mesh = quietly(gm.remesh(card(), 100, weld=False))
    assert_allclose(mesh.area, 2 * sheet().area)
    assert not mesh.visual.material.doubleSided


@pytest.mark.parametrize("weld", [True, False])
def test_a_back_on_the_same_vertices_is_lost_either_way(weld):
    front = sheet()
    result = gm.remesh((front.vertices, np.r_[front.faces, front.faces[:, ::-1]]), 50, weld=weld)
    with pytest.warns(UserWarning, match=WARNING):
        assert_allclose(result.to_trimesh().area, front.area)


def test_a_layer_of_the_same_winding_warns_only_if_it_looks_different():
    layers = card()
    layers.faces = np.r_[layers.faces[:N_FACES], layers.faces[N_FACES:, [0, 2, 1]]]
    with pytest.warns(UserWarning, match=WARNING):
        assert not gm.remesh(layers, 50).to_trimesh().visual.material.doubleSided
    layers.visual.uv = layers.vertices[:, :2]
    quietly(gm.remesh(layers, 50))

    parts = [layers.submesh([range(N_FACES)], append=True) for _ in range(2)]
    parts[1].visual.material = trimesh.visual.material.PBRMaterial("paint")
    with pytest.warns(UserWarning, match=WARNING):
        gm.remesh(trimesh.Scene(parts), 50).to_scene()
