import lightgbm
import numpy as np
import pytest
import xgboost
from samples import sensor_log

from swarm.data.preparation import prepare
from swarm.data.settings import DataSettings
from swarm.tasks.boosting.boosters import LIBRARIES
from swarm.tasks.boosting.fitting import fit_baseline
from swarm.tasks.boosting.objective import CrossValidation
from swarm.tasks.boosting.settings import BoostingSettings

PARAMS = {"learning_rate": 0.4, "max_depth": 5, "subsample": 0.7}
SPACE = {
    "n_estimators": {"type": "int", "low": 5, "high": 48},
    "max_depth": {"type": "int", "low": 2, "high": 6},
}


@pytest.fixture(params=["state", "load", "wet"])
def training(request, tmp_path):
    """Three classes, numbers and two classes, with a category and gaps."""
    frame = sensor_log(300).assign(wet=lambda log: log["load"] + log["hum"] / 5 > 11)
    frame.loc[::9, "heat"] = np.nan
    frame.to_csv(tmp_path / "log.csv", index=False)
    others = [name for name in ("state", "load", "wet") if name != request.param]
    return prepare(DataSettings(path=str(tmp_path), target=request.param, drop=others))[0].training


@pytest.mark.parametrize("library", LIBRARIES)
def test_reading_the_trees_off_one_fit_equals_refitting_for_each_count(training, library):
    metric = "log_loss" if training.target.classes else "rmse"
    settings = BoostingSettings(library=library, metric=metric, space=SPACE, patience=None)
    objective = CrossValidation(training, settings)

    def refitted(trees):
        booster, losses = objective.library, []
        for fitted, held in training.folds():
            predicted = booster.predict(booster.fit(fitted, PARAMS, trees), held.features)
            losses.append(objective.metric.score(held.labels, predicted, training.target))
        return np.mean(losses)

    curve = {trees: refitted(trees) for trees in (5, 15, 25, 35, 45, 48)}
    *_, score = objective(PARAMS)
    assert score.notes == {"n_estimators": min(curve, key=curve.get)}
    assert score.value == pytest.approx(min(curve.values()), rel=1e-5)


@pytest.mark.parametrize("library", LIBRARIES)
def test_data_is_binned_once_and_candidates_do_not_affect_each_other(
    training, library, monkeypatch
):
    binned, calls = LIBRARIES[library].binned, []
    monkeypatch.setattr(
        LIBRARIES[library], "binned", lambda *args, **like: calls.append(1) or binned(*args, **like)
    )
    objective = CrossValidation(training, BoostingSettings(library=library, space=SPACE))
    first, other, again = (list(objective(p)) for p in (PARAMS, {"max_depth": 1}, PARAMS))
    assert first == again != other
    assert len(calls) == 2 * 3


def test_the_default_baselines_are_the_libraries_own(training):
    training = training.columns([0, 1, 2])
    rows, kind = training.rows, "Classifier" if training.target.classes else "Regressor"
    references = {
        "xgboost": getattr(xgboost, f"XGB{kind}")(n_jobs=1),
        "lightgbm": getattr(lightgbm, f"LGBM{kind}")(n_jobs=1, verbose=-1),
    }
    for name, model in references.items():
        model.fit(rows.features, rows.labels)
        expected = getattr(model, "predict_proba", model.predict)(rows.features)
        assert fit_baseline(training, name, 1)(rows.features) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("library", LIBRARIES)
def test_contributions_find_the_true_cause(training, library):
    booster = CrossValidation(training, BoostingSettings(library=library, space=SPACE)).library
    sizes = booster.contributions(booster.fit(training.rows, PARAMS, 20), training.rows.features)
    assert training.encoder.names[sizes.argmax()] == "heat"
