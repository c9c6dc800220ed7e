"""Run a range of seeds, and list those that fail. In tests/support: python -m stress 0 1000."""

import argparse
import faulthandler
import sys
import time
import warnings
from collections import Counter

import geomot as gm
from stress.problems import kind_of, solve_and_check

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("start", type=int)
parser.add_argument("stop", type=int)
parser.add_argument("--large", action="store_true", help="make every problem use threads")
parser.add_argument("--timeout", type=float, default=300, help="the seconds that count as a hang")
options = parser.parse_args()

warnings.simplefilter("error")
faulthandler.enable()
outcomes = Counter()
for seed in range(options.start, options.stop):
    # After a crash or a hang, this is the last number that was printed.
    print(seed, end="\r", file=sys.stderr, flush=True)
    faulthandler.dump_traceback_later(options.timeout, exit=True)
    outcome, start = "passed", time.perf_counter()
    try:
        solve_and_check(seed, options.large)
    except Exception as error:
        outcome = "unsolved" if isinstance(error, gm.ConvergenceError) else "wrong"
        message = " ".join(f"{type(error).__name__} {error}".split())[:160]
        print(seed, kind_of(seed).__name__, outcome, message, flush=True)
    if (seconds := time.perf_counter() - start) > 5:
        print(seed, kind_of(seed).__name__, f"took {seconds:.0f} s", flush=True)
    outcomes[outcome] += 1
print(dict(outcomes))
sys.exit(outcomes["wrong"] > 0)
