import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import swarm
from swarm.search.learning_curves import LearningCurve, rivals_from_curves

LINE = {"x": swarm.Float(0, 1)}
PLANE = {"speed": swarm.Float(0, 1), "x": swarm.Float(0, 1)}
EPOCHS = np.arange(1, 31)


def exponential(speed):
    rate = 50 ** (speed - 1)
    return 0.3 * rate + np.exp(-rate * EPOCHS)


def power_law(speed):
    return 0.4 * speed + (2 - 1.8 * speed) * EPOCHS**-0.7


def plateau_then_drop(speed):
    return 0.2 * speed + 1 / (1 + np.exp((EPOCHS - 12 * (1 - speed)) / 2))


def ramping_up(speed):
    progress = np.cumsum(np.minimum(EPOCHS / (1 + 20 * (1 - speed)), 1))
    return 0.4 * speed + 4 * np.exp(-progress / 3)


def overfitting(speed):
    time = EPOCHS * 30 ** (speed - 1)
    return np.exp(-time) + 0.03 * time


def training(params):
    yield from exponential(params["speed"]) + params["x"] ** 2


def reporting(params):
    for loss in training(params):
        swarm.report(loss)


def search(objective=training, algorithm="random", budget=24, **options):
    options = {"curve": "last", "race": True, "in_flight": 4} | options
    return swarm.minimize(objective, PLANE, algorithm, budget, **options)


def repeatable(result):
    return result.history.drop(columns="seconds")


@pytest.mark.parametrize(
    ("curve", "direction", "losses", "value"),
    [
        ("last", "minimize", [3, 2, 1], 1),
        ("last", "minimize", [3, 1, 2], 2),
        ("best", "minimize", [3, 1, 2], 1),
        ("best", "maximize", [1, 3, 2], 3),
        ("best", "minimize", [3, 1, math.nan], 1),
        (None, "minimize", [3, 2, 1], 2),
    ],
)
def test_the_last_or_best_epoch_counts_and_folds_keep_their_mean(curve, direction, losses, value):
    result = search(lambda p: (x for x in losses), budget=2, curve=curve, direction=direction)
    assert result.best_value == value
    assert result.history["parts"][0] == pytest.approx(losses, nan_ok=True)


@pytest.mark.parametrize(
    "shape", [exponential, power_law, plateau_then_drop, ramping_up, overfitting]
)
def test_slow_starters_end_as_they_do_without_pruning(shape):
    def objective(params):
        yield from shape(params["speed"]) + params["x"] ** 2 / 2

    pruned, whole = (search(objective, budget=40, race=race) for race in (True, False))
    assert pruned.best_value == whole.best_value
    early_losses = whole.history["parts"].map(lambda curve: curve[2])
    assert early_losses[whole.history["value"].idxmin()] > early_losses.quantile(0.25)
    assert pruned.history["parts"].map(len).mean() < 0.7 * len(EPOCHS)


def test_a_pruned_candidate_keeps_its_curve_and_has_no_value():
    history = search().history
    raced = history[history["status"] == "raced"]
    assert len(raced) > 8 and raced["value"].isna().all()
    for row in raced.to_dict("records"):
        epochs = len(row["parts"])
        assert row["parts"].tolist() == list(training(row))[:epochs]
        assert row["reason"] == f"pruned after epoch {epochs}"


@pytest.mark.parametrize(("warmup", "earliest"), [(None, 3), (1, 1), (12, 12)])
def test_nothing_is_pruned_during_the_warmup(warmup, earliest):
    result = search(lambda p: (p["x"] for _ in EPOCHS), race=swarm.EpochPruner(warmup=warmup))
    assert result.history["parts"].map(len).min() == earliest


def test_reporting_is_the_same_search_as_yielding():
    assert_frame_equal(repeatable(search(reporting)), repeatable(search()))


def test_reporting_does_nothing_outside_a_search():
    search(reporting)
    assert swarm.report(math.nan) is None


@pytest.mark.parametrize("wraps", [False, True])
def test_a_pruning_that_is_swallowed_or_wrapped_still_counts(wraps):
    def careless(params):
        try:
            reporting(params)
        except Exception as error:
            if wraps:
                raise RuntimeError("the callback failed") from error
            return -1.0

    assert_frame_equal(repeatable(search(careless)), repeatable(search()))


def test_a_candidate_that_prunes_itself_never_wins():
    def objective(params):
        swarm.report(params["x"])
        if params["x"] < 0.5:
            raise swarm.Pruned

    result = search(objective, race=False)
    assert result.best_value >= 0.5 and "raced" in set(result.history["status"])


def test_a_returned_number_is_the_value():
    def objective(params):
        reporting(params)
        return 100 + list(training(params))[-1]

    result = search(objective)
    assert result.best_value == pytest.approx(100 + search().best_value)
    assert (result.history["status"] == "raced").any()


def test_racing_reports_without_saying_which_epoch_counts_is_refused():
    with pytest.raises(swarm.SearchError, match='curve="last"'):
        search(reporting, curve=None)


@pytest.mark.parametrize("curve", ["last", "best"])
def test_maximising_mirrors_minimising(curve):
    def accuracy(params):
        yield from (-loss for loss in training(params))

    low = search(training, "guided", 16, curve=curve)
    high = search(accuracy, "guided", 16, curve=curve, direction="maximize")
    assert high.best_value == -low.best_value
    assert [(-c).tolist() for c in high.history["parts"]] == [*map(list, low.history["parts"])]


