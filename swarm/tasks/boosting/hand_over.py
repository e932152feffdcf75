"""Which learner task=boosting hands over: the search's best, or a start that it did not beat."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from swarm.arrays import Floats, Params
from swarm.data.dataset import Training
from swarm.models.decisions import DecisionRule, fit_decision_rule
from swarm.models.families import LearnerFactory
from swarm.models.metrics import Metric, metric_for
from swarm.models.model import LearnerModel, ModelPart
from swarm.models.uncertainty import gain_in_standard_errors
from swarm.search.summary import Summary
from swarm.tasks._supervised.evaluation import HandOver, SearchedModel
from swarm.tasks._supervised.findings import FeatureSelection
from swarm.tasks.boosting.settings import BoostingSettings
from swarm.tasks.boosting.starts import sound_starts, start_points
from swarm.tasks.boosting.stopping import smooth_loss_for
from swarm.workers import Workers

_LEAST_EVIDENCE = 2.0  # In standard errors.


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
    metric = metric_for(settings.metric, training.target)
    sound = sound_starts(settings, training) if settings.hand_over == "sound" else []
    starts = [*sound, *(own for own in start_points(settings) if sound and own not in sound)]
    rule = DecisionRule()
    facts: dict[str, Any] = {}
    if starts or (training.target.classes and (settings.calibrate or settings.thresholds)):
        calls = [(params,) for params in [found.search.best_params, *starts]]
        own, *others = workers.map(partial(_validated, settings, training), calls)
        chosen = own
        if starts:
            start = _best_start(metric, training, others[: len(sound)], others)
            chosen = own if _beats_start(settings, training, own, start) else start
            is_start = chosen.params in [other.params for other in others]
            facts = {"is_start": is_start, "start_validation": metric.loss(start.loss)}
        rule = _rule_of(settings, training, chosen)
        if chosen.params != own.params:
            recipe = TunedLearner(settings.library, settings.factory, chosen.params)
            found = SearchedModel(found.search, recipe, metric.loss(chosen.loss))
    assert isinstance(found.recipe, TunedLearner)
    facts["best_params"] = found.recipe.params
    return HandOver(found=found, library=settings.library, facts=facts, rule=rule)


def _best_start(
    metric: Metric,
    training: Training,
    sound: Sequence[ValidatedLearner],
    starts: Sequence[ValidatedLearner],
) -> ValidatedLearner:
    """Return the best of the `sound` starts, unless another of the `starts` beats it clearly.

    Validation flatters cautious settings, since a fold has fewer rows and groups to learn from
    than the final fit.
    """
    smooth, rows = smooth_loss_for(metric), training.validated

    def loss(start: ValidatedLearner) -> float:
        return smooth.on_rows(rows, start.predicted, training.target)

    start, rival = min(sound, key=loss), min(starts, key=loss)
    return rival if _clearly_beats(smooth, training, rival.predicted, start.predicted) else start


def _beats_start(
    settings: BoostingSettings,
    training: Training,
    searched: ValidatedLearner,
    start: ValidatedLearner,
) -> bool:
    """Whether the search's best, which luck flatters, wins on the smooth loss or on the metric."""
    metric = metric_for(settings.metric, training.target)
    if _clearly_beats(smooth_loss_for(metric), training, searched.predicted, start.predicted):
        return True
    # Without thresholds, an overconfident model would win by sometimes calling a rare class.
    decided = (
        _rule_of(settings, training, own).preferences(own.predicted) for own in (searched, start)
    )
    return _clearly_beats(metric, training, *decided)


def _clearly_beats(metric: Metric, training: Training, new: Floats, old: Floats) -> bool:
    gain = gain_in_standard_errors(metric, training.target, training.validated, new, old)
    return gain > _LEAST_EVIDENCE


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
