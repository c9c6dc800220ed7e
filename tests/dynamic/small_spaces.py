"""Spaces and measures for the tests of transport in time."""

import itertools

import numpy as np

import geomot as gm

PAIR = gm.Graph([[0, 1]], conductances=[1])
SQUARE = gm.Box([0, 0], [1, 1])
CUBE_EDGES = [(i, i | bit) for i, bit in itertools.product(range(16), (1, 2, 4, 8)) if not i & bit]
HYPERCUBE = gm.Graph(CUBE_EDGES, conductances=np.ones(32), lengths=np.ones(32))


def draws(count, shape, seed=0):
    masses = np.random.default_rng(seed).dirichlet(np.full(np.prod(shape), 3), count)
    return masses.reshape(count, *np.atleast_1d(shape))


def bell(points, centre, width):
    return np.exp(-((points - centre) ** 2).sum(axis=-1) / (2 * width**2))
