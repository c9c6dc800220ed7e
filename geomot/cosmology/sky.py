"""Sky coordinates and redshifts, and comoving positions in a flat ΛCDM universe."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicHermiteSpline

from geomot._base.arrays import Floats
from geomot._base.validation import as_floats, as_number, as_points, refuse_entries

HUBBLE_DISTANCE = 2997.92458  # c / H0, in Mpc/h.
MOST_REDSHIFT = 100.0  # Radiation is left out, and larger numbers are likely to be velocities.
KNOTS = 2000


def sky_to_cartesian(
    ra: ArrayLike, dec: ArrayLike, redshift: ArrayLike, *, omega_m: float
) -> Floats:
    """Return comoving positions in Mpc/h, with the observer at the origin.

    Parameters
    ----------
    ra, dec : array_like, shape (n,)
        Right ascension and declination, in degrees.
    redshift : array_like, shape (n,)
        From 0 to 100. The three arrays are broadcast together.
    omega_m : float
        The density of matter over the critical density. The rest is a cosmological constant.

    Returns
    -------
    ndarray, shape (n, 3)
        The x axis points to ``ra = dec = 0``, and the z axis to the north pole.

    See Also
    --------
    cartesian_to_sky : The inverse.

    References
    ----------
    D. W. Hogg, "Distance measures in cosmology", arXiv:astro-ph/9905116 (1999).

    Examples
    --------
    >>> import geomot as gm
    >>> gm.cosmology.sky_to_cartesian([90], [0], [0.5], omega_m=0.31).round()
    array([[   0., 1317.,    0.]])
    """
    longitudes = _degrees("ra", ra)
    latitudes = _degrees("dec", dec)
    z = as_floats("redshift", redshift)
    refuse_entries("dec", latitudes, abs(latitudes) > 90, "it must be from -90 to 90 degrees")
    refuse_entries("redshift", z, z < 0, "redshift must be zero or more")
    refuse_entries("redshift", z, z > MOST_REDSHIFT, "if it is a velocity, divide it by c")
    try:
        shape = np.broadcast_shapes(longitudes.shape, latitudes.shape, z.shape)
    except ValueError:
        raise ValueError(
            f"ra, dec and redshift have shapes {longitudes.shape}, {latitudes.shape} and "
            f"{z.shape}; they must be the same"
        ) from None
    logs, distances, slopes = _distance_table(omega_m)
    r = CubicHermiteSpline(logs, distances, slopes)(np.log1p(z))
    positions = np.empty((*shape, 3))
    positions[..., 2] = r * np.sin(np.radians(latitudes))
    r = r * np.cos(np.radians(latitudes))
    positions[..., 0] = r * np.cos(np.radians(longitudes))
    positions[..., 1] = r * np.sin(np.radians(longitudes))
    return positions


def cartesian_to_sky(positions: ArrayLike, *, omega_m: float) -> tuple[Floats, Floats, Floats]:
    """Return the sky coordinates and redshifts of comoving positions.

    Parameters
    ----------
    positions : array_like, shape (n, 3)
        In Mpc/h, with the observer at the origin.
    omega_m : float
        As for `sky_to_cartesian`.

    Returns
    -------
    ra, dec, redshift : ndarray, shape (n,)
        The angles are in degrees, and `ra` is from 0 to 360.

    Examples
    --------
    >>> import geomot as gm, numpy as np
    >>> np.ravel(gm.cosmology.cartesian_to_sky([[0, -1317, 0]], omega_m=0.31)).round(2).tolist()
    [270.0, 0.0, 0.5]
    """
    x, y, z = as_points("positions", positions, 3).T
    logs, distances, slopes = _distance_table(omega_m)
    across = np.hypot(x, y)
    r = np.hypot(across, z)
    remedy = f"it must be in Mpc/h, and at a redshift under {MOST_REDSHIFT:g}"
    refuse_entries("the distance of positions", r, r > distances[-1], remedy)
    redshift = np.expm1(CubicHermiteSpline(distances, logs, 1 / slopes)(r))
    return np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, across)), redshift


def _degrees(name: str, angles: Any) -> Floats:
    """Convert astropy's quantities and columns, whose unit NumPy would drop."""
    unit: Any = getattr(angles, "unit", None)
    values = as_floats(name, angles)
    return values * unit.to("deg") if getattr(unit, "physical_type", None) == "angle" else values


def _distance_table(omega_m: float) -> tuple[Floats, Floats, Floats]:
    """Return values of ln(1 + z), the comoving distance there, and its derivative."""
    matter = as_number("omega_m", omega_m, at_most=1)

    def slope(logs: Floats) -> Floats:
        return HUBBLE_DISTANCE * np.exp(logs) / np.sqrt(matter * np.exp(3 * logs) + 1 - matter)

    logs, step = np.linspace(0, np.log1p(MOST_REDSHIFT), KNOTS, retstep=True)
    slopes = slope(logs)
    simpson = step / 6 * (slopes[:-1] + 4 * slope(logs[:-1] + step / 2) + slopes[1:])
    return logs, np.r_[0, np.cumsum(simpson)], slopes
