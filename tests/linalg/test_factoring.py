import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.linalg import spsolve

from geomot._linalg.factoring import Pattern


def lattice_pairs(shape):
    numbers = np.arange(np.prod(shape)).reshape(shape)
    ends = [[np.delete(numbers, end, k).ravel() for end in (0, -1)] for k in range(len(shape))]
    return numbers.size, *np.concatenate(ends, axis=1)


@pytest.mark.parametrize(
    "pairs",
    [
        (1, np.zeros(0, int), np.zeros(0, int)),
        (3000, np.zeros(2000, int), np.arange(1, 2001)),
        (300, *np.random.default_rng(0).integers(300, size=(2, 5000))),
        lattice_pairs((70, 90)),
        lattice_pairs((17, 18, 19)),
    ],
    ids=["one", "star and strays", "dense", "plane", "space"],
)
def test_quasi_definite_systems_against_superlu_and_for_any_workers(pairs, rng, monkeypatch):
    count, first, second = pairs
    values, rhs = rng.normal(size=len(first)) * (first != second), rng.normal(size=count)
    upper = sparse.csc_array((values, (first, second)), (count, count))
    diagonal = (abs(upper + upper.T).sum(axis=0) + 0.1) * rng.choice([-1, 1], count)
    pattern, found = Pattern(count, first, second), []
    pattern.assemble(values, diagonal)
    for workers in (1, 2, 5):
        monkeypatch.setattr(
            "geomot._linalg.factoring.thread_count", lambda workers=workers: workers
        )
        pattern.factor()
        found.append(pattern.solve(rhs))
    expected = spsolve((upper + upper.T + sparse.diags_array(diagonal)).tocsc(), rhs)
    assert_allclose(found[0], expected, atol=1e-12)
    assert len({each.tobytes() for each in found}) == 1
