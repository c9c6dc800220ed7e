"""Each output has the same bytes on every run."""

import re
import time
from datetime import date
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely
from PIL import Image

pytestmark = pytest.mark.native_speed


@pytest.mark.parametrize(
    "line",
    [
        "partition in.gpkg out.gpkg --parts 3 --plot out.svg",
        "partition in.gpkg out.geojson --sites in.csv --plot out.pdf",
        "cells in.csv out.vtu --box 0,0,9,9",
        "cells in.csv out.geojson --domain in.gpkg",
        "stipple in.png out.svg --points 9",
        "stipple in.png out.pdf --points 9 --plot out.png",
        "reconstruct in.npy out.npz --box-size 4 --plot out.svg",
    ],
)
def test_a_second_run_writes_the_same_bytes_and_no_date(line, run, monkeypatch):
    geopandas.GeoDataFrame(geometry=[shapely.box(0, 0, 9, 9)], crs=3035).to_file("in.gpkg")
    Path("in.csv").write_text("id,x,y\na,1,2\nb,7,5\n")
    Image.fromarray(np.uint8(255 * np.eye(8))).save("in.png")
    np.save("in.npy", [[1, 1, 1], [3, 1, 1]])
    outputs = [Path(word) for word in line.split() if word.startswith("out.")]
    run(line)
    first = [path.read_bytes() for path in outputs]
    tomorrow = time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    run(line)
    assert [path.read_bytes() for path in outputs] == first
    this_month = date.today().strftime("%Y-?%m").encode()
    assert not any(re.search(rb"(?<![\d.])" + this_month, content) for content in first)
