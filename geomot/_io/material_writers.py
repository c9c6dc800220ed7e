"""Puts materials into the forms that MTL and glTF files hold. Pictures lose nothing."""

import hashlib
import io
import re
from pathlib import Path
from typing import IO, Any

import numpy as np

from geomot._io.materials import Map, base_colour, map_options, picture_of, states_colour
from geomot._io.visuals import copy_material

# The pictures of a glTF material, and the statements for those that MTL files have.
GLTF_MAPS = {
    "baseColorTexture": "map_Kd",
    "emissiveTexture": "map_Ke",
    "normalTexture": "norm",
    "occlusionTexture": None,
    "metallicRoughnessTexture": None,
}
# trimesh keeps the keywords of an MTL file in lower case.
SPELLINGS = {x.lower(): x for x in ("Ka", "Kd", "Ke", "Ks", "Ni", "Ns", "Pm", "Pr", "Tf", "Tr")}
PNG_MODES = ("1", "L", "LA", "I;16", "P", "RGB", "RGBA")
DIGEST_LETTERS = 8


class Encoded:
    """A JPEG or PNG file, which trimesh takes for a picture and so does not encode again."""

    def __init__(self, picture: Any) -> None:
        # Pillow lets go of the file when it decodes it, so a picture that has one is unchanged.
        file = getattr(picture, "fp", None)
        self.format = picture.format
        if isinstance(file, io.BytesIO) and picture.format in ("JPEG", "PNG"):
            self.content = file.getvalue()
            return
        file = io.BytesIO()
        (picture if picture.mode in PNG_MODES else picture.convert("RGBA")).save(file, "PNG")
        self.format = "PNG"
        self.content = file.getvalue()

    def save(self, file: IO[bytes], format: str) -> None:
        """Write it as it is. trimesh asks for its own format."""
        file.write(self.content)


class Sidecars:
    """The files that go beside a mesh. None takes the place of a file with other contents."""

    def __init__(self, mesh: Path) -> None:
        self.folder = mesh.parent
        self.stem = re.sub(r"[^\w.]+", "_", mesh.stem)  # Blanks and dashes mean more in MTL.
        self.contents: dict[Path, bytes] = {}

    def add(self, suffix: str, content: bytes) -> str:
        """Return the name that a file will have: the mesh's, with a digest if that is taken."""
        digest = hashlib.sha256(content).hexdigest()
        for tag in "", f"_{digest[:DIGEST_LETTERS]}", f"_{digest}":
            path = self.folder / f"{self.stem}{tag}{suffix}"
            is_free = not (path.exists() or path.is_symlink())
            if is_free and self.contents.setdefault(path, content) == content:
                return path.name
            if (
                path.is_file()
                and path.stat().st_size == len(content)
                and path.read_bytes() == content
            ):
                return path.name
        raise ValueError(f"{path} is in the way; move it, or write to another folder")


def material_losses(material: Any, suffix: str) -> list[str]:
    """Describe what an .obj or a .glb cannot hold of a material."""
    lost = []
    if suffix == ".obj" and _is_pbr(material):
        lost = [key for key, mtl in GLTF_MAPS.items() if not mtl and getattr(material, key)]
    elif suffix == ".glb" and not _is_pbr(material):
        maps = {k: v for k, v in material.kwargs.items() if isinstance(v, Map)}
        lost = [key for key, each in maps.items() if each.content]
        if options := _colour_options(material):
            lost.append(f"option {options.strip()!r}")
    return [f"the {each} of the material {material.name!r}" for each in lost]


def as_gltf(material: Any) -> Any:
    """Return a PBRMaterial whose pictures are `Encoded`."""
    if _is_pbr(material):
        pbr = copy_material(material)
    else:
        pbr = material.to_pbr()
        opacity = _stated(material, "d", 1 - _stated(material, "tr", 0))
        pbr.name = material.name
        pbr.doubleSided = getattr(material, "doubleSided", False)
        pbr.baseColorFactor = base_colour(material) * [1, 1, 1, opacity]
        pbr.alphaMode = "BLEND" if opacity < 1 else None
        pbr.metallicFactor = _stated(material, "pm", 0)  # glTF's default is a metal.
        pbr.roughnessFactor = _stated(material, "pr", pbr.roughnessFactor)
        if any(emission := _stated_numbers(material, "ke")):
            pbr.emissiveFactor = np.resize(emission, 3).clip(0, 1)
    for key in GLTF_MAPS:
        if picture := getattr(pbr, key):
            setattr(pbr, key, Encoded(picture))
    return pbr


def mtl_statements(material: Any, sidecars: Sidecars) -> list[str]:
    """Return the lines that follow ``newmtl``, and add the pictures that they name."""

    def named(picture: Any) -> str:
        encoded = Encoded(picture)
        return sidecars.add(".jpg" if encoded.format == "JPEG" else ".png", encoded.content)

    colour = base_colour(material)
    # A material whose MTL file is missing keeps its name, and no colour is made up for it.
    has_colour = picture_of(material) or states_colour(material)
    found: dict[str, Any] = {"Kd": colour[:3]} if has_colour else {}
    if _is_pbr(material):
        found["d"] = colour[3] if material.alphaMode == "BLEND" else None
        found |= {"Ke": material.emissiveFactor, "Pr": material.roughnessFactor}
        found["Pm"] = material.metallicFactor
        pictures = {mtl: getattr(material, key) for key, mtl in GLTF_MAPS.items() if mtl}
        found |= {mtl: named(picture) for mtl, picture in pictures.items() if picture}
    else:
        for key, value in material.kwargs.items():
            keyword = "_".join(SPELLINGS.get(part, part) for part in key.split("_"))
            if isinstance(value, Map) and value.content:
                suffix = re.sub(r"[^\w.]", "", value.suffix)
                found[keyword] = value.options + sidecars.add(suffix, value.content)
            elif not isinstance(value, Map) and key.isidentifier():
                found[keyword] = value
        if picture := picture_of(material):
            found["map_Kd"] = _colour_options(material) + named(picture)
    return [f"{key} {_words(value)}" for key, value in found.items() if value is not None]


def _words(value: Any) -> str:
    return " ".join(f"{x:.7g}" if isinstance(x, float) else x for x in np.ravel(value).tolist())


def _is_pbr(material: Any) -> bool:
    return hasattr(material, "baseColorFactor")


def _colour_options(material: Any) -> str:
    picture = picture_of(material)
    return map_options(picture.info.get("file_path", "")) if picture else ""


def _stated_numbers(material: Any, key: str) -> list[float]:
    """Return the numbers of a statement of an MTL file, or none."""
    try:
        return [float(word) for word in material.kwargs.get(key, [])]
    except ValueError:
        return []


def _stated(material: Any, key: str, default: float) -> float:
    return float(np.clip([*_stated_numbers(material, key), default][0], 0, 1))
