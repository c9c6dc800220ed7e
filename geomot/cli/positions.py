"""Positions that cannot be meant for their domain.

Transport has an answer for points anywhere, so swapped axes or wrong units would pass unnoticed.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from geomot._base import periods
from geomot._base.arrays import Bools, Floats
from geomot.cli.jobs import Job

if TYPE_CHECKING:
    from geomot._engine import Frame

# Distances from a domain's bounding box, in its diagonals.
FAR = 1.0
REMOTE = 10.0  # No cause need be found for points this far off.
OFF = 0.2
OFF_IF_MIRRORED = 0.5  # Near Greenwich or the equator, true depots mirror into the map too.
NEARLY_ALL = 0.99  # A few points in wrong units land near the domain by chance.
NEAR_ORIGIN = 1e-3  # Kilometres that are taken for metres lie this near the origin.
UNIT_FACTORS = (1e6, 1e3, 1e2)  # Between metric units, largest first.
# Spans of positions in a periodic box, in its sides.
USUAL_SPAN = 1.5  # Particles that have left the box are mostly near it.
SIZE_RTOL = 1e-4  # Of a box size that is typed to five digits.
LEAST_SPAN = 0.6  # On every axis, which leaves four fifths of the box empty.


def box_distances(points: Floats, frame: "Frame") -> Floats:
    """Return distances from the frame in its diagonals, infinite for points that are not finite."""
    outside = np.maximum(frame.origin - points, points - frame.corner).clip(min=0)
    return np.nan_to_num(np.hypot.reduce(outside, axis=1), nan=np.inf) / frame.diameter


def check_near(
    run: Job,
    path: Path,
    given: Floats,
    frame: "Frame",
    to_plane: Callable[[Floats], Floats] = np.asarray,
    guesses: Mapping[str, Floats] | None = None,
) -> Bools:
    """Refuse points that all lie far off, note those that huddle, and say which are far.

    `to_plane` takes given points to the frame's plane. `guesses` has causes for which the points
    are refused wherever they lie, each with the points of the plane that would then be meant.
    """
    origin = to_plane(np.zeros_like(given[:1]))
    reach = max(abs(frame.origin).max(), abs(frame.corner).max())
    are_several = np.ptp(given, axis=0).any()

    def at_origin(points: Floats) -> bool:
        return bool(are_several and abs(points - origin).max() <= NEAR_ORIGIN * reach)

    def multiplied(factors: Iterable[float]) -> dict[str, Floats]:
        return {f"they must be multiplied by {k:g}": to_plane(k * given) for k in factors}

    def fitting(meant: Mapping[str, Floats]) -> list[str]:
        near = {cause: x for cause, x in meant.items() if (box_distances(x, frame) < OFF).all()}
        return [cause for cause, points in near.items() if not at_origin(points)]

    distances = box_distances(to_plane(given), frame)
    is_far = distances > FAR
    guessed = fitting(guesses or {})
    causes = guessed + fitting({"their x and y are swapped": to_plane(swapped(given))})
    causes += fitting(multiplied(UNIT_FACTORS))
    is_off = is_far.mean() >= NEARLY_ALL and (causes or np.median(distances) > REMOTE)
    # Any points shrink into a domain round the origin, so this explains but proves nothing.
    causes += fitting(multiplied(1 / np.flip(UNIT_FACTORS)))
    causes += ["they are in other units or another coordinate system"]

    fault = "lie far outside the domain" if is_off else "huddle at the origin"
    example = given[is_far.argmax()].tolist()
    message = f"the points of {path} {fault}, as {example} does; perhaps {causes[0]}"
    if is_off or (are_several and guessed):
        raise ValueError(message)
    if at_origin(to_plane(given)):
        run.note(message)
    return is_far


def check_degrees(
    path: Path, given: Floats, frame: "Frame", to_plane: Callable[[Floats], Floats]
) -> None:
    """Refuse degrees that are off the map, and mostly on it once a common slip is undone.

    No place on the globe is many diagonals from a large country, so distance alone misses these.
    """
    nearest = box_distances(to_plane(given), frame).min()
    for cause, meant, least_distance in (
        ("longitude and latitude are swapped", swapped(given), OFF),
        ("the longitudes have the wrong sign", given * [-1, 1], OFF_IF_MIRRORED),
        ("the latitudes have the wrong sign", given * [1, -1], OFF_IF_MIRRORED),
    ):
        if nearest > least_distance and np.median(box_distances(to_plane(meant), frame)) < OFF / 2:
            raise ValueError(
                f"the points of {path} lie off the map, as {given[0].tolist()} does; "
                f"perhaps {cause}"
            )


def swapped(points: Floats) -> Floats:
    """Exchange x and y."""
    return np.c_[points[:, 1::-1], points[:, 2:]]


def check_periods(run: Job, path: Path, points: Floats, sides: Floats | float) -> None:
    """Refuse points whose bulk spans many periodic boxes, and note those that span a few."""
    subject = f"the positions in {path}"
    periods.refuse_many_periods(subject, points, sides)
    if (span := periods.span_of(points, sides)) > USUAL_SPAN:
        run.note(f"{periods.too_wide(subject, span)}. They were wrapped into it")


def check_box_size(path: Path, stored: Floats | None, box_size: float) -> None:
    """Refuse a snapshot that states another size of box than the user gave."""
    if stored is not None and not np.allclose(stored, box_size, rtol=SIZE_RTOL, atol=0):
        raise ValueError(f"the box of {path} has the size {stored}, but --box-size is {box_size:g}")


def check_clump(run: Job, path: Path, positions: Floats, sides: Floats) -> None:
    """Refuse a snapshot that is a speck in its box, and note one that lies in a corner of it."""
    subject = f"the positions in {path}"
    periods.refuse_speck(subject, positions, sides)
    span = periods.span_of(positions, sides)
    if len(positions) >= periods.LEAST_PARTICLES and span < LEAST_SPAN:
        run.note(periods.too_narrow(subject, span))
