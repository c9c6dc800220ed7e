"""
The early universe
==================

Today's cosmic web, and the initial field that is reconstructed from it.

Usage: cosmology.py [SNAPSHOT.npz], with `positions`, `box_size` and, if known, `linear_density`.
Without a file, a Zel'dovich mock is used.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter

from geomot import cosmology

if len(sys.argv) > 1:
    snapshot = np.load(sys.argv[1])
    positions, size, truth = (
        snapshot["positions"],
        snapshot["box_size"],
        snapshot.get("linear_density"),
    )
else:
    size = 200.0
    positions, _, truth = cosmology.zeldovich_mock(40, boxsize=size)
n = 64 if truth is None else len(truth)

past = cosmology.reconstruct(positions, boxsize=size, progress=sys.stderr.isatty())
found = past.linear_density(n)

figure, axes = plt.subplots(1, 2 if truth is None else 4, figsize=(17, 4.5), layout="constrained")
slab = positions[abs(positions[:, 2] / size - 0.5) < 0.05]
axes[0].scatter(*slab[:, :2].T, s=0.8, color="#22303c", lw=0)
axes[0].set(title="Today", aspect="equal", xlim=(0, size), ylim=(0, size), xlabel="Mpc/h")
limit = 3 * gaussian_filter(found, 1, mode="wrap").std()
for ax, title, field in zip(axes[1:], ("Reconstructed", "True"), (found, truth), strict=False):
    cut = gaussian_filter(field, 1, mode="wrap")[:, :, n // 2].T
    ax.imshow(cut, origin="lower", extent=(0, size, 0, size), cmap="RdBu_r", clim=(-limit, limit))
    ax.set(title=f"{title} initial field", xlabel="Mpc/h")
if truth is not None:
    today = cosmology.density_contrast(positions, boxsize=size, n=n)
    for label, field in (("reconstructed", found), ("today", today)):
        axes[3].plot(*cosmology.cross_correlation(field, truth, boxsize=size)[:2], label=label)
    axes[3].set(title="Correlation with the true field", xlabel="k, h/Mpc", ylim=(0, 1.02))
    axes[3].legend()

Path("out").mkdir(exist_ok=True)
figure.savefig("out/cosmology.png", dpi=110)