def test_the_surrogate_learns_from_pruned_candidates():
    class Uninformative(swarm.EpochPruner):
        def estimate(self, losses, rivals):
            return rivals.values[0]

    def later_distance(pruner, seed):
        result = search(lambda p: (p["x"] for _ in EPOCHS), "guided", race=pruner, seed=seed)
        return result.history["x"][12:].mean()

    informed, blind = (
        np.mean([later_distance(pruner, seed) for seed in range(2)])
        for pruner in (swarm.EpochPruner(), Uninformative())
    )
    assert informed < blind / 2


def test_a_search_that_was_cut_resumes_to_the_same_curves(tmp_path):
    journal = tmp_path / "journal"
    whole = search(algorithm="guided", journal=journal)
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:13]))
    assert_frame_equal(repeatable(search(algorithm="guided", journal=journal)), repeatable(whole))


def test_a_journal_keeps_the_last_and_the_best_epoch_apart(tmp_path):
    def dipping(params):
        yield from (3.0, 1.0, 2.0)

    values = [
        search(dipping, budget=2, curve=curve, journal=tmp_path / "journal").best_value
        for curve in ("last", "best", None)
    ]
    assert values == [2, 1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("objective", [training, reporting])
def test_workers_change_nothing(objective):
    alone, together = (search(objective, "guided", workers=workers) for workers in (1, 3))
    assert_frame_equal(repeatable(together), repeatable(alone))


def test_a_training_that_diverges_is_stopped_and_keeps_its_curve():
    closed = []

    def objective(params):
        try:
            yield from (2.0, math.inf if params["x"] > 0.5 else 1.0, 0.5)
        finally:
            closed.append(params)

    history = search(objective, budget=8).history
    failed = history[history["x"] > 0.5].iloc[0]
    assert (failed["status"], failed["reason"]) == ("failed", "the loss was inf at epoch 2")
    assert failed["parts"] == pytest.approx([2, math.nan], nan_ok=True) and len(closed) == 8


def test_a_training_that_raises_keeps_its_curve():
    def objective(params):
        yield 2.0
        yield 1 / int(params["x"] > 0.5)

    history = search(objective, budget=8).history
    failed = history[history["x"] < 0.5].iloc[0]
    assert "ZeroDivisionError" in failed["reason"] and failed["parts"].tolist() == [2]


def test_the_notes_are_those_of_the_epoch_that_counts():
    def objective(params):
        for epoch, loss in enumerate([3, 1, 2]):
            yield swarm.Score(loss, notes={"epoch": epoch})

    assert search(objective, budget=1, curve="best").history["epoch"][0] == 1
    assert search(objective, budget=1, curve="last").history["epoch"][0] == 2


def test_the_number_of_epochs_can_be_searched():
    def objective(params):
        yield from params["x"] + np.arange(1, int(5 * 20 ** params["speed"])) ** -0.5

    pruned, whole = (search(objective, budget=40, race=race) for race in (True, False))
    assert pruned.best_value == whole.best_value
    assert (pruned.history["status"] == "raced").sum() > 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"curve": "mean"}, '"last" or "best"'),
        ({"race": 0.5}, "race is True, False or a pruner"),
        ({"race": False, "objectives": 2}, "single objective"),
        ({"vectorized": True}, "vectorized"),
    ],
)
def test_settings_that_do_not_fit_a_curve_are_refused(options, message):
    with pytest.raises(swarm.InputError, match=message):
        search(**options)


@pytest.mark.parametrize("warmup", [0, 0.1, "5"])
def test_a_warmup_is_a_count_of_epochs(warmup):
    with pytest.raises(swarm.InputError, match="whole number of epochs"):
        swarm.EpochPruner(warmup=warmup)


@pytest.mark.parametrize(
    ("losses", "message"), [([], "gave no loss"), ([(1, 0.5)], r"one number, not \(1, 0.5\)")]
)
def test_an_objective_without_a_loss_says_so(losses, message):
    with pytest.raises(swarm.SearchError, match=message):
        search(lambda p: (loss for loss in losses), budget=2)


CURVES = st.lists(st.integers(-50, 50), min_size=1, max_size=12)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(CURVES, st.lists(CURVES, min_size=1, max_size=4), st.sampled_from(["last", "best"]))
def test_pruning_ignores_the_unit_and_never_flatters_or_stops_a_leader(losses, finished, counts):
    def trained(scale):
        rivals = rivals_from_curves([scale * np.array(curve) for curve in finished], counts)
        curve = LearningCurve(counts, swarm.EpochPruner(), rivals)
        any(curve.report(scale * loss) for loss in losses)
        return curve.outcome(), rivals.values[0]

    (outcome, best), (scaled, _) = trained(1), trained(2**-20)
    assert scaled.values[0] == outcome.values[0] * 2**-20
    seen = outcome.detail.parts
    value = seen[-1] if counts == "last" else min(seen)
    if outcome.detail.status == "raced":
        assert value > best and outcome.values[0] >= best
    else:
        assert seen == losses and outcome.values[0] == value
