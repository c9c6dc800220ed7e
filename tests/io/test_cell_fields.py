import json

import meshio
import numpy as np
import pytest

import geomot as gm


@pytest.mark.parametrize("dim", [2, 3])
def test_fields_follow_their_rows_into_vtu(dim, rng, tmp_path):
    cells = gm.power_diagram(gm.Box([0] * dim, [1] * dim, periodic=True), rng.random((20, dim)))
    cells.save(tmp_path / "a.vtu", fields={"id": 100 + np.arange(20)})
    data = meshio.read(tmp_path / "a.vtu").cell_data
    assert (np.concatenate(data["id"]) == 100 + np.concatenate(data["cell"])).all()


def test_fields_reach_geojson(tmp_path):
    cells = gm.power_diagram(gm.Box([0, 0], [1, 1]), [[0, 0], [1, 1]])
    cells.save(tmp_path / "a.geojson", fields={"id": [7, 2**53 + 1]})
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert [feature["properties"]["id"] for feature in features] == [7, 2**53 + 1]


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("a.ply", {"id": [1, 2]}, "with fields, the suffix of path is '.ply'"),
        ("a.vtu", {"mass": [1, 2]}, "fields has the name 'mass'"),
        ("a.vtu", {"id": [1]}, r"must have shape \(2,\)"),
        ("a.vtu", {"id": ["007", "8"]}, "must hold real numbers"),
        ("a.geojson", {"id": [1, np.nan]}, "it must be finite"),
    ],
)
def test_fields_that_a_file_cannot_hold_are_refused(name, fields, message, tmp_path):
    cells = gm.power_diagram(gm.Box([0, 0], [1, 1]), [[0, 0], [1, 1]])
    with pytest.raises((TypeError, ValueError), match=message):
        cells.save(tmp_path / name, fields=fields)
    assert not list(tmp_path.iterdir())
