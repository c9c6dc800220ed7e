"""A catalogue as named columns, and which of them hold positions and weights."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

VECTORS = ("positions", "position", "coordinates", "pos", "xyz")
RIGHT_ASCENSIONS = ("ra", "rightascension", "raj2000", "radeg")
DECLINATIONS = ("dec", "declination", "decj2000", "dej2000", "decdeg")
MASSES = ("masses", "mass")
WEIGHTS = ("weights", "weight")
LEADING = (*VECTORS, *RIGHT_ASCENSIONS, "x")  # A table with one of these has coordinates.
REMEDY = "keep one of them, or name it with --columns or --weights"


def plain(title: str) -> str:
    """Return a title without its case and underscores."""
    return title.strip().lower().replace("_", "")


def is_id(title: str) -> bool:
    """Say whether a title is like id, halo_id, ParticleIDs, name or label."""
    return bool(re.search(r"(?:^|[\W_])(?i:id|name|label)s?$|I[Dd]s?$", title))


class Coordinates(NamedTuple):
    """The titles of RA, Dec and redshift, of x, y and z, or of one column of vectors."""

    titles: tuple[str, ...]
    is_sky: bool


@dataclass
class Columns:
    """Arrays of equal length, which may be astropy's columns with their units and masks.

    Attributes
    ----------
    arrays : dict
    paths : list of Path
        The files that were read.
    box_size : array_like or None
        The size of the periodic box, if the file states it.
    header : dict
        The keywords of a FITS table.
    unused : list of str
        The names of whatever else is in the file.
    """

    arrays: dict[str, Any]
    paths: list[Path]
    box_size: Any = None
    header: dict[str, Any] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)

    def find(self, *spellings: str) -> str | None:
        """Return the title that is spelled in one of these ways, if there is one."""
        found = [title for title in self.arrays if plain(title) in map(plain, spellings)]
        if len(found) > 1:
            raise ValueError(f"{self.paths[0]} has both {' and '.join(found)}; {REMEDY}")
        return found[0] if found else None

    def require(self, name: str) -> str:
        """Return the title of a column that the user named."""
        if (title := name if name in self.arrays else self.find(name)) is None:
            raise ValueError(f"{self.paths[0]} has no column {name}, only {', '.join(self.arrays)}")
        return title

    def coordinates(self, names: Sequence[str] | None, *, in_box: bool) -> Coordinates:
        """Return the named coordinates, or find them. The sky goes first, unless `in_box`."""
        if names:
            titles = tuple(map(self.require, names))
            return Coordinates(titles, is_sky=is_sky(titles))
        x, y, z = map(self.find, "xyz")
        vector = self.find(*VECTORS)
        ra = self.find(*RIGHT_ASCENSIONS)
        dec = self.find(*DECLINATIONS)
        redshift = self.find("redshift") or (None if x and y else z)
        cartesian = (x, y, z) if x and y and z else (vector,) if vector else None
        if ra and dec and redshift and not (in_box and cartesian):
            return Coordinates((ra, dec, redshift), is_sky=True)
        if cartesian:
            return Coordinates(cartesian, is_sky=False)
        raise ValueError(
            f"{self.paths[0]} has {', '.join([*self.arrays, *self.unused]) or 'no columns'}; it "
            "needs RA, DEC and Z, or x, y and z, or positions. Name other columns with --columns"
        )


def is_sky(titles: Sequence[str]) -> bool:
    """Say whether three titles begin with a right ascension and a declination."""
    return (
        len(titles) == 3
        and re.search(r"(?i)(^|[\W_])(ra|right_?ascension|alpha)", titles[0]) is not None
        and re.search(r"(?i)(^|[\W_])de", titles[1]) is not None
    )


def choose_table(titles: Mapping[str, Iterable[str]], lengths: Mapping[str, int]) -> str:
    """Return the name of a file's only table with coordinates, or else of its longest."""
    located = [name for name in titles if any(plain(title) in LEADING for title in titles[name])]
    if len(located) > 1:
        raise ValueError(
            f"it holds the catalogues {' and '.join(located)}; save each in a file of its own"
        )
    return located[0] if located else max(lengths, key=lengths.__getitem__)


def of_equal_length(arrays: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return the arrays that are as long as the coordinates, and the names of the others."""
    lengths = {title: len(array) for title, array in arrays.items() if array.ndim}
    counts = [n for title, n in lengths.items() if plain(title) in LEADING]
    count = counts[0] if counts else max(lengths.values(), default=0)
    for title, length in lengths.items():
        if length != count and plain(title) in (*MASSES, *WEIGHTS):
            raise ValueError(f"{title} has {length} rows, and the positions have {count}")
    kept = {title: arrays[title] for title, length in lengths.items() if length == count}
    return kept, [title for title in arrays if title not in kept]
