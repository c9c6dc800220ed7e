import subprocess
import sys

import geomot as gm

HEAVY = {
    "cvxpy",
    "geopandas",
    "manifold3d",
    "matplotlib",
    "meshio",
    "ot",
    "pandas",
    "PIL",
    "shapely",
    "trimesh",
    "typer",
}


def test_a_solve_in_a_box_loads_no_plotting_or_mesh_library():
    script = """if True:
        import sys, geomot as gm
        gm.transport(gm.Box([0, 0], [1, 1]), [[0, 0], [1, 0]])
        print(*sys.modules)
    """
    assert not HEAVY & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )


def test_every_public_name_resolves_and_has_a_docstring():
    assert all(getattr(gm, name).__doc__ for name in gm.__all__)
