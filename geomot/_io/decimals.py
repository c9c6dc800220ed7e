"""Numbers from text, with a decimal point or a decimal comma."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from geomot._base.validation import as_choice

PLAIN_INTEGER = r"0|-?[1-9][0-9]{0,17}"  # Eighteen digits fit 64 bits, and fifteen a double.
PLAIN_FLOAT = r"-?(?:0|[1-9][0-9]{0,14})(?:%s[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?"
MAY_BE_GROUPED = r"[-+]?[1-9]\d{0,2}(?:[.,]\d{3})+"
# Spaces and apostrophes are never decimal marks, so they may group thousands in any file.
GROUPING = " '\N{NO-BREAK SPACE}\N{THIN SPACE}\N{NARROW NO-BREAK SPACE}\u2019"


def parse_numbers(cells: Any, decimal: str) -> Any:
    """Convert a DataFrame of text to floats, with NaN for what is no number."""
    as_choice("decimal", decimal, (".", ","))
    return cells.apply(_parse_column, decimal=decimal)


def plain_numbers(column: Any, decimal: str | None) -> NDArray[Any] | None:
    """Return a column of text as integers, or as floats if there is a `decimal` mark, or None.

    Text that would not survive, such as 007 or a code of thirty digits, is no number here.
    """
    if column.str.fullmatch(PLAIN_INTEGER).all():
        return column.to_numpy(dtype=str).astype(np.int64)
    if decimal is None or not column.str.fullmatch(PLAIN_FLOAT % re.escape(decimal)).all():
        return None
    return _parse_column(column, decimal).to_numpy()


def check_numbers(cells: Any, numbers: Any) -> None:
    """Name the first cell that did not hold a finite number."""
    if len(bad := np.argwhere(~np.isfinite(numbers.to_numpy()))):
        row, column = bad[0]
        raise ValueError(
            f"{cells.index.name} {cells.index[row]} has {cells.iloc[row, column]!r} "
            f"for {cells.columns[column]}; it must be a number"
        )


def decimal_mark(cells: Any, separator: str | None = None) -> str:
    """Return the only mark in a DataFrame of text, unless it may just as well group thousands.

    `separator` is what stood between the cells. The index is named for the messages, as "line" or
    "feature".
    """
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
    # Those who group by points write numbers under a thousand without one. Many programs write
    # zero without one, so it is a sign only among semicolons.
    is_bare = ~has_point if separator == ";" else ~has_point & (cells != "0")
    if (has_point.any() & is_bare.any()).any() and may_group(has_point):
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
