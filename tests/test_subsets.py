import numpy as np
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import RFE, f_classif, f_regression
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GroupShuffleSplit,
    KFold,
    PredefinedSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import check_estimator

import swarm
from swarm.data.dataset import Rows, Training
from swarm.data.features import Encoder, Feature
from swarm.data.target import Target
from swarm.models.metrics import METRICS
from swarm.plugins import plugin_names
from swarm.subsets import rankings
from swarm.subsets.problem import DesignMatrix
from swarm.subsets.scoring import EstimatorScorer, RidgeScorer
from swarm.subsets.search import SubsetRules, SubsetSearch


def design(rows=60, columns=30, classes=0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    y = 2 * x[:, 3] - x[:, 11] + rng.normal(size=rows)
    y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) / 1 if classes else y
    encoder, fold = Encoder([Feature(f"x{n}") for n in range(columns)]), np.arange(rows) % 4
    target = Target("y", list("abc")[:classes] or None)
    return DesignMatrix(Training(Rows(x, y, np.ones(rows), fold, fold), encoder, target, False))


@settings(max_examples=12)
@given(st.integers(0, 99), st.sampled_from([0, 2, 3]), st.sampled_from([9, 80]))
def test_a_generations_losses_are_those_of_scikit_learns_ridge(seed, classes, largest):
    given, rng = design(columns=90, classes=classes, seed=seed), np.random.default_rng(seed)
    subsets = [rng.permutation(90)[:size] for size in (1, 4, largest)]
    folds, targets = PredefinedSplit(given.training.rows.fold), given.targets
    each = [cross_val_predict(Ridge(5), given.x[:, s], targets, cv=folds) for s in subsets]
    left = [((p.reshape(60, -1) - targets) ** 2).sum() / (60 * targets.var(0).sum()) for p in each]
    assert RidgeScorer(given, 5)(subsets) == pytest.approx(left)
    if classes == 2:
        areas = [roc_auc_score(targets[:, 1], p[:, 1]) for p in each]
        assert 1 - RidgeScorer(given, 5, METRICS["auc"])(subsets) == pytest.approx(areas)


def test_an_estimator_scores_as_cross_validation_does():
    given, model = design(), KNeighborsRegressor()
    y, folds = given.training.rows.labels, PredefinedSplit(given.training.rows.fold)
    errors = cross_val_predict(model, given.x[:, [3, 5]], y, cv=folds) - y
    loss = EstimatorScorer(given, model, METRICS["mae"])([np.array([3, 5])])
    assert loss == pytest.approx([np.abs(errors).mean()])


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_filter_is_the_f_test(classes):
    given = design(classes=classes)
    f, _ = (f_classif if classes else f_regression)(given.x, given.training.rows.labels)
    assert rankings.by_filter(given).tolist() == np.argsort(-f).tolist()


def test_the_other_rankings_are_scikit_learns():
    given = design(rows=20)
    y = given.training.rows.labels
    order = RFE(Ridge(4 * 20), n_features_to_select=1).fit(given.x, y).ranking_.argsort()
    assert rankings.by_ridge(given).tolist() == order.tolist()
    active = np.flatnonzero(Lasso(0.3, tol=1e-9).fit(given.x, y).coef_)
    assert set(rankings.by_lasso(given, len(active))[: len(active)]) == set(active)


@pytest.mark.parametrize("encoding", ["ranks", "bits"])
@pytest.mark.parametrize("algorithm", plugin_names("algorithm"))
def test_any_algorithm_keeps_within_the_sizes(algorithm, encoding):
    search = SubsetSearch(design(), SubsetRules(min_features=2, max_features=4, encoding=encoding))
    (result,) = swarm.execute(search, search.plan(algorithm=algorithm, budget=30))
    assert result.history["features"].between(2, 4).all()
    assert {3, 11} <= set(search.subset(result.best_params))


def test_a_subset_is_never_empty():
    search = SubsetSearch(design(), SubsetRules(encoding="bits"))
    assert search.subset({"mask": np.zeros(30, bool)}).tolist() == [3]


def test_the_front_trades_loss_for_size():
    search = SubsetSearch(design(), SubsetRules(front=True, max_features=6))
    front = swarm.execute(search, search.plan(budget=300))[0].front.sort_values("features")
    assert front["loss"].is_monotonic_decreasing
    assert [search.subset(p).tolist() for p in front[:2].to_dict("records")] == [[3], [3, 11]]


