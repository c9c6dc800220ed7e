"""Reconstruction: its accuracy beside the standard method, and its time and memory."""

import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import universes
from harness import Table, parser, run
from scipy import ndimage, optimize
from universes import Catalogue, Universe

from geomot import cosmology
from geomot.cosmology.mesh import Mesh
from geomot.cosmology.power import cold_dark_matter

SMOOTHINGS = (2, 3, 4, 5.5, 7.5, 10, 14)  # The standard method gets the best, in Mpc/h.
# How each catalogue is drawn, and the least lead over the standard method in r(0.3 h/Mpc).
CATALOGUES: dict[str, tuple[Callable[[Universe, int], Catalogue], float]] = {
    "All matter": (lambda u, seed: Catalogue(u.positions, None, {"boxsize": u.side}), 0.04),
    "Matter, 3e-3": (lambda u, seed: universes.sample(u, evenly(u), 3e-3, seed), 0.028),
    "Matter, 5e-4": (lambda u, seed: universes.sample(u, evenly(u), 5e-4, seed), -0.01),
    "Halos": (lambda u, seed: universes.halos(u), 0.11),
    "Galaxies in redshift space": (
        lambda u, seed: universes.in_redshift_space(u, universes.galaxy_odds(u), 2e-3, seed),
        0.08,
    ),
    "Survey": (lambda u, seed: universes.survey(u, 2e-3, seed), 0.045),
    "Void tracers": (
        lambda u, seed: universes.sample(u, universes.local_density(u, 3) ** -0.25, 3e-3, seed),
        0.0,
    ),
}
PEAK_CATALOGUES: dict[str, Callable[[Universe, int], Catalogue]] = {
    "Matter, 2e-3": lambda u, seed: universes.sample(u, evenly(u), 2e-3, seed),
    "Galaxies in redshift space, 1e-3": (
        lambda u, seed: universes.in_redshift_space(u, universes.galaxy_odds(u), 1e-3, seed)
    ),
}
PEAK_SMOOTHING = 0.7  # In mean spacings, as the how-to advises.
FOR_THE_PEAK = f"geomot, {PEAK_SMOOTHING} spacings"
PEAK_EDGES = np.arange(67.5, 145, 5)


def evenly(universe: Universe) -> np.ndarray:
    return np.ones(len(universe.positions))


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def correlations(universe: Universe, catalogue: Catalogue) -> tuple[float, float, float]:
    """Return r(0.3 h/Mpc) of `linear_density`, of `shift`, and of the best standard shift."""
    positions, masses, options = catalogue
    mesh = universe.mesh
    centres = mesh.frame.pixel_centres(mesh.shape)
    randoms = options.get("randoms", mesh.frame.pixel_centres(mesh.refined(2).shape))
    expected = window = np.ones(mesh.shape)
    if "randoms" in options:  # Look only well inside the survey.
        expected = universes.completeness(centres, universe.side).reshape(mesh.shape)
        window = mesh.smooth(ndimage.binary_erosion(expected > 0, iterations=5) * 1.0, 5)

    def score(field: np.ndarray) -> float:
        truth = window * universe.linear_density
        k, r, _ = cosmology.cross_correlation(window * field, truth, boxsize=universe.side)
        return float(r[abs(k - 0.3) < 0.035].mean())

    def score_shift(past: cosmology.Reconstruction | cosmology.StandardReconstruction) -> float:
        data = cosmology.density_contrast(past.shift(positions, -1), masses, **voxels)
        others = cosmology.density_contrast(past.shift(randoms, -1), **voxels)
        return score((data - others) / np.maximum(expected, 0.1))

    voxels = {"boxsize": universe.side, "n": mesh.shape}
    past = cosmology.reconstruct(positions, masses, **options)
    fine = Mesh.with_spacing(past.frame, mesh.steps[0] / 2)
    field = fine.read(past.linear_density(fine.shape), centres).reshape(mesh.shape)
    rivals = (
        cosmology.reconstruct_standard(*catalogue[:2], smoothing=s, **options) for s in SMOOTHINGS
    )
    return score(field), score_shift(past), max(map(score_shift, rivals))


