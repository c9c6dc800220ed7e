"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Input = Annotated[Path, typer.Argument(show_default=False)]
Output = Annotated[Path, typer.Argument(help="The file to write.", show_default=False)]
AsJson = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]
Picture = Annotated[Path | None, typer.Option(help="Draw the result to a PNG, SVG or PDF file.")]
Workers = Annotated[
    int | None, typer.Option(help="How many threads. By default, one for each usable CPU.", min=1)
]
Separator = Annotated[
    str | None, typer.Option(help="What separates a CSV's columns: a character, tab or space.")
]
Decimal = Annotated[
    str | None, typer.Option(help="The decimal mark, . or , so that the other groups thousands.")
]
Layer = Annotated[str | None, typer.Option(help="The layer to read, if the map has several.")]
