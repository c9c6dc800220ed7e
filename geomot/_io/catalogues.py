"""Catalogues of particles, halos or galaxies, from FITS, HDF5, NumPy and CSV files."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from geomot._base.extras import needs_extra
from geomot._base.resources import check_memory
from geomot._io.columns import Columns, choose_table, of_equal_length, plain
from geomot._io.reading import check_bytes, reading

FITS_SUFFIXES = (".fits", ".fit")
HDF5_SUFFIXES = (".hdf5", ".h5", ".hdf")
COPIES = 3  # Of a binary table in memory: as read, as numbers, and as written.
CSV_HEADERS = (("x", "y", "z"), ("ra", "dec", "redshift"), ("ra", "dec", "z"))


def read_catalogue(
    path: Path,
    *,
    coordinates: Sequence[str] | None = None,
    weights: Sequence[str] = (),
    sep: str | None = None,
    decimal: str | None = None,
) -> Columns:
    """Read a file by its suffix. The names of columns say which of a CSV file's hold numbers."""
    name = path.name.lower()
    is_fits = name.removesuffix(".gz").endswith(FITS_SUFFIXES)
    size = path.stat().st_size
    if is_fits or name.endswith(HDF5_SUFFIXES):
        check_memory(f"{path} needs", COPIES * size, "keep fewer rows or columns")
    else:
        check_bytes(str(path), size)
    if is_fits:
        return _read_fits(path)
    if name.endswith(HDF5_SUFFIXES):
        with needs_extra("cosmology", "an HDF5 file"):
            from geomot._io.hdf5 import read_hdf5
        with reading(path):
            return read_hdf5(path)
    if name.endswith((".npy", ".npz")):
        with reading(path):
            return _read_numpy(path)
    return _read_csv(path, coordinates, weights, sep=sep, decimal=decimal)


def _read_fits(path: Path) -> Columns:
    with needs_extra("cosmology", "a FITS file"):
        from astropy.io import fits
        from astropy.table import Table

    with reading(path), fits.open(path, memmap=False, character_as_bytes=True) as file:
        tables = {
            f"HDU {index} {hdu.name}".strip(): hdu
            for index, hdu in enumerate(file)
            if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)
        }
        if not tables:
            raise ValueError("it has no table, or is cut short")
        titles = {name: hdu.columns.names for name, hdu in tables.items()}
        lengths = {name: hdu.header["NAXIS2"] for name, hdu in tables.items()}
        hdu = tables.pop(choose_table(titles, lengths))
        table = Table.read(hdu, mask_invalid=False, unit_parse_strict="silent")
        return Columns(
            arrays=dict(table.columns),
            paths=[path],
            box_size=hdu.header.get("BOXSIZE", file[0].header.get("BOXSIZE")),
            header=dict(table.meta),
            unused=list(tables),
        )


def _read_numpy(path: Path) -> Columns:
    with path.open("rb") as file:
        stored = np.load(file)
        if isinstance(stored, np.ndarray):
            fields = {title: stored[title] for title in stored.dtype.names or ()}
            return Columns(fields or {"positions": stored}, [path])
        arrays: dict[str, Any] = {}
        for title in stored:
            with suppress(ValueError):  # Objects would have to be unpickled, so they stay unused.
                arrays[title] = stored[title]
        objects = [title for title in stored if title not in arrays]
    sizes = [arrays.pop(title) for title in list(arrays) if plain(title) == "boxsize"]
    arrays, unused = of_equal_length(arrays)
    return Columns(arrays, [path], box_size=sizes[0] if sizes else None, unused=unused + objects)


def _read_csv(
    path: Path,
    coordinates: Sequence[str] | None,
    weights: Sequence[str],
    *,
    sep: str | None,
    decimal: str | None,
) -> Columns:
    from geomot._io.tables import has_header, read_table

    headers = [coordinates] if coordinates else CSV_HEADERS
    required = next((each for each in headers if has_header(path, each, sep=sep)), headers[0])
    optional = ("mass", "weight", "weights", *weights)
    table = read_table(path, required, optional, sep=sep, decimal=decimal)
    if "lon" in table or "lat" in table:
        raise ValueError(f"{path} is in degrees; give x, y and z, or ra, dec and redshift")
    arrays = {
        title: column.to_numpy(dtype=float if column.dtype.kind == "f" else str)
        for title, column in table.items()
    }
    return Columns(arrays, [path])
