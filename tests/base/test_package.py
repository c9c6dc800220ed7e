import subprocess
import sys

import pytest

import geomot as gm

EXTRAS = {"astropy", "cvxpy", "geopandas", "h5py", "pyogrio", "pyproj"}
SOLVERS = {"pymetis"}
READERS = {"manifold3d", "meshio", "pandas", "tifffile", "trimesh"}
BOX_SOLVE = "result = gm.transport(gm.Box([0, 0], [1, 1]), [[0, 0], [1, 0]])"
# Importing a name that is None in sys.modules fails as if it were not installed.
WITHOUT_EXTRAS = f"sys.modules.update(dict.fromkeys({EXTRAS}))"


def run_python(*lines, cwd=None):
    script = "\n".join(["import sys, geomot as gm", *lines])
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=cwd)


def modules_loaded_by(*lines):
    done = run_python(*lines, "print(*sys.modules)")
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split())


def command(line):
    return f"from geomot.cli.commands import app; app({line.split()}, standalone_mode=False)"


def test_a_solve_in_a_box_loads_no_plotting_or_mesh_library():
    unwanted = EXTRAS | SOLVERS | READERS | {"matplotlib", "PIL", "shapely", "typer"}
    assert not unwanted & modules_loaded_by(BOX_SOLVE)


def test_a_plot_loads_no_other_solver():
    loaded = modules_loaded_by(
        "import matplotlib; matplotlib.use('Agg')",
        BOX_SOLVE,
        "gm.plot.cells(result), gm.plot.convergence(result), gm.plot.patches, gm.plot.mesh",
    )
    assert "matplotlib.pyplot" in loaded
    assert not (EXTRAS | SOLVERS | READERS) & loaded


def test_exact_plans_and_flows_need_no_peer():
    loaded = modules_loaded_by(
        "gm.discrete.solve(cost_matrix=[[0, 1], [2, 1]]), gm.discrete.solve([[0, 1]], [[2, 1]])",
        "gm.wasserstein1(gm.Graph([[0, 1]], lengths=[1]), [1, 0], [0, 1])",
    )
    assert not {"ot", "pylmcf"} & loaded


def test_help_loads_neither_numpy_nor_the_kernels():
    loaded = modules_loaded_by(command("--help"), command("cells --help"))
    assert "typer" in loaded
    assert not {"numpy", "geomot._core"} & loaded


def test_every_public_name_resolves_and_has_a_docstring():
    assert all(getattr(gm, name).__doc__ for name in gm.__all__)


@pytest.mark.parametrize(
    ("line", "start", "extra"),
    [
        ("gm.read_map('in.geojson')", "ModuleNotFoundError: a map needs", "geo"),
        (command("partition in.geojson out.gpkg --parts 2"), "Error: a map needs", "geo"),
        (command("cells in.csv out.svg --domain in.geojson"), "Error: a map needs", "geo"),
        ("gm.variants", "ModuleNotFoundError: geomot.variants needs cvxpy", "variants"),
        (command("reconstruct in.fits out.npz"), "Error: a FITS file needs", "cosmology"),
        (command("reconstruct in.csv out.h5"), "Error: a FITS or HDF5 file needs", "cosmology"),
    ],
    ids=["read_map", "partition", "cells", "variants", "FITS in", "HDF5 out"],
)
def test_a_missing_extra_is_named_in_one_line(line, start, extra, tmp_path):
    (tmp_path / "in.geojson").touch()
    (tmp_path / "in.fits").touch()
    (tmp_path / "in.csv").write_text("x,y\n0,0\n")
    last = run_python(WITHOUT_EXTRAS, line, cwd=tmp_path).stderr.splitlines()[-1]
    assert last.startswith(start)
    assert last.endswith(f'pip install "geomot[{extra}]"')


def test_named_cells_are_written_as_geojson_without_the_extras(tmp_path):
    (tmp_path / "in.csv").write_text("name,x,y\n007,0.2,0.5\nb,0.7,0.5\n")
    line = command("cells in.csv out.geojson --box 0,0,1,1")
    done = run_python(WITHOUT_EXTRAS, "assert gm.read_map.__doc__", line, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert '"name": "007"' in (tmp_path / "out.geojson").read_text()
