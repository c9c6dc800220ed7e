"""What every command does before and after its work."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

import typer

from geomot._io.reading import check_bytes
from geomot.cli.thread_pools import process_threads

FAILED = 1  # The exit status of a command that could not do its job.
MISUSED = 2  # That of a mistake in the command line.
MOST_LISTED = 12
PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


class Job:
    """One run of a command. One of several has `files`, its input and output, in its summary."""

    def __init__(
        self,
        inputs: list[Path],
        *,
        picture: Path | None,
        as_json: bool,
        files: tuple[Path, Path] | None = None,
        checks_sizes: bool = True,
    ) -> None:
        self.files = files
        self.picture = picture
        self.as_json = as_json
        self.progress = sys.stderr.isatty()
        self._paths = {_identity(path) for path in inputs}
        self._notes: list[str] = []
        for path in inputs:
            if not path.is_file():
                raise ValueError(f"{path} is not a file")
            if checks_sizes:
                check_bytes(str(path), path.stat().st_size)
        if picture:
            self.check_output(picture, PICTURE_SUFFIXES)

    def protect(self, inputs: list[Path]) -> None:
        """Keep outputs off files that are read later, or may turn out to be missing."""
        self._paths.update(map(_identity, inputs))

    def check_output(self, target: Path, suffixes: tuple[str, ...]) -> None:
        """Refuse a file that could not be written after the solve, or would replace another."""
        from geomot._base.validation import as_choice

        if _identity(target) in self._paths:
            raise ValueError(f"{target} is already an input or output; write to another file")
        as_choice(f"the suffix of {target}", target.suffix.lower(), suffixes)
        if target.is_dir():
            raise ValueError(f"{target} is a folder; name a file")
        folder = target.resolve().parent
        if not folder.is_dir():
            raise ValueError(f"the folder of {target} does not exist")
        try:
            # Permissions do not tell of quotas or network mounts, so the check is to try.
            TemporaryDirectory(prefix=".geomot-", dir=folder).cleanup()
        except OSError as error:
            raise ValueError(
                f"the folder of {target} cannot be written ({error.strerror}); choose another"
            ) from None
        self._paths.add(_identity(target))

    def note(self, remark: str) -> None:
        """Keep a remark for `finish`, so that a failure is one line."""
        self._notes.append(remark)

    def note_names(self, subject: str, names: Iterable[str]) -> None:
        """List names, if there are any."""
        if listed := ", ".join(map(repr, names)):
            self.note(f"{subject}: {listed}")

    def note_rows(self, subject: str, rows: Any) -> None:
        """List the first few numbers of lines or features, if there are any."""
        if len(rows):
            rest = f" and {len(rows) - MOST_LISTED} more" if len(rows) > MOST_LISTED else ""
            self.note(f"{subject}: {', '.join(map(str, rows[:MOST_LISTED]))}{rest}")

    def finish(self, draw: Callable[[], Any], **figures: float) -> None:
        """Save the picture of the axes that `draw` returns, if one is wanted, and sum up."""
        if self.picture:
            from geomot._io.figures import write_figure

            write_figure(self.picture, draw().figure, crop=True)
        for note in self._notes:
            typer.echo(f"Note: {note}", err=True)
        line = ", ".join(f"{name} {_as_text(value)}" for name, value in figures.items())
        names = {}
        if self.files:
            names = {"input": str(self.files[0]), "output": str(self.files[1])}
            line = f"{names['output']}: {line}"
        typer.echo(json.dumps(names | figures) if self.as_json else line)


@contextmanager
def job(
    *inputs: Path | None,
    workers: int | None,
    picture: Path | None,
    as_json: bool,
    checks_sizes: bool = True,
) -> Iterator[Job]:
    """Limit the threads, check the inputs, and turn a failure into one line.

    A command imports its libraries within this block, so that they start under the limit. One whose
    reader has its own limits on the sizes of files turns off `checks_sizes`.
    """
    try:
        with process_threads(workers):
            yield Job(
                [path for path in inputs if path],
                picture=picture,
                as_json=as_json,
                checks_sizes=checks_sizes,
            )
    except Exception as error:
        fail(describe(error), FAILED)


def describe(error: Exception) -> str:
    """Return an error's message, or its kind if it has none."""
    return str(error) or type(error).__name__


def complain(message: str) -> None:
    """Print an error on one line."""
    typer.echo("Error: " + " ".join(message.split()), err=True)


def fail(message: str, status: int) -> NoReturn:
    """Print one line, and exit."""
    complain(message)
    sys.exit(status)


def _as_text(figure: float) -> str:
    return json.dumps(figure) if isinstance(figure, bool) else f"{figure:.7g}"


def _identity(path: Path) -> tuple[int, int] | Path:
    """Return what is equal for all names of one file, as `Path.samefile` compares it."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()
