"""Splits the text of a mesh file into lines and words, and parses them in bulk."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Bools, Indices, ranges

SPACE, NEWLINE, HASH = b" \n#"
LOWER_CASE_BIT = 0x20  # Of an ASCII letter.
MOST_PADDING = 4096  # Zeros that fill a disk block. More stand for text that was never written.
MOST_QUOTED = 60  # Characters of a line, in a message.
# Only names and comments lie outside ASCII, and Latin-1 takes whatever bytes they hold.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def as_utf8(data: bytes) -> bytes:
    """Return text in UTF-8, without a byte order mark and with Unix line ends."""
    from charset_normalizer import from_bytes

    text = str(from_bytes(data, cp_isolation=ENCODINGS, threshold=np.inf).best())
    return text.replace("\r\n", "\n").replace("\r", "\n").encode()


def word_starts(is_gap: Bools) -> Indices:
    """Return where each run of bytes between gaps starts. The first byte must be a gap."""
    return np.flatnonzero(is_gap[:-1] & ~is_gap[1:]) + 1


def parse_numbers(text: bytes, kind: type = float) -> NDArray[Any]:
    """Return the numbers between the blanks of a text, or refuse a word that is not one."""
    # Older NumPy stops at a bad word without raising, and then never reaches this last number.
    end_mark = 2**53 - 111
    numbers: NDArray[Any] = np.fromstring(b"%b %d" % (text, end_mark), dtype=kind, sep=" ")
    if not len(numbers) or numbers[-1] != end_mark:
        raise ValueError("it has a word where a number must be")
    return numbers[:-1]


class Lines:
    """The lines of a text that hold a word, once comments are taken out.

    Attributes
    ----------
    text : bytes
        The text, comments included, between two line ends.
    codes : ndarray of uint8
        Its bytes, with comments blanked.
    starts, ends : ndarray of int
        Where the first word of each line starts, and where the line ends.
    sizes : ndarray of int
        The number of words on each line.
    """

    def __init__(self, text: bytes) -> None:
        unpadded = text.rstrip(b"\0")
        if unpadded.endswith(b"\n") and len(text) - len(unpadded) < MOST_PADDING:
            text = unpadded
        # C strings end with a zero, and DOS files with Ctrl-Z.
        text = text.removesuffix(b"\0").removesuffix(b"\x1a")
        if b"\0" in text:
            raise ValueError("it has zero bytes among its text, so it is damaged or is not text")
        self.text = b"\n%b\n" % text
        self.codes = np.frombuffer(self.text, dtype=np.uint8).copy()
        breaks = np.flatnonzero(self.codes == NEWLINE)

        hashes = np.flatnonzero(self.codes == HASH)
        comment_ends, firsts = np.unique(breaks[breaks.searchsorted(hashes)], return_index=True)
        self.codes[ranges(hashes[firsts], comment_ends - hashes[firsts])] = SPACE

        words = word_starts(self.codes <= SPACE)
        words_before = words.searchsorted(breaks)
        filled = np.flatnonzero(np.diff(words_before))
        self.starts = words[words_before[filled]]
        self.ends = breaks[filled + 1]
        self.sizes = np.diff(words_before)[filled]

    def __len__(self) -> int:
        return len(self.starts)

    def line(self, row: int) -> str:
        """Return one line, with its comment."""
        return self.text[self.starts[row] : self.ends[row]].decode().strip()

    def words(self, row: int) -> list[bytes]:
        """Return the words of one line."""
        return self.codes[self.starts[row] : self.ends[row]].tobytes().split()

    def take_keyword(self, keyword: bytes) -> Indices:
        """Return the lines that start with a keyword in either case, and remove it from them."""
        rows = np.arange(len(self))
        for place, letter in enumerate(keyword):
            rows = rows[(self.codes[self.starts[rows] + place] | LOWER_CASE_BIT) == letter]
        rows = rows[self.codes[self.starts[rows] + len(keyword)] <= SPACE]
        self.codes[self.starts[rows, None] + np.arange(len(keyword))] = SPACE
        self.sizes[rows] -= 1
        return rows

    def joined(self, rows: Indices) -> bytes:
        """Return some lines, given in ascending order, each with its line end."""
        limits = np.column_stack([self.starts[rows], self.ends[rows] + 1]).ravel()
        lengths = np.diff(limits, prepend=0, append=len(self.codes))
        is_line = np.arange(len(lengths)) % 2 == 1  # Gaps and lines alternate.
        return self.codes[np.repeat(is_line, lengths)].tobytes()

    def numbers(self, rows: Indices) -> NDArray[Any]:
        """Return the numbers on some lines, one line after the other."""
        try:
            numbers = parse_numbers(self.joined(rows))
        except ValueError:
            numbers = np.empty(0)
        if len(numbers) == self.sizes[rows].sum():
            return numbers
        if len(rows) == 1:
            self.refuse(rows[0], "it must hold numbers, with a point for decimals")
        return np.concatenate([self.numbers(half) for half in np.array_split(rows, 2)])

    def require(self, rows: Indices, is_right: Bools, rule: str) -> None:
        """Refuse the first of some lines that is not right."""
        if not is_right.all():
            self.refuse(rows[is_right.argmin()], rule)

    def refuse(self, row: int, rule: str) -> NoReturn:
        """Raise an error that quotes a line. A carriage return stands for a continued line."""
        number = sum(self.text.count(end, 0, self.starts[row]) for end in (b"\n", b"\r"))
        raise ValueError(f"line {number} is {self.line(row)[:MOST_QUOTED]!r}; {rule}")


def columns(numbers: NDArray[Any], starts: Indices, count: int) -> NDArray[Any]:
    """Return a row of `count` numbers from each start."""
    return numbers[starts[:, None] + np.arange(count)]


def offsets(sizes: Indices) -> Indices:
    """Return where each of some runs starts, when they are laid end to end."""
    return np.cumsum(sizes) - sizes


def format_rows(template: str, table: NDArray[Any]) -> str:
    """Fill a template of the ``%`` operator with each row of a table."""
    return template * len(table) % tuple(table.ravel().tolist())
