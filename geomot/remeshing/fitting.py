"""Moves vertices off the input, so that the faces lie closer to it."""

from dataclasses import replace

import numpy as np

from geomot._base.arrays import Bools, Floats, Indices, row_dots
from geomot._engine.elements import SurfaceDensity
from geomot._mesh.halfedges import HalfedgeMesh
from geomot._mesh.simplices import signed_sizes
from geomot.remeshing.checks import Excess, new_crossing_faces
from geomot.remeshing.outcome import Outcome
from geomot.remeshing.request import Target
from geomot.remeshing.schedule import LONGEST

MOST_RETREATS = 8


def fitted(outcome: Outcome, source: HalfedgeMesh, target: Target) -> Outcome:
    """Return the fit, with vertices put back wherever it would cross or go too far."""
    start = outcome.mesh
    if not outcome.is_free.any():
        return outcome
    density = SurfaceDensity(source.points, source.faces, None)
    points = _least_squares(start.points, start.faces, outcome.is_free, density)
    least_sizes = target.sizes[source.faces[outcome.under_vertices]].min(axis=1)
    longest = LONGEST * (target.length or np.inf) * least_sizes
    for _ in range(MOST_RETREATS):
        mesh = source.with_faces(points, start.faces)
        crossing = new_crossing_faces(mesh, source)
        is_turned = row_dots(mesh.normals, start.normals) < 0
        too_far = Excess.of(mesh, source, target.max_distance).faces
        is_long = mesh.lengths > np.maximum(start.lengths, longest[mesh.halfedges].mean(axis=1))
        faults = np.r_[
            np.setdiff1d(crossing, outcome.crossing),
            too_far,
            np.flatnonzero(is_turned),
            np.flatnonzero(is_long) // 3,
        ]
        if not len(faults):
            return replace(outcome, mesh=mesh, crossing=crossing)
        retreating = start.faces[faults.astype(np.int64)]
        points = points.copy()
        points[retreating] = start.points[retreating]
    return outcome


def _least_squares(points: Floats, faces: Indices, free: Bools, source: SurfaceDensity) -> Floats:
    """Move the free vertices so that the faces, and not the vertices, lie closest to the source."""
    from scipy import sparse
    from scipy.sparse.linalg import cg

    rule = np.r_[(1 + 3 * np.eye(3)) / 6, (1 - np.eye(3)) * 0.45 + 0.1 * np.eye(3)]
    weights = np.sqrt(signed_sizes(points[faces]))[:, None, None] * rule
    rows = np.arange(len(faces) * len(rule)).repeat(3)
    columns = np.broadcast_to(faces[:, None], weights.shape).ravel()
    basis = sparse.csr_array((weights.ravel(), (rows, columns)))[:, free]

    gram = (basis.T @ basis).tocsr()
    jacobi = sparse.diags_array(1 / np.maximum(gram.diagonal(), 1e-300))
    moved = points.copy()
    # The nearest points change as the faces move, and a second fit takes that in.
    for _ in range(2):
        probes = (rule @ moved[faces]).reshape(-1, 3)
        gaps = source.closest(probes)[0] - probes
        loads = basis.T @ (gaps * weights.sum(axis=2).reshape(-1, 1))
        moved[free] += np.transpose([cg(gram, load, M=jacobi, rtol=1e-3)[0] for load in loads.T])
    return moved
