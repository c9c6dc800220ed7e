"""The command `remesh`: its options, its crossings, and many files at once."""

import dataclasses
import functools
import json
import re
from pathlib import Path

import meshio
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from textured import card, sheet
from typer.testing import CliRunner

import geomot as gm
from geomot.cli import remesh_file
from geomot.cli.commands import app

pytestmark = pytest.mark.native_speed


def invoke(line):
    return CliRunner().invoke(app, line.split())


def test_the_figures_and_the_largest_distance(run):
    """The vertices lie on the unit sphere, so the faces' planes tell how far they sag."""
    trimesh.creation.icosphere(5).export("a.ply")
    figures = run("remesh a.ply b.ply --vertices 200")
    assert list(figures) == [
        "vertices",
        "min_angle",
        "rms_distance",
        "crossings",
        "max_distance",
        "converged",
    ]
    assert figures["converged"] is True
    new = trimesh.load_mesh("b.ply")
    sag = 1 - (new.triangles_center * new.face_normals).sum(axis=1).min()
    assert (figures["vertices"], len(new.vertices)) == (200, 200)
    assert_allclose(figures["max_distance"], sag, rtol=0.05)
    assert (
        run("remesh a.ply b.ply --vertices 200 --fit")["rms_distance"]
        < 0.8 * figures["rms_distance"]
    )


def test_edge_length_and_crease_angle(run):
    """The facets bend by 15°. With all of them kept, the volume is exact."""
    rod = trimesh.creation.cylinder(1, 2, sections=24)
    rod.export("a.stl")
    count = run("remesh a.stl b.ply --edge-length 0.14 --crease-angle 10")["vertices"]
    new = trimesh.load_mesh("b.ply")
    assert len(new.vertices) == count
    assert_allclose(np.median(new.edges_unique_length), 0.14, rtol=0.2)
    assert_allclose(new.volume, rod.volume, rtol=1e-6)


def test_adaptivity(run):
    trimesh.creation.icosphere(4).apply_scale([3, 1, 1]).export("a.ply")
    counts = []
    for adaptivity in 0, 1:
        run(f"remesh a.ply b.ply --vertices 1000 --adaptivity {adaptivity}")
        counts.append((abs(trimesh.load_mesh("b.ply").vertices[:, 0]) > 2.5).sum())
    assert counts[1] > 1.2 * counts[0]


def test_max_distance(run):
    trimesh.creation.icosphere(4).export("a.ply")
    figures = run("remesh a.ply b.ply --max-distance 0.02")
    assert 0.005 < figures["max_distance"] <= 0.02


def test_no_weld(run):
    cube = trimesh.creation.box()
    (cube + cube.copy().apply_translation([1, 0, 0])).export("a.ply")
    run("remesh a.ply b.ply --vertices 200 --no-weld")
    bodies = trimesh.load_mesh("b.ply", process=False).split()
    assert_allclose([body.volume for body in bodies], [1, 1])


def test_only_label(run):
    mesh = sheet()
    labels = np.where(mesh.triangles_center[:, 0] < 0.5, 3, 8)
    meshio.write("a.vtu", meshio.Mesh(mesh.vertices, {"triangle": mesh.faces}, {}, {"a": [labels]}))
    run("remesh a.vtu b.vtu --vertices 200 --only-label 8")
    new = meshio.read("b.vtu")
    middles = new.points[new.cells[0].data[new.cell_data["a"][0] == 3]].mean(axis=1)
    wanted = mesh.triangles_center[labels == 3]
    assert_allclose(np.unique(middles.round(9), axis=0), np.unique(wanted.round(9), axis=0))
    assert len(new.points) == 200


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("", 2, "give --vertices, --edge-length or --max-distance"),
        ("--vertices 50 --edge-length 1", 2, "give one of them"),
        ("--max-distance -1", 1, "--max-distance is -1"),
        ("--vertices 50 --adaptivity 2", 1, "--adaptivity is 2"),
        ("--vertices 3", 1, "--vertices is 3"),
        ("--vertices 50 --no-weld", 1, "every triangle on its own"),
        ("--vertices 50 --only-label 1", 1, "have no labels"),
        ("--vertices 50 --labels part", 1, "--labels is 'part'"),
    ],
)
def test_bad_options_are_named_as_options(options, status, message):
    trimesh.creation.box().export("a.stl")
    done = invoke(f"remesh a.stl b.ply {options}")
    assert (done.exit_code, done.stderr.count("\n")) == (status, 1)
    assert message in done.stderr
    assert not Path("b.ply").exists()


def test_new_crossings_fail_with_a_count_that_works(run, refusal, notes):
    """With 30 vertices, faces sag by over ten times the thickness of this wall."""
    outer = trimesh.creation.icosphere(3)
    inner = trimesh.Trimesh(0.992 * outer.vertices, outer.faces[:, ::-1])
    (outer + inner.apply_transform(trimesh.transformations.euler_matrix(1, 2, 3))).export("a.ply")
    message = refusal("remesh a.ply b.ply --vertices 60")
    assert not Path("b.ply").exists()
    count = re.search(r"--vertices (\d+) works", message)[1]
    assert run(f"remesh a.ply b.ply --vertices {count}")["crossings"] == 0
    assert "through itself" in notes("remesh a.ply c.ply --vertices 60 --allow-crossings")


