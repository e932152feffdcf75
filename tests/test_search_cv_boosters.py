import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse, stats
from sklearn import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier, XGBRegressor

from swarm import SwarmSearchCV, search_cv
from swarm.search_cv.boosters import BoosterValidation, quickest_form

RNG = np.random.default_rng(0)
# The last column is so rarely set that LightGBM drops it for some sizes of leaf.
X = np.column_stack([RNG.normal(size=(300, 4)), RNG.random(300) < 0.08])
KIND = RNG.integers(6, size=300)
NUMBERS = X[:, 0] * X[:, 1] + X[:, 2] + 3 * X[:, 4] + KIND % 2 + RNG.normal(size=300)
TWO, THREE = (NUMBERS > 1).astype(int), np.digitize(NUMBERS, [0, 1.5])
X[RNG.random(X.shape) < 0.05] = np.nan
FRAME = (
    pd.DataFrame(X).add_prefix("x").assign(kind=pd.Categorical(KIND, categories=[4, 3, 2, 1, 0, 5]))
)
FRAME.loc[::17, "kind"] = np.nan
WEIGHTS = {"sample_weight": 1.0 + np.arange(300) % 3}
ONE_HOT = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
XGB, LGB = {"n_jobs": 1, "max_bin": 16}, {"n_jobs": 1, "verbose": -1, "subsample_freq": 1}


def squared_error(y, predicted):
    return predicted - y, np.ones(len(y))


@pytest.fixture
def forms(monkeypatch):
    """The kinds of cross-validation that searches have used."""
    used = []

    def noted(*arguments):
        used.append(type(form := quickest_form(*arguments)))
        return form

    monkeypatch.setattr(search_cv, "quickest_form", noted)
    return used


@pytest.mark.parametrize(
    ("model", "x", "y", "scoring", "fit_params", "is_quick"),
    [
        (XGBRegressor(**XGB, random_state=3), X, NUMBERS, "neg_mean_squared_error", WEIGHTS, True),
        (XGBClassifier(**XGB, enable_categorical=True), FRAME, TWO, "roc_auc", {}, True),
        (XGBClassifier(**XGB, missing=0), np.nan_to_num(X), THREE, "neg_log_loss", {}, True),
        (LGBMRegressor(**LGB, random_state=3), FRAME, NUMBERS, None, WEIGHTS, True),
        (LGBMClassifier(**LGB), X, np.array(["b", "a"])[TWO], None, {}, True),
        (LGBMClassifier(**LGB, class_weight="balanced"), X, THREE, "f1_macro", {}, True),
        (
            Pipeline([("codes", ONE_HOT), ("trees", LGBMClassifier(**LGB))]),
            *(FRAME, TWO, "average_precision", {}, True),
        ),
        pytest.param(
            XGBRegressor(**XGB, objective=squared_error),
            X,
            NUMBERS,
            None,
            {},
            False,
            marks=pytest.mark.slow,
        ),
        pytest.param(
            XGBRegressor(**XGB),
            sparse.csr_matrix(np.nan_to_num(X)),
            NUMBERS,
            None,
            {},
            False,
            marks=pytest.mark.slow,
        ),
        pytest.param(
            LGBMClassifier(**LGB), X, TWO, "neg_brier_score", {}, False, marks=pytest.mark.slow
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_every_score_is_that_of_the_estimators_own_fit(
    model, x, y, scoring, fit_params, is_quick, forms
):
    space = {"n_estimators": stats.randint(5, 40), "learning_rate": [0.3]}
    space |= {"subsample": stats.uniform(0.6, 0.3), "colsample_bytree": [0.7]}
    if "LGBM" in repr(model):
        space["min_child_samples"] = stats.randint(3, 40)
    space = {"trees__" * isinstance(model, Pipeline) + name: one for name, one in space.items()}
    shared = {"cv": KFold(2), "scoring": scoring, "refit": False}
    ours = SwarmSearchCV(model, space, 3, race=False, **shared).fit(x, y, **fit_params).cv_results_
    grid = [{name: [value] for name, value in params.items()} for params in ours["params"]]
    theirs = GridSearchCV(model, grid, **shared).fit(x, y, **fit_params).cv_results_
    assert ours["mean_test_score"] == pytest.approx(theirs["mean_test_score"], rel=1e-6)
    assert (forms == [BoosterValidation]) == is_quick


def test_trees_go_on_growing_while_accuracy_is_still_flat():
    rare = (np.nan_to_num(X[:, 0]) > 1.2).astype(int)
    space = {"n_estimators": stats.randint(1, 200), "learning_rate": [0.008]}
    search = SwarmSearchCV(LGBMClassifier(**LGB, min_child_samples=3), space, 1, cv=2)
    assert search.fit(X, rare).best_score_ > 0.98 > 1 - rare.mean()


@pytest.mark.slow
def test_workers_change_no_score():
    space = {"n_estimators": stats.randint(5, 60), "subsample": stats.uniform(0.5, 0.5)}
    search = SwarmSearchCV(XGBRegressor(**XGB), space, 12, cv=3)
    one, two = (clone(search).set_params(n_jobs=n).fit(X, NUMBERS).cv_results_ for n in (1, 2))
    np.testing.assert_array_equal(one["mean_test_score"], two["mean_test_score"])
