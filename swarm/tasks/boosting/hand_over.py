"""Which learner task=boosting hands over: the search's best, or a start that it did not beat."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from swarm.arrays import Floats, Params
from swarm.data.dataset import Training
from swarm.models.decisions import DecisionRule, fit_decision_rule
from swarm.models.families import LearnerFactory
from swarm.models.metrics import Metric, metric_for
from swarm.models.model import LearnerModel, ModelPart
from swarm.models.priors import good_starts
from swarm.models.uncertainty import gain_in_standard_errors
from swarm.search.summary import Summary
from swarm.space import Space
from swarm.tasks._supervised.evaluation import HandOver, SearchedModel
from swarm.tasks._supervised.findings import FeatureSelection
from swarm.tasks.boosting.settings import BoostingSettings
from swarm.tasks.boosting.stopping import smooth_loss_for
from swarm.workers import Workers

_LEAST_EVIDENCE = 2.0  # In standard errors.
_FLEXIBLE_START = 1  # Of `good_starts`, the one with deep trees and small leaves.


class ValidatedLearner(NamedTuple):
    """A candidate with its number of rounds, its loss, and its predictions of the held rows."""

    params: Params
    loss: float
    predicted: Floats


@dataclass(frozen=True)
class TunedLearner:
    """The recipe of one learner with these `params`."""

    library: str
    factory: LearnerFactory
    params: Params

    def fit(self, training: Training) -> LearnerModel:
        """Fit it on all the cleaned rows."""
        part = ModelPart(self.library, self.factory.fit(training, self.params))
        return LearnerModel([part], training.encoder, training.target)


def start_points(settings: BoostingSettings) -> list[Params]:
    """Return the settings with which every search begins."""
    has_starts = settings.good_starts and settings.is_booster
    return good_starts(Space(settings.family.searched)) if has_starts else []


def searched_model(settings: BoostingSettings, search: Summary, metric: Metric) -> SearchedModel:
    """Return the best candidate of a search."""
    assert search.best_params is not None and search.best_value is not None
    params = search.best_params | search.best_notes
    recipe = TunedLearner(settings.library, settings.factory, params)
    return SearchedModel(search, recipe, metric.loss(search.best_value))


def hand_over(
    settings: BoostingSettings,
    training: Training,
    selection: FeatureSelection,
    searched: Sequence[SearchedModel],
    workers: Workers,
) -> HandOver:
    """Choose the final model, from the searches of the study's own algorithm and first seed."""
    first = searched[0].search
    found = min(
        (
            model
            for model in searched
            if (model.search.algorithm, model.search.seed) == (first.algorithm, first.seed)
            and selection.supported in (None, model.search.case)
        ),
        key=lambda model: (model.search.best_value, len(selection.subsets[model.search.case])),
    )
    training = training.columns(selection.subsets[found.search.case])
    starts = start_points(settings) if settings.hand_over == "sound" else []
    rule, is_start = DecisionRule(), False
    if starts or (training.target.classes and (settings.calibrate or settings.thresholds)):
        calls = [(params,) for params in [found.search.best_params, *starts]]
        own, *others = workers.map(partial(_validated, settings, training), calls)
        chosen = _unless_a_start_is_as_good(settings, training, own, others) if starts else own
        rule = _rule_of(settings, training, chosen)
        is_start = chosen.params in [start.params for start in others]
        if chosen.params != own.params:
            recipe = TunedLearner(settings.library, settings.factory, chosen.params)
            score = metric_for(settings.metric, training.target).loss(chosen.loss)
            found = SearchedModel(found.search, recipe, score)
    assert isinstance(found.recipe, TunedLearner)
    facts = {"best_params": found.recipe.params, "is_start": is_start}
    return HandOver(found=found, library=settings.library, facts=facts, rule=rule)


def _unless_a_start_is_as_good(
    settings: BoostingSettings,
    training: Training,
    searched: ValidatedLearner,
    starts: Sequence[ValidatedLearner],
) -> ValidatedLearner:
    """Hand over the most flexible start, unless another start or the search beats it clearly.

    The best of many candidates is flattered by luck. Validation also flatters cautious settings,
    since a fold has fewer rows and groups to learn from than the final fit.
    """
    target, rows = training.target, training.validated
    metric = metric_for(settings.metric, target)

    def beats(by: Metric, new: Floats, old: Floats) -> bool:
        return gain_in_standard_errors(by, target, rows, new, old) > _LEAST_EVIDENCE

    smooth, start = smooth_loss_for(metric), starts[_FLEXIBLE_START]
    rival = min(starts, key=lambda own: smooth.on_rows(rows, own.predicted, target))
    start = rival if beats(smooth, rival.predicted, start.predicted) else start
    if beats(smooth, searched.predicted, start.predicted):
        return searched
    # Without thresholds, an overconfident model would win by sometimes calling a rare class.
    decided = (
        _rule_of(settings, training, own).preferences(own.predicted) for own in (searched, start)
    )
    return searched if beats(metric, *decided) else start


def _rule_of(
    settings: BoostingSettings, training: Training, learner: ValidatedLearner
) -> DecisionRule:
    return fit_decision_rule(
        training,
        learner.predicted,
        metric_for(settings.metric, training.target),
        calibrate=settings.calibrate,
        thresholds=settings.thresholds,
    )


def _validated(settings: BoostingSettings, training: Training, params: Params) -> ValidatedLearner:
    with tempfile.TemporaryDirectory() as folder:
        objective = settings.objective(training, Path(folder))
        loss, kept = objective.score(params).value, objective.out_of_fold(params)
    return ValidatedLearner(kept.params, loss, kept.predictions[training.rows.fold >= 0])
