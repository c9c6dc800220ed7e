"""Stipple a photograph with dots of equal ink, and write them as SVG.

Usage: stippling.py [IMAGE]. Without a file, Matplotlib's portrait of Grace Hopper is used.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import cbook
from matplotlib.collections import EllipseCollection

import geomot as gm

path = sys.argv[1] if len(sys.argv) > 1 else cbook.get_sample_data("grace_hopper.jpg", False)
ink = gm.Grid.from_image(path, invert=True)
dots = gm.quantize(ink, 20_000, equal_mass=True, inside=True)
print(dots)

width, height = ink.box.upper
figure = plt.figure(figsize=(9 * width / height, 9))
ax = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
ax.set_axis_off()
# The dots cover 60% of the area that is black in the picture.
size = 2 * np.sqrt(0.6 * ink.mass / len(dots.points) / np.pi)
ax.add_collection(
    EllipseCollection(
        size,
        size,
        0,
        units="xy",
        offsets=dots.points,
        offset_transform=ax.transData,
        color="k",
        lw=0,
    )
)
Path("out").mkdir(exist_ok=True)
figure.savefig("out/stippling.svg")
figure.savefig("out/stippling.png", dpi=130)
