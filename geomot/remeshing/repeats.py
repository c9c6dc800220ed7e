"""The faces that a remeshing dropped as repeats, though they differ from the ones it kept."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from geomot._base.arrays import Indices
from geomot._mesh.simplices import first_copies


@dataclass(frozen=True, eq=False)
class Repeats:
    """Faces on the corners of an earlier one, with another winding, other UVs or material."""

    count: int
    fronts: Indices  # The kept faces of the input that had another back to back with them.

    @classmethod
    def of(cls, corners: Indices, corner_keys: Indices | None) -> Self:
        """Take the input's faces after welding, and the `corner_keys` of its `Appearance`."""
        first = first_copies(corners)
        rows = np.flatnonzero((first >= 0) & (first != np.arange(len(first))))
        kept = first[rows]

        # Where each corner of a repeat is in the kept face.
        places = (corners[rows, :, None] == corners[kept, None, :]).argmax(axis=2)
        is_reversed = places[:, 1] != (places[:, 0] + 1) % 3
        differs = is_reversed.copy()
        if corner_keys is not None:
            differs |= (corner_keys[rows] != corner_keys[kept[:, None], places]).any(axis=1)
        return cls(count=int(differs.sum()), fronts=kept[is_reversed])

    def losses(self, option: str) -> list[str]:
        """Describe them, if there are any. `option` is how the user turns welding off."""
        if not self.count:
            return []
        return [
            f"{self.count} of its faces, dropped as repeats of others though their winding, UVs "
            f"or material differ ({option} keeps those that have vertices of their own)"
        ]
