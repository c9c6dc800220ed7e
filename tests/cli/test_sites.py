"""Nothing that is given is dropped without a word, and misplaced points are refused."""

import json
from pathlib import Path

import geopandas
import meshio
import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose

pytestmark = pytest.mark.native_speed

UTM = (32633, (4e5, 5e6, 6e5, 5.1e6))  # Round 15° E, 45.5° N.
EAST = (4326, (22, 44, 40, 52))
CENTRED = ("ESRI:102003", (-2e6, -1e6, 2e6, 1e6))  # Its origin is at 96° W, 37.5° N.
SMALL = ("ESRI:102003", (-2e4, -1e4, 2e4, 1e4))
LATTICE = (np.indices((4, 4, 4)).reshape(3, -1).T + 0.5) / 4


def write_map(crs, bounds):
    geopandas.GeoDataFrame(geometry=[shapely.box(*bounds)], crs=crs).to_file("in.gpkg")


def properties(name):
    return [each["properties"] for each in json.loads(Path(name).read_bytes())["features"]]


@pytest.mark.parametrize(
    ("land", "sites", "cause"),
    [
        (UTM, "lat,lon\n14.5,45.5\n15.5,45.5", "longitude and latitude are swapped"),
        (UTM, "x,y\n14.5,45.5\n15.5,45.5", "titles should be lon,lat"),
        (UTM, "x,y\n45.5,14.5", "titles should be lat,lon"),
        (UTM, "x,y\n5050000,450000\n5050000,550000", "x and y are swapped"),
        (UTM, "x,y\n450,5050\n550,5050", "multiplied by 1000"),
        (UTM, "x,y\n1480000,16570000", "other units"),
        (EAST, "x,y\n50,30\n49,36", "longitude and latitude are swapped"),
        (CENTRED, "lon,lat\n100,40\n90,35", "longitudes have the wrong sign"),
        (EAST, "lon,lat\n30,-50\n36,-49", "latitudes have the wrong sign"),
        (CENTRED, "x,y\n-100,40\n-90,35", "titles should be lon,lat"),
        (SMALL, "x,y\n-96.1,37.5\n-95.9,37.5", "titles should be lon,lat"),
    ],
)
def test_misplaced_sites_are_refused_with_the_cause(land, sites, cause, refusal):
    write_map(*land)
    Path("in.csv").write_text(sites)
    assert cause in refusal("partition in.gpkg out.gpkg --sites in.csv")


@pytest.mark.parametrize(
    ("land", "sites", "note"),
    [
        (UTM, "x,y\n300000,5050000\n700000,5200000", ""),
        (UTM, "x,y\n500000,5050000\n2000000,5050000", "far outside the domain: 3"),
        (UTM, "x,y\n0,5050000\n1000000,5050000", "far outside the domain: 2, 3"),
        (SMALL, "x,y\n-90000,0\n90000,0", "far outside the domain: 2, 3"),
        (CENTRED, "x,y\n-1500,400\n900,-350", "multiplied by 1000"),
        (EAST, "lon,lat\n18,48\n44,48", ""),
        (EAST, "lon,lat\n31,48\n31.001,48", ""),
    ],
)
def test_sites_outside_or_close_together_are_served(land, sites, note, notes):
    write_map(*land)
    Path("in.csv").write_text(sites)
    said = notes("partition in.gpkg out.gpkg --sites in.csv")
    assert note in said if note else not said
    areas = geopandas.read_file("out.gpkg")["area"]
    assert_allclose(areas[0], areas[1], rtol=1e-5)


@pytest.mark.parametrize(
    ("scale", "line", "cause"),
    [
        (1e3, "cells in.csv out.vtu --box 0,0,0,1,1,1", "multiplied by 0.001"),
        (1e3, "cells in.csv out.vtu --box 0,0,0,1,1,1 --periodic", "span 750 boxes"),
        (1e3, "reconstruct in.csv out.npz --box-size 1", "span 750 boxes"),
        (10, "reconstruct in.csv out.npz --box-size 1", "span 7.5 boxes"),
    ],
)
def test_positions_in_other_units_are_refused(scale, line, cause, refusal):
    np.savetxt("in.csv", scale * LATTICE, delimiter=",", header="x,y,z")
    assert cause in refusal(line)


