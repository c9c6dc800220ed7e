import os
import subprocess
import sys
from pathlib import Path

import geopandas
import meshio
import numpy as np
import pyproj
import pytest
import shapely
import trimesh
from numpy.testing import assert_allclose
from PIL import Image

import geomot as gm

pytestmark = pytest.mark.native_speed


def test_remesh_and_fields_on_a_mesh(run):
    trimesh.creation.box().export("BOX.STL", file_type="stl")
    run("remesh BOX.STL even.PLY --vertices 200", plot=True)
    even = trimesh.load_mesh("even.PLY")
    assert_allclose([len(even.vertices), even.volume], [200, 1], rtol=1e-6)
    Path("sheet.obj").write_text("v 9 9 9\nv 0 0 0\nv 3 4 0\nv 3 0 0\nf 4 3 2\n")
    np.save("a.npy", [0, 1, 0, 0])
    Path("b.txt").write_text("0\n0\n2\n0\n")
    assert_allclose(run("w1 a.npy b.txt --mesh sheet.obj", plot=True)["distance"], 5, rtol=1e-3)


@pytest.mark.parametrize(("name", "west", "east"), [("in.geojson", 0, 40), ("in.shp", -180, 180)])
def test_degrees_give_true_equal_areas(name, west, east, run):
    land = shapely.box(west, 10, east, 70)
    geopandas.GeoDataFrame(geometry=[land], crs=4326).to_file(name)
    run(f"partition {name} out.gpkg --parts 5", plot=True)
    zones = geopandas.read_file("out.gpkg")
    assert zones.crs == 4326
    assert_allclose(zones.total_bounds, land.bounds, atol=1e-3)
    earth = pyproj.Geod(ellps="WGS84")
    areas = [abs(earth.geometry_area_perimeter(zone)[0]) for zone in zones.geometry]
    assert_allclose(areas, np.mean(areas), rtol=1e-5)


def test_sites_keep_their_names_and_shares(run):
    tracts = shapely.box([0, 1000], 0, [1000, 2000], 1000)
    geopandas.GeoDataFrame({"Pop": [30, 10]}, geometry=tracts, crs=32633).to_file("in.gpkg")
    Path("sites.csv").write_text('name,x,y,share\n007,0,500,3\n"<a> ""é""",9,500,1\n', "utf-8")
    run("partition in.gpkg out.geojson --sites sites.csv --mass pop", plot=True)
    zones = geopandas.read_file("out.geojson")
    assert (list(zones["name"]), zones.crs) == (["007", '<a> "é"'], 32633)
    assert_allclose(zones.geometry.area, 1e6, rtol=1e-5)


def test_images(run):
    pixels = np.zeros((20, 30), dtype=np.uint8)
    pixels[:5, :5] = 255
    Image.fromarray(pixels).save("a.png")
    Image.fromarray(np.roll(pixels, (6, 8), (0, 1))).save("b.png")
    assert_allclose(run("w1 a.png b.png", plot=True)["distance"], 10, rtol=1e-3)
    run("stipple a.png dots.csv --points 50", plot=True)
    dots = np.loadtxt("dots.csv", delimiter=",", skiprows=1)
    assert len(dots) == 50
    assert not ((dots[:, 0] < 5) & (dots[:, 1] > 15)).any()


def test_cells_and_reconstruction(run):
    Path("grains.csv").write_text("x,y,z,volume\n0.2,0.5,0.5,1\n0.7,0.5,0.5,3\n")
    assert_allclose(
        run("cells grains.csv out.vtu --box 0,0,0,1,1,1", plot=True)["min_volume"], 0.25, rtol=1e-5
    )
    assert_allclose(np.ptp(meshio.read("out.vtu").points, axis=0), 1)
    mock = gm.cosmology.zeldovich_mock(8, boxsize=400)
    np.savez("now.npz", positions=mock.positions)
    run("reconstruct now.npz then.npz --box-size 400 --grid 8", plot=True)
    with np.load("then.npz") as found:
        assert_allclose(found["initial_positions"], mock.initial_positions, atol=3)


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
        (
            b"id,x,y\na,1,2\nTotal,1,2",
            "cells in.csv out.svg --box 0,0,1,1",
            "line 3 is a row of totals",
        ),
        (b"x,y\n1,2", "cells in.csv out.svg", "either --box"),
        (b"x,y\n1,2", "stipple in.csv ./in.csv --points 5", "already an input"),
        (b"x,y\n1,2", "stipple in.csv out.svg --points 5", "in.csv cannot be read"),
        (b"x,y\n1,2", "partition in.csv out.gpkg --parts 5", "in.csv cannot be read"),
        (b"", "remesh none.stl out.ply --vertices 5", "none.stl is not a file"),
    ],
)
def test_a_failure_is_one_line_and_writes_nothing(content, line, message, refusal):
    Path("in.csv").write_bytes(content)
    assert message in refusal(line)
    assert [path.read_bytes() for path in Path().iterdir()] == [content]


def test_a_mistake_on_the_command_line_is_one_line():
    done = subprocess.run(
        [sys.executable, "-m", "geomot", "remesh", "a"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (2, "Error: Missing argument 'output'.\n")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar():
    import termios

    for name, start in (("a.png", 0), ("b.png", 4)):
        Image.fromarray(np.uint8(255 * np.eye(8, k=start))).save(name)
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [sys.executable, "-m", "geomot", "w1", "a.png", "b.png"]
    summary = subprocess.check_output(command, stderr=terminal, text=True)
    assert summary.startswith("distance ")
    assert b"wasserstein1: " in os.read(screen, 4096)
    for each in (screen, terminal):
        os.close(each)
