"""Whether randoms belong to their galaxies, and which of them bound the survey."""

import warnings

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from geomot._base.arrays import Bools, Floats
from geomot._base.validation import as_generator
from geomot._engine import Frame

MATCH = "give both in the same coordinates, and cut both to the same footprint and redshifts"
# Both catalogues are thinned to so many. A ball that should hold the second number of galaxies is
# then 1% of the survey or more, which neither shot noise nor a void leaves empty in many places.
PROBES = 2000
SURE_COUNT = 20
MOST_UNMATCHED = 0.1  # The share of the randoms that may lie in such empty balls.
MOST_OUT_OF_RANGE = 0.05  # That which may be nearer the origin than all galaxies, or farther.
# Randoms this many spacings beyond all galaxies are strays, if they are under the second share.
STRAY_DISTANCE = 3.0
MOST_STRAY_RANDOMS = 0.01
MOST_NAMED = 5


def check_roles(positions: Floats, randoms: Floats) -> None:
    """Refuse randoms that are fewer than the tracers, or are the tracers in any order."""
    if len(randoms) < len(positions):
        raise ValueError(
            f"there are {len(randoms):,} randoms for {len(positions):,} positions; perhaps the two "
            "are swapped. Give ten or more randoms for each"
        )
    if len(randoms) == len(positions) and np.array_equal(
        np.sort(randoms, axis=0), np.sort(positions, axis=0)
    ):
        raise ValueError("randoms are the same points as positions; give unclustered ones")


def check_filled(positions: Floats, shares: Floats, randoms: Floats, random_shares: Floats) -> None:
    """Refuse randoms of which many lie where the survey plainly has no tracers.

    A selection function may be in the numbers of either catalogue or in its weights, so a place
    counts as empty only if it is so by both.
    """
    rng = as_generator(0)
    tracers = np.flatnonzero(shares)
    if len(tracers) > PROBES:
        tracers = rng.choice(tracers, PROBES, p=(shares[tracers] + 1 / len(tracers)) / 2)
    rows = np.flatnonzero(random_shares)
    rows = rng.choice(rows, min(PROBES, len(rows)), replace=False)
    probes = randoms[rows]
    weights = random_shares[rows] / random_shares[rows].sum()
    _check_distances(positions[shares > 0], probes, weights)
    gaps = KDTree(positions[tracers]).query(probes)[0]
    is_in_gap = cdist(probes, probes) < gaps[:, None]
    expected = len(tracers) * np.minimum(is_in_gap.mean(axis=1), is_in_gap @ weights)
    if (unmatched := weights[expected > SURE_COUNT].sum()) > MOST_UNMATCHED:
        raise ValueError(
            f"at least {unmatched:.0%} of the randoms lie where there are no positions, as "
            f"{probes[expected.argmax()].round(3).tolist()} does; {MATCH}"
        )


def _check_distances(tracers: Floats, probes: Floats, weights: Floats) -> None:
    """Refuse a cut in redshift, which may leave a shell that is too thin for an empty ball."""
    distances, probed = (np.linalg.norm(each, axis=1) for each in (tracers, probes))
    is_out = (probed < distances.min()) | (probed > distances.max())
    share = weights[is_out].sum()
    if share > MOST_OUT_OF_RANGE and len(tracers) * min(share, is_out.mean()) > SURE_COUNT:
        raise ValueError(
            f"about {share:.0%} of the randoms lie where there are no positions, which are all "
            f"{distances.min():.4g} to {distances.max():.4g} from the origin; {MATCH}"
        )


def survey_bounds(positions: Floats, randoms: Floats) -> tuple[Floats, Floats]:
    """Return the corners of the box round the randoms, without a few far from all tracers."""
    margin = STRAY_DISTANCE * np.ptp(positions, axis=0).max() / np.cbrt(len(positions))
    is_near = _within(randoms, positions.min(axis=0) - margin, positions.max(axis=0) + margin)
    if 0 < np.count_nonzero(~is_near) <= MOST_STRAY_RANDOMS * len(randoms):
        randoms = randoms[is_near]
    return randoms.min(axis=0), randoms.max(axis=0)


def shares_within(randoms: Floats, shares: Floats, frame: Frame) -> Floats:
    """Return the shares with zeros outside a box, into which a periodic mesh would wrap them."""
    is_inside = _within(randoms, frame.origin, frame.corner)
    return shares if is_inside.all() else shares * is_inside


def warn_of_strays(randoms: Floats, frame: Frame) -> None:
    """Name the randoms outside the box round a survey."""
    if len(rows := np.flatnonzero(~_within(randoms, frame.origin, frame.corner))):
        named = ", ".join(f"randoms[{row}]" for row in rows[:MOST_NAMED])
        rest = f" and {len(rows) - MOST_NAMED:,} more" if len(rows) > MOST_NAMED else ""
        warnings.warn(
            f"randoms far outside the survey select nothing, and are not shifted: {named}{rest}",
            stacklevel=2,
        )


def _within(points: Floats, lower: Floats, upper: Floats) -> Bools:
    return np.asarray(((points >= lower) & (points <= upper)).all(axis=1))
