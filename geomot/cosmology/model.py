"""From a catalogue to the transport problem that undoes its clustering."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from geomot._base.arrays import Bools, Floats
from geomot._engine import Frame
from geomot.cosmology.catalogue import Catalogue
from geomot.cosmology.dust import matter_sites
from geomot.cosmology.groups import at_group_centres
from geomot.cosmology.linear import Flow, linear_flow
from geomot.cosmology.mesh import Mesh
from geomot.cosmology.selection import mean_spacing
from geomot.cosmology.sight import RedshiftSpace
from geomot.domains import Box, Grid, Solid, density_of, frame_of

DISTORTION_SMOOTHING = 0.8  # In mean spacings of the tracers.
# These many probes measure how much of its box a domain fills. The floor bounds the size of meshes.
PROBES = (16, 16, 16)
LEAST_FILLED = 0.1
FULL_FILL = 1.0  # Digests of format version 1 hold the fraction of matter that moves.


@dataclass(frozen=True, eq=False)
class Model:
    """How the sites of the transport stand for matter. The tracers are its first `count` sites.

    Attributes
    ----------
    points : ndarray, shape (count, 3)
        The tracers in the coordinates of the transport, each at its own place.
    bias : float
    spacing : float
        The mean distance between tracers.
    frame : Frame
        The user's box, or the box round the survey.
    lattice : Mesh
        It has about one voxel for each site, and its frame repeats if that of the transport does.
    space : RedshiftSpace
    squeeze : ndarray, shape (3,)
        What coordinates were multiplied by, if that is how redshift distortions are undone.
    distortion : Flow or None
        The linear flow whose redshift distortions were taken off the tracers, if any were.
    footprint : ndarray of bool, or None
        The voxels of the lattice that a survey with randoms covers.
    """

    points: Floats
    bias: float
    spacing: float
    frame: Frame
    lattice: Mesh
    space: RedshiftSpace
    squeeze: Floats
    distortion: Flow | None = None
    footprint: Bools | None = None

    @property
    def count(self) -> int:
        """The number of tracers."""
        return len(self.points)


class Problem(NamedTuple):
    """The arguments of `transport`, and their meaning."""

    domain: Box | Grid | Solid
    points: Floats
    shares: Floats
    model: Model


def is_all_matter(catalogue: Catalogue, space: RedshiftSpace, bias: float) -> bool:
    """Say whether the tracers alone can be the sites, with no dust and no linear theory."""
    is_plane_parallel = space.axis is not None or space.growth_rate == 0
    return bias == 1 and catalogue.domain is not None and is_plane_parallel


def pose(catalogue: Catalogue, space: RedshiftSpace, bias: float) -> Problem:
    """Return the transport from a uniform universe to the matter that the tracers imply."""
    if is_all_matter(catalogue, space, bias):
        return _of_matter(catalogue, space)
    return _of_tracers(catalogue, space, bias)


def grouped(problem: Problem, linking_length: float) -> Problem:
    """Return the problem with the tracers of each tight group at one place."""
    count = problem.model.count
    frame = frame_of(problem.domain)
    centres = at_group_centres(frame, problem.model.points, problem.shares[:count], linking_length)
    return problem._replace(points=np.r_[centres, problem.points[count:]])


def defining_numbers(catalogue: Catalogue, space: RedshiftSpace, bias: float) -> list[Any]:
    """Return the arrays that tell one problem from another, for a checkpoint's digest.

    They are inputs, since the sites of tracers depend on how a machine rounds its FFTs.
    """
    is_direct = is_all_matter(catalogue, space, bias)
    squeeze = _squeeze(space) if is_direct else np.ones(3)
    numbers = [catalogue.positions * squeeze, catalogue.shares, FULL_FILL]
    if catalogue.domain is None:
        numbers += [catalogue.randoms, catalogue.random_shares]
    else:
        numbers += _scaled(catalogue.domain, squeeze)[1]
    if is_direct:
        return numbers
    return [*numbers, bias, space.growth_rate, space.observer if space.axis is None else space.axis]


def _of_matter(catalogue: Catalogue, space: RedshiftSpace) -> Problem:
    assert catalogue.domain is not None
    frame = frame_of(catalogue.domain)
    squeeze = _squeeze(space)
    has_mass = density_of(catalogue.domain).has_mass(frame.pixel_centres(PROBES))
    spacing = mean_spacing(frame.volume * max(has_mass.mean(), LEAST_FILLED), catalogue.shares)
    model = Model(
        points=catalogue.positions * squeeze,
        bias=1.0,
        spacing=spacing,
        frame=frame,
        lattice=Mesh.with_spacing(frame, spacing),
        space=space,
        squeeze=squeeze,
    )
    domain = _scaled(catalogue.domain, squeeze)[0]
    return Problem(domain, model.points, catalogue.shares, model)


def _of_tracers(catalogue: Catalogue, space: RedshiftSpace, bias: float) -> Problem:
    tracers = catalogue.on_mesh()
    frame = tracers.mesh.frame
    real = tracers.positions
    distortion = None
    if space.growth_rate:
        distortion = linear_flow(tracers, space, bias, DISTORTION_SMOOTHING * tracers.spacing)
        real = distortion.undo(real, 0.0)
    footprint = None if catalogue.is_periodic else tracers.footprint()
    points, masses = matter_sites(tracers, real, bias, footprint)
    model = Model(
        points=real,
        bias=bias,
        spacing=tracers.spacing,
        frame=catalogue.bounds(tracers),
        lattice=tracers.mesh,
        space=space,
        squeeze=np.ones(3),
        distortion=distortion,
        footprint=footprint,
    )
    return Problem(Box(frame.origin, frame.corner, periodic=True), points, masses, model)


def _squeeze(space: RedshiftSpace) -> Floats:
    """Return the factors on coordinates that make displacements in redshift space a gradient.

    Those are 1 + f times too long on one axis, and optimal transport finds only gradients.
    """
    squeeze = np.ones(3)
    if space.axis is not None:
        squeeze[space.axis] = (1 + space.growth_rate) ** -0.5
    return squeeze


def _scaled(volume: Box | Grid | Solid, factors: Floats) -> tuple[Any, list[Any]]:
    """Return a domain that is stretched along the axes, and the arrays that define it."""
    if isinstance(volume, Box):
        box = Box(volume.lower * factors, volume.upper * factors, periodic=list(volume.periodic))
        return box, [box.lower, box.upper, box.periodic]
    if isinstance(volume, Grid):
        box, numbers = _scaled(volume.box, factors)
        return Grid(volume.values, box), [volume.values, *numbers]
    solid = volume.stretched(factors)
    densities = [] if solid.corner_densities is None else [solid.corner_densities]
    return solid, [solid.vertices, solid.faces, *densities]
