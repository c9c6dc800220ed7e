"""A GeoPackage is an SQLite database, which may hold other work and be open in an editor."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from geomot._io.reading import check_bytes, reading

JOURNALS = ("-wal", "-journal")
OWN_TABLES = ("gpkg_", "rtree_", "sqlite_")  # Prefixes of the format's bookkeeping.


def journals(path: Path) -> dict[str, Path]:
    """Return the files beside a database that hold part of its state, by their endings."""
    beside = {ending: Path(f"{path.resolve()}{ending}") for ending in JOURNALS}
    return {ending: file for ending, file in beside.items() if file.exists()}


def copy_geopackage(path: Path, copy: Path) -> None:
    """Copy all that is committed into a single file."""
    shutil.copyfile(path, copy)
    for ending, file in journals(path).items():
        check_bytes(file.name, file.stat().st_size)
        shutil.copyfile(file, f"{copy}{ending}")
    with closing(sqlite3.connect(copy)) as database:
        database.execute("pragma journal_mode = delete")


def list_tables(copy: Path) -> list[str]:
    """Return the names of the user's tables, whether they are layers or not."""
    with closing(sqlite3.connect(copy)) as database:
        query = "select name from sqlite_master where type in ('table', 'view')"
        return [name for (name,) in database.execute(query) if not name.startswith(OWN_TABLES)]


def check_closed(path: Path) -> None:
    """Refuse to replace a database whose journal would then be applied to the new one."""
    for ending, file in journals(path).items():
        # An empty rollback journal is left over from a finished transaction.
        if ending == "-wal" or file.stat().st_size:
            raise ValueError(
                f"{path} is open in another program, since {file.name} is beside it; "
                "close it there, or write to another file"
            )


def copy_other_layers(path: Path, copy: Path, *, layer: str, key: str) -> list[str]:
    """Copy a GeoPackage that `layer` is to be written into, if it has other tables. Return them.

    Beside others, a layer of that name may be replaced only if it has the field `key`.
    """
    check_closed(path)
    if not path.exists():
        return []
    with reading(path):
        copy_geopackage(path, copy)
        tables = list_tables(copy)
    others = [name for name in tables if name.lower() != layer.lower()]
    if not others:
        copy.unlink()
    elif len(others) < len(tables):
        with closing(sqlite3.connect(copy)) as database:
            fields = database.execute("select name from pragma_table_info(?)", [layer]).fetchall()
        if (key,) not in fields:
            raise ValueError(f"{path} has a layer {layer} of other data; write to another file")
    return others
