import numpy as np
import pytest
from scipy.stats import ttest_rel

from swarm.images.pixels import CANVAS
from swarm.images.scores import overlap
from swarm.tasks._segmentation.objective import CleanupObjective


def disc(radius):
    y, x = np.ogrid[: CANVAS.height, : CANVAS.width]
    return np.hypot(y - 96, x - 128) <= radius


def objective_for(true_radii):
    """One member, which sees a disc of radius 40 in every image."""
    maps = np.array([[255 * disc(40)]] * len(true_radii), np.uint8)
    truths = np.packbits([disc(radius) for radius in true_radii], -1)
    return CleanupObjective(maps, truths, [1.0], {"vote": "mean"})


@pytest.mark.parametrize(
    ("true_radii", "is_clear"),
    [([44, 45, 46, 45], True), ([46, 47, 39, 40, 48], False), ([45], False)],
)
def test_growing_leads_clearly_only_if_it_gains_on_image_after_image(true_radii, is_clear):
    score = objective_for(true_radii)({"grow": 2})  # That is 5 pixels.
    usual, grown = ([overlap(disc(r), disc(t))["dice"] for t in true_radii] for r in (40, 45))
    assert score.notes["usual_dice"] == pytest.approx(np.mean(usual))
    assert 1 - score.value == pytest.approx(np.mean(grown), abs=0.01)
    assert 1 - score.value > score.notes["usual_dice"]
    assert score.notes["leads_clearly"] == is_clear
    if len(true_radii) > 1:
        assert (ttest_rel(grown, usual).statistic > 2) == is_clear
