from pathlib import Path

import h5py
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from numpy.testing import assert_allclose

import geomot as gm

RNG = np.random.default_rng(0)
SKY, RANDOM_SKY = np.split(RNG.uniform([-15, 0, 0.1], [15, 30, 0.15], (660, 3)), [60])
WEIGHTS = RNG.uniform(0.5, 2, 60)
PARTICLES = RNG.uniform(0, 50, (64, 3))
SURVEY = "--bias 2 --growth-rate 0.7 --omega-m 0.3"


@pytest.fixture(autouse=True)
def coarse_meshes(monkeypatch):
    monkeypatch.setattr("geomot.cosmology.initial.MOST_REFINEMENT", 1)


def cartesian(*sky):
    return gm.cosmology.sky_to_cartesian(*sky, omega_m=0.3)


def save(path, **columns):
    if path == "groups.h5":
        with h5py.File(path, "w") as file:
            for title, values in columns.items():
                file[f"tracers/{title}"] = values
    else:
        Table(columns).write(path, **({"path": "tracers"} if path.endswith("5") else {}))


def save_survey(data="in.fits", randoms="randoms.fits", **columns):
    save(data, RA=SKY[:, 0], DEC=SKY[:, 1], Z=SKY[:, 2], **columns)
    save(randoms, **dict(zip(["RA", "DEC", "Z"], RANDOM_SKY.T, strict=True)), TILE=np.arange(600))


def save_snapshot(path, n_files=1, **types):
    with h5py.File(path, "w") as file:
        header = {"BoxSize": 50.0, "MassTable": [0, 3.0, 0, 0], "NumFilesPerSnapshot": n_files}
        file.create_group("Header").attrs.update(header)
        for kind, columns in types.items():
            for title, values in columns.items():
                file[f"{kind}/{title}"] = values


@pytest.mark.parametrize(
    ("data", "output"),
    [
        ("in.fits", "out.hdf5"),
        ("in.h5", "out.fits"),
        ("groups.h5", "out.fits"),
        ("in.csv", "out.h5"),
    ],
)
def test_a_survey_goes_from_catalogue_to_catalogue(data, output, run):
    names = np.array([f"J{k:03}" for k in range(60)], dtype=bytes)
    save_survey(data, WEIGHT=WEIGHTS, NAME=names)
    run(f"reconstruct {data} {output} --randoms randoms.fits {SURVEY}", plot=data == "in.fits")

    positions, randoms = cartesian(*SKY.T), cartesian(*RANDOM_SKY.T)
    options = {"bias": 2, "growth_rate": 0.7, "line_of_sight": "radial"}
    past = gm.cosmology.reconstruct(positions, WEIGHTS, randoms=randoms, **options)
    for stem, points, sky in (("out", positions, SKY), ("out_randoms", randoms, RANDOM_SKY)):
        table = Table.read(Path(output).with_stem(stem))
        table.rename_columns(table.colnames, [title.lower() for title in table.colnames])
        expected = past.shift(points, -1)
        assert_allclose(cartesian(table["ra"], table["dec"], table["z"]), expected, atol=1e-6)
        assert_allclose(np.transpose([table[f"comoving_{x}"] for x in "xyz"]), expected, atol=1e-6)
        assert_allclose(table["input_z"], sky[:, 2])
        assert table.meta["BIAS"] == 2
    assert table["tile"].tolist() == list(range(600))
    assert (Table.read(output)["NAME"] == names).all()

    if output.endswith("fits"):
        image, header = fits.getdata("out_field.fits", header=True)
        field = image.T
        origin = WCS(header).wcs_pix2world([[-0.5] * 3], 0)[0]
    else:
        with h5py.File(Path(output).with_stem("out_field")) as file:
            field, origin = file["linear_density"][()], file["linear_density"].attrs["origin"]
    assert_allclose(field, past.linear_density(field.shape), atol=1e-6)
    assert_allclose(origin, past.frame.origin)


