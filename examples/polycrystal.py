"""
A polycrystal
=============

A periodic polycrystal whose grains have given volumes, as voxels and as a VTU file.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import geomot as gm

volumes = np.random.default_rng(0).lognormal(sigma=1.0, size=300)
volumes /= volumes.sum()
box = gm.Box([0, 0, 0], [1, 1, 1], periodic=True)

# Transport alone gives the volumes. Moving the seeds to their centroids also makes grains round.
grains = gm.quantize(box, len(volumes), shares=volumes).cells
print(f"Largest relative error of a volume: {abs(grains.volumes / volumes - 1).max():.1e}")

Path("out").mkdir(exist_ok=True)
grains.save("out/polycrystal.vtu")
voxels = grains.rasterize(128)
np.save("out/polycrystal.npy", voxels)

figure = plt.figure(figsize=(13, 4.4), layout="constrained")
gm.plot.patches(grains, figure.add_subplot(131, projection="3d")).set_title(
    "Grains, cut to the box"
)
gm.plot.section(grains, figure.add_subplot(132)).set_title("The slice z = 0.5")
counted = figure.add_subplot(133, xlabel="given volume", ylabel="fraction of the 128³ voxels")
counted.loglog(volumes, np.bincount(voxels.ravel()) / voxels.size, ".")
figure.savefig("out/polycrystal.png", dpi=110)
