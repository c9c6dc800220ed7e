"""Times a job in a process of its own, so that a peer can have another Python, or crash."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent


def best_time(work: Callable[[], Any], *, warm_up: bool = False) -> tuple[float, Any]:
    """Return the least time of the runs that start within a second, and the last result."""
    if warm_up:
        work()
    times: list[float] = []
    while sum(times) < 1:
        result = None
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def run(python: str, job: str, *arguments: object, timeout: float = 900) -> dict[str, float] | None:
    """Call `module.function(*arguments)` under some Python. Return None if it fails."""
    module, function = job.split(".")
    code = f"import json, {module}; print(); print(json.dumps({module}.{function}(*{arguments!r})))"
    path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    try:
        done = subprocess.run(
            [python, "-c", code],
            env={**os.environ, "PYTHONPATH": path},
            capture_output=True,
            text=True,
            timeout=timeout,
            check=True,
        )
    except subprocess.SubprocessError as error:
        print(
            f"{job}{arguments} failed: {str(getattr(error, 'stderr', ''))[-200:]}", file=sys.stderr
        )
        return None
    return json.loads(done.stdout.splitlines()[-1])


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--sdot", default=sys.executable, help="a Python that has sdot")
    options.add_argument("--seed", type=int, default=0)
    return options


class Table:
    """Prints Markdown rows as they come, and remembers the targets that were missed."""

    missed: list[str] = []  # noqa: RUF012

    def __init__(self, *columns: str) -> None:
        print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")

    def add(self, *cells: object, met: bool = True) -> None:
        texts = [f"{x:.3g}" if isinstance(x, float) else "" if x is None else str(x) for x in cells]
        print("| " + " | ".join(texts) + " |" + ("" if met else " MISSED"), flush=True)
        if not met:
            self.missed.append(texts[0])

    @classmethod
    def finish(cls) -> None:
        if cls.missed:
            sys.exit("Missed: " + ", ".join(cls.missed))
