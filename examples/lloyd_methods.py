"""
Lloyd and L-BFGS
================

The energy curves of Lloyd's method, its relaxed flow and L-BFGS, and the paths of the flow.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import geomot as gm


def two_bumps(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A round bump and a long one."""
    round_one = np.exp(-((x - 0.3) ** 2 + (y - 0.65) ** 2) / 0.02)
    return 0.01 + round_one + np.exp(-((x - 0.65) ** 2) / 0.06 - (y - 0.3) ** 2 / 0.01)


density = gm.Grid.from_function(two_bumps, gm.Box([0, 0], [1, 1]), 200)
start = np.random.default_rng(1).random((80, 2))
options = {"max_iter": 150, "tol": 1e-5}

steps: list[gm.Iteration] = []
flow = gm.quantize(density, start, method="lloyd", relaxation=0.2, callback=steps.append, **options)

figure, (curves, paths) = plt.subplots(1, 2, figsize=(12, 5.4), layout="constrained")
gm.plot.convergence(flow, curves, label="relaxed flow, 0.2")
gm.plot.convergence(gm.quantize(density, start, method="lloyd", **options), curves, label="Lloyd")
gm.plot.convergence(gm.quantize(density, start, **options), curves, label="L-BFGS")
tracks = np.array([start, *(step.points for step in steps)])
gm.plot.cells(flow, paths).plot(tracks[..., 0], tracks[..., 1], color="#c8372d", lw=0.8)
paths.set_title("The paths of the relaxed flow")
Path("out").mkdir(exist_ok=True)
figure.savefig("out/lloyd_methods.png", dpi=110)
