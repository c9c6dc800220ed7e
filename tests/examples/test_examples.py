import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))


@pytest.mark.native_speed
@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_draws_a_picture(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    plt.close("all")
    with Image.open(tmp_path / "out" / f"{script.stem}.png") as picture:
        assert np.asarray(picture.convert("L")).std() > 10
