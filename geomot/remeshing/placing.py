"""The last touches to the vertices: their coordinates on the input, and a fit off it."""

import numpy as np

from geomot._base.arrays import Bools, Floats, Indices
from geomot._engine.elements import SurfaceDensity
from geomot._mesh.simplices import signed_sizes


def fitted(points: Floats, faces: Indices, free: Bools, source: SurfaceDensity) -> Floats:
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
