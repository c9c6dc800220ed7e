"""Point clouds as displacement fields over one reference domain."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, Indices, row_dots
from geomot._base.immutable import Immutable
from geomot._base.resources import honours_workers
from geomot._base.validation import Seed, as_count, as_points, as_vector, check_type
from geomot.diagrams import PowerDiagram
from geomot.domains import as_domain, frame_of
from geomot.quantization import quantize
from geomot.semidiscrete import transport

# The least part of a cloud's variance that its field, where it is read, must show.
LEAST_RESOLVED = 0.5
FEW_SAMPLES = 16  # So few cannot be expected to.


@dataclass(frozen=True, eq=False, repr=False)
class Embedding(Immutable):
    """Point clouds as displacement fields over one reference domain.

    Attributes
    ----------
    reference : ndarray, shape (m, d)
        Points of equal mass in the domain.
    displacements : ndarray, shape (k, m, d)
        For each cloud, where optimal transport moves the mass at each reference point.
    """

    reference: Floats
    displacements: Floats

    @property
    def features(self) -> Floats:
        """A row for each cloud, ready for PCA. Distances between rows approximate W2.

        They tend to be larger, since mass moves by way of the domain. On a periodic domain they are
        close only for clouds that move less than half a period from each other.
        """
        return self.displacements.reshape(len(self.displacements), -1) / np.sqrt(
            len(self.reference)
        )

    def to_points(self, features: ArrayLike) -> Floats:
        """Return the cloud for one row of features, such as a mean or a principal mode.

        Parameters
        ----------
        features : array_like, shape (m * d,)

        Returns
        -------
        ndarray, shape (m, d)
        """
        row = as_vector("features", features, self.reference.size)
        return self.reference + np.sqrt(len(self.reference)) * row.reshape(self.reference.shape)

    def __repr__(self) -> str:
        return f"Embedding({len(self.displacements)} clouds over {len(self.reference)} points)"


@honours_workers
def embed(
    domain: object,
    clouds: Iterable[ArrayLike],
    shares: Iterable[ArrayLike | None] | None = None,
    *,
    n_samples: int = 1024,
    tol: float = 1e-4,
    rng: Seed = None,
    workers: int | None = None,
) -> Embedding:
    """Embed point clouds of any sizes as the fields that transport one domain to each of them.

    Parameters
    ----------
    domain : Domain, shapely polygon or mesh
    clouds : sequence of array_like, each of shape (n, d)
    shares : sequence of array_like, optional
        The relative masses of each cloud's points, equal by default.
    n_samples : int
        The number of places at which the fields are read. With the same domain, `n_samples` and
        `rng`, the features from separate calls can be compared.
    tol, workers
        As in `transport`.
    rng
        As in `quantize`.

    Returns
    -------
    Embedding

    Raises
    ------
    ValueError
        If most of a cloud's variance is in light, far points that fall between the samples.

    References
    ----------
    Q. Mérigot, A. Delalande and F. Chazal, "Quantitative stability of optimal transport maps and
    linearization of the 2-Wasserstein space", AISTATS (2020).

    Examples
    --------
    >>> import geomot as gm, numpy as np
    >>> cloud = np.random.default_rng(0).random((50, 2))
    >>> features = gm.linearized.embed(gm.Box([0, 0], [1, 1]), [cloud, cloud + [3, 4]]).features
    >>> round(float(np.linalg.norm(features[1] - features[0])), 6)
    5.0
    """
    space = as_domain(domain)
    check_type("clouds", clouds, Iterable, "a sequence of arrays")
    check_type("shares", shares, Iterable | None, "a sequence of arrays")
    given = [as_points(f"clouds[{k}]", cloud, space.dim) for k, cloud in enumerate(clouds)]
    masses = [None] * len(given) if shares is None else list(shares)
    if not given or len(masses) != len(given):
        raise ValueError(
            f"there are {len(given)} clouds and {len(masses)} shares; give as many, and some"
        )
    count = as_count("n_samples", n_samples)
    reference = quantize(space, count, equal_mass=True, inside=True, rng=rng).points

    fields = []
    for k, (cloud, amounts) in enumerate(zip(given, masses, strict=True)):
        cells = transport(space, cloud, amounts, tol=tol).cells
        rows = cells.locate(reference)
        _check_resolved(f"clouds[{k}]", cells, rows)
        centroids = cells.centroids[rows]
        # Through the centroid, a periodic point gets the image that its cell faces.
        fields.append(frame_of(space).shortest(centroids - reference) + cloud[rows] - centroids)
    return Embedding(reference, np.array(fields))


def _check_resolved(name: str, cells: PowerDiagram, rows: Indices) -> None:
    """A far point counts in W2 however light it is, but no sample may lie in its cell."""
    if len(rows) <= FEW_SAMPLES or frame_of(cells.domain).periodic.any():
        return
    arms = cells.points - np.average(cells.points, axis=0, weights=cells.masses)
    squares = row_dots(arms, arms)
    variance = np.average(squares, weights=cells.masses)
    # What is missed must also matter beside the distance that the mass moves.
    missed = variance - squares[rows].mean()
    if missed > (1 - LEAST_RESOLVED) * max(variance, cells.costs.sum() / cells.masses.sum()):
        raise ValueError(
            f"{name} has most of its variance in light, far points that the {len(rows)} samples "
            "miss; drop those points, or raise n_samples"
        )
