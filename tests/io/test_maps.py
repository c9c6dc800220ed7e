import json
import os
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely

import geomot as gm
from geomot._io.layers import write_layer

FIELDS = geopandas.GeoDataFrame(
    {"people": [100, 200]}, geometry=shapely.box([0, 1000], 0, [1000, 2000], 1000), crs=3035
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "maps").mkdir()
    monkeypatch.chdir(tmp_path / "maps")


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def zipped():
    return shutil.make_archive("../maps", "zip", ".")


def write_zones(name, count=2):
    write_layer(Path(name), FIELDS.geometry.to_numpy()[:count], {}, {}, FIELDS.crs)


@contextmanager
def edited(name):
    """Hold a GeoPackage open, with a committed edit in its -wal file."""
    FIELDS.to_file(name, layer="fields", SPATIAL_INDEX="NO")
    with closing(sqlite3.connect(name)) as editor:
        editor.execute("pragma journal_mode = wal")
        editor.execute("update fields set people = 900 where fid = 1")
        editor.commit()
        yield


@pytest.mark.parametrize("part", ["shp", "shx", "dbf", "prj"])
def test_a_shapefile_that_is_cut_anywhere_is_refused(part):
    FIELDS.to_file("in.shp")
    # The last byte of a .dbf is an optional mark of its end.
    for size in np.linspace(os.path.getsize(f"in.{part}") - 2, 1, 8, dtype=int):
        os.truncate(f"in.{part}", size)
        with pytest.raises(ValueError, match=f"its .{part} file is"):
            gm.read_map("in.shp")


@pytest.mark.parametrize("part", ["shx", "dbf"])
def test_a_part_that_is_missing_or_of_another_shapefile_is_refused(part):
    FIELDS.to_file("in.shp")
    FIELDS[:1].to_file("other.shp")
    os.replace(f"other.{part}", f"in.{part}")
    with pytest.raises(ValueError, match=r"shapes, but its \.dbf file has"):
        gm.read_map("in.shp")
    os.remove(f"in.{part}")
    with pytest.raises(ValueError, match=f"its .{part} file is missing"):
        gm.read_map("in.shp")


@pytest.mark.parametrize("name", ["in.gpkg", "in.geojson"])
def test_other_maps_that_are_cut_are_refused(name):
    FIELDS.to_file(name)
    whole = os.path.getsize(name)
    for size in (whole - 5, whole * 9 // 10, whole // 2):
        os.truncate(name, size)
        with pytest.raises(ValueError, match=f"{name} cannot be read"):
            gm.read_map(name)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"Feature"', '"feature"', "only 1 of its 2 features"),
        ("2000.0", "null", "feature 0 has a malformed geometry"),
        ("2000.0", '"2000"', "feature 0 has a malformed geometry"),
        ('"MultiPolygon"', '"Polygon"', "feature 0 has a malformed geometry"),
        ("{", "// A map\n{", "'in.geojson' not recognized"),
    ],
)
def test_no_piece_of_geojson_is_skipped(old, new, message):
    shapes = [shapely.MultiPolygon(list(FIELDS.geometry)), None]
    text = geopandas.GeoDataFrame({"coordinates": [[1, 2], 3]}, geometry=shapes).to_json()
    Path("in.geojson").write_text(text)
    assert gm.read_map("in.geojson").geometry.tolist() == shapes
    Path("in.geojson").write_text(text.replace(old, new, 1))
    with pytest.raises(ValueError, match=message):
        gm.read_map("in.geojson")


@pytest.mark.parametrize("name", ["in.geojsonl", "in.geojsons", "in.json"])
def test_a_sequence_that_is_cut_within_a_feature_is_refused(name):
    FIELDS.to_file(name, driver="GeoJSONSeq")
    whole = Path(name).read_bytes()
    assert gm.read_map(name)["people"].tolist() == [100, 200]
    for cut in range(whole.index(b"\n") + 3, len(whole) - 1, 37):
        Path(name).write_bytes(whole[:cut])
        with pytest.raises(ValueError, match="cannot be read"):
            gm.read_map(name)


