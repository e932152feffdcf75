"""The one use of the test rows: scoring the final model, each search's result and each baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pandas as pd

from swarm.arrays import Floats
from swarm.data.dataset import Dataset, Predictor, Rows, Training
from swarm.data.target import Target
from swarm.models import metrics
from swarm.models.decisions import DecisionRule, tempered
from swarm.models.latency import latency_ms
from swarm.models.model import LearnerModel, ModelRecipe
from swarm.models.uncertainty import score_interval
from swarm.reporting.findings import FinalModel
from swarm.search.summary import Summary
from swarm.tasks._supervised.baselines import BASELINES, fit_baseline
from swarm.tasks._supervised.details import details
from swarm.tasks._supervised.findings import SupervisedMetrics, SupervisedResult
from swarm.workers import Workers

LATENCY = "latency_ms"


class SearchedModel(NamedTuple):
    """What a search found, and its validation score by the user's metric."""

    search: Summary
    recipe: ModelRecipe
    validation: float


@dataclass(frozen=True, kw_only=True)
class HandOver:
    """The model to hand over, chosen without the test rows.

    Attributes:
        found: Its recipe, with the search that led to it.
        library: What the report calls it.
        facts: Its fields of `SupervisedMetrics`, such as `best_params`.
        alternatives: Further models to show beside it, by name.
        rule: Its calibration and thresholds, which no other model is given.
        refit: After scoring, fit it anew on the training and the test rows.
    """

    found: SearchedModel
    library: str
    facts: Mapping[str, Any]
    alternatives: Mapping[str, ModelRecipe] = field(default_factory=dict)
    rule: DecisionRule = field(default_factory=DecisionRule)
    refit: bool = False

    def fit(self, training: Training) -> LearnerModel:
        """Fit the model on these rows, and give it its rule."""
        return self.found.recipe.fit(training).with_rule(self.rule)


class TestScores(NamedTuple):
    """A model's scores by every metric that suits, its latency, and the main score's interval."""

    scores: dict[str, float]
    latency_ms: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Examiner:
    """Fits models on the training rows, and scores them on the test rows."""

    dataset: Dataset
    metric: metrics.Metric
    threads: int

    def __call__(
        self, columns: Sequence[int], model: ModelRecipe | str, interval: bool
    ) -> TestScores:
        """Score a recipe or the named baseline, on these features."""
        training, test = self.dataset.training.columns(columns), self.dataset.test.columns(columns)
        if isinstance(model, str):
            predict = fit_baseline(training, model, self.threads)
        else:
            predict = model.fit(training).predict_encoded
        return self.score(test, predict, predict(test.features), training.target, interval)

    def score(
        self, test: Rows, predict: Predictor, predicted: Floats, target: Target, interval: bool
    ) -> TestScores:
        """Score what `predict` has `predicted` for the test rows, by the thresholds of `target`."""
        test = test.in_stretches() if self.dataset.training.forward else test
        return TestScores(
            metrics.all_scores(test.labels, predicted, target, test.sample_weight),
            latency_ms(predict, test.features),
            score_interval(self.metric, target, test, predicted) if interval else None,
        )

    def score_unseen_groups(self, columns: Sequence[int], final: HandOver) -> dict[str, float]:
        """Score each test row by a model that has seen no row of its group."""

        def fit(training: Training) -> Predictor:
            model = final.fit(training.columns(columns))
            return lambda features: model.predict_encoded(features[:, columns])

        tested, predicted = self.dataset.on_unseen_groups(fit)
        target = replace(self.dataset.training.target, class_weights=final.rule.class_weights)
        return metrics.all_scores(tested.labels, predicted, target, tested.sample_weight)


