"""Reads the physical groups of a Gmsh file.

meshio keeps only the first group of an element, and fails if some elements are in none.
"""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Indices
from geomot._io.elements import LINES, Block, Elements, is_face
from geomot._io.surfaces import ENTITY, PHYSICAL, Attributes
from geomot._io.words import as_utf8

# The dimensions of entities and groups.
CURVES = 1
SURFACES = 2
HEADER = re.compile(rb"\$MeshFormat\s+([\d.]+)\s+([01])\s+(\d+)")
NAME = re.compile(r'(?m)^\s*(\d)\s+(\d+)\s+"(.*)"')
# Gmsh writes 2.0 and 4.0 as 2 and 4.
VERSIONS = (b"2", b"2.0", b"2.1", b"2.2", b"4", b"4.0", b"4.1", b"4.2")
REMEDY = "save it from Gmsh as version 4.1, with -format msh41 or Mesh.MshFileVersion = 4.1"
UNREAD_SECTIONS = ("NodeData", "ElementData", "ElementNodeData", "Periodic")
Groups = dict[tuple[int, int], list[int]]  # Of each entity, by its dimension and tag.


def check_version(data: bytes) -> None:
    """Refuse a version whose layout is not known, since its groups could be misread."""
    if (header := HEADER.search(data)) and header[1] not in VERSIONS:
        raise ValueError(
            f"it has version {header[1].decode()} of the MSH format, and only 2 and 4.0 to 4.2 "
            f"can be read; {REMEDY}"
        )


def with_groups(points: Any, blocks: list[Block], data: bytes) -> Elements:
    """List each element once, with the groups of lines and faces, and the names of those groups."""
    left_out = [f"its ${name}" for name in UNREAD_SECTIONS if b"\n$%b" % name.encode() in data]
    try:
        groups = _groups_of_entities(data)
    except ValueError as error:
        raise ValueError(
            f"its physical groups would be lost, since its list of entities is damaged ({error}); "
            f"{REMEDY}"
        ) from error
    named = NAME.findall(as_utf8(_section(data, b"PhysicalNames")).decode(errors="replace"))
    if others := [repr(name) for dim, _, name in named if int(dim) not in (CURVES, SURFACES)]:
        left_out.append(f"the groups {', '.join(others)}, which hold no faces or lines")
    kinds = dict.fromkeys(block.kind for block in blocks)
    return Elements(
        points,
        [_merged([block for block in blocks if block.kind == kind], groups) for kind in kinds],
        label_names={int(tag): name for dim, tag, name in named if int(dim) == SURFACES},
        line_names={int(tag): name for dim, tag, name in named if int(dim) == CURVES},
        left_out=left_out,
    )


def _group_name(rank: int) -> str:
    """Return the name of the attribute with the first, second or a later group of each face."""
    return f"{PHYSICAL}_{rank + 1}" if rank else PHYSICAL


def _merged(blocks: list[Block], groups: Groups) -> Block:
    """Join blocks of one kind. Version 2 repeats an element for every group that it is in."""
    nodes = np.concatenate([block.nodes for block in blocks])
    keys = np.sort(nodes, axis=1)
    order = np.lexsort(keys.T)
    starts_run = np.r_[True, np.diff(keys[order], axis=0).any(axis=1)][: len(nodes)]
    first = np.empty(len(nodes), dtype=np.int64)
    first[order] = order[starts_run][starts_run.cumsum() - 1]
    is_first = first == np.arange(len(nodes))
    kind = blocks[0].kind
    if not (is_face(kind) or kind in LINES):
        return Block(kind, nodes[is_first])

    entities, listed = (
        np.concatenate([each.data.get(name, np.zeros(len(each.nodes), int)) for each in blocks])
        for name in (ENTITY, PHYSICAL)
    )
    rows = (is_first.cumsum() - 1)[first]
    members = [np.c_[rows, abs(listed)]]
    order = np.argsort(entities)
    tags_there, starts = np.unique(entities[order], return_index=True)
    for entity, inside in zip(tags_there, np.split(rows[order], starts[1:]), strict=False):
        tags = groups.get((SURFACES if is_face(kind) else CURVES, entity), [])
        members += [np.c_[inside, np.full(len(inside), abs(tag))] for tag in tags]
    data = _as_columns(np.concatenate(members), is_first.sum())
    if entities.any():
        data[ENTITY] = entities[is_first].astype(np.int64)
    return Block(kind, nodes[is_first], data)


def _as_columns(members: Indices, count: int) -> Attributes:
    """Turn pairs of a face and a group into each face's lowest group, its next, and so on."""
    rows, tags = np.unique(members[members[:, 1] > 0], axis=0).T
    ranks = np.arange(len(rows)) - rows.searchsorted(rows)
    table: NDArray[Any] = np.zeros((ranks.max(initial=-1) + 1, count), dtype=np.int64)
    table[ranks, rows] = tags
    return {_group_name(rank): column for rank, column in enumerate(table)}


def _groups_of_entities(data: bytes) -> Groups:
    """Return the groups of the entities of a version 4 file, and of their partitions."""
    header = HEADER.search(data)
    if not header or not header[1].startswith(b"4"):
        return {}
    version = float(header[1])
    groups = {}
    for name in b"Entities", b"PartitionedEntities":
        if not (section := _section(data, name)):
            continue
        numbers = _Numbers(section, is_binary=header[2] == b"1", size_bytes=int(header[3]))
        take = numbers.take
        if is_partitioned := name != b"Entities":
            take("int", 2 * take("size", 2)[1])  # The ghost entities.
        for dim, count in enumerate(take("size", 4)):
            for _ in range(count):
                tag = take("int", 1)[0]
                parent_dim = dim
                if is_partitioned:
                    parent_dim = take("int", 2)[0]
                    take("int", take("size", 1)[0])
                take("double", 3 if dim == 0 and version >= 4.1 else 6)  # The bounding box.
                tags = take("int", take("size", 1)[0])
                if dim > 0:
                    take("int", take("size", 1)[0])  # The entities that bound it.
                if dim > 0 and version >= 4.2:
                    take("int", 2 * take("size", 1)[0])  # Each embedded one's dimension and tag.
                if dim == parent_dim:
                    groups[dim, tag] = tags
        if numbers.are_left:
            raise ValueError("the section is longer than its counts say")
    return groups


class _Numbers:
    """The numbers of a section, as text or binary, which are read in their order."""

    def __init__(self, section: bytes, *, is_binary: bool, size_bytes: int) -> None:
        self.types = {"int": "<i4", "size": f"<u{8 if size_bytes == 8 else 4}", "double": "<f8"}
        self.items = section if is_binary else section.split()
        self.place = 0

    @property
    def are_left(self) -> bool:
        rest = self.items[self.place :]
        return bool(rest.strip() if isinstance(rest, bytes) else rest)

    def take(self, kind: str, count: int) -> list[Any]:
        """Read that many of the kind "int", "size" or "double"."""
        start = self.place
        width = np.dtype(self.types[kind]).itemsize if isinstance(self.items, bytes) else 1
        self.place += count * width
        if not start <= self.place <= len(self.items):
            raise ValueError("the section is cut short")
        taken = self.items[start : self.place]
        if isinstance(taken, bytes):
            return np.frombuffer(taken, self.types[kind]).tolist()
        return list(map(float if kind == "double" else int, taken))


def _section(data: bytes, name: bytes) -> bytes:
    start = re.search(rb"\$%b[ \r]*\n" % name, data)
    return data[start.end() : data.find(b"$End" + name, start.end())] if start else b""
