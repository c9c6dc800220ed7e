import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest
import trimesh
from PIL import Image
from sample_files import write_samples

from geomot._base.resources import thread_limit
from geomot.cli.commands import app
from geomot.cli.jobs import Job
from geomot.cli.thread_pools import THREAD_VARIABLES

# Each command, and the solver that it calls.
LINES = {
    "partition tracts.gpkg out/a.gpkg --parts 3": "geomot.quantize",
    "cells grains.csv out/a.vtu --domain part.stl": "geomot.transport",
    "stipple portrait.jpg out/a.csv --points 20": "geomot.quantize",
    "remesh part.stl out/a.ply --vertices 100": "geomot.remesh",
    "w1 top.txt bottom.txt --mesh part.ply --plot out/a.png": "geomot.wasserstein1",
    "reconstruct snapshot.npz out/a.npz --box-size 250": "geomot.cosmology.reconstruct",
}


@pytest.fixture(autouse=True)
def samples(folder):
    write_samples()
    Path("out").mkdir()


def test_every_command_is_tried_here():
    commands = {each.callback.__name__ for each in app.registered_commands}
    assert {line.split()[0] for line in LINES} == commands


@pytest.mark.native_speed
@pytest.mark.parametrize("line", LINES)
def test_workers_holds_to_the_end_of_a_command_and_no_longer(line, run, monkeypatch):
    limits = []
    finish = Job.finish

    def noting_the_limit(*args, **figures):
        limits.append(thread_limit())
        finish(*args, **figures)

    monkeypatch.setattr(Job, "finish", noting_the_limit)
    before = [os.environ.get(name) for name in THREAD_VARIABLES]
    run(f"{line} --workers 3")
    assert limits == [3]
    assert [os.environ.get(name) for name in THREAD_VARIABLES] == before


@pytest.mark.native_speed
@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep helper threads")
@pytest.mark.parametrize(
    "line",
    [
        "w1 before.png after.png",
        "cells site.csv a.ply --domain ball.ply",
        "stipple a.avif a.csv --points 5",
    ],
    ids=["BLAS", "Manifold", "AVIF"],
)
def test_one_worker_leaves_other_threads_no_work(line):
    trimesh.creation.icosphere(5).export("ball.ply")
    Path("site.csv").write_text("x,y,z\n0,0,0\n0.5,0,0\n")
    Image.radial_gradient("L").resize((1000, 1000)).save("a.avif", speed=10)
    script = f"""if True:
        import os, time
        from geomot.cli.commands import app
        usable = os.sched_getaffinity(0)
        app("{line} --workers 1".split(), standalone_mode=False)
        assert os.sched_getaffinity(0) == usable
        print(time.process_time() - time.thread_time())
    """
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, "4")
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert float(printed.splitlines()[-1]) < 1e-4  # The two clocks are read a moment apart.


@pytest.mark.parametrize(("line", "solver"), LINES.items())
def test_a_read_only_folder_is_found_before_the_solve(line, solver, refusal, monkeypatch):
    make_folder = os.mkdir

    def read_only_mkdir(path, *args, **kwargs):
        if Path(path).parent == Path("out").resolve():
            raise OSError(errno.EROFS, "Read-only file system")
        make_folder(path, *args, **kwargs)

    monkeypatch.setattr(os, "mkdir", read_only_mkdir)
    monkeypatch.setattr(solver, lambda *_, **__: pytest.fail("the solve has started"))
    assert "cannot be written (Read-only file system)" in refusal(line)
