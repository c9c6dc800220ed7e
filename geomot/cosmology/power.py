"""Linear power spectra of matter today, for lengths in Mpc/h."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats
from geomot._base.validation import as_floats, as_number, refuse_entries

SHAPE_PARAMETER = 0.21
SPECTRAL_INDEX = 0.96
SIGMA_8 = 0.81
CMB_TEMPERATURE = 2.7255  # In kelvins.


def linear_power(
    k: ArrayLike,
    *,
    omega_m: float = 0.31,
    omega_b: float = 0.049,
    h: float = 0.68,
    spectral_index: float = SPECTRAL_INDEX,
    sigma_8: float = SIGMA_8,
) -> Floats:
    """Return the linear power of matter, with baryon acoustic oscillations.

    This is the fitting formula of Eisenstein and Hu. It is good to a few per cent, which suits
    mocks. For a fit to data, use a Boltzmann code.

    Parameters
    ----------
    k : array_like
        Wavenumbers in h/Mpc.
    omega_m, omega_b : float
        The densities of all matter and of baryons, over the critical density.
    h : float
        Hubble's constant in units of 100 km/s/Mpc.
    spectral_index : float
        That of the primordial spectrum.
    sigma_8 : float
        The standard deviation of the density contrast in spheres of radius 8 Mpc/h.

    Returns
    -------
    ndarray, of the shape of `k`
        The power in (Mpc/h)³.

    References
    ----------
    D. J. Eisenstein and W. Hu, "Baryonic features in the matter transfer function", The
    Astrophysical Journal 496 (1998).

    Examples
    --------
    >>> import geomot as gm
    >>> gm.cosmology.linear_power([0.01, 0.1]).round(-3)
    array([22000.,  6000.])
    """
    wavenumbers = as_floats("k", k)
    refuse_entries("k", wavenumbers, wavenumbers <= 0, "it must be positive")
    matter = as_number("omega_m", omega_m)
    baryons = as_number("omega_b", omega_b, at_most=matter)
    hubble = as_number("h", h)
    index = as_number("spectral_index", spectral_index)

    def shape(k: Floats) -> Floats:
        return k**index * _eisenstein_hu(k * hubble, matter * hubble**2, baryons * hubble**2) ** 2

    return as_number("sigma_8", sigma_8) ** 2 / _variance_in_spheres(shape) * shape(wavenumbers)


def cold_dark_matter(k: Floats) -> Floats:
    """Return the power without baryons (Bardeen, Bond, Kaiser and Szalay, 1986, equation G3)."""

    def shape(k: Floats) -> Floats:
        q = k / SHAPE_PARAMETER
        damping = 1 + 3.89 * q + (16.1 * q) ** 2 + (5.46 * q) ** 3 + (6.71 * q) ** 4
        return k**SPECTRAL_INDEX * (np.log1p(2.34 * q) / (2.34 * q)) ** 2 / np.sqrt(damping)

    return SIGMA_8**2 / _variance_in_spheres(shape) * shape(k)


def _variance_in_spheres(power: Callable[[Floats], Floats], radius: float = 8) -> float:
    logs, step = np.linspace(-7, 4, 4000, retstep=True)
    k = np.exp(logs)
    x = radius * k
    top_hat = 3 * (np.sin(x) - x * np.cos(x)) / x**3
    return float(step * (k**3 * power(k) * top_hat**2).sum() / (2 * np.pi**2))


def _eisenstein_hu(k: Floats, matter: float, baryons: float) -> Floats:
    """Return the transfer function of equations 2 to 24, for k in 1/Mpc and densities Ω h²."""
    theta = CMB_TEMPERATURE / 2.7
    f_b = baryons / matter
    f_c = 1 - f_b

    # Equality of matter and radiation, the drag epoch, and the sound horizon and Silk scale then.
    z_eq = 2.5e4 * matter / theta**4
    k_eq = 7.46e-2 * matter / theta**2
    drag = 0.313 * matter**-0.419 * (1 + 0.607 * matter**0.674) * baryons ** (0.238 * matter**0.223)
    z_d = 1291 * matter**0.251 / (1 + 0.659 * matter**0.828) * (1 + drag)
    r_d, r_eq = 31.5e3 * baryons / theta**4 / np.array([z_d, z_eq])
    growth = np.log((np.sqrt(1 + r_d) + np.sqrt(r_d + r_eq)) / (1 + np.sqrt(r_eq)))
    horizon = 2 / (3 * k_eq) * np.sqrt(6 / r_eq) * growth
    k_silk = 1.6 * baryons**0.52 * matter**0.73 * (1 + (10.4 * matter) ** -0.95)
    q = k / (13.41 * k_eq)
    ks = k * horizon

    def pressureless(alpha: float, beta: float) -> Floats:
        log = np.log(np.e + 1.8 * beta * q)
        return log / (log + (14.2 / alpha + 386 / (1 + 69.9 * q**1.08)) * q**2)

    a_1 = (46.9 * matter) ** 0.670 * (1 + (32.1 * matter) ** -0.532)
    a_2 = (12.0 * matter) ** 0.424 * (1 + (45.0 * matter) ** -0.582)
    alpha_c = a_1**-f_b * a_2 ** -(f_b**3)
    b_1 = 0.944 / (1 + (458 * matter) ** -0.708)
    beta_c = 1 / (1 + b_1 * (f_c ** ((0.395 * matter) ** -0.0266) - 1))
    blend = 1 / (1 + (ks / 5.4) ** 4)
    cold = blend * pressureless(1, beta_c) + (1 - blend) * pressureless(alpha_c, beta_c)

    y = (1 + z_eq) / (1 + z_d)
    root = np.sqrt(1 + y)
    suppression = y * (-6 * root + (2 + 3 * y) * np.log((root + 1) / (root - 1)))
    alpha_b = 2.07 * k_eq * horizon * (1 + r_d) ** -0.75 * suppression
    beta_b = 0.5 + f_b + (3 - 2 * f_b) * np.hypot(17.2 * matter, 1)
    phase = ks / np.cbrt(1 + (8.41 * matter**0.435 / ks) ** 3)
    envelope = pressureless(1, 1) / (1 + (ks / 5.2) ** 2)
    envelope += alpha_b / (1 + (beta_b / ks) ** 3) * np.exp(-((k / k_silk) ** 1.4))
    return f_b * envelope * np.sinc(phase / np.pi) + f_c * cold
