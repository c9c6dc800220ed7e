"""
Stippling
=========

Stipple a photograph with dots of equal ink, and write them as SVG.

Usage: stippling.py [IMAGE]. Without a file, Matplotlib's portrait of Grace Hopper is used.
"""

import sys
from pathlib import Path

from matplotlib import cbook

import geomot as gm

path = sys.argv[1] if len(sys.argv) > 1 else cbook.get_sample_data("grace_hopper.jpg", False)
ink = gm.Grid.from_image(path, invert=True)
dots = gm.quantize(ink, 20_000, equal_mass=True, inside=True)
print(dots)

figure = gm.plot.dots(dots).figure
Path("out").mkdir(exist_ok=True)
figure.savefig("out/stippling.svg")
figure.savefig("out/stippling.png", dpi=130)
