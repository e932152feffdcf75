"""The subsets of features that the boosting study searches at."""

import logging
import math
from collections.abc import Mapping, Sequence

import pandas as pd

from swarm.candidates.outcome import Score
from swarm.data.dataset import Training
from swarm.data.selection import rank_features
from swarm.data.settings import DataSettings
from swarm.errors import InputError, one_line
from swarm.models.metrics import metric_for
from swarm.optimize import execute
from swarm.space import Space
from swarm.subsets.problem import DesignMatrix
from swarm.subsets.rankings import by_ridge
from swarm.subsets.search import SubsetRules, SubsetSearch
from swarm.tasks.boosting.findings import FeatureSelection
from swarm.tasks.boosting.settings import BoostingSettings
from swarm.workers import Workers

_log = logging.getLogger(__name__)
_SCREENED_SHARES = (0.25, 0.5, 0.75, 1.0)
_SWARM_BUDGET = 1200


def select(
    training: Training, data: DataSettings, settings: BoostingSettings, workers: Workers
) -> FeatureSelection:
    names = training.encoder.names
    _log.info("Ranking %d features", len(names))
    screened = data.feature_counts == "auto"
    wanted = [] if screened else data.feature_counts
    counts = sorted({len(names) if n == "all" else min(int(n), len(names)) for n in wanted})
    if data.selection == "swarm":
        design = DesignMatrix.of(training.only(training.rows.weight > 0))
        ranking = by_ridge(design).tolist()
        # With no count given, the search settles one, and that competes with all the features.
        sizes: Sequence[int | None] = [None, len(names)] if screened else counts
        found = [_searched(design, size, data.seed) for size in sizes]
    else:
        ranking = rank_features(training, data.seed)
        shares = sorted({math.ceil(share * len(names)) for share in _SCREENED_SHARES})
        found = [sorted(ranking[:count]) for count in counts or shares]
    subsets = {len(subset): subset for subset in found}
    order = {"rank": range(1, len(names) + 1), "feature": [names[column] for column in ranking]}
    tables = {"ranking": pd.DataFrame(order)}
    if screened:
        best, tables["screen"] = _screen(training, subsets, settings, workers)
        subsets = {best: subsets[best]}
    named = {f"{n} feature{'s' * (n > 1)}": subset for n, subset in subsets.items()}
    return FeatureSelection(subsets=named, selection=data.selection, **tables)


def _searched(design: DesignMatrix, count: int | None, seed: int) -> list[int]:
    if count == design.features:
        return list(range(count))
    search = SubsetSearch(
        design, SubsetRules(min_features=count, max_features=count) if count else SubsetRules()
    )
    (result,) = execute(search, search.plan(budget=_SWARM_BUDGET, seed=seed), name="selection")
    return list(search.subset(result.best_params).tolist())


def _screen(
    training: Training,
    subsets: Mapping[int, list[int]],
    settings: BoostingSettings,
    workers: Workers,
) -> tuple[int, pd.DataFrame]:
    """The subset size at which an untuned booster validates best; of equals, the smallest.

    The selection has seen the validation rows, which flatters small subsets. So a subset counts
    only if it does no worse than all the features on any fold.
    """
    metric, sizes = metric_for(settings.metric, training.target), list(subsets)
    untuned = (
        {"learning_rate": 0.3} if settings.is_booster else Space(settings.searched).nearest({})
    )

    def validated_at(size: int) -> Score:
        objective = settings.objective(training.columns(subsets[size]))
        try:
            return objective.score(untuned)
        except Exception as error:
            raise InputError(f"{settings.library} failed: {one_line(error)[:200]}") from error

    scores = dict(zip(sizes, workers.map(validated_at, [(n,) for n in sizes]), strict=True))
    whole = scores[sizes[-1]].parts
    setbacks = {n: sum(s.parts[f] > whole[f] for f in s.parts) for n, s in scores.items()}
    screen = {
        "features": sizes,
        f"validation {metric.name}": [metric.loss(score.value) for score in scores.values()],
        "folds worse than with all": list(setbacks.values()),
    }
    return min(sizes, key=lambda n: (setbacks[n] > 0, scores[n].value)), pd.DataFrame(screen)
