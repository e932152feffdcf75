import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skfuzzy import cmeans

import swarm
from swarm.images import clustering
from swarm.images.simulation import simulate_lesion


def blobs(seed, clusters, axes):
    rng = np.random.default_rng(seed)
    middles = 10 * np.arange(clusters)[:, None] + rng.normal(size=(clusters, axes))
    return middles[np.arange(150) % clusters] + rng.normal(size=(150, axes))


def reference(points, clusters, m=2.0):
    """Started near the truth, so that it ends in no local optimum."""
    start = np.exp(-np.abs(points[:, 0] - 10 * np.arange(clusters)[:, None]))
    centres, shares, *_ = cmeans(points.T / 1, clusters, m, 1e-9, 1000, init=start)
    order = centres[:, 0].argsort()
    return centres[order], shares[order].T


@settings(max_examples=15)
@given(st.integers(0, 99), st.integers(2, 4), st.integers(1, 5), st.sampled_from([1.3, 2.0, 3.0]))
def test_it_agrees_with_scikit_fuzzy(seed, clusters, axes, m):
    points = blobs(seed, clusters, axes)
    found, (centres, shares) = (
        swarm.fuzzy_cmeans(points, clusters, m),
        reference(points, clusters, m),
    )
    assert found.centers == pytest.approx(centres, abs=1e-3)
    assert found.memberships == pytest.approx(shares, abs=1e-3)
    assert (found.labels == shares.argmax(axis=1)).all()


def test_a_weight_is_so_many_copies():
    points, weights = blobs(0, 3, 2), np.arange(150) % 4
    weighted = swarm.fuzzy_cmeans(points, 3, weights=weights).centers
    assert weighted == pytest.approx(reference(points.repeat(weights, axis=0), 3)[0], abs=1e-4)


@pytest.mark.parametrize("kind", [np.uint8, float, np.int32])
def test_merging_pixels_changes_nothing(kind):
    image = simulate_lesion(np.random.default_rng(0))[0][::2, ::2]
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab).reshape(-1, 3).astype(kind)
    weights = np.arange(len(lab)) % 3
    merged, exact = (swarm.fuzzy_cmeans(lab, weights=weights, merge=m) for m in (True, False))
    assert merged.centers == pytest.approx(exact.centers) and (merged.labels == exact.labels).all()


@pytest.mark.parametrize("unit", [1e-12, 0.003, 1e12])
def test_the_unit_does_not_matter(unit):
    points = np.tile(blobs(0, 2, 3), (40, 1))
    scaled = swarm.fuzzy_cmeans(unit * points)
    assert scaled.centers / unit == pytest.approx(swarm.fuzzy_cmeans(points).centers)
    assert scaled.memberships == pytest.approx(swarm.fuzzy_cmeans(points).memberships)


def test_points_that_are_all_alike():
    with pytest.warns(RuntimeWarning, match="only 1 of the 2"):
        found = swarm.fuzzy_cmeans(np.full((6000, 3), 7, np.uint8))
    assert (found.centers == 7).all() and (found.memberships == 0.5).all()


def test_the_cost_is_the_objective_at_the_best_memberships():
    points = blobs(1, 2, 2)
    centres, shares = reference(points, 2)
    objective = (shares**2 * ((points[:, None] - centres) ** 2).sum(axis=2)).sum()
    costs = clustering.costs(points.T.copy(), np.ones(150), np.array([centres, centres + 1]))
    assert costs[0] == pytest.approx(objective) and costs[1] > costs[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"points": [[1], [np.nan]]}, "missing or infinite"),
        ({"clusters": 3}, "2 points cannot form 3"),
        ({"m": 1}, "above 1"),
        ({"weights": [0, 0]}, "not all zero"),
    ],
)
def test_bad_input(change, cause):
    with pytest.raises(swarm.InputError, match=cause):
        swarm.fuzzy_cmeans(**{"points": [[1], [2]]} | change)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("axes", "clusters"), [(20, 10), (50, 4), (200, 3)])
def test_centres_that_coincide_get_a_warning_that_names_m(axes, clusters):
    rng = np.random.default_rng(0)
    means = rng.normal(size=(clusters, 1, axes)) * (20 / axes) ** 0.25 * 0.9
    points = (means + rng.normal(size=(clusters, 60, axes))).reshape(-1, axes)
    with pytest.warns(RuntimeWarning, match="distinct at m=2: lower m"):
        swarm.fuzzy_cmeans(points, clusters, m=2)
    assert len(set(swarm.fuzzy_cmeans(points, clusters, m=1.1).labels)) == clusters
