import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import swarm


def plain_loop(frame, key, window, tolerance):
    def same(name, a, b):
        if pd.isna(a) or pd.isna(b):
            return pd.isna(a) and pd.isna(b)
        return a == b or (name in tolerance and abs(a - b) <= tolerance[name])

    kept = {}
    for index, row in (frame.sort_values(key, kind="stable") if key else frame).iterrows():
        recent = list(kept.values())[-window:]
        if not any(all(same(name, row[name], other[name]) for name in frame) for other in recent):
            kept[index] = row
    return frame[frame.index.isin(kept)]


keys = st.sampled_from([None, "level", "heat", "mode", ["mode", "level"]])


@settings(max_examples=80)
@given(st.integers(0, 999), st.integers(0, 50), keys, keys, st.integers(1, 9), st.booleans())
def test_it_keeps_the_rows_that_a_plain_loop_keeps(seed, rows, key, second, window, tolerant):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "heat": rng.choice([0.0, -0.0, 0.5, 1.0, np.nan, np.inf], rows),
            "mode": rng.choice(np.array(["b", "a", None]), rows),
            "level": rng.integers(2, size=rows),
        },
        index=rng.permutation(rows),
    )
    tolerance = {"heat": 0.5} if tolerant else {}
    once = plain_loop(frame, key, window, tolerance)
    assert_frame_equal(swarm.deduplicate(frame, key, window, tolerance=tolerance), once)
    twice = swarm.deduplicate(frame, key, window, tolerance=tolerance, passes=[second])
    assert_frame_equal(twice, plain_loop(once, second, window, tolerance))


def test_a_window_as_long_as_the_table_is_exact_deduplication():
    frame = pd.DataFrame(np.random.default_rng(0).integers(3, size=(500, 4)), columns=list("abcd"))
    assert_frame_equal(swarm.deduplicate(frame, "a", window=10**9), frame.drop_duplicates())


def test_large_integers_stay_apart():
    assert len(swarm.deduplicate(pd.DataFrame({"id": [2**60, 2**60 + 1]}))) == 2


def test_one_tolerance_never_merges_across_the_key():
    frame = pd.DataFrame({"level": [0, 0, 1], "heat": [1.0, 1.5, 1.0]})
    assert list(swarm.deduplicate(frame, "level", tolerance=2).index) == [0, 2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"key": "levl"}, "'level'"),
        ({"window": 0}, "window"),
        ({"tolerance": {"mode": 1}}, "numeric"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(swarm.InputError, match=cause):
        swarm.deduplicate(pd.DataFrame({"level": [1], "mode": ["a"]}), **options)
