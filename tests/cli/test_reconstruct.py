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
        ("--randoms randoms.fits --growth-rate 70", "growth_rate is 70"),
        ("--randoms randoms.fits --weights Z*abs(Z)", "has no column abs"),
        ("--randoms randoms.fits --weights Z.T", "use only columns, numbers"),
        ("--randoms randoms.fits --weights Z/0", "(Z/0)[0] is inf"),
        ("--randoms randoms.fits --randoms ./randoms.fits", "names a file twice"),
        ("--randoms in.fits", "the same points as positions"),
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


@pytest.mark.parametrize("suffix", ["fits", "csv"])
def test_boss_weights_and_several_files_of_randoms(suffix, notes, refusal):
    fkp = 1 / (1 + 20 * RANDOM_SKY[:, 2])
    pairs = 1 + np.arange(60) % 2
    boss = {"W_FKP": WEIGHTS[::-1], "W_SYS": WEIGHTS, "W_CP": pairs, "W_NOZ": np.full(60, 1.5)}
    save_survey(f"in.{suffix}", **boss)
    for name, rows in (("a", slice(200)), ("b", slice(200, None))):
        sky = dict(zip(["RA", "DEC", "Z"], RANDOM_SKY[rows].T, strict=True))
        save(f"{name}.{suffix}", **sky, W_FKP=fkp[rows], **{f"only_{name}": fkp[rows]})
    line = f"reconstruct in.{suffix} out.fits --randoms a.{suffix} --randoms b.{suffix}"
    line += " --omega-m 0.3 --weights W_FKP,W_SYS*(W_CP+W_NOZ-1)"
    assert "unless --random-weights" in refusal(line)
    assert "left out: 'only_a', 'only_b'" in notes(f"{line} --random-weights W_FKP")

    randoms = cartesian(*RANDOM_SKY.T)
    masses = WEIGHTS[::-1] * WEIGHTS * (pairs + 0.5)
    past = gm.cosmology.reconstruct(cartesian(*SKY.T), masses, randoms=randoms, random_masses=fkp)
    table = Table.read("out_randoms.fits")
    found = np.transpose([table[f"comoving_{x}"] for x in "xyz"])
    assert_allclose(found, past.shift(randoms, -1), atol=1e-6)


def test_a_stray_random_is_named(notes):
    save_survey()
    save("far.fits", RA=[180.0], DEC=[0.0], Z=[3.0])
    line = "reconstruct in.fits out.npz --randoms randoms.fits --randoms far.fits"
    assert "not shifted: randoms[600]" in notes(line)


def test_an_unmoved_lattice_has_no_displacement(run):
    np.save("in.npy", 10.0 * np.indices((4, 4, 4)).reshape(3, -1).T)
    assert run("reconstruct in.npy out.npz --box-size 40")["rms_displacement"] < 1e-6


def test_a_massless_type_is_left_out_and_named(notes):
    types = {"PartType1": PARTICLES[:40], "PartType3": PARTICLES[40:]}
    save_snapshot("snap.hdf5", **{kind: {"Coordinates": x} for kind, x in types.items()})
    assert "PartType3, which has no mass" in notes("reconstruct snap.hdf5 out.fits")
    assert_allclose(Table.read("out.fits")["input_Coordinates"], PARTICLES[:40])


def test_binary_tables_are_limited_by_memory_alone(run, refusal, monkeypatch):
    save_survey()
    save_survey("in.csv", "randoms.h5")
    monkeypatch.setattr("geomot._io.reading.MOST_BYTES", 1000)
    assert run("reconstruct in.fits out.npz --randoms randoms.h5")["particles"] == 60
    assert "over the limit" in refusal("reconstruct in.csv out.npz --randoms randoms.h5")
    monkeypatch.setattr("geomot._io.catalogues.COPIES", 1e12)
    assert "GB of memory" in refusal("reconstruct in.fits out.npz --randoms randoms.h5")