def measure_tracers(seeds: range) -> None:
    simulations = {s: universes.simulate(64, 250, s, power=cosmology.linear_power) for s in seeds}
    table = Table("r(0.3 h/Mpc)", "Bias", "linear_density", "shift", "Standard", "Lead", "Target")
    for name, (draw, least) in CATALOGUES.items():
        rows = []
        for seed, universe in simulations.items():
            catalogue = draw(universe, seed)
            rows.append([catalogue.options.get("bias", 1), *correlations(universe, catalogue)])
        bias, field, shifted, standard = np.mean(rows, axis=0)
        lead = field - standard
        table.add(name, bias, field, shifted, standard, lead, least, met=lead >= least)


def without_oscillations(k: np.ndarray) -> np.ndarray:
    probes = np.geomspace(1e-3, 10, 1000)
    ratios = np.log(cosmology.linear_power(probes) / cold_dark_matter(probes))
    smooth = ndimage.gaussian_filter1d(ratios, 35, mode="nearest")
    return cold_dark_matter(k) * np.exp(np.interp(k, probes, smooth))


def monopoles(universe: Universe, catalogue: Catalogue) -> dict[str, np.ndarray]:
    """Return ξ before and after each reconstruction."""
    seen, _, options = catalogue
    randoms = universe.mesh.frame.pixel_centres((100,) * 3)

    def after(method: cosmology.Reconstruction | cosmology.StandardReconstruction) -> np.ndarray:
        return monopole(method.shift(seen, -1), method.shift(randoms, -1))

    def monopole(data: np.ndarray, shifted: np.ndarray) -> np.ndarray:
        return cosmology.correlation_function(
            data, randoms, PEAK_EDGES, shifted_randoms=shifted, boxsize=universe.side
        ).values

    past = cosmology.reconstruct(seen, **options)
    found = {"None": monopole(seen, randoms), "geomot, default": after(past)}
    found[FOR_THE_PEAK] = after(past.smoothed(PEAK_SMOOTHING * past.spacing))
    for scale in (5, 7.5, 10, 15):
        standard = cosmology.reconstruct_standard(seen, smoothing=scale, **options)
        found[f"Standard, {scale} Mpc/h"] = after(standard)
    return found


def fit_peak(excess: np.ndarray) -> tuple[float, float]:
    """Return the height and the standard deviation of a Gaussian on a straight line."""

    def model(
        r: np.ndarray, height: float, width: float, centre: float, *line: float
    ) -> np.ndarray:
        return height * np.exp(-(((r - centre) / width) ** 2) / 2) + np.polyval(line, r - centre)

    r = (PEAK_EDGES[1:] + PEAK_EDGES[:-1]) / 2
    height, width, *_ = optimize.curve_fit(model, r, excess, [excess.max(), 10, 103, 0, 0])[0]
    return height, width


def measure_peak(seeds: range) -> None:
    """Twin simulations with and without oscillations share their phases, so noise cancels."""
    excesses: dict[str, dict[str, list[np.ndarray]]] = {tracers: {} for tracers in PEAK_CATALOGUES}
    for seed in seeds:
        twins = [
            universes.simulate(80, 500, seed, power=power, n_steps=15)
            for power in (cosmology.linear_power, without_oscillations)
        ]
        for tracers, draw in PEAK_CATALOGUES.items():
            wiggly, smooth = (monopoles(twin, draw(twin, seed)) for twin in twins)
            for method in wiggly:
                excesses[tracers].setdefault(method, []).append(wiggly[method] - smooth[method])
    for tracers, by_method in excesses.items():
        tabulate_peaks(tracers, by_method)


