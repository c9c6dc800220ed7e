"""Sets the remesher up: the input itself, with its features and the samples that guard it."""

import numpy as np

from geomot import _core
from geomot._base.arrays import Bools, Floats, Indices, ranges
from geomot._base.resources import thread_count
from geomot._mesh.halfedges import HalfedgeMesh
from geomot.remeshing.creases import VERY_LONG, find_creases, find_tips, least_bend
from geomot.remeshing.curves import Curves
from geomot.remeshing.request import Constraints
from geomot.remeshing.sizing import Sizes, across_bends

FROZEN = -1  # The patch of the faces that are not selected.
FLAT = 1e-6  # An edge that bends by fewer radians needs no samples.
LEAST_SPACING = 2.0  # In errors, for the edges that bend most.
MOST_SAMPLES = 30  # Along edges, for each vertex of the input or of the result.
# Short creases are a texture, such as the steps of voxels, if their corners would take this share
# of the count, and are more than a plain part has.
MOST_CORNERS = 0.6
FEW_CORNERS = 60
GOLDEN = (5**0.5 - 1) / 2


def start(mesh: HalfedgeMesh, constraints: Constraints, sizes: Sizes) -> _core.Remesher:
    """Return the input as a mesh that can be edited."""
    is_frozen = (np.bincount(mesh.edges, constraints.is_frozen.repeat(3)) > 0)[mesh.edges]
    is_given = constraints.is_given | (mesh.twins < 0) | is_frozen
    for is_crease in _choices_of_creases(mesh, constraints, sizes, is_given):
        is_feature = is_given | is_crease
        curves, is_corner = _curves_and_corners(mesh, constraints, sizes, is_feature, is_frozen)
        n_corners = np.count_nonzero(is_corner) - sizes.n_frozen
        room = (sizes.target.count or np.inf) - sizes.n_frozen
        if n_corners <= max(MOST_CORNERS * room, FEW_CORNERS):
            break

    remesher = _core.Remesher(
        mesh.surface,
        np.where(is_feature, -1, mesh.twins),
        np.where(constraints.is_frozen, FROZEN, mesh.patches(is_feature)),
        sizes.target.sizes,
        thread_count(),
    )
    remesher.add_features(curves.vertices, curves.faces, curves.starts, np.flatnonzero(is_corner))
    points, faces = _samples(mesh, is_feature, sizes)
    remesher.add_samples(points, faces, faces)
    return remesher


def _choices_of_creases(
    mesh: HalfedgeMesh, constraints: Constraints, sizes: Sizes, is_given: Bools
) -> tuple[Bools, ...]:
    """Return the creases to keep, and then fewer for the case that those have too many corners."""
    max_distance = sizes.target.max_distance
    scales = sizes.feature_scales(mesh.halfedges[:, 0], mesh.dihedral_angles)
    if constraints.crease_angle is None:
        return find_creases(mesh, scales, is_given, max_distance)
    is_crease = mesh.dihedral_angles > constraints.crease_angle
    if max_distance < np.inf:
        # The edges between facets far wider than the distance allows for must be kept as well.
        scales = VERY_LONG * across_bends(max_distance, mesh.dihedral_angles)
        is_crease |= find_creases(mesh, scales, is_given | is_crease, max_distance)[0]
    return (is_crease,)


def _curves_and_corners(
    mesh: HalfedgeMesh, constraints: Constraints, sizes: Sizes, is_feature: Bools, is_frozen: Bools
) -> tuple[Curves, Bools]:
    """Take two masks of half-edges, and return the curves and a mask of the vertices that stay."""
    scales = sizes.feature_scales(np.arange(len(mesh.points)))
    is_corner = mesh.branches()
    is_corner[constraints.fixed] = True
    is_corner[mesh.faces[constraints.is_frozen]] = True
    if constraints.crease_angle is None:
        is_corner[find_tips(mesh, scales, _is_on(mesh, is_feature))] = True
    curves = Curves.trace(mesh, is_feature & ~is_frozen, is_corner)
    turning = curves.find_corners(scales, least_bend(sizes.target.max_distance))
    if len(turning):
        is_corner[turning] = True
        curves = Curves.trace(mesh, is_feature & ~is_frozen, is_corner)
    is_corner[curves.vertices[curves.starts | np.roll(curves.starts, -1)]] = True
    return curves, is_corner


def _is_on(mesh: HalfedgeMesh, is_feature: Bools) -> Bools:
    return np.bincount(mesh.halfedges[is_feature].ravel(), minlength=len(mesh.points)) > 0


def _samples(mesh: HalfedgeMesh, is_feature: Bools, sizes: Sizes) -> tuple[Floats, Indices]:
    """Return the points at which the input may be furthest from the result, and their faces.

    They are its vertices, and points along its long edges, wherever it bends. Curves need none,
    since their distance is measured directly.
    """
    bent = np.flatnonzero((mesh.dihedral_angles > FLAT) & ~is_feature)
    leaving = np.full(len(mesh.points), -1)
    leaving[mesh.halfedges[bent, 0]] = bent
    leaving = leaving[(leaving >= 0) & ~_is_on(mesh, is_feature)]

    bent = bent[mesh.twins[bent] > bent]
    errors = sizes.expected_errors(mesh.halfedges[bent, 0])
    is_long = mesh.lengths[bent] > 2 * LEAST_SPACING * errors
    bent = bent[is_long]
    # The distance to the result changes along an edge by about half its bend for each unit of
    # length, so samples at this spacing miss a quarter of the error at most.
    spacings = errors[is_long] * np.maximum(1 / mesh.dihedral_angles[bent], LEAST_SPACING)
    wanted = mesh.lengths[bent] / spacings
    budget = MOST_SAMPLES * (len(mesh.points) + sizes.expected_count)
    wanted *= budget / max(wanted.sum(), budget)
    # Samples are staggered from edge to edge, since those of a cylinder run side by side.
    phases = GOLDEN * np.arange(len(bent)) % 1
    counts = np.ceil(wanted - phases).astype(np.int64)
    shares = (ranges(0 * counts, counts) + phases.repeat(counts)) / wanted.repeat(counts)
    halfedges = np.r_[leaving, bent.repeat(counts)]
    shares = np.r_[np.zeros(len(leaving)), shares]
    points = mesh.points[mesh.halfedges[halfedges, 0]] + shares[:, None] * mesh.vectors[halfedges]
    return points, halfedges // 3
