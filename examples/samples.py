"""
Samples
=======

Plans, bridges, witnesses, partitions and the variants of transport, on small samples.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import geomot as gm

rng = np.random.default_rng(0)
figure, axes = plt.subplots(2, 4, figsize=(17, 8), layout="constrained")
plan, bridge, witness, parts, robust, regular, adversary, weak = axes.ravel()

turns = rng.uniform(0, 2 * np.pi, 400)
blob, ring = rng.normal(0, 0.2, (400, 2)), np.c_[np.cos(turns), np.sin(turns)]
found = gm.discrete.solve(blob, ring)
for t in (0, 0.5, 1):
    plan.scatter(*found.interpolate(t)[0].T, s=5)
plan.set(title="An exact plan, at its ends and halfway", aspect="equal")

x, y = rng.normal(0, 0.3, 100), rng.normal(rng.choice([-2, 2], 100), 0.3)
paths = gm.discrete.schrodinger_bridge(x, y, sigma=0.6).sample(60)
bridge.plot(np.linspace(0, 1, 101), paths[..., 0].T, lw=0.6)
bridge.set(title="A Schrödinger bridge", xlabel="time")

probes = np.linspace(-4, 4, 300)
for kind in ("w1", "bounded_lipschitz", "mmd"):
    witness.plot(probes, gm.discrete.witness(x, y, kind=kind)(probes), label=kind)
witness.legend(title="Witnesses")

homes = rng.normal(size=(5000, 2))
parts.scatter(*homes.T, c=gm.partition(homes, 12).labels, s=4, cmap="tab20")
parts.set(title="Parts of equal count", aspect="equal")

cube, split = rng.uniform(-1, 1, (2, 100, 10))
split[:, :2] += 2 * np.sign(split[:, :2])
view = gm.variants.subspace_robust(cube, split, k=2).subspace
for cloud in (cube, split):
    robust.scatter(*(cloud @ view).T, s=8)
robust.set(title="The worst view of two 10D samples", aspect="equal")

x = np.sort(rng.random(80))
y = x + 0.1 * np.sin(7 * x) + rng.normal(0, 0.08, 80)
fit = gm.variants.brenier_map(x, y, strong_convexity=[0, 0.3], smoothness=[1, 1.7, 9], paired=True)
regular.plot(x, y, ".", x, fit(x))
regular.set(title=f"Slopes from {fit.strong_convexity} to {fit.smoothness}, by cross-validation")

s = np.linspace(0, 1, 30)
costs = (s - s[:, None]) ** 2
adversary.imshow(gm.variants.adversarial_cost(costs, reg=10, kind="quadratic").cost_matrix - costs)
adversary.set(title="What the adversary adds to the cost")

firms, workers = np.c_[0.3 + 0.4 * s, 0.7 - 0.4 * s], np.c_[s, 1 - s]
weak.imshow(gm.variants.weak_transport(firms, workers, production=gm.variants.ces(0.5)).plan)
weak.set(title="Weak transport", xlabel="worker", ylabel="firm")

Path("out").mkdir(exist_ok=True)
figure.savefig("out/samples.png", dpi=100)