def tabulate_peaks(tracers: str, excesses: dict[str, list[np.ndarray]]) -> None:
    """Fit the mean over seeds, and compare with `FOR_THE_PEAK`. Errors are from the jackknife."""
    peaks = {method: fit_peak(np.mean(rows, axis=0)) for method, rows in excesses.items()}
    left_out = {
        method: np.array(
            [fit_peak(np.delete(rows, k, 0).mean(axis=0))[1] for k in range(len(rows))]
        )
        for method, rows in excesses.items()
    }
    our_height, our_width = peaks[FOR_THE_PEAK]
    table = Table(
        tracers, "Height, in 0.001", "Width, Mpc/h", "Wider by", "Height / width, relative"
    )
    for method, (height, width) in peaks.items():
        gaps = left_out[method] - left_out[FOR_THE_PEAK]
        error = gaps.std() * (len(gaps) - 1) ** 0.5
        gap = None if method == FOR_THE_PEAK else f"{width - our_width:.2f} ± {error:.2f}"
        sharpness = (height / width) / (our_height / our_width)
        is_met = method.startswith("geomot") or our_width < width
        table.add(method, 1000 * height, f"{width:.2f}", gap, f"{sharpness:.2f}", met=is_met)


def compare_with_baorecon(seed: int) -> None:
    from baorecon import reconstruct_positions

    universe = universes.simulate(64, 500, seed, power=cosmology.linear_power, n_steps=10)
    odds = universes.galaxy_odds(universe)
    periodic = {
        "pbc": True,
        "padding": 0.0,
        "los": "z",
        "boxsize": 500.0,
        "boxcentre": np.full(3, 250.0),
    }
    table = Table("Standard shifts beside baorecon", "Correlation", "Slope")
    for name, (seen, _, options), theirs in (
        ("Box", universes.in_redshift_space(universe, odds, 5e-4, seed), periodic),
        ("Survey", universes.survey(universe, 5e-4, seed), {"padding": 50.0}),
    ):
        standard = cosmology.reconstruct_standard(seen, smoothing=15, **options)
        seen = standard.frame.wrap(seen)
        randoms = options.get("randoms", universe.mesh.frame.pixel_centres((128,) * 3))
        shifted, _ = reconstruct_positions(
            seen,
            randoms,
            options["growth_rate"],
            options["bias"],
            nmesh=128,
            smoothing=15,
            **theirs,
        )
        # The two weigh the rim of a survey differently, so compare 40 Mpc/h within it.
        inner = np.ones(len(seen), dtype=bool)
        for offset in 40 * np.r_[np.eye(3), -np.eye(3)] if "randoms" in options else ():
            inner &= universes.completeness(seen + offset, universe.side) > 0
        ours, peer = (
            standard.frame.shortest(x - seen)[inner].ravel()
            for x in (standard.shift(seen, -1), shifted)
        )
        agreement = np.corrcoef(ours, peer)[0, 1]
        slope = ours @ peer / (peer @ peer)
        table.add(name, f"{agreement:.4f}", slope, met=agreement > 0.97 and abs(slope - 1) < 0.1)


def measure_snapshot(path: Path) -> None:
    snapshot = np.load(path)
    table = Table(path.name, "Measured", "Target")
    size, truth = snapshot["box_size"], snapshot["linear_density"]
    past = cosmology.reconstruct(snapshot["positions"], boxsize=size, tol=1e-6)
    cost = past.cost / size**2
    is_right = abs(cost / 1.153276411e-3 - 1) < 1e-6
    table.add("Cost on the unit torus", f"{cost:.9e}", "1.153276411e-03", met=is_right)
    k, r, _ = cosmology.cross_correlation(past.linear_density(len(truth)), truth, boxsize=size)
    for scale, target in ((0.3, 0.97), (0.5, 0.86)):
        found = float(np.interp(scale, k, r))
        table.add(f"Correlation at {scale} h/Mpc", found, target, met=found >= target)