def test_a_snapshot_in_two_files_has_masses_from_its_header_and_its_gas(run, notes, refusal):
    ids = 2**60 + np.arange(64, dtype=np.uint64)
    gas = {"Coordinates": PARTICLES[:20], "ParticleIDs": ids[:20], "Masses": WEIGHTS[:20]}
    dark = [
        {"Coordinates": PARTICLES[a:b], "ParticleIDs": ids[a:b]} for a, b in ((20, 40), (40, 64))
    ]
    save_snapshot("snap.0.hdf5", 2, PartType0=gas | {"Density": np.ones(20)}, PartType1=dark[0])
    assert "snap.1.hdf5 is missing" in refusal("reconstruct snap.0.hdf5 out.fits")
    save_snapshot("snap.1.hdf5", 2, PartType1=dark[1])
    assert "part of the input" in refusal("reconstruct snap.0.hdf5 snap.1.hdf5")
    line = "reconstruct snap.0.hdf5 out.fits --growth-rate 0.5 --line-of-sight y --checkpoint run"
    assert "not used: 'Density'" in notes(line)

    masses = np.r_[WEIGHTS[:20], np.full(44, 3)]
    options = {"boxsize": 50, "growth_rate": 0.5, "line_of_sight": 1, "checkpoint": "run"}
    past = gm.cosmology.reconstruct(PARTICLES, masses, **options)
    assert past.transport.n_iter == 0
    table = Table.read("out.fits")
    assert_allclose(table["Coordinates"], past.shift(PARTICLES, -1), atol=1e-9)
    assert (table["ParticleIDs"] == ids).all()
    randoms = Table.read("out_randoms.fits")
    assert_allclose(randoms["Coordinates"], past.shift(randoms["input_Coordinates"], -1), atol=1e-9)
    assert len(randoms) == 640


def test_named_columns_and_weights_are_used_and_other_weights_are_pointed_out(notes):
    x, y, z = PARTICLES[:60].T
    save("in.fits", PX=x, PY=y, PZ=z, WEIGHT_A=WEIGHTS, WEIGHT_B=WEIGHTS[::-1])
    line = "reconstruct in.fits out.npz --box-size 50 --columns px,py,pz"
    assert "--weights names them: 'WEIGHT_A', 'WEIGHT_B'" in notes(line)
    assert not notes(f"{line} --weights weight_a,weight_b")
    past = gm.cosmology.reconstruct(PARTICLES[:60], WEIGHTS * WEIGHTS[::-1], boxsize=50)
    with np.load("out.npz") as found:
        assert_allclose(found["shifted_positions"], past.shift(PARTICLES[:60], -1), atol=1e-9)


@pytest.mark.parametrize("suffix", ["fits", "h5"])
def test_a_second_run_writes_the_same_bytes_and_text_stays_text(suffix, run):
    Path("in.csv").write_text("name,x,y,z\n007,1,1,1\nMüller,3,1,1\n", encoding="utf-8")
    contents = []
    for _ in range(2):
        run(f"reconstruct in.csv out.{suffix} --box-size 4")
        contents.append([path.read_bytes() for path in sorted(Path().glob("out*"))])
    assert contents[0] == contents[1]
    assert Table.read(f"out.{suffix}")["name"].tolist() == ["007", "Müller"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "give --randoms"),
        ("--randoms randoms.fits --box-size 100", "no --box-size"),
        ("--randoms randoms.fits --weights W", "has no column W, only RA, DEC, Z, BAD"),
        ("--randoms randoms.fits --weights bad", "in in.fits, BAD[7] is nan"),
        ("--randoms randoms.fits --columns RA,DEC", "name three columns"),
        ("--randoms randoms.fits --line-of-sight w", "--line-of-sight is 'w'"),
        ("--randoms randoms.fits --observer 1,2", "give three numbers"),
        ("--randoms randoms.fits --checkpoint in.fits", "already an input"),
        ("--randoms cut.fits", "cut.fits cannot be read"),
        ("--randoms two.h5", "holds the catalogues /data and /randoms"),
        ("--randoms cases.h5", "has both Z and z"),
        ("--randoms randoms.fits --growth-rate 70", "growth_rate / bias is 70"),
        ("--randoms other.fits", "other.fits has A; it needs RA, DEC and Z"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(options, message, refusal):
    save_survey(BAD=np.where(np.arange(60) == 7, np.nan, 1))
    save("other.fits", A=[1.0])
    save("cases.h5", X=[1.0], Y=[1.0], Z=[1.0], z=[0.1])
    with h5py.File("two.h5", "w") as file:
        file["data/Position"] = file["randoms/Position"] = PARTICLES
    Path("cut.fits").write_bytes(Path("randoms.fits").read_bytes()[:9000])
    assert message in refusal(f"reconstruct in.fits out.fits {options}")
    assert not [*Path().glob("out*")]
