import numpy as np
import pytest
from numpy.testing import assert_array_equal

import geomot as gm
from geomot._io.catalogues import read_catalogue
from geomot._io.columns import MASSES, is_id
from geomot._io.snapshots import read_field


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        path = tmp_path / "in.csv"
        path.write_bytes(text.encode())
        return path

    return saved


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x,y\n1.5,2\n-3,4000\n", {}),
        ("\ufeffSites, May\r\n\r\n X ;Y;Note\r\n1,5;2;a.b\r\n;;\r\n-3;4000;\r\n", {}),
        ("y\tx\n2\t1,5\n\n4e3\t-3", {}),
        ('A 5" survey\rx (m)|y [m]|\r1.5|2|\r-3|4000|\r', {}),
        ('name, x, y\n"a, b", "1.5", 2\nc, \N{MINUS SIGN}3, +4000', {}),
        ("# x,y\n1.5,2\n-3,4'000\n", {}),
        ("#,x,y\n1,1.5,2\n2,-3,4\N{NO-BREAK SPACE}000\n", {}),
        ('x,y\n1.5,2\n-3,"4,000"\n', {"decimal": "."}),
        ("x;y\n1,500;2\n-3;4.000,0\n", {"decimal": ","}),
        ("x;y\n1.500;2\n-3;4,000\n", {"decimal": "."}),
        ("x [\u00b5m],y [\u03bcm],z [UM],radius [microns]\n1.5,2,0,1\n-3,4000,0,1", {}),
        ('x,y,address\n1.5,2,"1 Elm St\nSalem, OR, 97301"\n-3,4000,', {}),
        pytest.param(f'x,y,WKT\n1.5,2,"{"1 2," * 40_000}"\n-3,4000,', {}, id="long cell"),
        ("x:y\n1.5:2\n-3:4000\n", {"sep": ":"}),
        ("# x y\n 1.5    2\n-3\t4000 \n", {"sep": "space"}),
    ],
)
def test_tables_as_people_save_them(text, options, saved):
    table = gm.read_table(saved(text), **options)
    assert_array_equal(table[["x", "y"]], [[1.5, 2], [-3, 4000]])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('x,y\n1,2\n"1,500",2', {}, "line 3 has '1,500', which is ambiguous"),
        ("x;y\n1;1.200\n2;800", {}, "line 2 has '1.200', which is ambiguous"),
        ("x;y\n1.125;2\n1.250;3", {"decimal": "x"}, "decimal is 'x'"),
        ("x;y\n0.5;1,5", {}, "line 2 has '1,5', which is ambiguous"),
        ("x;y\n0.5;1,5", {"decimal": "."}, "line 2 has '1,5' for y"),
        ("x;y\n0.500;1", {"decimal": ","}, "line 2 has '0.500' for x"),
        ("Title\n\nx,y\n1,2\n3", {}, "line 5 has '' for y"),
        ("x,y\n1,inf", {}, "line 2 has 'inf' for y"),
        ("x,y\n1,2\0\0\0", {}, "zero bytes"),
        ("id,x,y,share\na,1,2,3\nb,2,1,4\nTOTAL:,,,7", {}, "line 4 is a row of totals"),
        ("id;x;y\na;1,5;2\nb;2;1\nSum;3,5;3", {}, "line 4 is a row of totals"),
        ("x,y,lon\n1,2,3", {}, "more than one column for x"),
        ("x [mm],y [mm],radius [µm]\n1,2,3", {}, "in one unit"),
        ("X [MM],Y [MM],RADIUS [UM]\n1,2,3", {}, "in one unit"),
        ("x (millimetres),y,radius [micron]\n1,2,3", {}, "in one unit"),
        ("x,y\n.1,.2\n.3,.4\nx,y,radius\n.5,.6,.1", {}, "line 4"),
        ("x,y\n1,2\n\nx;y;z\n5;6;1", {}, "line 4"),
        ("id,x,y,share\na,1,2,3\nb,2,1,4\nTotal (all),0,0,7", {}, "line 4 is a row of totals"),
        ("id,x,y,share\na,1,2,3\nb,3,4,5\nc,2,1,5\n合計,6,7,13", {}, "line 5 is a row of totals"),
        ("x,y\n1,2\n3,4\n2,1\n5,5\n11,12", {}, "line 6 is a row of totals"),
        ('id\tx\ty\n"Big Al\t1\t2\nPipe 3"\t3\t4\nc\t5\t6', {}, "line 2 opens a quote"),
        ('x,y,id\n5,6,c\n1,2,"Big Al\n3,4,Pipe 3"', {}, "line 3 opens a quote"),
        ("x,y\n,\n", {}, "no rows"),
        ("1,2\n3,4", {}, "no header row names x and y"),
        ("x,y\n1,2", {"sep": ";"}, "no header row"),
        ("x,y\n1,2", {"sep": ",,"}, "one character"),
    ],
)
def test_doubtful_tables_are_refused(text, options, message, saved):
    with pytest.raises(ValueError, match=message):
        gm.read_table(saved(text), **options)


