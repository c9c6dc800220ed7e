"""Numbers from CSV files, as spreadsheets save them."""

import csv
import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geomot._io.reading import reading
from geomot.arrays import Floats

IN_DEGREES = {"lon": "x", "lng": "x", "long": "x", "longitude": "x", "lat": "y", "latitude": "y"}
PLURALS = {"masses": "mass", "radii": "radius", "shares": "share", "volumes": "volume"}
MOST_TITLE_ROWS = 50


class Points(NamedTuple):
    """Rows of x, y and perhaps z, the other columns, and whether the header says lon and lat."""

    points: Floats
    columns: dict[str, Any]
    in_degrees: bool


def read_points(path: Path, optional: tuple[str, ...]) -> Points:
    """Read points, and those optional columns that are there. All but `name` hold numbers."""
    with reading(path):
        table, titles, separator = _cells(_lines(path), ("x", "y"), ("z", *optional))
        columns = as_numbers(table.drop(columns="name", errors="ignore"), separator)
    if "name" in table:
        columns["name"] = table["name"].to_numpy(dtype=object)
    points = np.transpose([columns.pop(axis) for axis in "xyz" if axis in columns])
    return Points(points, columns, any(title in IN_DEGREES for title in titles))


def read_column(path: Path, name: str) -> Floats:
    """Read the column of that name, or a file that is nothing but one number a line."""
    with reading(path):
        lines = _lines(path)
        if re.fullmatch(r"\s*[-+.\d][-+.,\deE]*\s*", next(filter(str.strip, lines), "")):
            cells = pd.Series(lines, 1 + np.arange(len(lines))).str.strip()
            return as_numbers(cells[cells != ""].to_frame(name), ",")[name]
        table, _, separator = _cells(lines, (name,), ())
        return as_numbers(table, separator)[name]


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text; save it as CSV UTF-8") from None


def _cells(
    lines: list[str], required: tuple[str, ...], optional: tuple[str, ...]
) -> tuple[Any, list[str], str]:
    """Return the wanted columns as text by line number, all titles, and the separator."""
    start, separator = _find_header(lines, required)
    body = io.StringIO("\n" * start + "\n".join(lines[start:]))
    options = {"header": None, "dtype": str, "na_filter": False, "skip_blank_lines": False}
    table = pd.read_csv(body, sep=separator, skiprows=start, **options)
    table = table.apply(lambda cells: cells.str.strip())
    table.index += start + 1
    titles, table = [_title(each) for each in table.iloc[0]], table.iloc[1:]
    names = [_name(title) for title in titles]
    wanted = [name for name in (*required, *optional) if name in names]
    if repeated := [name for name in wanted if names.count(name) > 1]:
        raise ValueError(f"it has more than one column for {repeated[0]}")
    is_total = table.apply(lambda cells: cells.str.fullmatch(r"(?i)(grand )?(total|sum)s?:?")).any(
        axis=1
    )
    table = table[(table != "").any(axis=1)].set_axis(names, axis=1)[wanted]
    # A site may be named Total, so such a row must also add up a column, or lack a number.
    for line in is_total.index[is_total]:
        cells = table.drop(columns="name", errors="ignore").loc[:line]
        numbers = cells.apply(
            lambda each: pd.to_numeric(each.str.replace(",", "."), errors="coerce")
        )
        last, sums = numbers.iloc[-1], numbers.iloc[:-1].sum()
        if last.isna().any() or (np.isclose(last, sums, rtol=0.01) & (sums != 0)).any():
            raise ValueError(f"line {line} is a row of totals; delete it")
    if table.empty:
        raise ValueError("it has no rows under its header")
    return table, titles, separator


def _title(text: str) -> str:
    """Drop a comment mark before a title, as NumPy writes it, and a unit after it."""
    return re.sub(r"^#|[(\[].*", "", text.strip().lower()).strip()


def _name(title: str) -> str:
    return (IN_DEGREES | PLURALS).get(title, title)


def _find_header(lines: list[str], required: tuple[str, ...]) -> tuple[int, str]:
    for number, line in enumerate(lines[:MOST_TITLE_ROWS]):
        for separator in ";,\t|":
            titles = next(csv.reader([line], delimiter=separator), [])
            if set(required) <= {_name(_title(title)) for title in titles}:
                return number, separator
    raise ValueError(f"no header row names {' and '.join(required)}; add one")


def as_numbers(table: Any, separator: str | None, noun: str = "line") -> dict[str, Any]:
    """Convert text. A comma or point is a decimal mark, unless it may group thousands."""
    cells = table.stack()
    commas, points = (cells[cells.str.contains(mark, regex=False)] for mark in ",.")

    def may_group(marked: Any) -> bool:
        return bool(len(marked) and marked.str.fullmatch(r"-?[1-9]\d{0,2}([.,]\d{3})+").all())

    # Those who group by points do not separate by commas, and write small numbers without one.
    is_mixed = len(points) and not table[points.index[0][1]].str.contains(".", regex=False).all()
    doubtful = None
    if len(commas) and (len(points) or (separator != ";" and may_group(commas))):
        doubtful = commas
    elif separator != "," and is_mixed and may_group(points):
        doubtful = points
    if doubtful is not None:
        raise ValueError(
            f"{noun} {doubtful.index[0][0]} has {doubtful.iloc[0]!r}, which is ambiguous; "
            "use one decimal mark throughout, and no thousands separator"
        )
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)
    if len(bad := cells[~np.isfinite(numbers)]):
        line, name = bad.index[0]
        raise ValueError(f"{noun} {line} has {bad.iloc[0]!r} for {name}; it must be a number")
    return dict(zip(table.columns, numbers.to_numpy().reshape(table.shape).T, strict=True))