@pytest.mark.parametrize(("seconds", "last"), [(1000, 160), (0, 20)])
def test_the_search_for_a_count_ends(seconds, last, refusal, monkeypatch):
    remesh = gm.remesh
    monkeypatch.setattr(
        gm,
        "remesh",
        lambda *args, **options: dataclasses.replace(remesh(*args, **options), _new_crossings=1),
    )
    monkeypatch.setattr(remesh_file, "SEARCH_FACTORS", (2, 4, 8))
    monkeypatch.setattr(remesh_file, "SEARCH_RUNS", 0)
    monkeypatch.setattr(remesh_file, "SEARCH_SECONDS", seconds)
    trimesh.creation.box().export("a.stl")
    message = refusal("remesh a.stl b.ply --vertices 20")
    assert f"no count that works was found up to {last}," in message


def test_the_search_for_a_count_starts_with_small_steps(refusal, monkeypatch):
    remesh = gm.remesh

    def crossing_below_30(*args, **options):
        result = remesh(*args, **options)
        return dataclasses.replace(result, _new_crossings=int(len(result.vertices) < 30))

    monkeypatch.setattr(gm, "remesh", crossing_below_30)
    trimesh.creation.box().export("a.stl")
    assert "--vertices 30 works" in refusal("remesh a.stl b.ply --vertices 20")


def test_a_run_that_did_not_converge_says_so(run, monkeypatch):
    trimesh.creation.icosphere(3).export("a.ply")
    line = "remesh a.ply b.ply --vertices 200"
    done = invoke(line)
    assert (done.stdout.endswith(", converged true\n"), done.stderr) == (True, "")
    monkeypatch.setattr(gm, "remesh", functools.partial(gm.remesh, max_iter=2, tol=1e-12))
    done = invoke(line)
    assert done.stdout.endswith(", converged false\n")
    assert "b.ply did not converge" in done.stderr
    assert run(line)["converged"] is False


def test_slivers_of_a_low_count_are_noted(notes):
    """With only its corners, the four long sides of this bar are eight slivers."""
    trimesh.creation.box([1, 1, 20]).export("a.ply")
    assert "67% of the new faces of b.ply are slivers" in notes("remesh a.ply b.ply --vertices 8")
    assert notes("remesh a.ply b.ply --vertices 200") == ""


@pytest.mark.parametrize("suffix", ["stl", "glb"])
def test_the_rounding_of_single_precision(suffix, notes, refusal):
    """Near 5.4e6, numbers of single precision are 0.5 apart."""
    centre = np.array([0, 5.4e6, 0])
    trimesh.creation.icosphere(5, radius=500).apply_translation(centre).export("a.obj")
    said = notes(f"remesh a.obj b.{suffix} --vertices 500")
    assert_allclose(float(re.search(r"moves vertices by up to ([\d.]+)", said)[1]), 0.25, rtol=0.05)
    assert notes("remesh a.obj b.ply --vertices 500") == ""
    assert "write a .ply" in refusal(f"remesh a.obj b.{suffix} --max-distance 0.2")


def test_max_distance_leaves_room_for_rounding(run, monkeypatch):
    bounds = []
    remesh = gm.remesh

    def recorded(*args, **options):
        bounds.append(options["max_distance"])
        return remesh(*args, **options)

    monkeypatch.setattr(gm, "remesh", recorded)
    trimesh.creation.box([500] * 3).apply_translation([3e6, 5.4e6, 0]).export("a.obj")
    for suffix in "stl", "ply":
        run(f"remesh a.obj b.{suffix} --max-distance 1")
    assert_allclose(bounds, [1 - np.hypot(*np.spacing(np.float32([3e6, 5.4e6])) / 2), 1], rtol=1e-6)


@pytest.mark.parametrize("suffix", ["glb", "obj"])
def test_the_lost_back_of_a_card_is_noted(suffix, notes):
    card().export(f"a.{suffix}")
    said = notes(f"remesh a.{suffix} b.glb --vertices 100")
    assert re.search(rf"{len(sheet().faces)} of its faces, dropped as repeats .*--no-weld", said)
    assert trimesh.load_mesh("b.glb").visual.material.doubleSided
    assert "repeats" not in notes(f"remesh a.{suffix} b.glb --vertices 100 --no-weld")
    both = trimesh.load_mesh("b.glb")
    assert_allclose(both.area, card().area, rtol=1e-6)
    assert not both.visual.material.doubleSided


def test_one_bad_file_does_not_lose_the_others():
    trimesh.creation.box([1, 1, 2]).export("a.stl")
    trimesh.creation.box([1, 1, 3]).export("d.obj")
    Path("b.ply").write_text("ply\n")
    done = invoke("remesh a.stl b.ply c.off d.obj out --vertices 50 --json")
    assert done.exit_code == 1
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["input"] for line in lines] == ["a.stl", "d.obj"]
    assert_allclose([trimesh.load_mesh(line["output"]).volume for line in lines], [2, 3], rtol=1e-6)
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.stl", "d.obj"]
    assert re.fullmatch(r"Error: b.ply .*\nError: c.off .*\nError: 2 of 4 .*\n", done.stderr)


def test_a_folder_with_a_suffix_gets_what_single_calls_write(run):
    trimesh.creation.box().export("a.stl")
    run("remesh a.stl one.off --vertices 50")
    run("remesh a.stl out --suffix OFF --vertices 50")
    assert Path("out/a.off").read_bytes() == Path("one.off").read_bytes()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("b.stl a.stl A.obj out --suffix ply", "a.stl and A.obj would both be written"),
        ("A.obj b.stl . --suffix stl", "already an input"),
        ("a.stl A.obj b.stl", "b.stl is not a folder"),
        ("a.stl b.stl c.ply", "c.ply is not a folder"),
        ("a.stl b.stl out --suffix dwg", "--suffix is '.dwg'"),
    ],
)
def test_clashes_are_refused_before_any_work(line, message, refusal):
    for name in "a.stl", "A.obj", "b.stl":
        trimesh.creation.box().export(name)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in refusal(f"remesh {line} --vertices 50")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
