"""The base of objects that do not change once made."""

import dataclasses
from typing import Any

import numpy as np

from geomot._base.arrays import frozen


class Immutable:
    """For frozen dataclasses: arrays are read-only, and caches are left out of pickles."""

    def __post_init__(self) -> None:
        self._set(**self.__dict__)

    def _set(self, **fields: Any) -> None:
        for name, value in fields.items():
            self.__dict__[name] = frozen(value) if isinstance(value, np.ndarray) else value

    def __getstate__(self) -> dict[str, Any]:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: self.__dict__[field.name] for field in fields}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**state)
