"""
Remeshing
=========

Remesh a file into another, with pictures before and after.

Usage: remeshing.py [MESH [VERTICES]]. Without a file, a drilled flange is made up.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import trimesh

import geomot as gm

Path("out").mkdir(exist_ok=True)
if len(sys.argv) > 1:
    path = Path(sys.argv[1])
else:
    path = Path("out/flange.stl")
    plate = trimesh.creation.box([4, 3, 0.25])
    boss = trimesh.creation.cylinder(0.8, 1.0, sections=48).apply_translation([0, 0, 0.5])
    drills = [(0, 0, 0.5), *((x, y, 0.2) for x in (-1.5, 1.5) for y in (-1, 1))]
    holes = [trimesh.creation.cylinder(r, 4).apply_translation([x, y, 0]) for x, y, r in drills]
    trimesh.boolean.difference([plate.union(boss), *holes]).export(path)

before = gm.read_mesh(path, surface=True)
result = gm.remesh(before, int(sys.argv[2]) if len(sys.argv) > 2 else 3000)
after = result.to_trimesh()
after.export("out/remeshed.ply")
print(result.quality)

figure = plt.figure(figsize=(16, 5.5), layout="constrained")
for place, title, mesh in ((131, "Before", before), (132, "After", after)):
    ax = figure.add_subplot(place, projection="3d", title=f"{title}: {len(mesh.vertices)} vertices")
    # Matplotlib sorts faces by depth, which for long ones works only without those at the back.
    front = mesh.faces[mesh.face_normals @ [0.43, -0.75, 0.5] > 0]
    gm.plot.mesh((mesh.vertices, front), ax).set_axis_off()
histogram = figure.add_subplot(133, xlabel="angle in degrees", ylabel="share of the corners")
for label, angles in (("before", np.degrees(before.face_angles)), ("after", result.angles)):
    histogram.hist(angles.ravel(), np.arange(0, 181, 3), density=True, alpha=0.6, label=label)
histogram.legend()
figure.savefig("out/remeshing.png", dpi=110)