def test_an_empty_prj_file_names_no_system():
    FIELDS.to_file("in.shp")
    Path("in.prj").write_text("")
    found = gm.read_map("in.shp")
    assert (found.crs, found.area.tolist()) == (None, [1e6, 1e6])


def test_edits_in_a_wal_file_are_read_and_left_there():
    with edited("in.gpkg"):
        before = contents()
        for path in ("in.gpkg", zipped()):
            assert gm.read_map(path)["people"].tolist() == [900, 200]
        assert contents() == before


def test_layers_with_geometry_are_chosen_by_name():
    pyogrio.write_dataframe(pd.DataFrame({"style": ["a"]}), "in.gpkg", layer="layer_styles")
    FIELDS.to_file("in.gpkg", layer="both")
    assert len(gm.read_map("in.gpkg")) == 2
    FIELDS[:1].to_file("in.gpkg", layer="first")
    assert len(gm.read_map("in.gpkg", layer="first")) == 1
    with pytest.raises(ValueError, match="layers both, first; choose"):
        gm.read_map("in.gpkg")
    with pytest.raises(ValueError, match="layer is 'last'"):
        gm.read_map("in.gpkg", layer="last")


def test_the_maps_in_an_archive_are_its_layers():
    FIELDS.to_file("both.shp")
    assert len(gm.read_map(zipped(), layer="both")) == 2
    FIELDS[:1].to_file("first.shp")
    assert len(gm.read_map(zipped(), layer="first")) == 1
    with pytest.raises(ValueError, match="layers both, first; choose"):
        gm.read_map(zipped())


def test_writing_keeps_other_layers_and_replaces_an_earlier_result():
    FIELDS.to_file("project.gpkg", layer="schools")
    write_zones("project.gpkg")
    write_zones("project.gpkg", count=1)
    assert geopandas.read_file("project.gpkg", layer="schools")["people"].tolist() == [100, 200]
    assert geopandas.read_file("project.gpkg", layer="project")["part"].tolist() == [0]


def test_writing_keeps_tables_that_are_no_layers():
    write_zones("project.gpkg")
    with closing(sqlite3.connect("project.gpkg")) as database:
        database.executescript("create table qgis_projects as select 'mine' as name")
    write_zones("project.gpkg")
    with closing(sqlite3.connect("project.gpkg")) as database:
        assert database.execute("select * from qgis_projects").fetchall() == [("mine",)]


def test_a_geopackage_that_would_lose_data_is_left_alone():
    FIELDS.to_file("named.gpkg", layer="Named")
    FIELDS.to_file("named.gpkg", layer="schools")
    with closing(sqlite3.connect("plain.gpkg")) as database:
        database.executescript("create table accounts as select 1 as balance")
    with edited("open.gpkg"):
        before = contents()
        for name, message in [
            ("named.gpkg", "of other data"),
            ("open.gpkg", "open in another program"),
            ("plain.gpkg", "no GeoPackage"),
        ]:
            with pytest.raises(ValueError, match=message):
                write_zones(name)
        assert contents() == before


def test_geojson_has_the_rings_of_rfc_7946_and_keeps_text():
    clockwise = np.array([[0, 0], [0, 3], [3, 3], [3, 0]])
    polygon = shapely.Polygon(clockwise, [clockwise[::-1] / 3 + 1])
    text = pd.DataFrame({"id": ["[1]"], "Part": ["007"], "fid": ["2024-01-02"]})
    write_layer(Path("out.geojson"), np.array([polygon]), {}, text, None)
    (feature,) = json.loads(Path("out.geojson").read_text())["features"]
    rings = [np.transpose(ring) for ring in feature["geometry"]["coordinates"]]
    shoelaces = [(x[:-1] @ y[1:] - y[:-1] @ x[1:]) / 2 for x, y in rings]
    assert shoelaces == pytest.approx([9, -1])
    expected = {"id": "[1]", "input_Part": "007", "input_fid": "2024-01-02", "part": 0}
    assert feature["properties"] == expected
