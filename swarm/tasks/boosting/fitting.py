"""Fitting the tuned models and the untuned baselines on the cleaned training rows."""

import numpy as np

from swarm.arrays import Floats, Params
from swarm.data.dataset import Predictor, Training
from swarm.models.priors import TREES
from swarm.tasks.boosting.boosters import LIBRARIES, Library
from swarm.tasks.boosting.model import BoostedModel
from swarm.tasks.boosting.objective import library_for
from swarm.tasks.boosting.settings import DEFAULT_TREES

BASELINES = {
    "gbdt": "default GBDT",
    "lightgbm": "default LightGBM",
    "xgboost": "default XGBoost",
    "adaboost": "default AdaBoost",
}


def fit_booster(training: Training, library: Library, params: Params) -> BoostedModel:
    others = {name: value for name, value in params.items() if name != TREES}
    booster = library.fit(training.rows.cleaned, others, params.get(TREES, DEFAULT_TREES))
    return BoostedModel(
        library, booster, library.completed(params), training.encoder, training.target
    )


def fit_baseline(training: Training, name: str, threads: int) -> Predictor:
    """A model with its library's default settings."""
    if name in LIBRARIES:
        return fit_booster(
            training, library_for(training, name, threads=threads), {}
        ).predict_encoded
    from sklearn import ensemble
    from sklearn.impute import SimpleImputer

    rows, classes = training.rows.cleaned, training.target.classes
    family = {"gbdt": "GradientBoosting", "adaboost": "AdaBoost"}[name]
    model = getattr(ensemble, family + ("Classifier" if classes else "Regressor"))(random_state=0)
    # These two take no missing values.
    medians = SimpleImputer(strategy="median", keep_empty_features=True).fit(rows.features)

    def filled(features: Floats) -> Floats:
        return np.where(np.isnan(features), medians.statistics_, features)

    model.fit(filled(rows.features), rows.labels, sample_weight=rows.weight)
    predict = model.predict_proba if classes else model.predict
    return lambda features: np.asarray(predict(filled(features)))
