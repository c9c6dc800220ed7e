"""The checked arguments of a reconstruction."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats
from geomot._base.periods import refuse_many_periods, refuse_speck
from geomot._base.validation import as_generator, as_points, as_shares
from geomot._engine import Frame
from geomot.cosmology.footprints import check_roles
from geomot.cosmology.mesh import periodic_box
from geomot.cosmology.selection import Tracers, in_box, in_survey
from geomot.domains import Box, Grid, Solid, density_of, frame_of

# The randoms that stand for a domain: so many for each tracer, and no fewer than the second number.
RANDOMS_EACH = 20
LEAST_RANDOMS = 10_000


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Tracers, and either the `domain` that they fill or `randoms`. Shares add up to 1."""

    positions: Floats
    shares: Floats
    domain: Box | Grid | Solid | None
    randoms: Floats | None
    random_shares: Floats | None

    @classmethod
    def checked(
        cls,
        positions: ArrayLike,
        masses: ArrayLike | None,
        *,
        boxsize: ArrayLike | None,
        domain: Any,
        randoms: ArrayLike | None,
        random_masses: ArrayLike | None,
    ) -> Self:
        """Validate the user's arguments."""
        if sum(each is not None for each in (boxsize, domain, randoms)) != 1:
            raise ValueError(
                "give either boxsize, for a periodic box, or randoms or domain, for a survey"
            )
        if domain is not None and not (isinstance(domain, Box | Grid | Solid) and domain.dim == 3):
            raise TypeError(f"domain is {domain!r}; it must be a Solid, a 3D Grid or a 3D Box")
        if randoms is None and random_masses is not None:
            raise ValueError("random_masses are given without randoms; give both, or neither")
        points = as_points("positions", positions, 3)
        shares = as_shares(masses, len(points), "masses")
        if randoms is None:
            volume = domain if boxsize is None else periodic_box(boxsize)
            catalogue = cls(points, shares, volume, randoms=None, random_shares=None)
            if isinstance(volume, Box) and catalogue.is_periodic:
                refuse_many_periods("positions", points, volume.upper - volume.lower)
                refuse_speck("positions", points, volume.upper - volume.lower)
            return catalogue
        others = as_points("randoms", randoms, 3)
        check_roles(points, others)
        other_shares = as_shares(random_masses, len(others), "random_masses")
        return cls(points, shares, domain=None, randoms=others, random_shares=other_shares)

    @property
    def is_periodic(self) -> bool:
        """Whether the tracers fill a periodic box evenly."""
        return isinstance(self.domain, Box) and all(self.domain.periodic)

    def on_mesh(self, finest: float = np.inf) -> Tracers:
        """Divide out the selection function, on voxels that are no wider than `finest`."""
        if self.domain is None:
            assert self.randoms is not None
            assert self.random_shares is not None
            return in_survey(self.positions, self.shares, self.randoms, self.random_shares, finest)
        if self.is_periodic:
            return in_box(frame_of(self.domain), self.positions, self.shares, finest)
        frame = frame_of(self.domain)
        count = max(RANDOMS_EACH * len(self.positions), LEAST_RANDOMS)
        randoms = density_of(self.domain).sample(count, as_generator(None))
        shares = as_shares(None, len(randoms))
        return in_survey(frame.wrap(self.positions), self.shares, randoms, shares, finest)

    def bounds(self, tracers: Tracers) -> Frame:
        """Return the frame of the mesh as users see it: round a survey, it does not repeat."""
        frame = tracers.mesh.frame
        return frame if self.is_periodic else replace(frame, periodic=np.zeros(3, bool))
