"""Tab completion on the public classes shows documented names, and none of the machinery."""

import dataclasses
import inspect
import re

import numpy as np
import pytest
import shapely
import trimesh
from oracles import row, unit_box

import geomot as gm

PACKAGES = [gm, *(each for name in gm.__all__ if inspect.ismodule(each := getattr(gm, name)))]
CLASSES = {
    f"{package.__name__}.{name}": member
    for package in PACKAGES
    for name in package.__all__
    if inspect.isclass(member := getattr(package, name))
}
MACHINERY = ("geomot._core", "geomot._engine", "geomot._linalg", "geomot._mesh")


OBJECTS = {
    "Box": lambda: unit_box(2),
    "Torus": lambda: gm.Torus([[1, 0], [0.5, 1]]),
    "Grid": lambda: gm.Grid(np.ones((2, 2))),
    "Region": lambda: gm.Region(shapely.box(0, 0, 1, 1)),
    "Surface": lambda: gm.Surface(trimesh.creation.box()),
    "Solid": lambda: gm.Solid(trimesh.creation.box()),
    "PowerDiagram": lambda: gm.power_diagram(unit_box(2), row(0.2, 0.6)),
    "CellMesh": lambda: gm.power_diagram(unit_box(2), row(0.2, 0.6)).to_mesh(),
    "Transport": lambda: gm.transport(unit_box(2), row(0.2, 0.6)),
    "Quantization": lambda: gm.quantize(unit_box(2), 3),
    "Remeshing": lambda: gm.remesh(trimesh.creation.icosphere(2), 40),
}


def completions(thing):
    names = set(dir(thing))
    if dataclasses.is_dataclass(thing):
        names |= {field.name for field in dataclasses.fields(thing)}
    return {name for name in names - {*dir(Exception), *dir(tuple)} if not name.startswith("_")}


def is_documented(cls, name):
    """Say whether it has a docstring, or is named in that of the class or of a base."""
    member = inspect.getattr_static(cls, name, None)
    # The fields of a named tuple come with a docstring that says nothing.
    if hasattr(member, "__get__") and name not in getattr(cls, "_fields", ()):
        return bool(inspect.getdoc(getattr(cls, name)))
    # A dataclass or named tuple without a docstring gets its signature for one.
    texts = (base.__doc__ or "" for base in cls.__mro__)
    text = "\n".join(each for each in texts if not re.match(r"\w+\(", each))
    return bool(re.search(rf"\b{name}\b", text))


@pytest.mark.parametrize("cls", CLASSES.values(), ids=list(CLASSES))
def test_a_class_shows_only_documented_names(cls):
    names = completions(cls)
    assert sorted(name for name in names if not is_documented(cls, name)) == []


@pytest.mark.parametrize("name", OBJECTS)
def test_an_object_in_use_shows_no_more_than_its_class_and_no_machinery(name):
    thing = OBJECTS[name]()
    if isinstance(thing, gm.Domain):
        gm.quantize(thing, 3)
    values = {each: getattr(thing, each) for each in completions(thing)}
    assert completions(thing) == completions(getattr(gm, name))
    assert [k for k, value in values.items() if type(value).__module__.startswith(MACHINERY)] == []
