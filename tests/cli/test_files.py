"""Files as people save them give the results of clean ones, or a message that names the cause."""

import os
import shutil
import sys
from pathlib import Path

import geopandas
import meshio
import numpy as np
import pyproj
import pytest
import shapely
from numpy.testing import assert_allclose
from PIL import Image

import geomot as gm

pytestmark = pytest.mark.native_speed

GREY = np.random.default_rng(0).integers(1, 4, (6, 9), dtype=np.uint8) * 85
GREY[:2, :3] = 0
EARTH = pyproj.Geod(ellps="WGS84")


def save_turned(name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(name, exif=exif)


def save_with_a_key(name, pixels, key):
    Image.fromarray(np.where(GREY == 0, key, pixels).astype(pixels.dtype)).save(
        name, transparency=key
    )


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("UPPER.BMP", Image.fromarray(GREY).save),
        ("deep.png", Image.fromarray(GREY * np.uint16(257)).save),
        ("deep.tif", Image.fromarray((GREY * np.uint16(257)).astype(">u2")).save),
        ("float.tif", Image.fromarray(GREY / np.float32(255)).save),
        ("palette.gif", Image.fromarray(GREY).quantize(4).save),
        ("cmyk.tif", Image.fromarray(GREY).convert("CMYK").save),
        ("alpha.png", Image.fromarray(np.dstack([0 * GREY + 255, GREY])).save),
        ("key.png", lambda name: save_with_a_key(name, GREY, 7)),
        ("deep_key.png", lambda name: save_with_a_key(name, GREY * np.uint16(257), 9000)),
        ("turned.png", save_turned),
        ("turned.tif", save_turned),
    ],
)
def test_images(name, save, run):
    save(name)
    Image.fromarray(GREY).save("clean.png")
    assert run(f"w1 clean.png {name}")["distance"] < 1e-6
    assert_allclose(gm.Grid.from_image(name).values, GREY[::-1].T / 255, atol=1e-7)


def test_floats_far_above_one_need_a_white_level_only_for_stipple(run, refusal):
    Image.fromarray(np.float32([[0, 500]])).save("a.tif")
    Image.fromarray(np.float32([[0.01, 0]])).save("b.tif")
    Image.fromarray(np.uint8([[0, 255]])).save("a.png")
    assert run("w1 a.tif a.png")["distance"] == 0
    assert_allclose(run("w1 a.tif b.tif")["distance"], 1, rtol=1e-3)
    line = "stipple a.tif out.csv --points 1"
    assert "white" in refusal(line)
    assert "--white is top" in refusal(f"{line} --white top")
    # The dot is at the centre of the ink, which is 1 and 0, or 1 and 1/2, in the two pixels.
    for white, x in (("max", 1 / 2), ("1000", 5 / 6)):
        run(f"{line} --white {white}")
        assert_allclose(np.loadtxt("out.csv", delimiter=",", skiprows=1), [x, 0.5], rtol=1e-6)


def test_cells_in_tetrahedra_and_in_a_map(run):
    meshio.Mesh(np.r_[np.eye(3), [[0, 0, 0]]], [("tetra", [[0, 1, 2, 3]])]).write("solid.vtu")
    Path("in.csv").write_text("# X [mm],Y [mm],Z [mm],Volumes\n0,0,0,1\n1,1,1,2\n")
    assert_allclose(run("cells in.csv out.ply --domain solid.vtu")["min_volume"], 1 / 18, rtol=1e-5)
    Path("in.csv").write_text("x,y,volume\n0,0,1\n1,1,3\n")
    for crs in (4326, 32633):
        geopandas.GeoDataFrame(geometry=[shapely.box(0, 0, 1, 1)], crs=crs).to_file("in.geojson")
        run("cells in.csv out.geojson --domain in.geojson")
        found = geopandas.read_file("out.geojson")
        assert found.crs == crs
        assert_allclose(shapely.area(found.geometry.to_numpy()), [0.25, 0.75], rtol=1e-5)