def evaluate(
    examiner: Examiner,
    subsets: Mapping[str, Sequence[int]],
    final: HandOver,
    searched: Sequence[SearchedModel],
    baselines: Sequence[str],
    workers: Workers,
    *,
    random_split: bool,
) -> tuple[LearnerModel, SupervisedResult]:
    """Return the model to save, and the findings.

    Args:
        examiner: Holds the rows.
        subsets: The columns of each case.
        final: The model to hand over.
        searched: Each search's own result, by which the algorithms are compared.
        baselines: The names of the untuned models to score in each case.
        workers: Fit all but the final model.
        random_split: Also score the final model on groups that it has not seen.
    """
    dataset, metric, (search, recipe, validation) = examiner.dataset, examiner.metric, final.found
    columns = subsets[search.case]
    bare, test = recipe.fit(dataset.training.columns(columns)), dataset.test.columns(columns)
    predicted = bare.predict_encoded(test.features)
    own = as_found = examiner.score(test, bare.predict_encoded, predicted, bare.target, True)
    model, finalists = bare.with_rule(final.rule), {final.library: own}
    if final.rule != DecisionRule():
        predicted = tempered(predicted, model.temperature)
        own = examiner.score(test, model.predict_encoded, predicted, model.target, True)
        lacking = "thresholds" if final.rule.class_weights else "calibration"
        finalists = {final.library: own, f"{final.library} without {lacking}": as_found}

    untuned = [(case, name) for name in baselines for case in subsets]
    jobs: list[tuple[Any, ...]] = [(columns, other, True) for other in final.alternatives.values()]
    jobs += [(subsets[case], name, case == search.case) for case, name in untuned]
    jobs += [(subsets[s.search.case], s.recipe, False) for s in searched if s.recipe is not recipe]
    results = iter(workers.map(examiner, jobs))
    finalists |= {name: next(results) for name in final.alternatives}
    rows = []
    for case, name in untuned:
        rows.append(_row({"method": BASELINES[name], "case": case}, result := next(results)))
        finalists |= {BASELINES[name]: result} if result.interval else {}
    for other in searched:
        summary, result = other.search, as_found if other.recipe is recipe else next(results)
        labels = {"method": summary.algorithm, "case": summary.case, "seed": summary.seed}
        about = {"search": summary.identity, "validation": other.validation}
        rows.append(_row(labels | about, result))

    findings = SupervisedResult(
        metrics=SupervisedMetrics(
            **final.facts,
            model_params=model.parts[0].learner.full_params() if len(model.parts) == 1 else None,
            test=own.scores,
            validation={metric.name: validation},
            test_on_unseen_groups=(
                examiner.score_unseen_groups(columns, final) if random_split else None
            ),
            features=len(columns),
            recalled_rows=len(model.memory.hashes) if model.memory else None,
            temperature=model.temperature if model.temperature != 1 else None,
            class_weights=model.target.class_weights,
        ),
        metric=metric.name,
        library=final.library,
        final=FinalModel(method=search.algorithm, seed=search.seed, features=model.encoder.names),
        group_unit=dataset.group_unit,
        scores=pd.DataFrame(rows).assign(features=[len(subsets[row["case"]]) for row in rows]),
        finalists=_finalists_table(finalists, metric.name),
        refitted=final.refit,
        weighted=test.sample_weight is not None,
        **details(model, test, predicted, dataset.unseen_classes),
    )
    return final.fit(_with_test_rows(dataset).columns(columns)) if final.refit else model, findings


def _row(labels: dict[str, Any], result: TestScores) -> dict[str, Any]:
    return labels | result.scores | {LATENCY: result.latency_ms}


def _finalists_table(finalists: Mapping[str, TestScores], metric: str) -> pd.DataFrame:
    rows = [
        (name, result.scores[metric], *(result.interval or ()), result.latency_ms)
        for name, result in finalists.items()
    ]
    return pd.DataFrame(rows, columns=["model", metric, "low", "high", LATENCY])


def _with_test_rows(dataset: Dataset) -> Training:
    """No fold holds the test rows out. Those of a class that training lacks are left out."""
    training, test = dataset.training, dataset.test
    if training.target.classes:
        test = test[test.labels < len(training.target.classes)]
    return replace(training, rows=Rows.joined([training.rows, test]))
