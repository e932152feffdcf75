"""Which learner task=boosting hands over: the search's best, or a start that it did not beat."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from swarm.arrays import Floats, Params
from swarm.data.dataset import Training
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
    starts = start_points(settings)
    if starts and settings.hand_over == "sound":
        own = training.columns(selection.subsets[found.search.case])
        found, is_start = _unless_a_start_is_as_good(settings, own, found, starts, workers)
    else:
        is_start = False
    assert isinstance(found.recipe, TunedLearner)
    facts = {"best_params": found.recipe.params, "is_start": is_start}
    return HandOver(found=found, library=settings.library, facts=facts)


def _unless_a_start_is_as_good(
    settings: BoostingSettings,
    training: Training,
    found: SearchedModel,
    starts: Sequence[Params],
    workers: Workers,
) -> tuple[SearchedModel, bool]:
    """Hand over the most flexible start, unless another start or the search beats it clearly.

    The best of many candidates is flattered by luck. Validation also flatters cautious settings,
    since a fold has fewer rows and groups to learn from than the final fit.
    """
    target, best = training.target, found.search.best_params
    metric, rows = metric_for(settings.metric, target), training.rows[training.rows.fold >= 0]
    validate = partial(_validated, settings, training)
    searched, *others = workers.map(validate, [(params,) for params in [best, *starts]])

    def gain(by: Metric, new: ValidatedLearner, old: ValidatedLearner) -> float:
        return gain_in_standard_errors(by, target, rows, new.predicted, old.predicted)

    smooth, start = smooth_loss_for(metric), others[_FLEXIBLE_START]
    rival = min(others, key=lambda own: smooth.score(rows.labels, own.predicted, target))
    start = rival if gain(smooth, rival, start) > _LEAST_EVIDENCE else start
    if max(gain(by, searched, start) for by in (metric, smooth)) > _LEAST_EVIDENCE:
        return found, best in starts
    if searched.params == start.params:
        return found, True
    recipe = TunedLearner(settings.library, settings.factory, start.params)
    return SearchedModel(found.search, recipe, metric.loss(start.loss)), True


def _validated(settings: BoostingSettings, training: Training, params: Params) -> ValidatedLearner:
    with tempfile.TemporaryDirectory() as folder:
        objective = settings.objective(training, Path(folder))
        loss, kept = objective.score(params).value, objective.out_of_fold(params)
    return ValidatedLearner(kept.params, loss, kept.predictions[training.rows.fold >= 0])
