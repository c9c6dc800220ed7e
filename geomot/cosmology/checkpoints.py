"""The weights of an unfinished solve, as an .npz file with a `version` and a `digest`."""

import hashlib
import os
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from geomot._base.arrays import Floats
from geomot._base.files import replacing

VERSION = 1


class Progress(NamedTuple):
    """The weights of the sites, and the distance under which tracers were grouped for them."""

    weights: Floats
    linking_length: float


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

    def load(self, count: int) -> Progress | None:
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
                        return Progress(weights, float(stored.get("linking_length", 0)))
            fault = "belongs to other input"
            if version != VERSION:
                fault = f"has format version {version}, and this geomot reads version {VERSION}"
        except (BadZipFile, KeyError, TypeError, ValueError):
            fault = "is not a checkpoint, or is damaged"
        raise ValueError(f"{str(self.path)!r} {fault}; give checkpoint another path")

    def save(self, progress: Progress) -> None:
        """Replace the file in one step."""
        with replacing(self.path) as scratch, scratch.open("wb") as file:
            np.savez(file, version=VERSION, digest=self.digest, **progress._asdict())
            file.flush()
            os.fsync(file.fileno())
