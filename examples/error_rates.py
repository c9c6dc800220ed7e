"""
Error rates
===========

How fast W2² falls with the number of points: for random samples, and for quantization.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import geomot as gm

rng = np.random.default_rng(0)
counts = 2 ** np.arange(2, 12)
figure, axes = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")

for dim, ax in enumerate(axes, start=1):
    box = gm.Box([0] * dim, [1] * dim)
    drawn = [
        np.mean([gm.transport(box, rng.random((n, dim))).cost for _ in range(10)]) for n in counts
    ]
    placed = [gm.quantize(box, n, equal_mass=True).cost for n in counts]
    bound = 1 / (12 * counts**2) if dim == 1 else 5 / (18 * np.sqrt(3) * counts)
    ax.loglog(counts, drawn, "o-", label="random samples")
    ax.loglog(counts, placed, "s-", label="equal-mass quantization")
    ax.loglog(counts, bound, "k:", label="lower bound")
    ax.set(xlabel="points", ylabel="W2²", title=["On a line", "In a square"][dim - 1])
    ax.legend()

Path("out").mkdir(exist_ok=True)
figure.savefig("out/error_rates.png", dpi=110)
