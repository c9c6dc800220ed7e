"""Standard reconstruction, which moves tracers back by the Zel'dovich displacement."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from geomot._base.arrays import Floats
from geomot._base.immutable import Immutable
from geomot._base.resources import honours_workers
from geomot._base.validation import as_number, as_points
from geomot._engine import Frame
from geomot.cosmology.catalogue import Catalogue
from geomot.cosmology.linear import Flow, linear_flow, moved_within
from geomot.cosmology.sight import LineOfSight, RedshiftSpace

VOXEL_SIDE = 0.5  # In smoothing radii.


@dataclass(frozen=True, eq=False, repr=False)
class StandardReconstruction(Immutable):
    """The smoothed Zel'dovich displacements of a catalogue.

    Attributes
    ----------
    frame : Frame
        The periodic box, or the box round the survey.
    """

    frame: Frame
    _flow: Flow

    def shift(self, points: ArrayLike, growth: float) -> Floats:
        """Take observed points back, as `Reconstruction.shift` does.

        Data and randoms both lose their redshift distortion, which is the RecSym convention.

        Parameters
        ----------
        points : array_like, shape (m, 3)
        growth : float
            A negative multiple of the displacement. With -1, points go all the way back.

        Returns
        -------
        ndarray, shape (m, 3)
        """
        places = as_points("points", points, 3)
        fraction = -as_number("growth", growth, above=-float("inf"))
        if fraction <= 0:
            raise ValueError(f"growth is {growth}; it must be negative, such as -1")
        return moved_within(self.frame, places, lambda seen: self._flow.undo(seen, fraction))

    def __repr__(self) -> str:
        return f"StandardReconstruction(on {self._flow.mesh.shape} voxels)"


@honours_workers
def reconstruct_standard(
    positions: ArrayLike,
    masses: ArrayLike | None = None,
    *,
    smoothing: float,
    boxsize: ArrayLike | None = None,
    randoms: ArrayLike | None = None,
    random_masses: ArrayLike | None = None,
    bias: float = 1.0,
    growth_rate: float = 0.0,
    line_of_sight: LineOfSight = 2,
    observer: ArrayLike = (0, 0, 0),
    workers: int | None = None,
) -> StandardReconstruction:
    """Estimate displacements from the smoothed density by linear theory, for comparison.

    This solves ``∇·Ψ + (f / b) ∇·(Ψ·n n) = -δ / b`` for a gradient Ψ by FFTs, where δ is the
    smoothed contrast of the tracers and n the line of sight.

    Parameters
    ----------
    positions, masses
        As for `reconstruct`.
    smoothing : float
        The radius of the Gaussian that smooths the density. Surveys use 10 to 15 Mpc/h.
    boxsize, randoms, random_masses, bias, growth_rate, line_of_sight, observer, workers
        As for `reconstruct`. The default line of sight is the z axis, even with `randoms`.

    Returns
    -------
    StandardReconstruction
        Its `shift` moves data and randoms back.

    References
    ----------
    D. J. Eisenstein, H.-J. Seo, E. Sirko and D. N. Spergel, "Improving cosmological distance
    measurements by reconstruction of the baryon acoustic peak", The Astrophysical Journal 664
    (2007).

    A. Burden, W. J. Percival and C. Howlett, "Reconstruction in Fourier space", Monthly Notices of
    the Royal Astronomical Society 453 (2015).

    Examples
    --------
    >>> import geomot as gm
    >>> mock = gm.cosmology.zeldovich_mock(16, boxsize=400)
    >>> standard = gm.cosmology.reconstruct_standard(mock.positions, boxsize=400, smoothing=15)
    >>> standard.shift(mock.positions, -1).shape
    (4096, 3)
    """
    catalogue = Catalogue.checked(
        positions,
        masses,
        boxsize=boxsize,
        domain=None,
        randoms=randoms,
        random_masses=random_masses,
    )
    space = RedshiftSpace.checked(growth_rate, line_of_sight, observer)
    bias = as_number("bias", bias)
    radius = as_number("smoothing", smoothing)
    tracers = catalogue.on_mesh(finest=VOXEL_SIDE * radius)
    flow = linear_flow(tracers, space, bias, radius)
    return StandardReconstruction(frame=catalogue.bounds(tracers), _flow=flow)
