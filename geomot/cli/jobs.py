"""What every command does before and after its work."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from geomot._base.validation import as_choice
from geomot._io.reading import check_bytes

Input = Annotated[Path, typer.Argument(show_default=False)]
Output = Annotated[Path, typer.Argument(help="The file to write.", show_default=False)]
AsJson = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]
Picture = Annotated[Path | None, typer.Option(help="Draw the result to a PNG, SVG or PDF file.")]
Separator = Annotated[
    str | None, typer.Option(help="What separates a CSV's columns: a character, tab or space.")
]
Decimal = Annotated[
    str | None, typer.Option(help="The decimal mark, . or , so that the other groups thousands.")
]
Layer = Annotated[str | None, typer.Option(help="The layer to read, if the map has several.")]

MOST_LISTED = 12


class Job:
    """One run of a command."""

    def __init__(self, picture: Path | None, as_json: bool) -> None:
        self.picture = picture
        self.as_json = as_json
        self.progress = sys.stderr.isatty()
        self._notes: list[str] = []

    def note_names(self, subject: str, names: Iterable[str]) -> None:
        """List names, if there are any. Notes wait for `finish`, so that a failure is one line."""
        if listed := ", ".join(map(repr, names)):
            self._notes.append(f"{subject}: {listed}")

    def note_rows(self, subject: str, rows: Any) -> None:
        """List the first few numbers of lines or features, if there are any."""
        if len(rows):
            rest = f" and {len(rows) - MOST_LISTED} more" if len(rows) > MOST_LISTED else ""
            self._notes.append(f"{subject}: {', '.join(map(str, rows[:MOST_LISTED]))}{rest}")

    def finish(self, draw: Callable[[], Any], **figures: float) -> None:
        """Save the picture of the axes that `draw` returns, if one is wanted, and sum up."""
        if self.picture:
            from geomot._io.figures import write_figure

            write_figure(self.picture, draw().figure, crop=True)
        for note in self._notes:
            typer.echo(f"Note: {note}", err=True)
        line = ", ".join(f"{name} {value:.7g}" for name, value in figures.items())
        typer.echo(json.dumps(figures) if self.as_json else line)


@contextmanager
def job(
    inputs: list[Path | None],
    output: Path | None,
    suffixes: tuple[str, ...],
    picture: Path | None,
    as_json: bool,
) -> Iterator[Job]:
    """Check the paths before any work, and turn a failure into one line and exit status 1."""
    try:
        taken = [path for path in inputs if path]
        for path in taken:
            if not path.is_file():
                raise ValueError(f"{path} is not a file")
            check_bytes(str(path), path.stat().st_size)
        for target, allowed in ((output, suffixes), (picture, (".png", ".svg", ".pdf"))):
            if target:
                _check_target(target, allowed, taken)
                taken.append(target)
        yield Job(picture, as_json)
    except Exception as error:
        fail(str(error) or type(error).__name__, 1)


def fail(message: str, status: int) -> NoReturn:
    """Print one line, and exit."""
    typer.echo("Error: " + " ".join(message.split()), err=True)
    sys.exit(status)


def _check_target(target: Path, suffixes: tuple[str, ...], taken: list[Path]) -> None:
    for other in taken:
        exist = target.exists() and other.exists()
        if target.samefile(other) if exist else target.resolve() == other.resolve():
            raise ValueError(f"{target} is already an input or output; write to another file")
    as_choice(f"the suffix of {target}", target.suffix.lower(), suffixes)
    if target.is_dir():
        raise ValueError(f"{target} is a folder; name a file")
    if not target.parent.is_dir():
        raise ValueError(f"the folder of {target} does not exist")
