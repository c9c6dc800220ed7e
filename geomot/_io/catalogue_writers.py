"""Catalogues and density fields to FITS and HDF5 files."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from astropy.io import fits
from astropy.table import Table

from geomot._base.arrays import Floats
from geomot._base.files import replacing
from geomot._io.catalogues import FITS_SUFFIXES

TABLE_PATH = "catalogue"
FIELD_PATH = "linear_density"
STALE_KEYWORDS = ("CHECKSUM", "DATASUM")


def write_catalogue(path: Path, arrays: Mapping[str, Any], header: Mapping[str, Any]) -> None:
    """Write a FITS binary table, or a compound dataset of HDF5."""
    meta = {key: value for key, value in header.items() if key not in STALE_KEYWORDS}
    table = Table({title: _storable(array) for title, array in arrays.items()}, copy=False)
    table.meta.update(meta)
    with replacing(path) as scratch, warnings.catch_warnings(action="ignore"):
        if path.suffix.lower() in FITS_SUFFIXES:
            table.write(scratch, format="fits")
        else:
            table.write(scratch, format="hdf5", path=TABLE_PATH, serialize_meta=True)
            with h5py.File(scratch, "r+") as file:
                numbers = {
                    key: value for key, value in meta.items() if isinstance(value, int | float)
                }
                file[TABLE_PATH].attrs.update(numbers)


def _storable(array: Any) -> Any:
    """Both formats hold text as bytes of a fixed width, which are UTF-8 here."""
    if array.dtype.kind == "U":
        return np.char.encode(np.asarray(array), "utf-8")
    if array.dtype.kind == "O" and all(isinstance(each, bytes) for each in array):
        return np.asarray(array).astype(bytes)
    return array


def write_field(path: Path, field: Floats, origin: Floats, corner: Floats) -> None:
    """Write voxels between two corners, as a FITS image with its axes or as a dataset of HDF5."""
    with replacing(path) as scratch:
        if path.suffix.lower() not in FITS_SUFFIXES:
            with h5py.File(scratch, "w") as file:
                dataset = file.create_dataset(FIELD_PATH, data=field)
                dataset.attrs.update(origin=origin, corner=corner)
            return
        image = fits.PrimaryHDU(field.T)  # The first axis of FITS is the last one of NumPy.
        steps = (corner - origin) / field.shape
        for axis, name in enumerate("XYZ"):
            image.header[f"CTYPE{axis + 1}"] = name
            image.header[f"CRPIX{axis + 1}"] = 1.0
            image.header[f"CRVAL{axis + 1}"] = origin[axis] + steps[axis] / 2
            image.header[f"CDELT{axis + 1}"] = steps[axis]
        image.writeto(scratch)
