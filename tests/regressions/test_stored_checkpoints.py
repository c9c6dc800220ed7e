"""Checkpoints of format version 1, each of a solve in a `Solid` that was stopped part of the way.

A checkpoint holds a digest of the solid's arrays after welding and mending. If a change to that
code fails these tests, it would also lock users out of their runs, so do not write the files anew.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import geomot as gm

FOLDER = Path(__file__).parent / "checkpoints"


@pytest.mark.parametrize(
    "name",
    ["clean", "self-crossing", "overlapping-bodies", "tetrahedra", "tetrahedra-with-density"],
)
def test_a_stored_checkpoint_resumes(name, tmp_path):
    with np.load(FOLDER / f"{name}.npz") as file:
        stored = dict(file)
    mesh = stored["vertices"], stored["faces"]
    survey = gm.Solid(mesh, vertex_density=stored.get("vertex_density"))
    catalogue = stored["positions"], stored["masses"]
    options = {"domain": survey, "growth_rate": 3.0, "tol": 1e-9}
    checkpoint = shutil.copy(FOLDER / f"{name}.checkpoint", tmp_path)

    resumed = gm.cosmology.reconstruct(*catalogue, checkpoint=checkpoint, **options)
    fresh = gm.cosmology.reconstruct(*catalogue, **options)
    assert_allclose(resumed.initial_positions, fresh.initial_positions, atol=1e-7)
    if name == "self-crossing":
        # Its weights were found with the fold counted as negative volume, so they are only near.
        assert survey.mass > stored["mass"] + 1e-3
        assert resumed.transport.history[0] != fresh.transport.history[0]
    else:
        assert_allclose(resumed.transport.history[0], stored["residual"], rtol=1e-6)
