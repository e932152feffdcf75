import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist
from sklearn import metrics

from swarm.images.cleanup import Cleanup, voted
from swarm.images.scores import hausdorff, overlap

Y, X = np.mgrid[:192, :256]


def disc(radius, x=128, y=96):
    return np.hypot(X - x, Y - y) <= radius


@given(st.integers(0, 1000))
def test_scores_are_those_of_other_libraries(seed):
    noise = np.random.default_rng(seed).random((2, 20, 30))
    mask, truth = ndimage.uniform_filter(noise, (1, 5, 5)) > 0.5
    pair = truth.ravel(), mask.ravel()
    expected = [
        metrics.f1_score,
        metrics.jaccard_score,
        metrics.accuracy_score,
        metrics.recall_score,
    ]
    expected = [score(*pair) for score in expected] + [metrics.recall_score(*pair, pos_label=0)]
    assert list(overlap(mask, truth).values()) == pytest.approx(expected)
    apart = cdist(*(np.argwhere(m & ~ndimage.binary_erosion(m)) for m in (mask, truth)))
    both = np.append(apart.min(axis=0), apart.min(axis=1))
    assert list(hausdorff(mask, truth).values()) == pytest.approx(
        [both.max(), np.percentile(both, 95)]
    )


def test_empty_masks_have_scores():
    empty = disc(-1)
    assert set(overlap(empty, empty).values()) == {1} and set(hausdorff(empty, empty).values()) == {
        0
    }
    assert overlap(empty, disc(9))["dice"] == overlap(disc(9), empty)["jaccard"] == 0
    assert set(hausdorff(empty, disc(9)).values()) == {320}


@pytest.mark.parametrize(
    ("vote", "levels", "weights", "expected"),
    [
        ("majority", [0.6, 0.6, 0], [], True),
        ("mean", [0.6, 0.6, 0], [], False),
        ("majority", [1, 0.4], [], False),
        ("weighted", [1, 0, 0], [0.9, 0.4, 0.4], True),
        ("majority", [1, 0, 0], [0.9, 0.4, 0.4], False),
    ],
)
def test_votes(vote, levels, weights, expected):
    maps = [np.full((6, 8), level, np.float32) for level in levels]
    assert (voted(maps, vote, weights) == expected).all()


@pytest.mark.parametrize("vote", ["mean", "majority", "weighted"])
def test_a_lower_threshold_takes_in_more_of_a_soft_edge(vote):
    cone = np.clip(1 - np.hypot(X - 128, Y - 96) / 80, 0, 1).astype(np.float32)
    mask = Cleanup(threshold=0.25).of_vote([cone] * 3, vote, [1, 1, 1])
    assert overlap(mask, disc(60))["dice"] > 0.999


@pytest.mark.parametrize(
    ("steps", "mask", "expected"),
    [
        ({}, disc(40) & ~disc(10) | disc(2, 20, 20), disc(40)),
        ({"fill": "none"}, disc(40) & ~disc(20), disc(40) & ~disc(20)),
        ({}, disc(40) | disc(15, 20, 20), disc(40) | disc(15, 20, 20)),
        ({"largest": True}, disc(40) | disc(15, 20, 20), disc(40)),
        ({"fill": "hull"}, disc(40) & ~((abs(Y - 96) < 5) & (X > 128)), disc(40)),
        ({"grow": 4}, disc(40), disc(50)),
        ({"swell": -25}, disc(40), disc(30)),
        ({"smooth": 2}, disc(40) | (Y == 96) | (X == 128), disc(39.7)),
        ({"smooth": 2, "smoothing": "close_open"}, disc(40) | (Y == 96) | (X == 128), disc(40)),
        ({"grow": -5, "least_area": 2}, disc(3), disc(3)),
        ({"grow": 3}, disc(-1), disc(-1)),
    ],
    ids=range(11),
)
def test_clean_up(steps, mask, expected):
    assert overlap(Cleanup(**steps)(mask), expected)["jaccard"] > 0.97