def test_web_mercator_gives_true_equal_areas(run):
    land = geopandas.GeoDataFrame(geometry=[shapely.box(5, 40, 15, 70)], crs=4326).to_crs(3857)
    land.to_file("in.shp")
    for path in list(Path().iterdir()):
        path.rename(path.stem + path.suffix.upper())
    run("partition in.SHP out.geojson --parts 4")
    zones = geopandas.read_file("out.geojson")
    assert zones.crs == 3857
    assert shapely.coverage_is_valid(zones.geometry.to_numpy())
    areas = [abs(EARTH.geometry_area_perimeter(zone)[0]) for zone in zones.to_crs(4326).geometry]
    assert_allclose(areas, np.mean(areas), rtol=1e-5)


def test_sites_in_degrees_on_a_projected_map(run, refusal):
    land = geopandas.GeoDataFrame(geometry=[shapely.box(4e5, 5e6, 6e5, 5.1e6)], crs=32633)
    land.to_file("in.gpkg")
    Path("sites.csv").write_text("Latitude,Longitude\n45.5,14.5\n45.5,15.5\n")
    run("partition in.gpkg out.gpkg --sites sites.csv")
    assert_allclose(geopandas.read_file("out.gpkg").bounds["maxx"], [5e5, 6e5])
    Path("sites.csv").write_text("lon,lat\n15,45.5\n15,45.5\n")
    message = refusal("partition in.gpkg out.gpkg --sites sites.csv")
    assert "two sites at [15.0, 45.5], on lines 2 and 3" in message


def test_a_map_without_a_system_or_with_a_gap(run, refusal):
    tracts = shapely.box([0, 1], 0, [1, 2], 1)
    geopandas.GeoDataFrame({"n": ["30", None]}, geometry=tracts, crs=4326).to_file("in.shp")
    assert "feature 1 has no n" in refusal("partition in.shp out.gpkg --parts 2 --mass n")
    Path("in.prj").unlink()
    assert "--crs" in refusal("partition in.shp out.gpkg --parts 2")
    assert_allclose(
        run("partition in.shp out.gpkg --parts 2 --crs plane")["min_mass"], 1, rtol=1e-5
    )
    area = run("partition in.shp out.gpkg --parts 2 --crs EPSG:4326")["min_mass"]
    assert_allclose(area, EARTH.geometry_area_perimeter(tracts[0].segmentize(0.01))[0], rtol=1e-5)


@pytest.mark.parametrize("suffix", ["stl", "ply", "obj", "glb", "msh", "vtu", "png", "npz", "gpkg"])
@pytest.mark.parametrize("content", [b"", b"\x89not what its name says\n" * 20])
def test_a_damaged_file_is_named(suffix, content, refusal):
    Path(f"in.{suffix}").write_bytes(content)
    line = {
        "png": "stipple {} out.svg --points 9",
        "npz": "reconstruct {} out.npz --box-size 1",
        "gpkg": "partition {} out.gpkg --parts 2",
    }.get(suffix, "remesh {} out.ply --vertices 9")
    assert f"in.{suffix} cannot be read" in refusal(line.format(f"in.{suffix}"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and sparse files")
def test_a_private_output_stays_private_and_a_huge_input_is_refused(run, refusal):
    Path("in.csv").write_text("x,y\n0,0\n")
    Path("out.svg").touch(0o600)
    run("cells in.csv out.svg --box 0,0,1,1")
    assert Path("out.svg").stat().st_mode & 0o777 == 0o600
    os.truncate("in.csv", 3 * 10**9)
    assert "over the limit of 2 GB" in refusal("cells in.csv out.svg --box 0,0,1,1")


def true_areas(path):
    zones = geopandas.read_file(path)
    shapes = shapely.orient_polygons(zones.to_crs(4326).geometry.to_numpy())
    return zones, np.array(
        [EARTH.geometry_area_perimeter(shape.segmentize(0.05))[0] for shape in shapes]
    )


@pytest.mark.parametrize(
    ("crs", "boxes"),
    [
        (3832, [(3e6, -2.2e6, 3.8e6, -1.8e6)]),
        (3857, [(19.7e6, -2.2e6, 20.4e6, -1.8e6)]),
        ("EPSG:3857+5773", [(-1e6, 4e6, 1e6, 12e6)]),
        ("+proj=merc +ellps=intl +towgs84=-87,-98,-121", [(-1e6, 4e6, 1e6, 12e6)]),
        (4807, [(0, 40, 10, 70)]),
        (4326, [(-180, -90, 180, -70)]),
        (4326, [(-60, 66.5, 60, 90)]),
        (4326, [(177, -19, 180, -16), (-180, -19, -177, -16)]),
        (4326, [(170, 0, 175, 5), (-170, 0, -160, 5)]),
    ],
)
def test_odd_systems_poles_and_the_date_line(crs, boxes, run):
    land = shapely.union_all(shapely.box(*np.transpose(boxes)))
    geopandas.GeoDataFrame(geometry=[land], crs=crs).to_file("in.gpkg")
    run("partition in.gpkg out.gpkg --parts 3")
    zones, areas = true_areas("out.gpkg")
    assert (
        shapely.union_all(zones.geometry.to_numpy()).symmetric_difference(land).area
        < 1e-4 * land.area
    )
    if crs not in (3832, 3857):  # PROJ would wrap these.
        assert_allclose(areas, areas.mean(), rtol=1e-4)


def test_both_loops_of_a_ring_that_crosses_itself_count(run):
    bow_tie = shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])
    geopandas.GeoDataFrame(geometry=[bow_tie], crs=4326).to_file("in.gpkg")
    loop = shapely.Polygon([(0, 0), (1, 1), (0, 2)]).segmentize(0.01)
    area = run("partition in.gpkg out.gpkg --parts 2")["min_mass"]
    assert_allclose(area, EARTH.geometry_area_perimeter(loop)[0], rtol=1e-5)


