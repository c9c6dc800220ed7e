"""The integrals over one cell, from simplices that are split at each bisector."""

import itertools
import math

import numpy as np

import geomot as gm

# Each cut multiplies the pieces. Past this many, a cell gets looser bounds: them, and nothing.
MOST_PIECES = 20_000


def sizes(corners):
    edges = corners[:, 1:] - corners[:, :1]
    if edges.shape[1] < edges.shape[2]:
        return np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) / 2
    return abs(np.linalg.det(edges)) / math.factorial(edges.shape[1])


def _clipped(simplices, heights):
    """Keep the parts below zero. The last coordinate of a corner is the density."""
    rows = np.dstack([simplices, heights])
    kept = []
    while len(rows):
        high, low = rows[..., -1].argmax(axis=1), rows[..., -1].argmin(axis=1)
        every = np.arange(len(rows))
        top, bottom = rows[every, high], rows[every, low]
        kept.append(rows[top[:, -1] <= 0])
        cut = (top[:, -1] > 0) & (bottom[:, -1] < 0)
        top, bottom, every = top[cut], bottom[cut], np.arange(cut.sum())
        crossing = bottom + bottom[:, -1:] / (bottom[:, -1:] - top[:, -1:]) * (top - bottom)
        crossing[:, -1] = 0
        first, second = rows[cut], rows[cut]
        first[every, high[cut]] = second[every, low[cut]] = crossing
        rows = np.r_[first, second]
    return np.concatenate(kept)[..., :-1]


def _shifts(periods, reach):
    return (
        np.array(list(itertools.product(range(-reach, reach + 1), repeat=len(periods)))) @ periods
    )


def pieces(world, points, weights, row, slack):
    """Return the simplices of a cell, about its point, after each bisector has moved outward.

    `slack` is a length and a weight: the errors that rounding may cause.
    """
    periods, corners = world.periods, world.corners
    inverse = np.linalg.pinv(periods)
    between = points - points[row]
    between -= np.rint(between @ inverse) @ periods
    corners = corners - points[row]
    corners -= np.rint(corners.mean(axis=(0, 1)) @ inverse) @ periods
    shifts = _shifts(periods, 2 if isinstance(world.domain, gm.Torus) else 1)
    corners = (corners + shifts[:, None, None]).reshape(-1, *corners.shape[1:])
    simplices = np.dstack([corners, np.tile(world.densities, (len(shifts), 1))])

    normals = (between + shifts[:, None]).reshape(-1, points.shape[1])
    lengths = np.linalg.norm(normals, axis=1)
    offsets = (lengths**2 + np.tile(weights[row] - weights, len(shifts))) / 2
    offsets += slack[0] * lengths + slack[1]
    others = np.tile(np.arange(len(points)) != row, len(shifts)) | (lengths > 0)
    planes = np.c_[normals, -offsets][others][np.argsort(lengths[others])]
    while len(simplices):
        x = simplices[..., :-1]
        lower, upper = x.min(axis=(0, 1)), x.max(axis=(0, 1))
        reach = np.maximum(planes[:, :-1] * lower, planes[:, :-1] * upper).sum(axis=1)
        planes = planes[reach + planes[:, -1] > 0]
        heights = x @ planes[:32, :-1].T + planes[:32, -1]
        cutting = np.flatnonzero((heights > 0).any(axis=(0, 1)))
        cutting = cutting[np.argsort(-(heights[..., cutting] > 0).sum(axis=(0, 1)))]
        if len(cutting):
            simplices = _clipped(simplices, heights[..., cutting[0]])
        elif not len(planes):
            break
        if len(simplices) > MOST_PIECES:
            return simplices if slack[0] > 0 else simplices[:0]
        planes = np.r_[planes[cutting[1:]], planes[32:]]
    return simplices


def integrals(simplices):
    """Return the volume, mass, first moment and cost, by a rule of degree 3."""
    count = simplices.shape[1]
    rule = np.r_[np.full((1, count), 1 / count), (1 + 2 * np.eye(count)) / (count + 2)]
    middle = -(count**2) / (4 * (count + 1))
    factors = np.r_[middle, np.full(count, (1 - middle) / count)]
    volumes, samples = (
        sizes(simplices[..., :-1]),
        (rule @ simplices).reshape(-1, simplices.shape[2]),
    )
    x, masses = samples[:, :-1], np.outer(volumes, factors).ravel() * samples[:, -1]
    return volumes.sum(), masses.sum(), masses @ x, masses @ (x**2).sum(axis=1)


def mass_within(simplices, radius, rng, count=4000):
    """Estimate the mass in a ball about the origin. Also return a bound on the sampling error."""
    volumes = sizes(simplices[..., :-1])
    if not volumes.any():
        return 0.0, 0.0
    chosen = rng.choice(len(volumes), count, p=volumes / volumes.sum())
    mixtures = rng.dirichlet(np.ones(simplices.shape[1]), count)
    samples = np.einsum("nk,nkd->nd", mixtures, simplices[chosen])
    values = volumes.sum() * samples[:, -1] * (np.linalg.norm(samples[:, :-1], axis=1) < radius)
    unseen = 20 * volumes.sum() * simplices[..., -1].max() / count
    return values.mean(), 6 * values.std() / np.sqrt(count) + unseen


def powers(world, points, x):
    """Return the squared distance from each of `x` to the nearest image of each point."""
    between = x[:, None] - points
    between -= np.rint(between @ np.linalg.pinv(world.periods)) @ world.periods
    return np.min(
        [((between + each) ** 2).sum(axis=2) for each in _shifts(world.periods, 1)], axis=0
    )
