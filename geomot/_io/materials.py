"""Material libraries and texture images that a mesh file names."""

import io
import re
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from geomot._base.arrays import Floats
from geomot._io.reading import MOST_BYTES
from geomot._io.words import as_utf8

# In an MTL file, options such as "-s 2 2 1" or "-clamp on" may come before an image's name.
MAP_OPTIONS = re.compile(r"^(-[a-z]+(\s+([-+.\d]+|on|off|[rgbmlz])(?=\s))+\s+)+")
MATERIAL_COLOURS = ("ambient", "diffuse", "specular")
MAP_STATEMENT = re.compile(r"map_\w+|bump|disp|decal|norm|refl")


class Map(NamedTuple):
    """A picture of an MTL file, other than that of the colour, which trimesh reads."""

    options: str
    suffix: str
    content: bytes


def picture_of(material: Any) -> Any:
    """Return the PIL image that gives a material its colour, or None."""
    return getattr(material, "image", None) or getattr(material, "baseColorTexture", None)


def base_colour(material: Any) -> Floats:
    """Return the RGBA, from 0 to 1, that a material's picture is multiplied by, if it has one."""
    colour = getattr(material, "diffuse", getattr(material, "baseColorFactor", None))
    if colour is None or (picture_of(material) and not states_colour(material)):
        return np.ones(4)
    return colour / 255


def states_colour(material: Any) -> bool:
    """Say whether a colour is more than trimesh's default grey, which would darken a picture."""
    from trimesh.visual.color import DEFAULT_COLOR

    if not hasattr(material, "diffuse"):
        return True
    return "kd" in material.kwargs or not np.array_equal(material.diffuse, DEFAULT_COLOR)


def map_options(statement: str) -> str:
    """Return the options before the name of a picture, with the blank that follows them."""
    found = MAP_OPTIONS.match(statement)
    return found[0] if found else ""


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
            maps = self._maps(found)
            materials.append(SimpleMaterial(**found | colours | maps | {"name": name}))  # type: ignore[no-untyped-call]
        return materials

    def _maps(self, statements: dict[str, Any]) -> dict[str, Map]:
        """Read the pictures of bumps, gloss and the like. One that is missing has no content."""
        lines = {k: " ".join(v) for k, v in statements.items() if MAP_STATEMENT.fullmatch(k)}
        return {
            key: Map(map_options(line), PureWindowsPath(line.strip('"')).suffix, self.get(line))
            for key, line in lines.items()
        }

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
