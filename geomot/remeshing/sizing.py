"""The relative length that edges should have, from place to place."""

import numpy as np

from geomot._base.arrays import Bools, Floats, group_sums
from geomot._mesh.halfedges import HalfedgeMesh
from geomot.remeshing.features import Curves

# Where a surface turns by more than this many radians over an edge, up to twice the vertices go.
TIGHT_BEND = 0.25
# A curve's edges sag by at most this fraction of the length, but have no less than the next of it.
SAG = 0.03
FINEST = 0.3


def vertex_sizes(
    mesh: HalfedgeMesh, is_feature: Bools, density: Floats | None, adaptivity: float, length: float
) -> Floats:
    """Return a size for each vertex, such that a size of 1 all over would need as many vertices."""
    areas = group_sums(mesh.faces.ravel(), mesh.areas.repeat(3) / 3)
    crowding = np.ones(len(areas))
    if density is not None:
        used = mesh.numbers >= 0
        crowding = group_sums(mesh.numbers[used], density[used] / density.max()) / np.bincount(
            mesh.numbers[used]
        )
    # Equal errors need a density of vertices in proportion to the curvature. Even without
    # adaptivity, edges get a little shorter where they would cut deep into a tight bend.
    curvature = _curvatures(mesh, is_feature, areas, length)
    mean = np.average(curvature, weights=areas) or 1.0
    if density is None and (is_feature & (mesh.twins >= 0)).any():
        # The flat faces of a machined part have no error, so its curved ones get the vertices.
        flat = np.average(curvature < 0.1 * mean, weights=areas)
        adaptivity = max(adaptivity, float(np.interp(flat, [0.25, 0.4], [0, 1])))
    adapted = np.clip(curvature / mean, 0.1, 30) ** adaptivity
    crowding *= adapted * np.clip(curvature * length / (np.sqrt(adapted) * TIGHT_BEND), 1, 2)
    mean = np.average(crowding, weights=areas) or 1.0
    return np.maximum(crowding / mean, 1e-4) ** -0.5


def curve_sizes(curves: Curves, sizes: Floats, length: float) -> Floats:
    """Return a size for each entry: less where a curve bends, or is short from corner to corner."""
    own = sizes[curves.vertices]
    if not len(own):
        return own
    steps = np.linalg.norm(np.diff(curves.points, axis=0, prepend=curves.points[:1]), axis=1)
    steps[curves.starts] = 0
    totals = group_sums(curves.labels, steps)[curves.labels]
    reach = np.maximum(np.minimum(0.5 * length, totals / 4), 0.5 * (steps + np.roll(steps, -1)))
    # A chord of length c sags by c² / 8 times the curvature.
    is_end = curves.starts | np.roll(curves.starts, -1)
    curvature = np.where(is_end, 0, curves.turns(0.5 * length)) / reach + 1e-30
    wanted = np.minimum(np.sqrt(8 * SAG * length * own / curvature), 1.3 * totals) / length
    wanted = np.clip(wanted, FINEST * own, own)
    inward = np.where(curves.starts, np.roll(wanted, -1), np.roll(wanted, 1))
    return np.where(
        is_end & (steps + np.roll(steps, -1) < length), np.minimum(wanted, inward), wanted
    )


def _curvatures(mesh: HalfedgeMesh, is_feature: Bools, areas: Floats, length: float) -> Floats:
    """The bending of the edges round each vertex over its area, smoothed over about an edge."""
    from scipy import sparse

    tails, heads = mesh.halfedges.T
    count = len(areas)
    bending = (
        group_sums(tails, np.where(is_feature, 0, mesh.dihedral_angles) * mesh.lengths, count) / 2
    )
    spread = sparse.csr_array((1 / np.bincount(tails)[tails], (tails, heads)), shape=(count, count))
    pairs = np.c_[bending, areas]
    for _ in range(int(np.clip((length / np.median(mesh.lengths)) ** 2, 2, 12))):
        pairs = 0.3 * pairs + 0.7 * (spread @ pairs)
    return pairs[:, 0] / np.maximum(pairs[:, 1], 1e-300)
