import json
from pathlib import Path

import geopandas
import matplotlib.pyplot as plt
import meshio
import numpy as np
import pyproj
import pytest
import shapely
import trimesh
from numpy.testing import assert_allclose
from PIL import Image
from typer.testing import CliRunner

import geomot as gm
from geomot.cli.commands import app
from geomot.cli.tables import read_table

pytestmark = pytest.mark.native_speed


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def run(line):
    result = CliRunner().invoke(app, [*line.split(), "--json", "--plot", "plot.png"])
    assert result.exit_code == 0, result.output
    with Image.open("plot.png") as picture:
        assert np.asarray(picture.convert("L")).std() > 1
    return json.loads(result.stdout)


def test_remesh_and_fields_on_a_mesh():
    trimesh.creation.box().export("BOX.STL", file_type="stl")
    run("remesh BOX.STL even.PLY --vertices 200")
    even = trimesh.load_mesh("even.PLY")
    assert_allclose([len(even.vertices), even.volume], [200, 1], rtol=1e-6)
    Path("sheet.obj").write_text("v 9 9 9\nv 0 0 0\nv 3 4 0\nv 3 0 0\nf 4 3 2\n")
    np.save("a.npy", [0, 1, 0, 0])
    Path("b.txt").write_text("0\n0\n2\n0\n")
    assert_allclose(run("w1 a.npy b.txt --mesh sheet.obj")["distance"], 5, rtol=1e-3)


@pytest.mark.parametrize(("name", "west", "east"), [("in.geojson", 0, 40), ("in.shp", -180, 180)])
def test_degrees_give_true_equal_areas(name, west, east):
    land = shapely.box(west, 10, east, 70)
    geopandas.GeoDataFrame(geometry=[land], crs=4326).to_file(name)
    run(f"partition {name} out.gpkg --parts 5")
    zones = geopandas.read_file("out.gpkg")
    assert zones.crs == 4326
    assert_allclose(zones.total_bounds, land.bounds, atol=1e-3)
    earth = pyproj.Geod(ellps="WGS84")
    areas = [abs(earth.geometry_area_perimeter(zone)[0]) for zone in zones.geometry]
    assert_allclose(areas, np.mean(areas), rtol=1e-5)


def test_sites_keep_their_names_and_shares():
    tracts = shapely.box([0, 1000], 0, [1000, 2000], 1000)
    geopandas.GeoDataFrame({"Pop": [30, 10]}, geometry=tracts, crs=32633).to_file("in.gpkg")
    Path("sites.csv").write_text('name,x,y,share\n007,0,500,3\n"<a> ""é""",9,500,1\n', "utf-8")
    run("partition in.gpkg out.geojson --sites sites.csv --mass pop")
    zones = geopandas.read_file("out.geojson")
    assert (list(zones["name"]), zones.crs) == (["007", '<a> "é"'], 32633)
    assert_allclose(zones.geometry.area, 1e6, rtol=1e-5)


def test_images():
    pixels = np.zeros((20, 30), dtype=np.uint8)
    pixels[:5, :5] = 255
    Image.fromarray(pixels).save("a.png")
    Image.fromarray(np.roll(pixels, (6, 8), (0, 1))).save("b.png")
    assert_allclose(run("w1 a.png b.png")["distance"], 10, rtol=1e-3)
    run("stipple a.png dots.csv --points 50")
    dots = read_table(Path("dots.csv"), ())["points"]
    assert len(dots) == 50
    assert not ((dots[:, 0] < 5) & (dots[:, 1] > 15)).any()


def test_cells_and_reconstruction():
    Path("grains.csv").write_text("x,y,z,volume\n0.2,0.5,0.5,1\n0.7,0.5,0.5,3\n")
    assert_allclose(
        run("cells grains.csv out.vtu --box 0,0,0,1,1,1")["min_volume"], 0.25, rtol=1e-5
    )
    assert_allclose(np.ptp(meshio.read("out.vtu").points, axis=0), 1)
    mock = gm.cosmology.zeldovich_mock(8, boxsize=400)
    np.savez("now.npz", positions=mock.positions)
    run("reconstruct now.npz then.npz --box-size 400 --grid 8")
    with np.load("then.npz") as found:
        assert_allclose(found["initial_positions"], mock.initial_positions, atol=3)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1.5,2\n3,4\n",
        "\ufeffSites, May\r\n\r\n X ;Y;Note\r\n1,5;2;a.b\r\n;;\r\n3;4;\r\n",
        "lat\tlon\n2\t1,5\n\n4\t3",
    ],
)
def test_tables_as_people_save_them(text):
    Path("in.csv").write_bytes(text.encode())
    assert_allclose(read_table(Path("in.csv"), ())["points"], [[1.5, 2], [3, 4]])


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        (
            b'x,y\n"1,500",2',
            "cells in.csv out.svg --box 0,0,1,1",
            "line 2 has '1,500', which is ambiguous",
        ),
        (b"Title\nx,y\n1,2\n3,n/a", "cells in.csv out.svg --box 0,0,1,1", "line 4 has 'n/a' for y"),
        (b"x,y\n1,5,2,5", "cells in.csv out.svg --box 0,0,1,1", "Expected 2 fields"),
        ("x,y".encode("utf-16"), "cells in.csv out.svg --box 0,0,1,1", "not UTF-8"),
        (b"id,x,y\na,1,2\nTotal,1,2", "cells in.csv out.svg", "line 3 is a row of totals"),
        (b"x,y\n1,2", "cells in.csv out.svg", "either --box"),
        (b"x,y\n1,2", "stipple in.csv ./in.csv --points 5", "already an input"),
        (b"x,y\n1,2", "stipple in.csv out.svg --points 5", "in.csv cannot be read"),
        (b"x,y\n1,2", "partition in.csv out.gpkg --parts 5", "in.csv cannot be read"),
        (b"", "remesh none.stl out.ply --vertices 5", "none.stl is not a file"),
    ],
)
def test_a_failure_is_one_line_and_writes_nothing(content, line, message):
    Path("in.csv").write_bytes(content)
    result = CliRunner().invoke(app, line.split())
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
    assert [path.read_bytes() for path in Path().iterdir()] == [content]