@pytest.mark.parametrize(
    ("scale", "line", "cause"),
    [
        (1e-3, "cells in.csv out.vtu --box 0,0,0,1,1,1", "multiplied by 1000"),
        (1, "cells in.csv out.vtu --box -999,-999,-999,999,999,999", "huddle at the origin"),
        (1000, "reconstruct in.csv out.npz --box-size 400", "span 1.88 boxes"),
        (250, "reconstruct in.csv out.npz --box-size 500", "span only 0.375 of the box"),
    ],
)
def test_positions_that_are_only_suspect_get_a_note(scale, line, cause, notes):
    np.savetxt("in.csv", scale * LATTICE, delimiter=",", header="x,y,z")
    assert cause in notes(line)


def test_a_stored_box_size_may_be_typed_rounded(run, refusal):
    np.savez("in.npz", positions=148 * LATTICE, box_size=100 / 0.6736)
    assert run("reconstruct in.npz out.npz --box-size 148.46")["particles"] == 64
    assert "has the size 148.456" in refusal("reconstruct in.npz out.npz --box-size 148")


def test_a_few_unwrapped_particles_are_wrapped(notes):
    positions = LATTICE.copy()
    positions[[0, -1], 0] += [-3, 3]
    np.savetxt("in.csv", positions, delimiter=",", header="x,y,z")
    assert "span 6.75 boxes" in notes("cells in.csv out.vtu --box 0,0,0,1,1,1 --periodic")
    assert_allclose(meshio.read("out.vtu").cell_data["mass"][0], 1 / 64)


def test_a_centred_snapshot_keeps_its_ids_and_names_the_rest(notes):
    positions = 100 * LATTICE - 50
    positions[0] += 100
    np.savez("in.npz", positions=positions, ids=np.arange(64)[::-1], velocities=positions)
    assert notes("reconstruct in.npz out.npz --box-size 100").endswith("used: 'velocities'\n")
    with np.load("out.npz") as found:
        assert_allclose(found["displacements"], 0, atol=1e-9)
        assert found["ids"].tolist() == list(range(63, -1, -1))
    Path("in.csv").write_text("halo_id,x,y,z,vx\n007,1,1,1,0\n1e3,3,1,1,0\n")
    assert notes("reconstruct in.csv out.npz --box-size 4").endswith("used: 'vx'\n")
    with np.load("out.npz") as found:
        assert found["halo_id"].tolist() == ["007", "1e3"]


@pytest.mark.parametrize(
    "line",
    [
        "partition in.gpkg out.geojson --sites in.csv",
        "partition in.gpkg out.gpkg --sites in.csv",
        "cells in.csv out.geojson --domain in.gpkg",
        "cells in.csv out.geojson --box 0,0,1000,1000",
    ],
)
def test_other_columns_are_named_and_pass_through_as_text(line, notes):
    write_map(3035, (0, 0, 1000, 1000))
    Path("in.csv").write_text("ID,x,y,capacity,Mass\n007,250,500,1.50,é\nNA,750,500,,b\n", "utf-8")
    assert notes(line).endswith("only copied: 'capacity', 'Mass'\n")
    output = line.split()[2]
    rows = (
        properties(output) if "json" in output else geopandas.read_file(output).to_dict("records")
    )
    found = [[row[name] for name in ("ID", "capacity", "input_Mass")] for row in rows]
    assert found == [["007", "1.50", "é"], ["NA", "", "b"]]
    assert_allclose([row["mass"] for row in rows], 5e5)


