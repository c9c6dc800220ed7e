"""Version 4.2, as Gmsh 5.0 saves it by default, and files whose groups cannot be read.

Gmsh wrote the two samples. They hold the triangles (0, 0), (1, 0), (0, 1), with an embedded point,
and (1, 0), (2, 2), (0, 1), each in a group, and the first side in a third.
"""

from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import geomot as gm
from geomot._io.meshes import read_surface

SAMPLES = Path(__file__).parent / "gmsh"


@pytest.mark.parametrize("name", ["text.msh", "binary.msh"])
def test_the_groups_of_version_4_2(name):
    surface = read_surface(SAMPLES / name)
    areas = surface.to_trimesh().area_faces
    groups = surface.face_attributes["gmsh:physical"]
    assert_allclose([areas[groups == tag].sum() for tag in (5, 7)], [0.5, 1.5])
    assert surface.label_names == {5: "inlet", 7: "wall"}
    assert surface.vertices[surface.lines].tolist() == [[[0, 0, 0], [1, 0, 0]]]
    assert surface.line_attributes["gmsh:physical"].tolist() == [11]
    assert surface.left_out == []


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("4.2 0 8", "3 0 8", "version 3 of"),
        ("4.2 0 8", "4.3 0 8", "version 4.3 of"),
        ("4.2 0 8", "4.1 0 8", "groups would be lost"),
        ("\n5 5 2 0\n", "\n5 5 3 0\n", "groups would be lost"),
    ],
)
def test_groups_that_cannot_be_read_are_an_error(old, new, cause, tmp_path):
    path = tmp_path / "a.msh"
    path.write_text((SAMPLES / "text.msh").read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"{cause}.*-format msh41"):
        gm.read_mesh(path)
