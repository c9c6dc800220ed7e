"""Numbers from text, with a decimal point or a decimal comma."""

import re
from typing import Any

import numpy as np
import pandas as pd

from geomot._base.validation import as_choice

MAY_BE_GROUPED = r"[-+]?[1-9]\d{0,2}(?:[.,]\d{3})+"
# Spaces and apostrophes are never decimal marks, so they may group thousands in any file.
GROUPING = " '\N{NO-BREAK SPACE}\N{THIN SPACE}\N{NARROW NO-BREAK SPACE}\u2019"


def parse_numbers(cells: Any, decimal: str | None, separator: str | None = None) -> Any:
    """Convert a DataFrame of text to floats, with NaN for what is no number.

    Without `decimal`, the mark is inferred from all cells and from the `separator` between them.
    The index is named for the messages, as "line" or "feature".
    """
    if decimal is None:
        decimal = _decimal_mark(cells, separator)
    as_choice("decimal", decimal, (".", ","))
    return cells.apply(_parse_column, decimal=decimal)


def check_numbers(cells: Any, numbers: Any) -> None:
    """Name the first cell that did not hold a finite number."""
    if len(bad := np.argwhere(~np.isfinite(numbers.to_numpy()))):
        row, column = bad[0]
        raise ValueError(
            f"{cells.index.name} {cells.index[row]} has {cells.iloc[row, column]!r} "
            f"for {cells.columns[column]}; it must be a number"
        )


def _decimal_mark(cells: Any, separator: str | None) -> str:
    """Return the only mark in use, unless it may just as well group thousands."""
    has_comma = cells.apply(lambda column: column.str.contains(",", regex=False))
    if not has_comma.any(axis=None) and separator == ",":
        return "."
    has_point = cells.apply(lambda column: column.str.contains(".", regex=False))

    def may_group(marked: Any) -> bool:
        return all(re.fullmatch(MAY_BE_GROUPED, cell) for cell in cells.to_numpy()[marked])

    if has_comma.any(axis=None):
        # Spreadsheets separate by semicolons where the comma is the decimal mark.
        if has_point.any(axis=None) or (separator != ";" and may_group(has_comma)):
            raise _ambiguous(cells, has_comma)
        return ","
    # Those who group by points write numbers under a thousand without one.
    if (has_point.any() & ~has_point.all()).any() and may_group(has_point):
        raise _ambiguous(cells, has_point)
    return "."


def _ambiguous(cells: Any, marked: Any) -> ValueError:
    row, column = np.argwhere(marked.to_numpy())[0]
    return ValueError(
        f"{cells.index.name} {cells.index[row]} has {cells.iloc[row, column]!r}, which is "
        "ambiguous; say which is the decimal mark, with --decimal . or --decimal ,"
    )


def _parse_column(cells: Any, decimal: str) -> Any:
    other = "," if decimal == "." else "."
    grouping = f"[{other}{GROUPING}]"
    grouped = rf"[-+]?[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+(?:[{decimal}]\d*)?"
    cells = cells.str.replace("\N{MINUS SIGN}", "-")
    if (has_groups := cells.str.contains(grouping)).any():
        ungrouped = cells.str.replace(grouping, "", regex=True).where(cells.str.fullmatch(grouped))
        cells = cells.mask(has_groups, ungrouped)
    cells = cells.str.replace(decimal, ".")
    # to_numeric finds what is no number, but only float() rounds the last digit correctly.
    is_number = pd.to_numeric(cells, errors="coerce").notna()
    return cells.where(is_number).astype(object).astype(float)