def test_thousands_of_bits_resume_from_a_small_journal(tmp_path):
    search = SubsetSearch(design(columns=1500), SubsetRules(encoding="bits", max_features=None))
    plan = search.plan(algorithm=swarm.Cuckoo(form="sigmoid"), budget=60)
    first, again = (swarm.execute(search, plan, journal=tmp_path / "j")[0] for _ in range(2))
    assert first.history["seconds"].equals(again.history["seconds"])
    assert (tmp_path / "j").stat().st_size < 60 * 2000
    masks = np.stack(first.history["mask"])
    assert 0.45 < (masks[:25] != masks[25:50]).mean() < 0.55  # The sigmoid flips half of all bits.


@pytest.mark.parametrize("seed", range(3))
def test_planted_features_are_recovered_among_thousands(seed):
    rng = np.random.default_rng(seed)
    x, planted = rng.normal(size=(250, 3000)), np.sort(rng.choice(3000, 6, replace=False))
    y = x[:, planted] @ rng.choice([-1, 1], 6) + rng.normal(size=250)
    selector = swarm.SwarmSelector(cost=0.02, budget=1200, random_state=seed).fit(x, y)
    assert selector.get_support(indices=True).tolist() == planted.tolist()


def test_the_search_finds_what_the_ranking_misses():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 12))
    selector = swarm.SwarmSelector(
        KNeighborsRegressor(), max_features=3, budget=150, algorithm="cascade"
    )
    assert selector.fit(x, x[:, 2] + x[:, 9] ** 2).get_support(indices=True).tolist() == [2, 9]


def test_in_a_pipeline_noise_scores_as_noise():
    x, y = np.random.default_rng(0).normal(size=(80, 800)), np.arange(80) % 2
    model = make_pipeline(
        swarm.SwarmSelector(budget=200, algorithm="cascade"), LogisticRegression()
    )
    assert abs(cross_val_score(model, x, y, scoring="roc_auc").mean() - 0.5) < 0.17


def test_it_is_a_scikit_learn_transformer():
    check_estimator(swarm.SwarmSelector(budget=8, algorithm="random"), on_skip=None)


@pytest.mark.parametrize("estimator", [None, Ridge()])
@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), GroupShuffleSplit(2, random_state=0), "splits"])
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_the_selector_validates_on_a_splitters_own_splits(cv, estimator):
    x, groups = design(columns=12).x, np.arange(60) // 5
    y = design(columns=12).training.rows.labels
    cv = [([*range(20, 60)], [*range(10)])] if cv == "splits" else cv
    options = {"max_features": 1, "metric": "mae", "budget": 5, "n_jobs": None}
    selector = swarm.SwarmSelector(estimator, cv=cv, cost=0, **options).fit(x, y, groups)
    errors = cross_val_score(
        Ridge(), x[:, [3]], y, groups=groups, cv=cv, scoring="neg_mean_absolute_error"
    )
    assert selector.get_support(indices=True).tolist() == [3]
    assert selector.loss_ == pytest.approx(-errors.mean())


def test_the_selectors_workers_have_the_callers_config():
    x, y = design(columns=12).x, design(columns=12).training.rows.labels
    by_name = make_column_transformer((MinMaxScaler(), ["x0"]))
    model = make_pipeline(MinMaxScaler(), by_name, Ridge())
    with sklearn.config_context(transform_output="pandas"):
        selector = swarm.SwarmSelector(model, max_features=1, budget=4, n_jobs=-1).fit(x, y)
    assert selector.get_support(indices=True).tolist() == [3]


@pytest.mark.parametrize("cv", [5, KFold(3)])
def test_the_sample_of_a_long_table_keeps_classes_that_come_in_a_cycle(cv):
    y = np.arange(15_000) % 2
    x = np.random.default_rng(0).normal(size=(len(y), 6)) + np.outer(y, [0, 0, 0, 0, 1, 0])
    selector = swarm.SwarmSelector(max_features=1, budget=4, cv=cv).fit(x, y)
    assert selector.get_support(indices=True).tolist() == [4]


@pytest.mark.parametrize("seed", range(2))
def test_few_rows_and_the_default_cost_admit_little_noise(seed):
    y = np.arange(96) % 2
    x = np.random.default_rng(seed).normal(size=(96, 4000))
    x[:, :8] += 1.5 * y[:, None]
    kept = swarm.SwarmSelector(budget=1200).fit(x, y).get_support(indices=True)
    assert np.sum(kept < 8) >= 7 and np.sum(kept >= 8) <= 4


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_false_discovery_rates_are_near_those_of_the_f_test(classes):
    given = design(rows=300, classes=classes)
    _, chances = (f_classif if classes else f_regression)(given.x, given.training.rows.labels)
    expected = stats.false_discovery_control(chances)
    assert rankings.false_discovery_rates(given) == pytest.approx(expected, abs=0.02)