def test_lost_columns_and_empty_cells_are_named(notes, refusal):
    Path("in.csv").write_text("name,x,y\na,0.2,0.5\nb,0.7,0.5\nc,0.2,0.5\n")
    first, second = notes("cells in.csv out.ply --box 0,0,1,1").splitlines()
    assert first.endswith("nor copied to this format: 'name'")
    assert second.endswith("cells are empty: 4")
    Path("in.csv").write_text("x,y,volume\n0.2,0.5,1\n0.7,0.5,1\n0.2,0.5,1\n")
    assert "on lines 2 and 4" in refusal("cells in.csv out.ply --box 0,0,1,1")
    Path("in.csv").write_text("x,y,radius\n0.2,0.5,1\n0.7,0.5,-1\n")
    assert "line 3 of in.csv has -1 for radius" in refusal("cells in.csv out.ply --box 0,0,1,1")


def test_features_without_area_are_named_or_refused(notes, refusal):
    road = shapely.LineString([(0, 0), (9, 9)])
    shapes = [
        shapely.box(0, 0, 1, 1),
        None,
        shapely.GeometryCollection([shapely.box(1, 0, 2, 1), road]),
    ]
    fields = {"none": [1, 0, 1], "some": [1, 5, 1], "code": [1, 0, -9999]}
    geopandas.GeoDataFrame(fields, geometry=shapes, crs=4326).to_file("in.gpkg", layer="land")
    line = "partition in.gpkg out.gpkg --parts 2"
    for option in ("", "--mass none"):
        first, second = notes(f"{line} {option}").splitlines()
        assert first.endswith("no area, counted from 0: 1")
        assert second.endswith("left out, counted from 0: 2")
    assert "feature 1 has 5 for some, but no area" in refusal(f"{line} --mass some")
    assert "feature 2 has -9999 for code" in refusal(f"{line} --mass code")
    geopandas.GeoDataFrame(geometry=[road], crs=4326).to_file("in.gpkg", layer="roads")
    assert "--layer" in refusal(line)
    assert "feature 0 of in.gpkg is a LineString" in refusal(f"{line} --layer roads")


def test_sep_and_decimal_reach_every_table(run):
    tracts = shapely.box([0, 1000], 0, [1000, 2000], 1000)
    geopandas.GeoDataFrame({"n": ["1.200", "800"]}, geometry=tracts, crs=3035).to_file("in.gpkg")
    Path("in.csv").write_text("x:y:share:volume\n0:500:1.500:1.500\n2.000:500:500:500\n")
    Path("now.csv").write_text("x:y:z\n1.000:0:0\n2.000:0:0\n")
    Path("a.csv").write_text("id:mass\na:1.000\nb:0\nc:1\n")
    Path("b.csv").write_text("1\n0\n1.000\n")
    Path("sheet.obj").write_text("v 0 0 0\nv 3 0 0\nv 3 4 0\nf 1 2 3\n")
    for line, figure, expected in [
        ("partition in.gpkg out.gpkg --sites in.csv --mass n", "max_mass", 1500),
        ("cells in.csv out.svg --box 0,0,2000,1000", "max_volume", 1.5e6),
        ("reconstruct now.csv out.npz --box-size 4000", "rms_displacement", 500),
        ("w1 a.csv b.csv --mesh sheet.obj", "distance", 5 * 999 / 1001),
    ]:
        assert_allclose(run(f"{line} --sep : --decimal ,")[figure], expected, rtol=1e-3)


def test_vtu_gets_the_columns_that_lose_nothing_as_numbers(notes):
    Path("in.csv").write_text(
        'x;y;grain_id;"φ <""1"">";mass;code;name;serial\n'
        f"0,75;0,5;{2**53 + 1};12,5;3;007;1,10;{10**30}\n"
        "0,25;0,5;-4;1,200;4;8;1,1;1\n",
        "utf-8",
    )
    copied, left_out = notes("cells in.csv out.vtu --box 0,0,1,1").splitlines()
    assert copied.endswith("""only copied: 'φ <"1">', 'mass'""")
    assert left_out.endswith("to this format: 'code', 'name', 'serial'")
    found = {name: block.tolist() for name, (block,) in meshio.read("out.vtu").cell_data.items()}
    assert found["cell"] == [0, 1]
    assert found["grain_id"] == [2**53 + 1, -4]
    assert found['φ <"1">'] == [12.5, 1.2]
    assert (found["input_mass"], found["mass"]) == ([3, 4], [0.5, 0.5])
