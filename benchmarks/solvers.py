"""One workload through one tool. Each function runs in a process of its own."""

import os
import resource
from typing import Any

import numpy as np
from harness import best_time
from workloads import Problem, make

TOL = 1e-6


def geomot_domain(problem: Problem) -> Any:
    import geomot as gm

    box = gm.Box(0 * problem.upper, problem.upper, periodic=problem.periodic)
    return box if problem.image is None else gm.Grid(problem.image, box)


def geomot_transport(name: str, seed: int) -> dict[str, float]:
    import geomot as gm

    problem = make(name, seed)
    gm.transport(geomot_domain(problem), problem.sites[:50])
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds, result = best_time(
        lambda: gm.transport(geomot_domain(problem), problem.sites, tol=TOL)
    )
    grown = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    return {
        "seconds": seconds,
        "cost": result.cost,
        "spread": float(result.weights.std()),
        "bytes": grown / len(problem.sites),
    }


def geomot_diagram(name: str, seed: int) -> dict[str, float]:
    import geomot as gm

    problem = make(name, seed)
    seconds, cells = best_time(lambda: gm.power_diagram(geomot_domain(problem), problem.sites))
    return {"seconds": seconds, "squares": float((cells.volumes**2).sum())}


def import_sdot() -> Any:
    """Import its native build, which compiles on the first calls for each size."""
    os.environ.update(LOOM_EXTERNALS="0", LOOM_KERNELS="compile")
    import sdot

    return sdot


def sdot_transport(name: str, seed: int) -> dict[str, float]:
    sdot = import_sdot()
    problem = make(name, seed)
    options = {"periodicity": True} if problem.periodic else {}

    def solve() -> Any:
        target = sdot.Box() if problem.image is None else sdot.Image(problem.image)
        diracs = sdot.SumOfDiracs(problem.sites)
        plan = sdot.ot_solve(diracs, target, tol=TOL / len(problem.sites), **options)
        np.asarray(plan.weights)
        return plan

    solve()  # It compiles on its second call too.
    seconds, plan = best_time(solve, warm_up=True)
    return {"seconds": seconds, "cost": float(plan.cost)}


def pysdot_domain(problem: Problem) -> Any:
    from pysdot.domain_types import ConvexPolyhedraAssembly, ScaledImage

    if problem.image is not None:
        return ScaledImage(
            [0, 0], [1, 1], np.ascontiguousarray(problem.image.T / problem.image.mean())
        )
    domain = ConvexPolyhedraAssembly()
    domain.add_box(0 * problem.upper, problem.upper, 1.0, 2**64 - 1)
    return domain


def pysdot_transport(name: str, seed: int) -> dict[str, float]:
    from pysdot import OptimalTransport

    problem = make(name, seed)
    count = len(problem.sites)

    def solve() -> Any:
        masses = np.full(count, 1 / count)
        solver = OptimalTransport(
            problem.sites, np.zeros(count), pysdot_domain(problem), masses, linear_solver="Scipy"
        )
        solver.set_stopping_criterion(TOL / count, "max delta masses")
        solver.adjust_weights()
        return solver

    seconds, solver = best_time(solve, warm_up=True)
    # Its second moments are not implemented in 3D, so the weights are compared instead.
    return {"seconds": seconds, "spread": float(np.std(solver.get_weights()))}


def pysdot_diagram(name: str, seed: int) -> dict[str, float]:
    from pysdot import PowerDiagram

    problem = make(name, seed)
    weights = np.zeros(len(problem.sites))
    seconds, volumes = best_time(
        lambda: PowerDiagram(problem.sites, weights, pysdot_domain(problem)).integrals(),
        warm_up=True,
    )
    return {"seconds": seconds, "squares": float((volumes**2).sum())}


def photo_sample(count: int, seed: int) -> tuple[Problem, np.ndarray]:
    """The photograph, and independent draws from it."""
    problem, rng = make("photo-2d-1"), np.random.default_rng(seed)
    image = problem.image
    pixels = rng.choice(image.size, count, p=image.ravel() / image.sum())
    return problem, (np.c_[np.unravel_index(pixels, image.shape)] + rng.random((count, 2))) / len(
        image
    )


def geomot_stipple(count: int, seed: int) -> dict[str, float]:
    import geomot as gm

    problem, start = photo_sample(count, seed)
    seconds, result = best_time(lambda: gm.quantize(geomot_domain(problem), start, equal_mass=True))
    return {"seconds": seconds, "cost": result.cost}


def sdot_stipple(count: int, seed: int) -> dict[str, float]:
    sdot = import_sdot()
    problem, start = photo_sample(count, seed)
    image = sdot.Image(problem.image)
    seconds, points = best_time(lambda: np.asarray(sdot.quantization(image, start)), warm_up=True)
    plan = sdot.ot_solve(sdot.SumOfDiracs(points), image, tol=TOL / count)
    return {"seconds": seconds, "cost": float(plan.cost)}
