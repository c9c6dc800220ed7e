"""The exceptions of geomot. Other bad input raises ValueError or TypeError."""

from typing import Any


class ConvergenceError(RuntimeError):
    """A solver missed its tolerance.

    Attributes
    ----------
    result
        Where it got to, of the type that it would have returned, with ``converged=False``.
    """

    def __init__(self, message: str, result: Any) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.result)


class NoSolutionError(ConvergenceError, ValueError):
    """No weights give the masses that were asked for: two points contest a flat face."""


class TooLargeError(MemoryError, ValueError):
    """A problem was refused because it cannot be indexed, or cannot fit in memory."""
