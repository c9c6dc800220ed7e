"""A problem is plain arrays. It is drawn from a seed, or read from the file of a regression."""

import json
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stress import cells, methods
from stress.worlds import World


class Kind(NamedTuple):
    draw: Callable
    check: Callable
    percent: int  # Of all seeds.


KINDS = {
    "diagram": Kind(cells.draw_diagram, cells.check_diagram, 46),
    "geometry": Kind(cells.draw_geometry, cells.check_geometry, 15),
    "transport": Kind(cells.draw_transport, cells.check_transport, 25),
    "quantize": Kind(cells.draw_quantize, cells.check_quantize, 4),
    "remesh": Kind(methods.draw_remesh, methods.check_remesh, 3),
    "graph_flow": Kind(methods.draw_graph_flow, methods.check_graph_flow, 1),
    "pixel_flow": Kind(methods.draw_pixel_flow, methods.check_pixel_flow, 1),
    "mesh_flow": Kind(methods.draw_mesh_flow, methods.check_mesh_flow, 1),
    "plan": Kind(methods.draw_plan, methods.check_plan, 2),
    "partition": Kind(methods.draw_partition, methods.check_partition, 1),
    "geodesic": Kind(methods.draw_geodesic, methods.check_geodesic, 1),
}
ROTA = [name for name, kind in KINDS.items() for _ in range(kind.percent)]
ROTA_STRIDE = 37  # Prime to the length of the rota, so that a few seeds in a row are a fair mix.


def kind_of(seed):
    return ROTA[seed * ROTA_STRIDE % len(ROTA)]


class Problem(NamedTuple):
    kind: str
    inputs: dict  # The keywords of the kind's check: arrays, scalars, and perhaps a `World`.
    rng_state: dict  # Of the generator that a solver may use, and that picks the cell to check.

    @classmethod
    def draw(cls, seed, large=False):
        """One problem in 100 is large enough for threads, or with `large`, every one."""
        rng = np.random.default_rng(seed)
        is_large = rng.random() < 0.01 or large
        count = int(rng.integers(800, 2500) if is_large else 40 ** rng.random() + 0.5)
        kind = kind_of(seed)
        inputs = KINDS[kind].draw(rng, count)
        given = {name: value for name, value in inputs.items() if value is not None}
        return cls(kind, given, rng.bit_generator.state)

    def solve_and_check(self, **options):
        """Assert what an independent route says of the result, and return the result."""
        bits = np.random.PCG64()
        bits.state = self.rng_state
        return KINDS[self.kind].check(np.random.Generator(bits), **self.inputs, **options)

    def save(self, path):
        """Write an .npz file, in which nested fields have keys such as ``world.corners``."""
        fields = dict(self.inputs, kind=self.kind, rng_state=json.dumps(self.rng_state))
        if world := fields.pop("world", None):
            fields |= {f"domain.{name}": value for name, value in world.arguments.items()}
            for name in ("kind", "corners", "densities", "periods"):
                fields[f"world.{name}"] = getattr(world, name)
        np.savez_compressed(path, **fields)

    @classmethod
    def load(cls, path):
        groups = {"": {}, "world": {}, "domain": {}}
        with np.load(path) as stored:
            for key, array in stored.items():
                group, _, name = key.rpartition(".")
                groups[group][name] = array if array.ndim else array.item()
        inputs = groups[""]
        kind = inputs.pop("kind")
        rng_state = json.loads(inputs.pop("rng_state"))
        if groups["world"]:
            inputs["world"] = World(arguments=groups["domain"], **groups["world"])
        return cls(kind, inputs, rng_state)