def timed(positions: np.ndarray, boxsize: float) -> dict[str, float]:
    """Times are CPU seconds on one thread."""
    start = time.process_time()
    steps = cosmology.reconstruct(positions, boxsize=boxsize, workers=1).transport.n_iter
    return {"seconds": time.process_time() - start, "steps": steps, "gigabytes": peak_gigabytes()}


def solve_mock(side: int, seed: int) -> dict[str, float]:
    """Particles are as dense as in the simulation, whatever their number."""
    size = 250 / 64 * side
    return timed(cosmology.zeldovich_mock(side, boxsize=size, rng=seed).positions, size)


def solve_file(path: str) -> dict[str, float]:
    with np.load(path) as stored:
        return timed(stored["positions"], stored["box_size"])


def solve_survey(seed: int) -> dict[str, float]:
    """A million galaxies and twenty million randoms in a thick shell, shifted and on voxels."""
    rng = np.random.default_rng(seed)
    side = 1500
    mock = cosmology.zeldovich_mock(170, boxsize=side, rng=seed)
    odds = np.exp(ndimage.gaussian_filter(mock.linear_density, 1, mode="wrap")).ravel()
    odds *= universes.completeness(mock.positions, side)
    galaxies = mock.positions[rng.choice(len(odds), 10**6, p=odds / odds.sum())]
    galaxies += rng.normal(0, 1, galaxies.shape)
    del mock, odds
    randoms = np.empty((20 * 10**6, 3))
    for rows in np.split(randoms, 40):
        trials = rng.uniform(0, side, (8 * len(rows), 3))
        rows[:] = trials[rng.random(len(trials)) < universes.completeness(trials, side)][
            : len(rows)
        ]
    start = time.perf_counter()
    options = {"bias": 1.8, "growth_rate": 0.8, "line_of_sight": "radial"}
    past = cosmology.reconstruct(galaxies, randoms=randoms, **options)
    past.shift(galaxies, -1)
    past.shift(randoms, -1)
    past.linear_density(256)
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "steps": past.transport.n_iter, "gigabytes": peak_gigabytes()}


def measure_speed(folder: Path, seed: int) -> None:
    table = Table("Catalogue", "CPU seconds", "Steps", "Peak GB", "Target")
    mock = run(sys.executable, "cosmology.solve_mock", 107, seed)
    table.add("Mock of 107³", *mock.values(), None)
    real = run(sys.executable, "cosmology.solve_file", str(folder / "gals_mr19.npz"))
    ratio = real["seconds"] / mock["seconds"]
    table.add("gals_mr19.npz", *real.values(), f"1.5 times the mock: {ratio:.2f}", met=ratio <= 1.5)
    large = run(sys.executable, "cosmology.solve_mock", 216, seed)
    ratio = large["seconds"] / mock["seconds"]
    is_met = ratio <= 15 * (100 / 107) ** 3 and large["gigabytes"] < 12
    table.add("Mock of 216³", *large.values(), f"12 GB, and 12.2 times: {ratio:.1f}", met=is_met)


def measure_memory(seed: int) -> None:
    found = run(sys.executable, "cosmology.solve_survey", seed, timeout=3000)
    table = Table("Survey", "Seconds", "Steps", "Peak GB (target 8)")
    table.add("1e6 galaxies, 2e7 randoms", *found.values(), met=found["gigabytes"] < 8)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("folder", type=Path, help="holds pm_n64_l250.npz and gals_mr19.npz")
    parts = {
        "snapshot": lambda a: measure_snapshot(a.folder / "pm_n64_l250.npz"),
        "tracers": lambda a: measure_tracers(range(a.seed, a.seed + 3)),
        "peak": lambda a: measure_peak(range(a.seed, a.seed + 4)),
        "baorecon": lambda a: compare_with_baorecon(a.seed),
        "speed": lambda a: measure_speed(a.folder, a.seed),
        "memory": lambda a: measure_memory(a.seed),
    }
    options.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = options.parse_args()
    for part in arguments.only:
        parts[part](arguments)
    Table.finish()
