"""Fitting the untuned baselines on the cleaned training rows."""

from dataclasses import replace

import numpy as np

from swarm.data.dataset import Predictor, Training
from swarm.models.estimator import EstimatorLearner
from swarm.models.families import LearnerFactory, learner_class

BASELINES = {
    "gbdt": "default GBDT",
    "lightgbm": "default LightGBM",
    "xgboost": "default XGBoost",
    "adaboost": "default AdaBoost",
}


def fit_baseline(training: Training, name: str, threads: int) -> Predictor:
    """Fit one of the `BASELINES` with its library's default settings."""
    if name in ("lightgbm", "xgboost"):
        return LearnerFactory(learner_class(name), threads=threads).fit(training, {}).predict
    from sklearn import ensemble
    from sklearn.impute import SimpleImputer

    family = {"gbdt": "GradientBoosting", "adaboost": "AdaBoost"}[name]
    kind = getattr(ensemble, family + ("Classifier" if training.target.classes else "Regressor"))
    # These two take no missing values.
    rows = training.rows.cleaned
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    filled = replace(training, rows=replace(rows, features=imputer.fit_transform(rows.features)))
    learner = LearnerFactory(EstimatorLearner).fit(filled, {"estimator": kind(random_state=0)})
    return lambda x: learner.predict(np.where(np.isnan(x), imputer.statistics_, x))
