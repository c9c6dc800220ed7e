"""Reads the physical groups of a Gmsh file.

meshio keeps only the first group of an element, and fails if some elements are in none.
"""

import re
from collections.abc import Callable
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
UNREAD_SECTIONS = ("NodeData", "ElementData", "ElementNodeData", "Periodic")
Groups = dict[tuple[int, int], list[int]]  # Of each entity, by its dimension and tag.
# Takes "int", "size" or "double" and a count, and reads that many numbers.
Take = Callable[[str, int], list[Any]]


def with_groups(points: Any, blocks: list[Block], data: bytes) -> Elements:
    """List each element once, with the groups of lines and faces, and the names of those groups."""
    left_out = [f"its ${name}" for name in UNREAD_SECTIONS if b"\n$%b" % name.encode() in data]
    try:
        groups = _groups_of_entities(data)
    except (ValueError, IndexError):
        groups = {}
        left_out.append("its physical groups, which cannot be read")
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
    groups = {}
    for name in b"Entities", b"PartitionedEntities":
        if not (section := _section(data, name)):
            continue
        take = _reader(section, is_binary=header[2] == b"1", size_bytes=int(header[3]))
        if is_partitioned := name != b"Entities":
            take("int", 2 * take("size", 2)[1])  # The ghost entities.
        for dim, count in enumerate(take("size", 4)[: SURFACES + 1]):
            for _ in range(count):
                tag = take("int", 1)[0]
                parent_dim = dim
                if is_partitioned:
                    parent_dim = take("int", 2)[0]
                    take("int", take("size", 1)[0])
                take("double", 3 if dim == 0 and header[1] == b"4.1" else 6)  # The bounding box.
                tags = take("int", take("size", 1)[0])
                if dim > 0:
                    take("int", take("size", 1)[0])  # The entities that bound it.
                if dim == parent_dim:
                    groups[dim, tag] = tags
    return groups


def _reader(section: bytes, *, is_binary: bool, size_bytes: int) -> Take:
    types = {"int": "<i4", "size": f"<u{8 if size_bytes == 8 else 4}", "double": "<f8"}
    words = [] if is_binary else section.split()
    place = 0

    def take(kind: str, count: int) -> list[Any]:
        nonlocal place
        start = place
        place += count * (np.dtype(types[kind]).itemsize if is_binary else 1)
        if not start <= place <= len(section if is_binary else words):
            raise ValueError("the section is cut short")
        if is_binary:
            return np.frombuffer(section[start:place], types[kind]).tolist()
        return list(map(float if kind == "double" else int, words[start:place]))

    return take


def _section(data: bytes, name: bytes) -> bytes:
    start = re.search(rb"\$%b[ \r]*\n" % name, data)
    return data[start.end() : data.find(b"$End" + name, start.end())] if start else b""
