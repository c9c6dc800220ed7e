"""The limited-memory BFGS direction, with a diagonal preconditioner that may change."""

from collections import deque

from geomot._base.arrays import Floats, inner


class Memory:
    """The last few steps and the changes of gradient that they caused (Nocedal, 1980)."""

    def __init__(self, size: int) -> None:
        self._pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=max(size, 1))
        self._size = size

    def __len__(self) -> int:
        return len(self._pairs)

    def clear(self) -> None:
        """Forget all curvature."""
        self._pairs.clear()

    def add(self, step: Floats, change: Floats) -> None:
        """Remember a step, if the function curved upward along it."""
        if (curvature := inner(step, change)) > 0:
            self._pairs.append((step, change, curvature))

    def direction(self, gradient: Floats, inverse_diagonal: Floats) -> Floats:
        """Return the step toward the minimum. With no size, it is Barzilai and Borwein's."""
        pairs = list(self._pairs)[: self._size]
        step = -gradient
        factors = []
        for taken, change, curvature in reversed(pairs):
            factors.append(inner(taken, step) / curvature)
            step -= factors[-1] * change
        step *= inverse_diagonal
        if self._pairs:
            _, change, curvature = self._pairs[-1]
            step *= curvature / inner(change, change * inverse_diagonal)
        for taken, change, curvature in pairs:
            step += (factors.pop() - inner(change, step) / curvature) * taken
        return step
