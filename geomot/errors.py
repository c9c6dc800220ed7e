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
    """Transport stopped at a flat face that two points contest, and that no weights can split."""


class TooLargeError(MemoryError, ValueError):
    """A problem was refused because it cannot be indexed, or cannot fit in memory."""
