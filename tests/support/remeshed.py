"""Shapes that are hard to remesh, and libigl's judgement of the results."""

import igl
import numpy as np
import shapely
import trimesh
from igl.copyleft import cgal
from scipy.spatial import ConvexHull

import geomot as gm


def bare(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)


def remeshed(mesh, *args, **options):
    return bare(gm.remesh(mesh, *args, **options))


def distances_to(points, vertices, cells):
    """The cells are triangles or segments."""
    arrays = np.array(points, float), np.array(vertices, float), np.array(cells, np.int64)
    return np.sqrt(igl.point_mesh_squared_distance(*arrays)[0])


def sampled_hausdorff(first, second):
    largest = 0
    for source, target in ((first, second), (second, first)):
        inside = trimesh.sample.sample_surface(source, 10_000, seed=1)[0]
        probes = np.r_[inside, source.vertices, source.vertices[source.edges_unique].mean(axis=1)]
        largest = max(largest, distances_to(probes, target.vertices, target.faces).max())
    return largest


def crossing_faces(mesh):
    arrays = np.array(mesh.vertices), np.array(mesh.faces, np.int64)
    return np.unique(cgal.remesh_self_intersections(*arrays, detect_only=True)[2]).astype(int)


def even_length(mesh, count):
    return np.sqrt(mesh.area / count / np.sqrt(0.75))


def least_angle(mesh):
    return np.degrees(mesh.face_angles.min())


def flange(sides, thickness=2.0):
    """A plate of 30 x 20 with three holes, in the long triangles of a CAD program."""
    angles = np.linspace(0.2, 0.2 + 2 * np.pi, sides, endpoint=False)
    ring = 3 * np.c_[np.cos(angles), np.sin(angles)]
    holes = [ring + centre for centre in ([6, 6], [15.5, 13], [24, 7.3])]
    outline = shapely.Polygon(shapely.box(0, 0, 30, 20).exterior, holes)
    return trimesh.creation.extrude_polygon(outline, thickness)


def rough_ball(roughness, count=4000):
    """The radii vary by `roughness` times the spacing of the points."""
    rng = np.random.default_rng(5)
    directions = trimesh.unitize(rng.standard_normal((count, 3)))
    radii = 1 + roughness * np.sqrt(4 * np.pi / count) * rng.standard_normal((count, 1))
    return trimesh.Trimesh(directions * radii, ConvexHull(directions).simplices, process=False)


def lollipop(radius):
    """The unit ball, on a stick with a round end at z = 2.5."""
    round_ball = np.linspace(0, np.pi - np.arcsin(radius), 30)
    round_end = np.linspace(0, np.pi / 2, 5)
    profile = np.r_[
        np.c_[np.sin(round_ball), -np.cos(round_ball)],
        np.c_[radius * np.cos(round_end), 2.5 - radius + radius * np.sin(round_end)],
    ]
    return trimesh.creation.revolve(profile, sections=36)


def hollow_ball(wall, shift=0.0):
    outer = trimesh.creation.icosphere(4)
    inner = (1 - wall) * outer.vertices + [shift, 0, 0]
    return outer + trimesh.Trimesh(inner, outer.faces[:, ::-1])


def square(cells):
    """The unit square, with each cell cut along its rising diagonal."""
    points = np.c_[
        np.indices((cells + 1,) * 2).reshape(2, -1).T / cells, np.zeros((cells + 1) ** 2)
    ]
    first = np.arange(len(points)).reshape(cells + 1, -1)[:-1, :-1].reshape(-1, 1)
    steps = [0, cells + 1, cells + 2, 0, cells + 2, 1]
    return trimesh.Trimesh(points, (first + steps).reshape(-1, 3), process=False)
