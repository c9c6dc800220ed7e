"""Parses the header and the elements of a PLY file, as text or in either byte order."""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Indices, ranges
from geomot._io.words import Lines, as_utf8, offsets

# The names of the format's types, and their codes in NumPy and the struct module.
TYPES = {"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"}
TYPES |= {"int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I"}
TYPES |= {"float": "f", "double": "d", "float16": "e", "float32": "f", "float64": "d"}
TYPES |= {"int64": "q", "uint64": "Q"}
BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
END_OF_HEADER = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\n|\r)")


class Column(NamedTuple):
    """The values of a property, row after row, and for a list the length of each row's."""

    values: NDArray[Any]
    sizes: Indices | None = None


class Property(NamedTuple):
    """The type of a column's values and, if each row has a list, that of the list's length."""

    kind: str
    length_kind: str | None = None


@dataclass
class Element:
    """A table, as the header declares it."""

    name: str
    count: int
    properties: dict[str, Property] = field(default_factory=dict)

    def cut_short(self) -> ValueError:
        """Return the error for a file that ends within this element."""
        return ValueError(
            f"it is cut short: its header promises {self.count:,} of {self.name!r}, "
            "and it ends before the last"
        )


Tables = dict[str, dict[str, Column]]


def parse_ply(data: bytes) -> tuple[Tables, list[str]]:
    """Return the columns of each element that has rows, and the comments."""
    end = END_OF_HEADER.search(data)
    if end and re.search(rb"[\r\n]\s*format\s+binary", data[: end.start()]):
        elements, comments, _ = _header(Lines(as_utf8(data[: end.end()])))
        return _binary_tables(data, end.end(), elements), comments
    lines = Lines(as_utf8(data))
    elements, comments, first = _header(lines)
    return _text_tables(lines, first, elements), comments


def _header(lines: Lines) -> tuple[list[Element], list[str], int]:
    """Return the elements that hold anything, the comments, and the first row after the header."""
    if not len(lines) or lines.line(0).lower() != "ply":
        raise ValueError("it does not start with 'ply'")
    elements: dict[str, Element] = {}
    comments: list[str] = []
    order = None
    element = None
    for row in range(1, len(lines)):
        match lines.line(row).split():
            case ["end_header"]:
                filled = [each for each in elements.values() if each.count and each.properties]
                return filled, comments, row + 1
            case ["format", encoding, *_] if encoding in BYTE_ORDERS:
                order = BYTE_ORDERS[encoding]
            case ["element", name, count] if order and count.isdecimal() and name not in elements:
                element = Element(name, int(count))
                elements[name] = element
            case ["property", kind, *words] if (
                element
                and kind in TYPES
                and (name := " ".join(words))
                and name not in element.properties
            ):
                element.properties[name] = Property(kind=f"{order}{TYPES[kind]}")
            case ["property", "list", length, kind, name] if (
                element and {length, kind} <= set(TYPES) and name not in element.properties
            ):
                element.properties[name] = Property(
                    kind=f"{order}{TYPES[kind]}", length_kind=f"{order}{TYPES[length]}"
                )
            case ["format" | "element" | "property", *_]:
                lines.refuse(row, "it is malformed, repeated or out of place in a PLY header")
            case _:  # Some programs sign their files without the keyword "comment".
                comments.append(lines.line(row).removeprefix("comment").strip())
    raise ValueError("it is cut short: its header has no 'end_header'")


def _text_tables(lines: Lines, first: int, elements: list[Element]) -> Tables:
    tables = {}
    for element in elements:
        if first + element.count > len(lines):
            raise element.cut_short()
        tables[element.name] = _text_table(lines, first + np.arange(element.count), element)
        first += element.count
    if first < len(lines):
        lines.refuse(first, "the header promises fewer lines")
    return tables


def _text_table(lines: Lines, rows: Indices, element: Element) -> dict[str, Column]:
    """Read a row from each line. Decimals keep all their digits, whatever their declared type."""
    rule = f"it must hold the properties of one {element.name!r}: {', '.join(element.properties)}"
    numbers = lines.numbers(rows)
    places = offsets(lines.sizes[rows])
    ends = places + lines.sizes[rows]
    table = {}
    for name, (kind, length_kind) in element.properties.items():
        lines.require(rows, places < ends, rule)
        values = numbers[places]
        places = places + 1
        sizes = None
        if length_kind:
            fits = (values >= 0) & (values <= ends - places) & (values == np.floor(values))
            lines.require(rows, fits, rule)
            sizes = values.astype(np.int64)
            values = numbers[ranges(places, sizes)]
            places += sizes
        if np.dtype(kind).kind != "f" and (values.astype(kind) == values).all():
            values = values.astype(kind)
        table[name] = Column(values, sizes)
    lines.require(rows, places == ends, rule)
    return table


