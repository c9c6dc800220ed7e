import re
from pathlib import Path

import pytest
from sample_files import write_samples

from geomot.cli.commands import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
LINES = [
    line for page in PAGES for line in re.findall(r"^geomot (.*)", page.read_text("utf-8"), re.M)
]


@pytest.mark.native_speed
@pytest.mark.parametrize("line", LINES)
def test_each_command_of_the_manual_runs(line, run):
    write_samples()
    assert run(line)


def test_the_manual_shows_every_command():
    assert {line.split()[0] for line in LINES} == {
        each.callback.__name__ for each in app.registered_commands
    }
