"""Every command, as `calls` lists the functions. Times include starting Python and the files."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import geopandas
import numpy as np
from calls import Row, mock
from inputs import clouds, ring, spiral, tracts
from PIL import Image


def command(line: str) -> Callable[[], Any]:
    arguments = [sys.executable, "-m", "geomot", *line.split()]
    return partial(subprocess.run, arguments, check=True, capture_output=True)


def write_image(name: str, n: int) -> None:
    Image.fromarray(np.uint8(255 * clouds(n))).save(name)


def remesh(n: int) -> Callable[[], Any]:
    ring(n).export("in.stl")
    return command(f"remesh in.stl out.ply --vertices {n // 2}")


def partition(n: int) -> Callable[[], Any]:
    polygons, people = tracts(n)
    layer = geopandas.GeoDataFrame({"people": people}, geometry=polygons, crs=4326)
    layer.to_file("in.gpkg")
    return command(f"partition in.gpkg out.geojson --parts {n // 20} --mass people")


def stipple(n: int) -> Callable[[], Any]:
    write_image("in.png", 50 * n)
    return command(f"stipple in.png out.svg --points {n}")


def cells(n: int) -> Callable[[], Any]:
    table = np.c_[spiral(n, 3), 1 + np.arange(n) % 5]
    np.savetxt("in.csv", table, delimiter=",", header="x,y,z,volume", comments="")
    return command("cells in.csv out.vtu --box 0,0,0,1,1,1")


def w1(n: int) -> Callable[[], Any]:
    write_image("a.png", n)
    write_image("b.png", n)
    return command("w1 a.png b.png")


def reconstruct(n: int) -> Callable[[], Any]:
    np.savetxt("in.csv", mock(n).positions, delimiter=",", header="x,y,z", comments="")
    return command("reconstruct in.csv out.npz --box-size 200")


COMMANDS: dict[str, Row] = {
    "geomot remesh": (500, 100_000, remesh),
    "geomot partition": (100, 20_000, partition),
    "geomot stipple": (500, 50_000, stipple),
    "geomot cells": (500, 20_000, cells),
    "geomot w1": (1000, 250_000, w1),
    "geomot reconstruct": (1000, 125_000, reconstruct),
}
