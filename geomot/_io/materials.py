"""Material libraries and texture images that a mesh file names."""

import io
import re
from pathlib import Path, PureWindowsPath
from typing import Any

from geomot._io.reading import MOST_BYTES
from geomot._io.words import as_utf8

# In an MTL file, options such as "-s 2 2 1" or "-clamp on" may come before an image's name.
MAP_OPTIONS = re.compile(r"^(-[a-z]+(\s+([-+.\d]+|on|off|[rgbmlz])(?=\s))+\s+)+")
MATERIAL_COLOURS = ("ambient", "diffuse", "specular")


class Companions:
    """The files that go with a mesh. Only its folder and the folders within are searched.

    Attributes
    ----------
    missing : list of str
        The names that were asked for and could not be read.
    """

    def __init__(self, mesh: Path) -> None:
        self.folder = mesh.parent.resolve()
        self.missing: list[str] = []
        self._contents: dict[Path, bytes] = {}

    def get(self, name: str) -> bytes:
        """Return the bytes of a file, or none if it is missing. trimesh calls it by this name."""
        path = self._find(MAP_OPTIONS.sub("", name))
        if path is None:
            self.missing.append(name)
            return b""
        if path not in self._contents:
            self._contents[path] = path.read_bytes()
        return self._contents[path]

    def _find(self, name: str) -> Path | None:
        """Look under the name as given, and then beside the mesh, where exporters copy files."""
        given = PureWindowsPath(name.strip('"'))  # It takes both kinds of slash.
        for relative in given.as_posix(), given.name:
            try:
                path = (self.folder / relative).resolve()
                if path.is_relative_to(self.folder) and path.is_file():
                    path.open("rb").close()
                    return path if path.stat().st_size <= MOST_BYTES else None
            except (OSError, RuntimeError):  # It is too long, is locked, or is a loop of links.
                continue
        return None

    def library_materials(self, libraries: list[str], names: list[str]) -> list[Any]:
        """Return the material of each name in MTL files, or a plain one if they lack it."""
        from trimesh.exchange.obj import parse_mtl
        from trimesh.visual.material import SimpleMaterial

        described: dict[str, Any] = {}
        for line in dict.fromkeys(libraries):
            # A line lists several files, unless it is one name with spaces.
            several = re.split(r"(?i)(?<=\.mtl)\s+", line.partition(" #")[0].strip())
            for library in [line] if self._find(line) else several:
                described = parse_mtl(as_utf8(self.get(library)), self) | described  # type: ignore[no-untyped-call]
        materials = []
        for name in names:
            found = described.get(name, {})
            colours = {key: _as_rgb(found[key]) for key in MATERIAL_COLOURS if key in found}
            materials.append(SimpleMaterial(**found | colours | {"name": name}))  # type: ignore[no-untyped-call]
        return materials

    def image_material(self, name: str) -> Any:
        """Return a material whose texture is an image file."""
        from PIL import Image
        from trimesh.visual.material import SimpleMaterial

        try:
            image = Image.open(io.BytesIO(self.get(name)))
        except (OSError, Image.DecompressionBombError):
            image = None
            self.missing.append(name)
        return SimpleMaterial(image=image, name=name)  # type: ignore[no-untyped-call]


def _as_rgb(colour: float | list[float]) -> list[float]:
    """In an MTL file, one number stands for a grey."""
    channels = [colour] if isinstance(colour, float) else colour
    return (channels * 3)[:3]
