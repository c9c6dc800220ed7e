"""What every reader shares: the limit on a file's size, archives, and errors that name the file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MOST_BYTES = 2 * 10**9


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever error a library's reader raises, and silence its warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        raise ValueError(f"{path} cannot be read: {error}") from error


def check_bytes(subject: str, size: int) -> None:
    """Refuse a file, or the contents of an archive, of more than `MOST_BYTES`."""
    if size > MOST_BYTES:
        raise ValueError(f"{subject} is over the limit of {MOST_BYTES / 1e9:g} GB")


def unzip(path: Path, folder: Path) -> list[Path]:
    """Unpack an archive into a folder, and return its files in order, without macOS's notes."""
    import zipfile

    with zipfile.ZipFile(path) as archive:
        check_bytes("unpacked, it", sum(member.file_size for member in archive.infolist()))
        files = [Path(archive.extract(member, folder)) for member in archive.infolist()]
    return [file for file in files if file.is_file() and not file.name.startswith("._")]
