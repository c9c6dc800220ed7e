"""Tables and Gadget-style snapshots in HDF5."""

import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from astropy.table import Table

from geomot._io.columns import Columns, choose_table, of_equal_length, plain

ASTROPY_NOTES = "__table_column_meta__"


def read_hdf5(path: Path) -> Columns:
    """Read a snapshot, a compound dataset, or a group that has a dataset for each column."""
    with h5py.File(path) as file:
        if "Header" in file and (_particle_types(file) or "NumPart_Total" in file["Header"].attrs):
            return _read_snapshot(path, file["Header"].attrs)
        datasets: list[Any] = []
        file.visititems(lambda _, item: datasets.append(item) if _is_data(item) else None)
        table = file[_table_name(datasets)]
        if isinstance(table, h5py.Dataset):
            arrays = dict(Table.read(file, path=table.name).columns)
            used = {table.name}
        else:
            kept, _ = of_equal_length(
                {name: item for name, item in table.items() if _is_data(item)}
            )
            arrays = {name: item[()] for name, item in kept.items()}
            used = {item.name for item in kept.values()}
        return Columns(
            arrays=arrays,
            paths=[path],
            box_size=_box_size([table, table.parent, file]),
            unused=[each.name for each in datasets if each.name not in used],
        )


def _table_name(datasets: list[Any]) -> str:
    titles: dict[str, list[str]] = {}
    lengths: dict[str, int] = {}
    for dataset in datasets:
        if dataset.ndim:
            name = dataset.name if dataset.dtype.names else dataset.parent.name
            titles.setdefault(name, []).extend(dataset.dtype.names or [dataset.name.split("/")[-1]])
            lengths[name] = max(lengths.get(name, 0), len(dataset))
    if not titles:
        raise ValueError("it has no table")
    return choose_table(titles, lengths)


def _is_data(item: Any) -> bool:
    return isinstance(item, h5py.Dataset) and not item.name.endswith(ASTROPY_NOTES)


def _box_size(holders: list[Any]) -> Any:
    sizes = (
        size for each in holders for key, size in each.attrs.items() if plain(key) == "boxsize"
    )
    return next(sizes, None)


def _particle_types(file: Any) -> list[str]:
    return [
        name for name in file if re.fullmatch(r"PartType\d+", name) and "Coordinates" in file[name]
    ]


def _read_snapshot(path: Path, header: Any) -> Columns:
    """Join the particles of all types, from all files of the snapshot."""
    paths = _siblings(path, int(np.ravel(header.get("NumFilesPerSnapshot", 1))[0]))
    parts = []
    for each in paths:
        with h5py.File(each) as file:
            parts += [_particles(file[name], header) for name in _particle_types(file)]
    if not parts:
        raise ValueError("it has no PartType group with Coordinates")
    parts, massless = _with_mass(parts)
    shared = [
        name
        for name, array in parts[0].items()
        if all(name in part and part[name].shape[1:] == array.shape[1:] for part in parts)
    ]
    return Columns(
        arrays={name: np.concatenate([part[name] for part in parts]) for name in shared},
        paths=[path, *paths],
        box_size=header.get("BoxSize"),
        unused=sorted({name for part in parts for name in part} - set(shared))
        + [f"{name}, which has no mass" for name in massless],
    )


def _with_mass(parts: list[dict[str, Any]]) -> tuple[list[dict[str, Any]], list[str]]:
    """Leave out the massless types among several, and return their names too."""
    named = [(f"PartType{part['PartType'][0]}", part) for part in parts if len(part["PartType"])]
    names = {name for name, _ in named}
    if len(names) <= 1:
        return [part for _, part in named] or parts, []
    massive = {name for name, part in named if np.any(part.get("Masses", 0))}
    if not massive:
        raise ValueError(f"it has {' and '.join(sorted(names))}, and no masses for any of them")
    if partial := [name for name, part in named if name in massive and "Masses" not in part]:
        raise ValueError(f"only some of its files have masses for {partial[0]}")
    return [part for name, part in named if name in massive], sorted(names - massive)


def _siblings(path: Path, count: int) -> list[Path]:
    """Return the files of a snapshot, which are numbered as in snap_010.0.hdf5."""
    if count <= 1:
        return [path]
    stem = re.sub(r"\.\d+$", "", path.stem)
    paths = [path.with_name(f"{stem}.{index}{path.suffix}") for index in range(count)]
    if missing := [each for each in paths if not each.is_file()]:
        raise ValueError(f"it is one of {count} files of a snapshot, and {missing[0]} is missing")
    return paths


def _particles(group: Any, header: Any) -> dict[str, Any]:
    """Return the columns of one type. Where its masses are all equal, the header has them."""
    kind = int(group.name.removeprefix("/PartType"))
    count = len(group["Coordinates"])
    arrays = {
        name: item[()]
        for name, item in group.items()
        if _is_data(item) and item.shape[:1] == (count,)
    }
    masses = header.get("MassTable", [])
    if "Masses" not in arrays and kind < len(masses) and masses[kind] > 0:
        arrays["Masses"] = np.full(count, masses[kind])
    return arrays | {"PartType": np.full(count, kind, dtype=np.uint8)}