def test_parts_join_across_the_date_line(run):
    halves = shapely.box([177, -180], -19, [180, -177], -16)
    geopandas.GeoDataFrame(geometry=halves, crs=4326).to_file("in.gpkg")
    Path("sites.csv").write_text("lon,lat\n177.2,-17.5\n179.5,-17.5\n-179.5,-17.5\n")
    run("partition in.gpkg out.gpkg --sites sites.csv")
    bounds = geopandas.read_file("out.gpkg").bounds[["minx", "maxx"]]
    assert_allclose(bounds, [[177, 179], [-180, 180], [-179, -177]], atol=0.05)


def test_names_are_not_uris_and_archives_are_opened(run):
    Path("Wow!").mkdir()
    land = geopandas.GeoDataFrame(geometry=[shapely.box(0, 0, 1e3, 1e3)], crs=32633)
    land.to_file("map.geojson")
    before = Path("map.geojson").read_bytes()
    run("partition map.geojson new!map.geojson --parts 2")
    run("partition new!map.geojson Wow!/a;1.gpkg --parts 2")
    assert Path("map.geojson").read_bytes() == before
    Path("pack/inner").mkdir(parents=True)
    land.to_file("pack/inner/land.shp")
    Path(shutil.make_archive("land", "zip", "pack")).rename("LAND.ZIP")
    assert_allclose(run("partition LAND.ZIP out.gpkg --parts 2")["min_mass"], 5e5, rtol=1e-5)


def test_doubtful_sites_and_snapshots(run, refusal):
    geopandas.GeoDataFrame(
        {"n": ["1.200", "800"]}, geometry=shapely.box([0, 1], 0, [1, 2], 1), crs=4326
    ).to_file("in.gpkg")
    assert "feature 0 has '1.200'" in refusal("partition in.gpkg out.gpkg --parts 2 --mass n")
    line = "partition in.gpkg out.gpkg --sites a.csv"
    for text, message in [
        ("x;y;share\n0;0;1.200\n1;1;800", "ambiguous"),
        ("x,y\n5e5,5e6", "cannot be degrees"),
    ]:
        Path("a.csv").write_text(text)
        assert message in refusal(line)
    Path("a.csv").write_text("name,x,y\nShell,0.2,0.3\nTotal,1.5,0.6\n")
    assert run(line)["parts"] == 2
    np.savez("a.npz", Positions=[[1, 1, 1], [2, 1, 1]], mass=[1, 3], box_size=4)
    assert "has the size 4" in refusal("reconstruct a.npz out.npz --box-size 250")
    # The centroids are 2 apart and the centre of mass stays, so the moves are 3/4 and 1/4.
    assert_allclose(
        run("reconstruct a.npz out.npz --box-size 4")["rms_displacement"] ** 2, 5 / 16, rtol=1e-2
    )
