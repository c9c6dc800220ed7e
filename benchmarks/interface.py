"""Time every public function and command, at a small and a large size."""

import argparse
import contextlib
import tempfile
import time

import inputs
import numpy as np
from calls import CALLS
from commands import COMMANDS
from harness import Table

ROWS = CALLS | COMMANDS


def seconds(name: str, size: int, seed: int) -> float:
    """Return the best of up to three runs. Each has a new input, since results keep caches."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 0.3:
        inputs.rng = np.random.default_rng(seed)
        call = ROWS[name][2](size)
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("words", nargs="*", help="run only the rows that hold one of these")
    options.add_argument("--seed", type=int, default=0)
    arguments = options.parse_args()
    table = Table("Call", "Size", "Seconds", "Size", "Seconds")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, (small, large, _) in ROWS.items():
            if any(word in name for word in arguments.words or [""]):
                first, second = (seconds(name, n, arguments.seed) for n in (small, large))
                table.add(name, f"{small:,}", first, f"{large:,}", second)