def test_other_columns_stay_text_under_distinct_titles(saved):
    table = gm.read_table(saved("Sites\n,ID,Latitude,LNG,ID,Radii,\n0,007,1,2,NA,3,\n"))
    assert table.to_dict("index") == {
        3: {"column_1": "0", "ID": "007", "lat": 1, "lon": 2, "ID_5": "NA", "radius": 3}
    }


@pytest.mark.parametrize(
    "rows", ["0,0 1,0 0,1 1,1", "1,2 2,1 3,3", "1,1 -1,1 1,-1 -1,-1 0,0", "2,2 -1,1 1,-1 -1,-1 1,1"]
)
def test_a_last_row_that_adds_up_by_chance_is_a_site(rows, saved):
    assert len(gm.read_table(saved("\n".join(["x,y", *rows.split()])))) == len(rows.split())


def test_zeros_beside_three_decimals_are_no_sign_of_grouping(saved):
    assert read_field(saved("1.125\n0\n0\n"))[0].tolist() == [1.125, 0, 0]


def test_every_digit_is_kept(saved):
    points = np.random.default_rng(0).normal(size=(200, 2)) * [1e-9, 1e9]
    text = "x,y\n" + "".join(f"{x!r},{y!r}\n" for x, y in points.tolist())
    assert_array_equal(gm.read_table(saved(text)), points)


@pytest.mark.parametrize(
    ("text", "unused"),
    [
        ("1.5\n2\n", []),
        ("\ufeff1,5\r\n\r\n2", []),
        ('"1,5"\n"2"\n', []),
        ("mass\n1,5\n2\n", []),
        ("2024\nid;Mass\n0;1,5\n1;2\n", ["id"]),
        ("Mass (by vertex)\nmass (kg),id\n1.5,0\n2,1\n", ["id"]),
    ],
)
def test_fields(text, unused, saved):
    masses, rest = read_field(saved(text))
    assert (masses.tolist(), rest) == ([1.5, 2], unused)


@pytest.mark.parametrize("header", ["", "mass\n"])
def test_a_single_column_says_nothing_of_its_decimal_mark(header, saved):
    path = saved(f"{header}800\n1,200\n")
    with pytest.raises(ValueError, match=f"line {2 + bool(header)} has '1,200', which is ambig"):
        read_field(path)
    assert read_field(path, decimal=".")[0].tolist() == [800, 1200]
    assert read_field(path, decimal=",")[0].tolist() == [800, 1.2]


def test_an_archive_is_sorted_into_particles_ids_and_the_rest(tmp_path):
    path = tmp_path / "in.npz"
    pickled = np.array(["a"], dtype=object)
    np.savez(path, Positions=[[1, 2, 3]], ParticleIDs=[2**62], grid=[0], names=pickled)
    found = read_catalogue(path)
    assert (found.coordinates(None, in_box=True).titles, found.find(*MASSES)) == (
        ("Positions",),
        None,
    )
    assert [*filter(is_id, found.arrays)] == ["ParticleIDs"]
    assert (found.arrays["ParticleIDs"], found.unused) == (2**62, ["names"])
    np.savez(path, positions=[[1, 2, 3]], mass=[1], masses=[2])
    with pytest.raises(ValueError, match="both mass and masses"):
        read_catalogue(path).find(*MASSES)
