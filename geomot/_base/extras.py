"""Imports of the packages that only an extra of geomot installs."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, subject: str) -> Iterator[None]:
    """Turn a missing package in a block of imports into one line that names its `extra`.

    `subject` starts the sentence, as in "reading a map needs geopandas".
    """
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'{subject} needs {error.name}; install it with: pip install "geomot[{extra}]"',
            name=error.name,
        ) from None
