"""The initial conditions that a solved transport implies: the way back, and the linear field."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geomot._base.arrays import Bools, Floats
from geomot.cosmology.linear import Flow
from geomot.cosmology.mesh import Mesh
from geomot.cosmology.model import Model
from geomot.cosmology.potential import Potential
from geomot.cosmology.selection import check_room
from geomot.cosmology.sight import REAL_SPACE
from geomot.domains import Box
from geomot.semidiscrete import Transport

# Three constants are fitted to simulations: the default smoothing, in mean spacings over the bias,
SMOOTHING = 0.4
INVARIANT_SMOOTHING = 1.4  # how much wider that of the second invariant is,
RESIDUAL_WEIGHT = 0.4  # and the weight of the residual contrast, which is also over the bias.
# The potential is sampled up to this many times along each side of a voxel of the lattice,
MOST_REFINEMENT = 4
# as far as that gives at most this many samples for each site, or else few in all.
MOST_SAMPLES_EACH = 12
FEW_SAMPLES = 2**22
# Empty space counts against that only up to this many times the volume of a survey.
MOST_BOX_PER_SURVEY = 10
BYTES_PER_SAMPLE = 100
NYQUIST_REFINEMENT = 2  # The Nyquist frequency of this one is that of the lattice itself.


def default_smoothing(model: Model) -> float:
    """Return the scale under which the displacements of the tracers are mostly shot noise."""
    return SMOOTHING * model.spacing / model.bias


def refinement_of(model: Model, site_count: int) -> int:
    """Samples are a whole fraction of the lattice apart, so that its dust leaves no moiré."""
    lattice = model.lattice
    wanted = max(lattice.steps.max() / default_smoothing(model), NYQUIST_REFINEMENT)
    voxels = lattice.size
    if model.footprint is not None:
        voxels = min(voxels, MOST_BOX_PER_SURVEY * max(int(model.footprint.sum()), 1))
    room = max(MOST_SAMPLES_EACH * site_count, FEW_SAMPLES) / voxels
    return int(max(min(wanted, MOST_REFINEMENT, np.cbrt(room)), 1))


def check_fields_fit(model: Model, site_count: int) -> None:
    """Before the solve, refuse a survey whose fields will not fit in memory."""
    if model.footprint is not None:
        check_room(model.lattice.refined(refinement_of(model, site_count)).size, BYTES_PER_SAMPLE)


@dataclass(frozen=True, eq=False)
class InitialConditions:
    """Fields on a mesh, each computed when it is first needed."""

    plan: Transport
    model: Model

    @cached_property
    def centroids(self) -> Floats:
        """Those of the patches, before any squeeze is undone. A site of no mass has not moved."""
        cells = self.plan.cells
        return np.where(cells.masses[:, None] > 0, cells.centroids, cells.points)

    @cached_property
    def displacements(self) -> Floats:
        """Those of the sites, in real space."""
        return (self.plan.points - self.centroids) * self.model.squeeze

    @cached_property
    def refinement(self) -> int:
        """How many samples of the potential lie along a voxel of the lattice."""
        return refinement_of(self.model, len(self.plan.points))

    @cached_property
    def potential(self) -> Potential:
        """The Lagrangian potential φ."""
        mesh = self.model.lattice.refined(self.refinement)
        return Potential.sample(self.plan.cells, mesh, self.model.squeeze)

    def flow(self, smoothing: float) -> Flow:
        """Return the smoothed displacements by where sites lie, in real or in redshift space."""
        space = self.model.space if self.model.distortion is None else REAL_SPACE
        field = self.potential.displacements(smoothing, self.model.squeeze)
        return Flow(self.potential.mesh, field, space)

    def linear_density(self, shape: tuple[int, ...]) -> Floats:
        """Return the linear field on any voxels, with zeros outside a survey."""
        mesh, field = self._linear_density
        field = mesh.resample(field, shape)
        if self.model.footprint is not None:
            return np.where(_nearest(self.model.footprint, shape), field, 0.0)
        return np.where(_nearest(self.potential.inside, shape), field, 0.0)

    @cached_property
    def _linear_density(self) -> tuple[Mesh, Floats]:
        """Invert second-order Lagrangian perturbation theory, for a linear Lagrangian bias b - 1.

        Tracers and dust then have the contrast δ + δ² - 4/(7b) I₂, where δ is the linear field and
        I₂ the second invariant of its tidal tensor. A gradient flow of convergence θ = ∇²φ gives
        θ + θ² - I₂. So δ = θ - (1 - 4/(7b)) I₂, in which matter has the familiar 3/7.
        """
        model = self.model
        mesh = self.potential.mesh
        smoothing = default_smoothing(model)
        field, invariant = self.potential.invariants(INVARIANT_SMOOTHING * smoothing)
        domain = self.plan.cells.domain
        if isinstance(domain, Box) and all(domain.periodic):
            field += RESIDUAL_WEIGHT / model.bias * self._collapse(field, smoothing)
        field -= (1 - 4 / (7 * model.bias)) * invariant
        del invariant
        if model.footprint is not None:
            field *= _nearest(model.footprint, mesh.shape)
        # Modes at the frequency of the lattice, and above, show only the walls of the cells.
        coarse = model.lattice.refined(min(self.refinement, NYQUIST_REFINEMENT))
        return coarse, mesh.resample(field, coarse.shape)

    def _collapse(self, convergence: Floats, smoothing: float) -> Floats:
        """Return the contrast that is left after the smoothed shift back, less its linear part.

        The convergence is at most 3 however far a halo has collapsed, and this is not bounded.
        """
        mesh = self.potential.mesh
        squeeze = self.model.squeeze
        today = self.centroids / squeeze + self.displacements
        flow = Flow(mesh, self.potential.displacements(smoothing, np.ones(3)), REAL_SPACE)
        shares = self.plan.shares
        residual = mesh.paint(flow.undo(today, 1.0), shares * (mesh.size / shares.sum())) - 1
        return residual - (convergence - mesh.smooth(convergence, smoothing))


def _nearest(mask: Bools, shape: tuple[int, ...]) -> Bools:
    """Return a mask at the centres of other voxels in the same box."""
    along_axes = [
        ((np.arange(new) + 0.5) * (old / new)).astype(int)
        for old, new in zip(mask.shape, shape, strict=True)
    ]
    return mask[np.ix_(*along_axes)]
