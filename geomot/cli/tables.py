"""Points from CSV files, as spreadsheets save them."""

import csv
import io
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geomot.cli.jobs import reading

ALIASES = {"lon": "x", "longitude": "x", "lat": "y", "latitude": "y"}
MOST_TITLE_ROWS = 50


def read_table(path: Path, optional: tuple[str, ...]) -> dict[str, Any]:
    """Return the `points` (x, y and perhaps z), and those optional columns that are there.

    The column `name` stays text. The others are numbers.
    """
    with reading(path):
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise ValueError("it is not UTF-8 text; save it as CSV UTF-8") from None
        lines = text.split("\n")
        start, separator = _find_header(lines)
        body = io.StringIO("\n".join(lines[start:]))
        table = pd.read_csv(
            body, sep=separator, header=None, dtype=str, na_filter=False, skip_blank_lines=False
        )
        totals = (
            table.stack()
            .str.fullmatch(r"(?i)\s*(grand )?(total|sum)s?:?\s*")
            .iloc[table.shape[1] :]
        )
        if totals.any():
            raise ValueError(f"line {start + 1 + totals.idxmax()[0]} is a row of totals; delete it")
        names = [_column_name(each) for each in table.iloc[0]]
        wanted = [name for name in ("x", "y", "z", *optional) if name in names]
        if repeated := [name for name in wanted if names.count(name) > 1]:
            raise ValueError(f"it has more than one column for {repeated[0]}")
        table = (
            table.set_axis(names, axis=1).iloc[1:][wanted].apply(lambda cells: cells.str.strip())
        )
        table = table[(table != "").any(axis=1)]
        table.index += start + 1
        if table.empty:
            raise ValueError("it has no rows under its header")
        columns = _as_numbers(table.drop(columns="name", errors="ignore"), separator)
    if "name" in wanted:
        columns["name"] = table["name"].to_numpy(dtype=object)
    points = np.transpose([columns.pop(axis) for axis in "xyz" if axis in columns])
    return {"points": points, **columns}


def _column_name(text: str) -> str:
    name = text.strip().lower()
    return ALIASES.get(name, name)


def _find_header(lines: list[str]) -> tuple[int, str]:
    for number, line in enumerate(lines[:MOST_TITLE_ROWS]):
        for separator in ",;\t|":
            if {"x", "y"} <= set(
                map(_column_name, next(csv.reader([line], delimiter=separator), []))
            ):
                return number, separator
    raise ValueError("no header row names the columns x and y, or lon and lat")


def _as_numbers(table: Any, separator: str) -> dict[str, Any]:
    """A comma is a decimal mark, unless it might also group thousands."""
    cells = table.stack()
    commas = cells[cells.str.contains(",")]
    if len(commas):
        grouped = separator != ";" and commas.str.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+").all()
        if grouped or cells.str.contains(".", regex=False).any():
            raise ValueError(
                f"line {commas.index[0][0]} has {commas.iloc[0]!r}, which is ambiguous; "
                "use one decimal mark throughout, and no thousands separator"
            )
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)
    if len(bad := cells[~np.isfinite(numbers)]):
        line, name = bad.index[0]
        raise ValueError(f"line {line} has {bad.iloc[0]!r} for {name}; it must be a number")
    return dict(zip(table.columns, numbers.to_numpy().reshape(table.shape).T, strict=True))
