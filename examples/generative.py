"""
From noise to data
==================

A map between Gaussians, the paths that flow matching trains on, and cells found from samples.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from geomot import discrete

rng = np.random.default_rng(0)
figure, (affine, *paths) = plt.subplots(1, 4, figsize=(17, 4.4), layout="constrained")

noise = rng.normal(size=(150, 2))
stretch = discrete.gaussian_map([0, 0], np.eye(2), [7, 1], [[2, 1.6], [1.6, 1.6]])
ends = np.array([noise, stretch(noise)])
affine.plot(*ends.transpose(2, 0, 1), color="0.8", lw=0.4, zorder=0)
for cloud in ends:
    affine.scatter(*cloud.T, s=8)
affine.set(title=f"A Gaussian map: W2 is {stretch.distance:.2f}", aspect="equal")

turns = 2 * np.pi * np.arange(30) / 30
data = 4 * np.c_[np.cos(turns), np.sin(turns)]
cells = discrete.from_sampler(lambda count, rng: rng.normal(size=(count, 2)), data)
batches = {
    "Independent": discrete.flow_matching_batch(noise, data, pairing="independent"),
    "Minibatch": discrete.flow_matching_batch(noise, data),
    "Semi-discrete": discrete.flow_matching_batch(noise, cells),
}
for ax, (name, batch) in zip(paths, batches.items(), strict=True):
    ax.plot(*np.array([noise, data[batch.targets]]).transpose(2, 0, 1), color="0.6", lw=0.4)
    ax.scatter(*batch.points.T, c=batch.times, s=10, zorder=3)
    ax.set(title=f"{name} pairs", aspect="equal")

Path("out").mkdir(exist_ok=True)
figure.savefig("out/generative.png", dpi=100)
