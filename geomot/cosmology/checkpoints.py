"""The weights of an unfinished solve, as an .npz file of `version`, `digest` and `weights`."""

import hashlib
import os
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from geomot._base.arrays import Floats
from geomot._base.files import replacing

VERSION = 1


class Checkpoint:
    """A file that belongs to one problem, which is told by the SHA-256 of its numbers."""

    def __init__(self, path: str | os.PathLike[str], *problem: Any) -> None:
        self.path = Path(path)
        digest = hashlib.sha256()
        for part in problem:
            numbers = np.ascontiguousarray(part, dtype="<f8")
            digest.update(repr(numbers.shape).encode())
            digest.update(numbers.data)
        self.digest = digest.hexdigest()

    def load(self, count: int) -> Floats | None:
        """Return the stored weights of `count` sites, or None if there is no file yet."""
        if not self.path.parent.is_dir():
            raise FileNotFoundError(f"checkpoint is {str(self.path)!r}; its folder does not exist")
        if not self.path.exists():
            return None
        try:
            with self.path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                version = int(stored["version"])
                if version == VERSION and str(stored["digest"]) == self.digest:
                    weights = stored["weights"]
                    if weights.shape == (count,):
                        return weights
            fault = "belongs to other input"
            if version != VERSION:
                fault = f"has format version {version}, and this geomot reads version {VERSION}"
        except (BadZipFile, KeyError, TypeError, ValueError):
            fault = "is not a checkpoint, or is damaged"
        raise ValueError(f"{str(self.path)!r} {fault}; give checkpoint another path")

    def save(self, weights: Floats) -> None:
        """Replace the file in one step."""
        with replacing(self.path) as scratch, scratch.open("wb") as file:
            np.savez(file, version=VERSION, digest=self.digest, weights=weights)
            file.flush()
            os.fsync(file.fileno())
