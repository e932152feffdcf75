import moocore
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarm.candidates.pareto import hypervolume


def front(rows, objectives, seed=0):
    """On a sphere, in units that differ a thousandfold from one objective to the next."""
    points = np.abs(np.random.default_rng(seed).normal(size=(rows, objectives)))
    units = 1000.0 ** (np.arange(objectives) % 3)
    return points / np.linalg.norm(points, axis=1, keepdims=True) * units, 1.1 * units


@pytest.mark.parametrize(("objectives", "error"), [(2, 1e-12), (4, 1e-12), (5, 0.01), (8, 0.01)])
def test_it_agrees_with_the_exact_value(objectives, error):
    values, reference = front(40, objectives)
    exact = moocore.hypervolume(values, ref=reference)
    assert hypervolume(values, reference) == pytest.approx(exact, rel=error)


def test_a_large_front_of_many_objectives_nears_its_known_volume():
    values, reference = front(3000, 8)
    # The box, less the part of the unit ball that lies in it.
    whole = (1.1**8 - np.pi**4 / 24 / 2**8) * np.prod(reference / 1.1)
    assert 0.8 * whole < hypervolume(values, reference) < 1.01 * whole


@settings(max_examples=10)
@given(st.integers(5, 9), st.integers(0, 29), st.integers(0, 99))
def test_a_set_never_scores_less_than_a_part_of_itself(objectives, rows, seed):
    values, reference = front(30, objectives, seed)
    ideal = values.min(axis=0)
    assert hypervolume(values[:rows], reference, ideal) <= hypervolume(values, reference, ideal)
