import json

import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from geomot.cli.commands import app


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.fixture
def run():
    """Run a command line, check its picture if one is asked for, and return its figures."""

    def run(line, plot=False):
        result = CliRunner().invoke(app, [*line.split(), "--json", *["--plot", "plot.png"] * plot])
        assert result.exit_code == 0, result.output
        if plot:
            with Image.open("plot.png") as picture:
                assert np.asarray(picture.convert("L")).std() > 1
        return json.loads(result.stdout)

    return run


@pytest.fixture
def notes():
    """Run a command line that must succeed, and return what it says on stderr."""

    def notes(line):
        result = CliRunner().invoke(app, line.split())
        assert result.exit_code == 0, result.output
        return result.stderr

    return notes


@pytest.fixture
def refusal():
    """Run a command line that must fail, and return its one line."""

    def refusal(line):
        result = CliRunner().invoke(app, line.split())
        assert (result.exit_code, result.stderr.count("\n")) == (1, 1), result.output
        return result.stderr

    return refusal
