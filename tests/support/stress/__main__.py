"""Run a range of seeds, and list those that fail. In tests/support: python -m stress 0 1000."""

import argparse
import faulthandler
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

import geomot as gm
from stress.problems import Problem, kind_of

SLOW_SECONDS = 5

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("start", type=int)
parser.add_argument("stop", type=int)
parser.add_argument("--large", action="store_true", help="make every problem use threads")
parser.add_argument("--timeout", type=float, default=300, help="the seconds that count as a hang")
parser.add_argument(
    "--store",
    type=Path,
    metavar="FOLDER",
    help="keep the input of each problem that fails, crashes or hangs there, as seed-N.npz; in "
    "tests/regressions/problems, and renamed for its fault, such a file is a test",
)
options = parser.parse_args()


def run(seed):
    problem = Problem.draw(seed, options.large)
    if options.store is None:
        problem.solve_and_check()
        return
    # It is written first, since the process may not survive the solve.
    path = options.store / f"seed-{seed}.npz"
    problem.save(path)
    problem.solve_and_check()
    path.unlink()


if options.store:
    options.store.mkdir(parents=True, exist_ok=True)
warnings.simplefilter("error")
faulthandler.enable()
outcomes = Counter()
for seed in range(options.start, options.stop):
    # After a crash or a hang, this is the last number that was printed.
    print(seed, end="\r", file=sys.stderr, flush=True)
    faulthandler.dump_traceback_later(options.timeout, exit=True)
    outcome, start = "passed", time.perf_counter()
    try:
        run(seed)
    except Exception as error:
        outcome = "unsolved" if isinstance(error, gm.ConvergenceError) else "wrong"
        message = " ".join(f"{type(error).__name__} {error}".split())[:160]
        print(seed, kind_of(seed), outcome, message, flush=True)
    if (seconds := time.perf_counter() - start) > SLOW_SECONDS:
        print(seed, kind_of(seed), f"took {seconds:.0f} s", flush=True)
    outcomes[outcome] += 1
print(dict(outcomes))
sys.exit(outcomes["wrong"] > 0)
