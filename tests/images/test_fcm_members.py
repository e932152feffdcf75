import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarm
from swarm.images import clustering
from swarm.images.cleanup import Cleanup
from swarm.images.collection import ImageCollection, ImageSettings, SimulatedImages, prepare_images
from swarm.images.pixels import Size
from swarm.images.scores import overlap
from swarm.images.simulation import simulate_lesion
from swarm.images.splitting import TRAINING
from swarm.tasks.fcm.features import MemberSettings, pixel_features, pixel_grid, prepare_image
from swarm.tasks.fcm.member import FuzzyMember
from swarm.tasks.fcm.objective import MemberLoss
from swarm.tasks.fcm.settings import FcmSettings


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(1, 4), st.sampled_from([2**22, 64]))
def test_a_histogram_keeps_the_weight_and_the_mean(seed, axes, bins):
    rng = np.random.default_rng(seed)
    pixels, weights = rng.integers(240, 256, (axes, 300), np.uint8), rng.integers(3, size=300) / 1
    merged = clustering.histogram(pixels, weights, bins)
    assert merged.weights.sum() == weights.sum() and merged.weights.min() > 0
    assert merged.points @ merged.weights == pytest.approx(pixels @ weights)
    colours = set(map(tuple, pixels.T[weights > 0].tolist()))
    if bins > 16**axes:
        assert set(map(tuple, merged.points.T.tolist())) == colours
    assert len(merged.weights) <= bins


@pytest.mark.parametrize("seed", range(4))
def test_features_are_those_of_the_plain_formula(seed):
    rng = np.random.default_rng(seed)
    drawn = dict(
        zip(("light", "pale", "floor", "centre", "gamma"), rng.uniform(0.3, 1, 5), strict=True)
    )
    own = MemberSettings(**drawn, corners=True, texture=seed % 2, colour=["lab", "hsv"][seed // 2])
    prepared = prepare_image(simulate_lesion(rng, Size(64, 48))[0], own)

    x, y = (axis.ravel() for axis in np.meshgrid(np.linspace(-1, 1, 64), np.linspace(-1, 1, 48)))
    skin = prepared.flat + own.light * prepared.surface @ [x**0, x, y, x * x, y * y]
    change = prepared.channels - skin
    change[0] = np.where(change[0] > 0, own.pale * change[0], change[0])
    length = np.linalg.norm(change, axis=0) + 1e-3
    beyond = np.maximum(length - own.floor * np.median(length[prepared.rim]), 0)
    faded = beyond * np.exp(-own.centre * (x * x + y * y)) * prepared.in_view.ravel()
    expected = 128 + 60 * change / length * (faded / faded.max()) ** own.gamma
    assert np.abs(pixel_features(prepared, own) - expected).max() < 0.501


def test_the_skin_explains_most_of_an_uneven_light():
    ramp = np.linspace(150, 210, 64)[None, :, None] * np.ones((48, 1, 3))
    prepared = prepare_image(ramp.round().astype(np.uint8), MemberSettings(colour="hsv"))
    skin = prepared.flat + prepared.surface @ pixel_grid(Size(64, 48)).terms
    assert np.abs(prepared.channels - skin)[0].mean() < ramp.std() / 4


def test_the_search_prunes_by_folds_and_its_best_is_scored_on_every_image(tmp_path):
    prepare_images(ImageSettings(simulate=SimulatedImages(images=36)), Size.working(32), tmp_path)
    subset, own = ImageCollection(tmp_path).subset(TRAINING), FcmSettings(members={"lab": {}})
    loss = MemberLoss(own, "lab", subset)
    assert sorted(map(len, loss.folds)) == [11, 12]
    result = swarm.minimize(loss, {"level": swarm.Float(0.01, 0.99)}, budget=12, race=0.5)
    assert "raced" in set(result.history["status"])

    maps = FuzzyMember(own.member_settings("lab", result.best_params))(subset.images())
    masks = (Cleanup().of_vote([each], "mean") for each in maps)
    dice = [overlap(*pair)["dice"] for pair in zip(masks, subset.masks(), strict=True)]
    assert result.best_value == pytest.approx(1 - np.mean(dice))
