"""Small files under the names that the manual uses."""

from pathlib import Path

import geopandas
import numpy as np
import shapely
import trimesh
from astropy.table import Table
from PIL import Image

import geomot as gm


def write_samples():
    rng = np.random.default_rng(0)
    part = trimesh.creation.cylinder(radius=1, height=2)
    part.export("part.stl")
    part.export("part.ply")
    np.savetxt("top.txt", part.vertices[:, 2] > 0)
    np.savetxt("bottom.txt", part.vertices[:, 2] < 0)

    tracts = shapely.box([10, 11, 12], 50, [11, 12, 13], 51)
    geopandas.GeoDataFrame({"population": [500, 2000, 500]}, geometry=tracts, crs=4326).to_file(
        "tracts.gpkg"
    )
    geopandas.GeoDataFrame(geometry=[shapely.union_all(tracts)], crs=4326).to_file(
        "country.geojson"
    )
    Path("depots.csv").write_text("name,lon,lat,share\nWest,10.5,50.5,1\nEast,12,50.5,2\n")
    grains = np.c_[rng.random((30, 3)), rng.lognormal(size=30)]
    np.savetxt("grains.csv", grains, delimiter=",", header="x,y,z,volume", comments="")

    Image.radial_gradient("L").save("portrait.jpg")
    before = np.zeros((24, 32), dtype=np.uint8)
    before[4:10, 4:10] = 255
    Image.fromarray(before).save("before.png")
    Image.fromarray(np.roll(before, (6, 8), (0, 1))).save("after.png")
    np.savez("snapshot.npz", positions=gm.cosmology.zeldovich_mock(16, boxsize=250).positions)
    for name, count in (("galaxies.fits", 200), ("randoms.fits", 2000)):
        sky = rng.uniform([150, 0, 0.1, 0.5], [180, 30, 0.16, 1], (count, 4))
        Table(sky, names=["RA", "DEC", "Z", "WEIGHT"]).write(name, overwrite=True)
