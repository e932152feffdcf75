import pickle
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import sklearn
from lightgbm import LGBMClassifier, LGBMRegressor, reset_parameter
from scipy import stats
from sklearn import clone
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_iris
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import accuracy_score, make_scorer, mean_pinball_loss
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RandomizedSearchCV,
    cross_val_score,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from xgboost import XGBClassifier, XGBRegressor

import swarm
from swarm import SwarmSearchCV
from swarm.fingerprint import fingerprint
from swarm.search_cv.starts import booster_starts
from swarm.space import Space

DIABETES, IRIS = load_diabetes(return_X_y=True), load_iris(return_X_y=True)
ALPHAS = {"alpha": stats.loguniform(1e-4, 1e3)}


@parametrize_with_checks(
    [
        SwarmSearchCV(Ridge(), param_distributions={"alpha": [0.1, 1.0]}, n_iter=2, cv=2),
        SwarmSearchCV(LogisticRegression(), {"C": [0.1, 1.0]}, cv=2, error_score="raise"),
    ],
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scoring": ["r2", "neg_max_error"], "refit": "neg_max_error", "return_train_score": True},
        {"scoring": lambda model, x, y, **_: {"a": model.score(x, y), "b": 0.0}, "refit": "a"},
    ],
)
@pytest.mark.filterwarnings("ignore:The scoring")
def test_without_racing_it_gives_the_results_of_grid_search(options):
    x, y = DIABETES
    model = make_pipeline(StandardScaler(), Ridge())
    space = {"ridge__alpha": [0.1, 30, 1000], "standardscaler__with_std": [True, False]}
    extras = {"groups": np.arange(len(y)) // 40, "ridge__sample_weight": 1 + np.arange(len(y)) % 3}
    ours = SwarmSearchCV(model, space, cv=GroupKFold(3), race=False, **options).fit(x, y, **extras)
    grid = GridSearchCV(model, space, cv=GroupKFold(3), **options).fit(x, y, **extras)
    assert (ours.best_params_, ours.best_score_) == (grid.best_params_, grid.best_score_)
    assert ours.predict(x) == pytest.approx(grid.predict(x))
    assert ours.score(x, y) == grid.score(x, y)
    keys = [f"param_{name}" for name in space]
    found, known = (pd.DataFrame(s.cv_results_).set_index(keys).sort_index() for s in (ours, grid))
    assert set(found) == {*known, "status"}
    pd.testing.assert_frame_equal(
        found.filter(regex="_(test|train)_"), known.filter(regex="_(test|train)_")
    )


def test_racing_saves_fits_and_never_crowns_a_partial_score():
    search = SwarmSearchCV(Ridge(), ALPHAS, budget=40, algorithm="random").fit(*DIABETES)
    results = pd.DataFrame(search.cv_results_)
    raced = results[results["status"] == "raced"]
    assert len(results) == 40 and len(raced) > 5
    scored = raced.filter(regex="split._test_score").notna()
    assert raced["mean_test_score"].isna().all() and scored.sum(axis=1).between(1, 4).all()
    assert scored.any().all()
    unraced = clone(search).set_params(race=False).fit(*DIABETES)
    assert search.best_score_ == pytest.approx(unraced.best_score_, abs=1e-3)
    assert search.best_score_ == pytest.approx(
        cross_val_score(search.best_estimator_, *DIABETES).mean()
    )


@pytest.mark.parametrize(
    ("model", "data", "scoring"),
    [
        (XGBRegressor(n_jobs=1), DIABETES, None),
        (XGBClassifier(n_jobs=1), IRIS, "neg_log_loss"),
        (LGBMRegressor(n_jobs=1, verbose=-1, subsample_freq=1), DIABETES, None),
        (make_pipeline(MinMaxScaler(), LGBMClassifier(n_jobs=1, verbose=-1)), IRIS, "neg_log_loss"),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_the_trees_that_are_read_off_reproduce_every_score(model, data, scoring):
    step = "lgbmclassifier__" * hasattr(model, "steps")
    space = {
        f"{step}n_estimators": stats.randint(5, 81),
        f"{step}learning_rate": stats.loguniform(0.2, 0.6),
        f"{step}subsample": stats.uniform(0.6, 0.3),
    }
    search = SwarmSearchCV(model, space, budget=4, cv=3, scoring=scoring, race=False).fit(*data)
    assert search.best_params_[f"{step}n_estimators"] < 80
    results = search.cv_results_
    for params, score in zip(results["params"], results["mean_test_score"], strict=True):
        again = cross_val_score(clone(model).set_params(**params), *data, cv=3, scoring=scoring)
        assert score == pytest.approx(again.mean(), rel=1e-6)


def test_every_kind_of_space():
    branches = [
        {"svc__kernel": ["linear"], "svc__C": stats.expon(scale=2)},
        {
            "svc__kernel": ["poly"],
            "svc__degree": stats.poisson(1, loc=1),
            "svc__C": swarm.Float(1, 2),
        },
        {"standardscaler": [MinMaxScaler(), "passthrough"], "svc__gamma": np.logspace(-2, 0, 3)},
    ]
    search = SwarmSearchCV(make_pipeline(StandardScaler(), SVC()), branches, 30, cv=3).fit(*IRIS)
    assert {frozenset(p) for p in search.cv_results_["params"]} == set(map(frozenset, branches))
    assert search.best_score_ > 0.95 and list(search.classes_) == [0, 1, 2]
    assert (pickle.loads(pickle.dumps(search)).predict(IRIS[0]) == search.predict(IRIS[0])).all()


def test_changing_the_class_name_of_a_randomized_search_is_enough():
    theirs = RandomizedSearchCV(Ridge(), ALPHAS, n_iter=7, pre_dispatch=3, random_state=1)
    ours = clone(SwarmSearchCV(**theirs.get_params(deep=False)))
    assert theirs.get_params().keys() <= ours.get_params().keys()
    native = SwarmSearchCV(Ridge(), ALPHAS, 7, random_state=1).fit(*DIABETES)
    assert ours.fit(*DIABETES).cv_results_["params"] == native.cv_results_["params"]
    assert len(ours.set_params(n_iter=3).fit(*DIABETES).cv_results_["params"]) == 3
    for clash in {"budget": 5}, {"space": ALPHAS}, {"param_distributions": None}:
        with pytest.raises(ValueError, match=r"^give "):
            clone(ours).set_params(**clash).fit(*DIABETES)


class LayerSizes:
    def rvs(self, random_state):
        return tuple(random_state.randint(2, 5, size=2).tolist())


@pytest.mark.parametrize(
    "space",
    [
        {},
        [{}, {"constant": range(3)}],
        {"constant": pd.Series([3.0, 1.0, 2.0])},
        {"constant": LayerSizes()},
        {"constant": stats.rv_discrete(values=([1, 5], [0.5, 0.5]))},
        {"constant": stats.norm},
        {"constant": stats.randint(3, 4)},
    ],
)
def test_any_space_that_a_randomized_search_takes(space):
    search = SwarmSearchCV(DummyRegressor(), space, n_iter=3, cv=2).fit(*DIABETES)
    assert search.best_score_ == cross_val_score(DummyRegressor(), *DIABETES, cv=2).mean()


def test_a_precomputed_kernel_and_no_target():
    x, y = IRIS
    assert (
        SwarmSearchCV(SVC(kernel="precomputed"), {"C": [0.1, 1]}).fit(x @ x.T, y).best_score_ > 0.95
    )
    clusters = SwarmSearchCV(KMeans(n_init=1, random_state=0), {"n_clusters": [2, 5]}).fit(x)
    assert clusters.best_params_ == {"n_clusters": 5}


def test_jobs_change_nothing():
    first, second = (SwarmSearchCV(Ridge(), ALPHAS, 24, n_jobs=n).fit(*DIABETES) for n in (1, 2))
    for key in "params", "status", "mean_test_score":
        np.testing.assert_array_equal(first.cv_results_[key], second.cv_results_[key])


def test_failures_are_scikit_learns():
    search = SwarmSearchCV(DecisionTreeRegressor(), {"max_depth": [-1, 2]})
    with pytest.warns(FitFailedWarning, match="1 of 2"):
        assert search.fit(*DIABETES).best_params_ == {"max_depth": 2}
    with pytest.raises(ValueError, match="'max_depth' parameter"):
        search.set_params(error_score="raise").fit(*DIABETES)
    with pytest.raises(ValueError, match="did you mean 'alpha'"):
        SwarmSearchCV(Ridge(), {"alhpa": [1]}).fit(*DIABETES)
    with pytest.raises(ValueError, match="did you mean 'max_depth'"):
        SwarmSearchCV(XGBRegressor(), {"max_dept": [1]}).fit(*DIABETES)


def test_the_estimators_own_settings_come_first_and_conditions_hold_in_a_branch():
    tree = DecisionTreeRegressor(criterion="poisson")
    space = {"criterion": ["poisson", "squared_error", "absolute_error"], "max_depth": [None, 2, 3]}
    first = SwarmSearchCV(tree, space, 3).fit(*DIABETES).cv_results_["params"][0]
    assert first == {"criterion": "poisson", "max_depth": None}
    branches = [
        {"solver": ["svd", "lsqr"], "tol": swarm.Float(0.01, 0.1, when={"solver": "lsqr"})},
        ALPHAS,
    ]
    tried = (
        SwarmSearchCV(Ridge(), branches, 16, algorithm="random")
        .fit(*DIABETES)
        .cv_results_["params"]
    )
    assert {(p.get("solver"), "tol" in p) for p in tried} == {
        ("svd", False),
        ("lsqr", True),
        (None, False),
    }


def test_it_is_tracked_and_resumes_only_on_the_same_data_and_scoring(project):
    from swarm.tracking.store import Store

    def evaluations():
        return sum(record.get("record") == "evaluation" for record in swarm.read_journal("j"))

    search = SwarmSearchCV(Ridge(), ALPHAS, 12, scoring="r2", tracking=True, journal="j")
    first = search.fit(*DIABETES).cv_results_["mean_test_score"]
    np.testing.assert_array_equal(search.fit(*DIABETES).cv_results_["mean_test_score"], first)
    assert evaluations() == 12 and len(Store(swarm.Tracking()).finished("search")) == 1
    search.fit(DIABETES[0], -DIABETES[1])
    search.set_params(scoring="neg_max_error").fit(*DIABETES)
    search.set_params(estimator=Ridge(fit_intercept=False)).fit(*DIABETES)
    assert evaluations() == 4 * 12


def test_a_callable_refit_sees_every_fold_of_every_candidate():
    space = {"max_depth": stats.randint(1, 12), "min_samples_leaf": stats.randint(1, 80)}
    search = SwarmSearchCV(DecisionTreeRegressor(random_state=0), space, 16, race=True)
    search.set_params(refit=lambda results: int(np.argmax(results["mean_test_score"])))
    means = search.fit(*DIABETES).cv_results_["mean_test_score"]
    assert np.isfinite(means).all() and means[search.best_index_] == means.max()


def test_workers_have_the_callers_config_and_warning_filters():
    x, y = load_iris(return_X_y=True, as_frame=True)
    with sklearn.config_context(transform_output="pandas", enable_metadata_routing=True):
        by_name = make_column_transformer((MinMaxScaler(), ["petal width (cm)"]))
        last = LogisticRegression().set_fit_request(sample_weight=True)
        model = make_pipeline(MinMaxScaler(), by_name, last)
        options = {"scoring": make_scorer(accuracy_score).set_score_request(sample_weight=True)}
        options |= {"cv": 2, "n_jobs": 2}
        space = {"logisticregression__C": [0.01], "logisticregression__max_iter": [1, 500]}
        weights = {"sample_weight": np.where(y == 1, 20.0, 1.0)}
        with warnings.catch_warnings(action="error", category=ConvergenceWarning):
            warnings.simplefilter("ignore", FitFailedWarning)
            ours = SwarmSearchCV(model, space, **options).fit(x, y, **weights)
        best = clone(model).set_params(**ours.best_params_)
        expected = cross_val_score(best, x, y, scoring=options["scoring"], cv=2, params=weights)
    assert ours.best_score_ == pytest.approx(expected.mean())
    assert sorted(ours.cv_results_["status"]) == ["failed", "ok"]


@pytest.mark.parametrize(
    ("settings", "fit_params"),
    [
        ({"num_boost_round": 60}, {}),
        ({"num_trees": 60}, {}),
        ({"max_iter": 60}, {}),
        ({"boosting_type": "dart"}, {}),
        ({}, {"callbacks": [reset_parameter(learning_rate=lambda round_: 0.5 / (1 + round_))]}),
        # Many rounds find no split.
        ({"subsample": 0.3, "subsample_freq": 1, "min_split_gain": 3e4}, {}),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_lightgbms_best_parameters_reproduce_their_score(settings, fit_params):
    model = LGBMRegressor(n_jobs=1, verbose=-1, **settings)
    space = {"n_estimators": stats.randint(5, 61), "learning_rate": [0.3, 0.5]}
    search = SwarmSearchCV(model, space, budget=2, cv=2).fit(*DIABETES, **fit_params)
    again = cross_val_score(search.best_estimator_, *DIABETES, cv=2, params=fit_params)
    assert search.best_score_ == pytest.approx(again.mean())


def test_a_journal_tells_apart_whatever_may_change_a_score(monkeypatch):
    keys = []

    def note_the_key(objective, *_, **__):
        keys.append(fingerprint(objective))
        raise KeyboardInterrupt

    def fit(estimator=None, x=None, y=None, fit_params=(), **options):
        search = SwarmSearchCV(estimator or RidgeCV(cv=KFold(2)), {"alphas": [[1]]}, **options)
        with pytest.raises(KeyboardInterrupt):
            search.fit(frame if x is None else x, target if y is None else y, **dict(fit_params))

    monkeypatch.setattr("swarm.search_cv.execute", note_the_key)
    frame, target = pd.DataFrame({"a": np.arange(20), "b": np.arange(20) % 3}), np.arange(20.0)
    fit(), fit(x=frame.copy())
    assert keys.pop() == keys[0]
    fit(x=frame.replace(19, 18)), fit(x=frame.astype({"b": "category"})), fit(x=frame[["b", "a"]])
    fit(y=target[::-1]), fit(fit_params={"sample_weight": target}), fit(cv=KFold(5, shuffle=True))
    fit(RidgeCV(cv=KFold(3))), fit(scoring="r2"), fit(scoring=["r2"], refit="r2")
    for alpha in 0.1, 0.9:
        fit(scoring=make_scorer(mean_pinball_loss, alpha=alpha))
        fit(scoring={"a": make_scorer(mean_pinball_loss, alpha=alpha)}, refit="a")
    with sklearn.config_context(transform_output="pandas"):
        fit()
    monkeypatch.setattr("sklearn.__version__", "9")
    fit()
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize("seed", range(4))
def test_each_of_a_list_of_spaces_gets_a_fair_start(seed):
    spaces = [
        {"step": [Ridge()], "step__alpha": ALPHAS["alpha"]},
        {"step": [DecisionTreeRegressor()], "step__max_depth": stats.randint(1, 30)},
        {"step": [DummyRegressor(strategy="quantile")], "step__quantile": stats.uniform()},
    ]
    search = SwarmSearchCV(Pipeline([("step", Ridge())]), spaces, 20, cv=2, random_state=seed)
    tried = Counter(type(p["step"]) for p in search.fit(*DIABETES).cv_results_["params"])
    assert len(tried) == 3 and min(tried.values()) >= 3 and tried.most_common()[0][0] is Ridge


def test_a_boosters_starts_suit_its_trees_and_vary_what_they_do_not_know():
    space = Space({"learning_rate": swarm.Float(0.01, 1), "max_leaves": swarm.Int(2, 99)})
    slow, quick = (pd.DataFrame(booster_starts(space, trees, seed=0)) for trees in (400, 100))
    assert quick["learning_rate"].tolist() == pytest.approx(4 * slow["learning_rate"])
    assert slow["max_leaves"].nunique() == 8
    assert len(booster_starts(Space({"reg_alpha": swarm.Float(0, 1)}), 100, seed=0)) == 1
