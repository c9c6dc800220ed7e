"""The snippets of the manual run in a folder that holds the files they name."""

from pathlib import Path

import pytest
from sample_files import write_samples


@pytest.fixture(autouse=True)
def _among_samples(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    write_samples()
