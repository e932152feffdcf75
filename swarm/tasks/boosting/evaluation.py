"""The one use of the test rows: scoring each search's winner and each baseline."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarm.arrays import Floats, Params
from swarm.data.dataset import Dataset, Predictor, Training
from swarm.models import metrics
from swarm.models.model import LearnerModel
from swarm.reporting.findings import FinalModel
from swarm.search.summary import Summary
from swarm.tasks import headline_of
from swarm.tasks.boosting.findings import BoostingMetrics, BoostingResult
from swarm.tasks.boosting.fitting import BASELINES, fit_baseline
from swarm.tasks.boosting.settings import BoostingSettings
from swarm.workers import Workers

LATENCY = "latency_ms"
_LATENCY_CALLS = 50
_SHAP_ROWS = 500
_SCATTER_ROWS = 2000


@dataclass(frozen=True)
class Examiner:
    dataset: Dataset
    settings: BoostingSettings

    def fit(self, training: Training, params: Params) -> LearnerModel:
        learner = self.settings.factory.fit(training, params)
        return LearnerModel(self.settings.library, learner, training.encoder, training.target)

    def __call__(self, columns: Sequence[int], model: Params | str) -> dict[str, float]:
        """The test scores of a booster with these parameters, or of the named baseline."""
        training = self.dataset.training.columns(columns)
        if isinstance(model, str):
            return self.score(columns, fit_baseline(training, model, self.settings.threads))
        return self.score(columns, self.fit(training, model).predict_encoded)

    def score(self, columns: Sequence[int], predict: Predictor) -> dict[str, float]:
        test = self.dataset.test.columns(columns)
        scores = metrics.all_scores(
            test.labels, predict(test.features), self.dataset.training.target
        )
        return scores | {LATENCY: _latency_ms(predict, test.features)}

    def score_unseen_groups(self, columns: Sequence[int], params: Params) -> dict[str, float]:
        def fit(training: Training) -> Predictor:
            model = self.fit(training.columns(columns), params)
            return lambda features: model.predict_encoded(features[:, columns])

        return metrics.all_scores(*self.dataset.on_unseen_groups(fit), self.dataset.training.target)


def _latency_ms(predict: Predictor, features: Floats) -> float:
    seconds = []
    for row in np.resize(np.arange(len(features)), _LATENCY_CALLS):
        sample = np.ascontiguousarray(features[row : row + 1])
        started = time.perf_counter()
        predict(sample)
        seconds.append(time.perf_counter() - started)
    return 1000 * float(np.median(seconds))


def _tuned(search: Summary) -> Params:
    return (search.best_params or {}) | search.best_notes


def evaluate(
    examiner: Examiner,
    subsets: Mapping[str, Sequence[int]],
    searches: Sequence[Summary],
    baselines: Sequence[str],
    workers: Workers,
    *,
    random_split: bool,
) -> tuple[LearnerModel, BoostingResult]:
    """The final model, chosen on validation among the study's own searches, and the findings."""
    dataset, first = examiner.dataset, searches[0]
    metric = metrics.metric_for(examiner.settings.metric, dataset.training.target)
    own = [s for s in searches if (s.algorithm, s.seed) == (first.algorithm, first.seed)]
    chosen = min(own, key=lambda search: (search.best_value, len(subsets[search.case])))
    columns = subsets[chosen.case]
    model = examiner.fit(dataset.training.columns(columns), _tuned(chosen))
    final = examiner.score(columns, model.predict_encoded)

    def validation(search: Summary) -> float:
        assert search.best_value is not None
        return metric.loss(search.best_value)

    untuned = [(case, name) for name in baselines for case in subsets]
    jobs: list[tuple[Any, ...]] = [(subsets[case], name) for case, name in untuned]
    jobs += [(subsets[s.case], _tuned(s)) for s in searches if s is not chosen]
    scores = iter(workers.map(examiner, jobs))
    rows: list[dict[str, Any]] = [
        {"method": BASELINES[name], "case": case, **next(scores)} for case, name in untuned
    ]
    for search in searches:
        labels = {"method": search.algorithm, "case": search.case, "seed": search.seed}
        about = {"search": search.identity, "validation": validation(search)}
        rows.append(labels | about | (final if search is chosen else next(scores)))
    table = pd.DataFrame(rows)
    table["features"] = [len(subsets[case]) for case in table["case"]]
    test = {name: score for name, score in final.items() if name != LATENCY}
    unseen = examiner.score_unseen_groups(columns, _tuned(chosen)) if random_split else None
    rounds = examiner.settings.rounds
    return model, BoostingResult(
        metrics=BoostingMetrics(
            best_params=_tuned(chosen),
            model_params=model.learner.full_params(),
            test=test,
            validation={metric.name: validation(chosen)},
            test_on_unseen_groups=unseen,
            features=len(columns),
        ),
        headline=headline_of(test),
        metric=metric.name,
        library=model.library,
        final=FinalModel(method=chosen.algorithm, seed=chosen.seed, features=model.encoder.names),
        trees=(rounds.fewest, rounds.most) if rounds else None,
        group_unit=dataset.group_unit,
        scores=table,
        **_details(model, dataset, columns),
    )


def _details(model: LearnerModel, dataset: Dataset, columns: Sequence[int]) -> dict[str, Any]:
    test = dataset.test.columns(columns)
    predicted = model.predict_encoded(test.features)
    sample = test.features[:: 1 + len(test) // _SHAP_ROWS]
    tables = {}
    if (sizes := model.learner.contributions(sample)) is not None:
        tables["contributions"] = pd.DataFrame(
            {"feature": model.encoder.names, "mean |SHAP|": sizes}
        )
    if not model.target.classes:
        pairs = pd.DataFrame({"true": test.labels, "predicted": predicted})
        return tables | {"predictions": pairs.iloc[:: 1 + len(test) // _SCATTER_ROWS]}
    classes = model.target.classes + dataset.unseen_classes
    counts = metrics.confusion(test.labels, predicted)
    scores = {"class": classes, "rows": counts.sum(axis=1), **metrics.per_class(counts)}
    matrix = pd.DataFrame(counts, columns=[f"predicted {label}" for label in classes])
    matrix.insert(0, "true", classes)
    return tables | {"per_class": pd.DataFrame(scores), "confusion": matrix}
