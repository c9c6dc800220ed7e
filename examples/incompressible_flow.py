"""
Incompressible flow
===================

A Kelvin-Helmholtz instability by the scheme of Gallouët and Mérigot (2018). Each particle keeps a
cell of fixed area, and a spring pulls it towards that cell's centroid, which stands for the
pressure. Each time step starts from the cells of the last.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import geomot as gm

N_PARTICLES = 4000
TIME_STEP = 0.01
STIFFNESS = 300  # Far stiffer springs would lock the particles into a crystal.
STEPS_SHOWN = (0, 50, 100, 150)

channel = gm.Box([0, 0], [1, 1], periodic=[True, False])
points = gm.quantize(channel, N_PARTICLES, equal_mass=True, max_iter=10).points
is_upper = points[:, 1] > 0.5
shear = 0.5 * np.tanh((points[:, 1] - 0.5) / 0.02)
ripple = 0.15 * np.sin(2 * np.pi * points[:, 0]) * np.exp(-2 * np.pi * abs(points[:, 1] - 0.5))
velocities = np.c_[shear, ripple]

figure, axes = plt.subplots(1, len(STEPS_SHOWN), figsize=(14, 3.8), layout="constrained")
plan = None
for step in range(STEPS_SHOWN[-1] + 1):
    plan = gm.transport(channel, points, init=plan, tol=1e-3)
    if step in STEPS_SHOWN:
        ax = gm.plot.cells(plan, axes[STEPS_SHOWN.index(step)], values=is_upper, points=False)
        ax.set_title(f"t = {step * TIME_STEP:g}")
        ax.set_axis_off()
    velocities += TIME_STEP * STIFFNESS * (plan.cells.centroids - points)
    points = points + TIME_STEP * velocities

Path("out").mkdir(exist_ok=True)
figure.savefig("out/incompressible_flow.png", dpi=110)
