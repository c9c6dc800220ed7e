"""Tables from CSV files, as spreadsheets save them."""

import csv
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from geomot._base.arrays import Floats
from geomot._io.decimals import check_numbers, decimal_mark, parse_numbers
from geomot._io.reading import reading
from geomot._io.table_checks import NUMBER, check_no_totals, check_one_unit, check_quotes

SPELLINGS = {
    "lng": "lon",
    "long": "lon",
    "longitude": "lon",
    "latitude": "lat",
    "masses": "mass",
    "radii": "radius",
    "shares": "share",
    "volumes": "volume",
}
AXES = {"lon": "x", "lat": "y"}
LENGTHS = ("x", "y", "z", "radius")
# Tab is first, so that a single column is split at neither its commas nor its semicolons.
SEPARATORS = "\t;,|"
SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " "}
MOST_TITLE_ROWS = 50
LINE_OF_NUMBERS = r"\W*\d[-+.,\deE\s\"]*"


class Header(NamedTuple):
    """The line that has the titles of the columns, counted from 0, and what separates them."""

    row: int
    separator: str


def read_table(
    path: str | os.PathLike[str],
    required: Sequence[str] = ("x", "y"),
    optional: Sequence[str] = ("z", "share", "radius", "volume", "mass"),
    *,
    sep: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    r"""Read a CSV file in UTF-8 as the commands do.

    The header is the row that names the required columns, in any case and perhaps with units in
    brackets. Titles above it and empty rows are skipped.

    Parameters
    ----------
    path : path
    required, optional : sequence of str
        The columns that hold numbers. ``lon`` and ``lat`` may stand for ``x`` and ``y``.
    sep : str, optional
        The character between columns, where a space stands for any run of blanks. By default it is
        the tab, semicolon, comma or bar that the header uses.
    decimal : {".", ","}, optional
        The decimal mark. The other one may then group thousands.

    Returns
    -------
    pandas.DataFrame
        Indexed by line number. The required and optional columns are floats under their plain
        names, such as ``x`` or ``lon``. All others are text under their own titles.
        ``attrs["decimal"]`` is the decimal mark that was used.

    Raises
    ------
    ValueError
        If a number is missing or ambiguous, a row holds totals, or lengths differ in their units.

    Examples
    --------
    >>> import geomot as gm, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "depots.csv")
    ...     _ = path.write_text("Depots in May\nID;X [m];Y [m]\n007;1,5;2\n")
    ...     gm.read_table(path).to_dict("list")
    {'ID': ['007'], 'x': [1.5], 'y': [2.0]}
    """
    with reading(Path(path)):
        lines = _lines(Path(path))
        separators = _separators(sep)
        if not (header := _find_header(lines, required, separators)):
            raise ValueError(
                f"no header row names {' and '.join(required)}; add one, or give --sep"
            )
        return _parse(lines, header, [*required, *optional], decimal=decimal)


def has_header(path: Path, required: Sequence[str], *, sep: str | None = None) -> bool:
    """Say whether some row of a CSV file names these columns."""
    with reading(path):
        return _find_header(_lines(path), required, _separators(sep)) is not None


def read_column(
    path: Path, name: str, *, sep: str | None = None, decimal: str | None = None
) -> tuple[Floats, list[str]]:
    """Return the column of that name and the titles of the rest. One alone needs no header."""
    with reading(path):
        lines = _lines(path)
        if header := _find_header(lines, [name], _separators(sep)):
            table = _parse(lines, header, [name], decimal=decimal)
        elif re.fullmatch(LINE_OF_NUMBERS, next(filter(str.strip, lines), "")):
            header = Header(row=0, separator="\t")
            table = _parse([name, *lines], header, [name], decimal=decimal, first_line=0)
        else:
            raise ValueError(f"no header row names {name}; add one, or give --sep")
    return table.pop(name).to_numpy(), list(table)


def _lines(path: Path) -> list[str]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text; save it as CSV UTF-8") from None
    if "\0" in text:  # pandas would end a cell there.
        raise ValueError("it has zero bytes, so it is damaged or not UTF-8; save it as CSV UTF-8")
    return text.split("\n")


def _separators(sep: str | None) -> str:
    if sep is None:
        return SEPARATORS
    if len(separator := SEPARATOR_NAMES.get(sep, sep)) != 1:
        raise ValueError(f"sep is {sep!r}; it must be one character, tab or space")
    return separator


def _uncommented(header: str) -> str:
    """Drop the comment mark that NumPy writes before a header. Alone, # is a column's title."""
    return re.sub(r"^# *(?=[\w\"])", "", header)


def _name(title: str) -> str:
    """Return a title in its plain spelling, without its unit."""
    word = re.sub(r"^#|[(\[].*", "", title.strip().lower(), flags=re.S).strip()
    return SPELLINGS.get(word, word)


def _role(title: str) -> str:
    return AXES.get(_name(title), _name(title))


def _split(line: str, separator: str) -> list[str]:
    """Return the cells of a line, as far as the csv module can take it."""
    line = line[: csv.field_size_limit()]
    spaced = " ".join(line.split()) if separator == " " else line
    return next(csv.reader([spaced], delimiter=separator, skipinitialspace=True), [])


def _find_header(lines: list[str], required: Sequence[str], separators: str) -> Header | None:
    """Return the first of the widest rows that name all columns, before any has data under it."""
    widths: dict[Header, int] = {}
    for index, line in enumerate(lines[:MOST_TITLE_ROWS]):
        rows = {separator: _split(line, separator) for separator in separators}
        if any(re.fullmatch(NUMBER, cell) for found in widths for cell in rows[found.separator]):
            break
        for separator, row in rows.items():
            if {*map(_role, required)} <= {*map(_role, row)}:
                widths[Header(row=index, separator=separator)] = len(row)
    return max(widths, key=widths.__getitem__, default=None)


def _parse(
    lines: list[str],
    header: Header,
    wanted: Sequence[str],
    *,
    decimal: str | None,
    first_line: int = 1,
) -> pd.DataFrame:
    """Return the table under a header, with the wanted columns as numbers."""
    start, separator = header
    # Blanks take the place of the title rows, so that pandas reports true line numbers.
    text = "\n".join([*[""] * start, _uncommented(lines[start]), *lines[start + 1 :]])
    cells = pd.read_csv(
        io.StringIO(text),
        sep=r"\s+" if separator == " " else separator,
        header=None,
        skiprows=start,
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    ).apply(lambda column: column.str.strip())
    cells.index = pd.Index(cells.index + start + first_line, name="line")
    is_filled = cells != ""
    cells = cells.loc[is_filled.any(axis=1), is_filled.any(axis=0)]
    if len(cells) < 2:
        raise ValueError("it has no rows under its header")

    names, numeric = _column_names(cells.iloc[0], wanted)
    cells = cells.iloc[1:].set_axis(names, axis=1)
    if decimal is None:
        decimal = decimal_mark(cells[numeric], separator)
    numbers = parse_numbers(cells[numeric], decimal)
    labels = cells.drop(columns=numeric)
    check_quotes(labels, separator, n_numbers=len(numeric))
    check_no_totals(labels, numbers)
    check_numbers(cells[numeric], numbers)
    table = cells.assign(**numbers)
    table.attrs["decimal"] = decimal
    return table


def _column_names(titles: Any, wanted: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return a distinct name for each column, and those among them that are wanted."""
    roles = {*map(_role, wanted)}
    names: list[str] = []
    numeric: dict[str, str] = {}
    for index, title in titles.items():
        if (role := _role(title)) not in roles:
            is_distinct = title and title not in names
            names.append(title if is_distinct else f"{title or 'column'}_{index + 1}")
            continue
        if role in numeric:
            raise ValueError(f"it has more than one column for {role}; keep one of them")
        numeric[role] = _name(title)
        names.append(_name(title))
    check_one_unit(title for title in titles if _name(title) in LENGTHS and _role(title) in roles)
    return names, list(numeric.values())
