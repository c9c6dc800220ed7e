"""Tables that parse, and still do not say what their authors meant."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

NUMBER = r"[\s\"]*[-+\N{MINUS SIGN}]?[.,]?\d[-+.,\deE]*[\s\"]*"
TOTAL = r"(?i)(?:grand |sub)?(?:total|totale|totaal|sum|suma|summe|somme|gesamt)s?(?: *\(.*\))?:?"
TOTAL_RTOL = 0.01  # A total is often rounded.
LEAST_TERMS = 8  # Fewer numbers add up by chance, as in the corners of a square.
# The spellings of each unit, in lower case and Unicode's compatibility form.
METRE = "(?:m|meters?|metres?)"
LENGTH_UNITS = (
    f"(?:k|kilo){METRE}",
    METRE,
    f"(?:d|deci){METRE}",
    f"(?:c|centi){METRE}",
    f"(?:m|milli){METRE}",
    f"(?:u|\N{GREEK SMALL LETTER MU}|micro){METRE}|microns?",
    f"(?:n|nano){METRE}",
    f"(?:p|pico){METRE}",
    "å|[aå]ngstr[oö]ms?",
    "in|inch|inches",
    "ft|foot|feet",
    "px|pixels?",
)


def check_one_unit(titles: Iterable[str]) -> None:
    """Refuse columns of lengths whose titles have different units in brackets."""
    found = {
        unit: title
        for title in titles
        for unit in LENGTH_UNITS
        if re.search(rf"[(\[]\s*(?:{unit})\s*[)\]]", unicodedata.normalize("NFKC", title).lower())
    }
    if len(found) > 1:
        raise ValueError(f"it has {' and '.join(found.values())}; give all lengths in one unit")


def check_quotes(text: Any, separator: str, *, n_numbers: int) -> None:
    """Refuse a cell of several lines that holds a row's worth of separators and numbers."""
    for title in text:
        for line, cell in text[title][text[title].str.contains("\n", regex=False)].items():
            pieces = cell.replace("\n", separator).split(separator)
            n_held = sum(bool(re.fullmatch(NUMBER, piece)) for piece in pieces)
            if n_held >= n_numbers and cell.count(separator) >= n_numbers + text.shape[1] - 1:
                raise ValueError(
                    f"line {line} opens a quote that takes in the next row; remove the quote"
                )


def check_no_totals(text: Any, numbers: Any) -> None:
    """Refuse a row of totals, known by its numbers alone or by its label and one number."""
    if _ends_with_sums(numbers.to_numpy()):
        raise ValueError(f"line {numbers.index[-1]} is a row of totals; delete it")
    # A site may be named Total, so such a row must also add up a column, or lack a number.
    for title in text:
        for line in text.index[text[title].str.fullmatch(TOTAL)]:
            row = numbers.loc[line]
            sums = numbers.loc[: line - 1].sum()
            adds_up = np.isclose(row, sums, rtol=TOTAL_RTOL, atol=0) & (sums != 0)
            if row.isna().any() or adds_up.any():
                raise ValueError(f"line {line} is a row of totals; delete it")


def _ends_with_sums(numbers: Any) -> bool:
    """Say whether the last row adds up every column, and outweighs the rest in two or more."""
    terms = numbers[:-1]
    last = numbers[-1]
    return bool(
        np.count_nonzero(terms) >= LEAST_TERMS
        and np.allclose(last, terms.sum(axis=0), rtol=TOTAL_RTOL, atol=0)
        and (abs(last) > abs(terms).max(axis=0)).sum() > 1
    )
