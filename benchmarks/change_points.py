"""Rates of false alarms, detection and right states, on series whose truth is known."""

import numpy as np
from harness import Table, parser
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

import geomot as gm

N_NOISES = 100
N_SIGNALS = 40
LENGTH = 1000


def autoregressive(rng: np.random.Generator, count: int, correlation: float) -> np.ndarray:
    burn_in = 500
    kicks = np.sqrt(1 - correlation**2) * rng.normal(size=count + burn_in)
    return lfilter([1], [1, -correlation], kicks)[burn_in:]


NOISES = {
    "Normal": lambda rng: rng.normal(size=LENGTH),
    "Cauchy": lambda rng: rng.standard_cauchy(LENGTH),
    "Poisson": lambda rng: rng.poisson(1, LENGTH),
    "Rare events": lambda rng: rng.random(LENGTH) < 0.05,
    "Five components": lambda rng: rng.normal(size=(LENGTH, 5)),
    "Angles": lambda rng: rng.vonmises(3, 1, LENGTH),
    "AR(1), 0.9": lambda rng: autoregressive(rng, LENGTH, 0.9),
    "AR(1), 0.95, plus white": lambda rng: rng.normal(autoregressive(rng, LENGTH, 0.95)),
    "Random walk": lambda rng: rng.normal(size=LENGTH).cumsum(),
    "Trend": lambda rng: rng.normal(0.02 * np.arange(LENGTH)),
    "Rounded trend": lambda rng: rng.normal(0.02 * np.arange(LENGTH), 0.3).round(),
}
# The length of 20 segments, and their values given which are odd.
SIGNALS = {
    "Steps of 3 to 3,000 sd": (
        100,
        lambda rng, odd: rng.normal((3 * 1000 ** rng.random(20)).cumsum().repeat(100)),
    ),
    "Steps of 4 sd": (20, lambda rng, odd: rng.normal(4 * odd)),
    "Steps of 1 sd": (200, lambda rng, odd: rng.normal(odd)),
    "Spread times 100": (40, lambda rng, odd: rng.normal(0, 1 + 99 * odd)),
    "Spread times 3": (100, lambda rng, odd: rng.normal(0, 1 + 2 * odd)),
    "One mode or two": (200, lambda rng, odd: rng.normal(odd * rng.choice([-1, 1], 4000), 1 - odd)),
    "5 sd in AR(1), 0.9": (200, lambda rng, odd: 5 * odd + autoregressive(rng, 4000, 0.9)),
    "Short steps of 100 sd": (5, lambda rng, odd: rng.normal(100 * odd)),
    "Short steps of 5 sd": (6, lambda rng, odd: rng.normal(5 * odd)),
    "Ramps of 100 sd": (200, lambda rng, odd: rng.normal(uniform_filter1d(100.0 * odd, 80))),
    "Ramps of 10 sd": (200, lambda rng, odd: rng.normal(uniform_filter1d(10.0 * odd, 80))),
    "Relaxations of 100 sd": (200, lambda rng, odd: rng.normal(lfilter([5], [1, -0.95], odd))),
    "Steps of 6 sd on a trend": (
        100,
        lambda rng, odd: rng.normal(6 * (np.arange(2000) // 100) + 0.02 * np.arange(2000)),
    ),
}
NEVER_RECURRING = {"Steps of 3 to 3,000 sd", "Steps of 6 sd on a trend"}


def false_alarms(rng: np.random.Generator) -> None:
    table = Table(f"Of {N_NOISES} noises, those with a change", "Window 10", "Window 50")
    for name, draw in NOISES.items():
        period = 2 * np.pi if name == "Angles" else None
        alarms = [
            sum(
                len(gm.series.change_points(draw(rng), window, period=period).change_points) > 0
                for _ in range(N_NOISES)
            )
            for window in (10, 50)
        ]
        table.add(name, *alarms)


def detection(rng: np.random.Generator) -> None:
    """A change is found if there is one within an eighth of a segment."""
    table = Table("Change", "Segment", "Recall", "Precision", "Series with right states")
    for name, (length, draw) in SIGNALS.items():
        odd = np.arange(20).repeat(length) % 2
        truth = length * np.arange(1, 20)
        n_states = 20 if name in NEVER_RECURRING else 2
        states = np.arange(20) % n_states
        hits = n_found = n_right = 0
        for _ in range(N_SIGNALS):
            values = draw(rng, odd)
            found = gm.series.change_points(values, length // 4).change_points
            hits += (abs(found - truth[:, None]) <= length / 8).any(axis=1).sum()
            n_found += len(found)
            n_right += np.array_equal(gm.series.cluster_segments(values, truth)[::length], states)
        recall = hits / (N_SIGNALS * len(truth))
        table.add(name, length, recall, hits / max(n_found, 1), n_right / N_SIGNALS)


if __name__ == "__main__":
    generator = np.random.default_rng(parser(__doc__).parse_args().seed)
    false_alarms(generator)
    detection(generator)
    Table.finish()
