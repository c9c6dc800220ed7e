import numpy as np
import pytest
from stress import cells, worlds
from stress.problems import solve_and_check

# The seeds that have exposed a fault, by what it was.
HARD = {
    "twins on a surface": [338, 974, 2760, 3039],
    "twins that contest a face": [12801, 35806],
    "twins across a periodic wall": [6707, 6780],
    "a sliver that welding folds": [2958, 3061, 137877],
    "a long face of no area": [523, 12531, 38942],
    "the outline of a contested face": [43480, 48423, 66361, 72558, 124080, 3009350],
    "a contest that is hard to spot": [167, 4891, 8513, 9340, 28359],
    "partial transport to a tiny cloud": [30691],
    "coordinates on a sliver": [67243],
    "steps that go round in a cycle": [2030840, 2044118, 2100791],
    "twins half a period from the middle": [2060237],
}


@pytest.mark.parametrize("first", range(0, 1000, 100))
def test_a_slice_of_the_seeds(first):
    for seed in range(first, first + 100):
        solve_and_check(seed)


@pytest.mark.parametrize("seeds", HARD.values(), ids=list(HARD))
def test_hard_seeds(seeds):
    for seed in seeds:
        solve_and_check(seed)


@pytest.mark.native_speed
@pytest.mark.parametrize(
    ("seed", "large"),
    [(73, True), (2142, True), (63024, False), (2050548, False)],
    ids=["periodic twins", "a border beside a tie", "quantizing a contest", "a warm stall"],
)
def test_hard_seeds_with_many_points(seed, large):
    solve_and_check(seed, large)


@pytest.mark.parametrize("seed", [627, 857, 5271, 14674, 18121, 18927])
def test_crowded_surfaces(seed, monkeypatch):
    for kind in ("box", "grid", "region", "solid"):
        monkeypatch.setattr(worlds, kind, worlds.surface)
    rng = np.random.default_rng(seed)
    (cells.diagram, cells.geometry)[seed % 2](rng, int(rng.choice([8, 30, 100, 300])))
