"""
Change points
=============

The two wells of a Langevin trajectory, and the transitions between them.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import geomot as gm

path = np.ones(60_000)
for t, kick in enumerate(np.random.default_rng(3).normal(0, 0.058, len(path) - 1)):
    path[t + 1] = path[t] - 0.024 * path[t] * (path[t] ** 2 - 1) + kick

changes = gm.series.change_points(path, 200)
states = gm.series.cluster_segments(path, changes.transitions, 3)

figure, axes = plt.subplot_mosaic("AAAB;CCCB", figsize=(14, 6), layout="constrained")
for state in range(3):
    axes["A"].plot(np.flatnonzero(states == state), path[states == state], ".", ms=2)
    axes["B"].hist(path[states == state], 40, density=True, alpha=0.6)
axes["A"].set(ylabel="position")
axes["B"].set(title="The law of each state")
axes["C"].plot(changes.speed, "k", lw=0.7)
axes["C"].plot(changes.change_points, changes.speed[changes.change_points], "ro")
axes["C"].set(xlabel="step", ylabel="W2 between windows")

Path("out").mkdir(exist_ok=True)
figure.savefig("out/double_well.png", dpi=110)