def _binary_tables(data: bytes, start: int, elements: list[Element]) -> Tables:
    tables = {}
    for element in elements:
        least = sum(struct.calcsize(length or kind) for kind, length in element.properties.values())
        if start + least * element.count > len(data):
            raise element.cut_short()
        found = _uniform_table(data, start, element) or _ragged_table(data, start, element)
        tables[element.name], start = found
    if data[start:].strip(b" \r\n\0"):
        raise ValueError(f"it has {len(data) - start:,} more bytes than its header promises")
    return tables


def _list_lengths(data: bytes, start: int, element: Element, count: int) -> tuple[Indices, int]:
    """Walk over `count` rows. Return the lengths of their lists, and where the last row ends."""
    # For each list: the bytes before it, the reader and size of its length, and an item's size.
    steps: list[tuple[int, Callable[..., Any], int, int]] = []
    gap = 0
    for kind, length_kind in element.properties.values():
        if length_kind:
            length = struct.Struct(length_kind)
            steps.append((gap, length.unpack_from, length.size, struct.calcsize(kind)))
        gap = 0 if length_kind else gap + struct.calcsize(kind)

    lengths = []
    try:
        for _ in range(count):
            for before, unpack, length_bytes, item_bytes in steps:
                size = int(unpack(data, start + before)[0])
                if size < 0:
                    raise ValueError(f"a list in {element.name!r} has the length {size}")
                lengths.append(size)
                start += before + length_bytes + size * item_bytes
            start += gap
    except (struct.error, OverflowError):
        raise element.cut_short() from None
    if start > len(data):
        raise element.cut_short()
    return np.array(lengths, dtype=np.int64).reshape(count, len(steps)), start


def _uniform_table(
    data: bytes, start: int, element: Element
) -> tuple[dict[str, Column], int] | None:
    """Read rows whose lists are all as long as the first row's, or return None if they are not."""
    first_lengths, first_end = _list_lengths(data, start, element, 1)
    row_bytes = first_end - start
    end = start + row_bytes * element.count
    if end > len(data):
        return None

    def strided(kind: str, place: int, count: int) -> NDArray[Any]:
        strides = (row_bytes, struct.calcsize(kind))
        return np.ndarray((element.count, count), kind, data, place, strides)

    lengths = iter(first_lengths[0].tolist())
    table = {}
    for name, (kind, length_kind) in element.properties.items():
        size = next(lengths) if length_kind else 1
        if length_kind:
            if (strided(length_kind, start, 1) != size).any():
                return None
            start += struct.calcsize(length_kind)
        sizes = np.full(element.count, size) if length_kind else None
        table[name] = Column(strided(kind, start, size).astype(kind[1:]).ravel(), sizes)
        start += size * struct.calcsize(kind)
    return table, end


def _ragged_table(data: bytes, start: int, element: Element) -> tuple[dict[str, Column], int]:
    """Read rows whose lists have any lengths."""
    lengths, end = _list_lengths(data, start, element, element.count)
    lists = iter(lengths.T)
    ones = np.ones(element.count, dtype=np.int64)
    layout = [
        (name, kind, struct.calcsize(length or ""), next(lists) if length else ones)
        for name, (kind, length) in element.properties.items()
    ]
    row_bytes = sum(
        length_bytes + sizes * struct.calcsize(kind) for _, kind, length_bytes, sizes in layout
    )
    places = start + offsets(np.asarray(row_bytes))
    table = {}
    for name, kind, length_bytes, sizes in layout:
        width = struct.calcsize(kind)
        at_every_byte: NDArray[Any] = np.ndarray(len(data) - width + 1, kind, data, strides=(1,))
        items = np.repeat(places + length_bytes, sizes) + width * ranges(0 * sizes, sizes)
        table[name] = Column(at_every_byte[items].astype(kind[1:]), sizes if length_bytes else None)
        places += length_bytes + width * sizes
    return table, end
