"""What the command ``remesh`` says of a result that is worse than its figures suggest."""

from pathlib import Path
from typing import Any

import numpy as np

from geomot._io.precision import SINGLE_PRECISION, rounding
from geomot.remeshing.result import Remeshing

SLIVER_ANGLE = 10  # In degrees.
NOTABLE_SLIVERS = 0.05  # Of the new faces.
NOTABLE_ROUNDING = 0.01  # Of the largest distance, which is measured to this share.
USUAL_ROUNDING = 1e-6  # Of the mesh's size. A mesh near the origin has a tenth of this.


def shortcomings(result: Remeshing, options: dict[str, Any], path: Path, target: Path) -> list[str]:
    """Return the notes on the remeshing of `path`. `options` are those of `geomot.remesh`."""
    notes = []
    if result.n_new_crossings:
        notes.append(f"{target} passes through itself where {path} does not")
    elif not result.converged:
        notes.append(
            f"{target} did not converge: its vertices still moved after {result.n_iter} Lloyd "
            "steps, so its faces may be uneven; more vertices usually help"
        )
    if "n_vertices" in options and (share := _sliver_share(result, options)) > NOTABLE_SLIVERS:
        notes.append(
            f"{share:.0%} of the new faces of {target} are slivers, with an angle under "
            f"{SLIVER_ANGLE} degrees, as when --vertices is near the least that works; give more"
        )
    if target.suffix.lower() in SINGLE_PRECISION:
        moved = rounding(result.vertices)
        size = np.ptp(result.vertices, axis=0).max()
        if moved > max(NOTABLE_ROUNDING * result.quality.hausdorff, USUAL_ROUNDING * size):
            notes.append(
                f"the single precision of {target} moves vertices by up to {moved:.3g}, which "
                "the figures leave out; a .ply or .obj keeps every digit"
            )
    return notes


def _sliver_share(result: Remeshing, options: dict[str, Any]) -> float:
    is_sliver = result.angles.min(axis=1) < SLIVER_ANGLE
    if "selection" in options:
        is_sliver = is_sliver[result.transfer(options["selection"], on="faces")]
    return float(is_sliver.mean())
