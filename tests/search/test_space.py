import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swarm
from swarm.space import Space

numbers = st.floats(-1e12, 1e12)
positives = st.floats(1e-12, 1e12)


def values(parameter, points):
    space = Space({"p": parameter})
    return space.columns(space.snap(np.asarray(points, dtype=float).reshape(-1, 1)))["p"]


@given(st.tuples(numbers, numbers, st.just(False)) | st.tuples(positives, positives, st.just(True)))
def test_the_ends_of_the_cube_are_exactly_the_bounds(ends):
    low, high = sorted(ends[:2])
    decoded = values(swarm.Float(low, high, log=ends[2]), np.linspace(0, 1, 11))
    assert (decoded[0], decoded[-1]) == (low, high)
    assert (np.diff(decoded) >= 0).all()


@given(st.integers(-50, 50), st.integers(0, 9))
def test_every_integer_is_equally_likely(low, extra):
    points = (np.arange(100 * (extra + 1)) + 0.5) / (100 * (extra + 1))
    found, counts = np.unique(values(swarm.Int(low, low + extra), points), return_counts=True)
    assert list(found) == list(range(low, low + extra + 1)) and set(counts) == {100}


def test_a_log_range_is_even_in_decades():
    decoded = values(swarm.Float(1e-4, 1, log=True), [0.25, 0.5, 0.75])
    assert decoded == pytest.approx([1e-3, 1e-2, 1e-1])


@given(st.integers(0, 2**32))
def test_values_and_points_round_trip(seed):
    space = Space(
        {
            "kind": swarm.Choice([(1, 2), None, "a"]),
            "n": swarm.Int(1, 1000, log=True, when={"kind": ["a", None]}),
            "pair": swarm.Int(-3, 3, size=2),
            "mask": swarm.Bits(3),
        }
    )
    codes = space.snap(np.random.default_rng(seed).random((20, space.dimensions)))
    np.testing.assert_array_equal([space.encode(row) for row in space.rows(codes)], codes)
    np.testing.assert_array_equal(space.snap(space.locate(codes)), codes)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: swarm.Float(2, 1), "empty"),
        (lambda: swarm.Float(0, np.inf), "finite"),
        (lambda: swarm.Float(0, 1, log=True), "above zero"),
        (lambda: swarm.Int(0.5, 3), "whole"),
        (lambda: swarm.Choice([]), "at least one"),
        (lambda: swarm.Bits(0), "size"),
        (lambda: swarm.Bits(2.5), "size"),
        (lambda: swarm.Float(0, 1, when="a"), "when maps"),
        (lambda: Space({}), "empty"),
        (lambda: Space({"x": (0, 1)}), "swarm.Float"),
        (lambda: Space({"x": swarm.Bits(10**6)}), "limit"),
        (lambda: Space({"x": swarm.Float(0, 1, when={"y": 1})}), "not a single choice"),
        (lambda: Space.from_settings({"x": {"type": "flaot"}}), "x: .* did you mean 'float'"),
        (lambda: Space({"x": swarm.Float(0, 1)}).encode({"x": 2}), "outside"),
        (lambda: swarm.Plan({"x": swarm.Bits(1)}, algorithm="psoo"), "did you mean 'pso'"),
        (lambda: swarm.Plan({"x": swarm.Bits(1)}, budget=0), "budget"),
    ],
)
def test_bad_input_names_its_cause(make, cause):
    with pytest.raises(swarm.InputError, match=cause):
        make()


def test_the_nearest_point_to_a_wish():
    space = Space(
        {
            "depth": swarm.Choice([2, 4, 8, 16]),
            "share": swarm.Choice([None, 1, 1.0]),
            "priors": swarm.Choice([np.zeros(2), np.ones(2)]),
            "rate": swarm.Float(0.1, 0.5),
            "n": swarm.Int(1, 9),
        }
    )
    point = space.nearest({"depth": 3.5, "share": 1.0, "priors": np.zeros(2), "rate": 7, "n": None})
    assert list(point.pop("priors")) == [0, 0] and type(point["share"]) is float
    assert point == {"depth": 4, "share": 1.0, "rate": 0.5, "n": 5}
