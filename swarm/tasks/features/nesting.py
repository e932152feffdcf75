"""The outer folds: the search inside each, and its score on the rows that it never saw."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from swarm.arrays import Ints
from swarm.data.dataset import Rows, Training
from swarm.data.scaling import Scaler
from swarm.models import metrics
from swarm.models.estimator import EstimatorLearner
from swarm.models.families import LearnerFactory
from swarm.subsets.problem import DesignMatrix
from swarm.subsets.search import SubsetSearch
from swarm.tasks.features.model import LinearModel
from swarm.tasks.features.settings import FeatureSettings

FINAL = "all rows"


class OuterFold(NamedTuple):
    """The rows that one selection sees, and those that score it."""

    name: str
    training: Training
    held: Rows


@dataclass(frozen=True)
class Nesting:
    """Nested cross-validation: a search with its own inner folds inside each outer fold.

    `rankings` has the order of the features in each search, once that is known.
    """

    whole: Training
    settings: FeatureSettings
    seed: int
    rankings: Mapping[str, Ints] = field(default_factory=dict)

    def names(self) -> list[str]:
        """Return the name of each outer fold, round by round."""
        rounds, folds = range(1, self.settings.rounds + 1), range(1, self.whole.rows.fold.max() + 2)
        return [f"round {r}, " * (len(rounds) > 1) + f"fold {f}" for r in rounds for f in folds]

    def fold(self, place: int) -> OuterFold:
        """Return the outer fold at this place among the `names`."""
        count = self.whole.rows.fold.max() + 1
        turn, index = divmod(place, count)
        dealt = self.whole.refolded(count, self.seed + turn) if turn else self.whole
        fold = dealt.rows.fold
        fitted = fold < index if dealt.forward else fold != index
        return OuterFold(self.names()[place], dealt.only(fitted), dealt.rows[fold == index])

    def search(self, name: str, training: Training) -> SubsetSearch:
        """Return the search on these rows."""
        settings, cleaned = self.settings, training.only(training.rows.weight > 0)
        design = DesignMatrix.of(cleaned.refolded(settings.inner_folds, self.seed))
        ranked = self.rankings.get(name)
        return SubsetSearch(design, settings.rules, settings.built_estimator(), ranked)

    def searches(self) -> Iterator[tuple[str, SubsetSearch]]:
        """Yield a search inside each outer fold, and the final one, by name."""
        for place, name in enumerate(self.names()):
            yield name, self.search(name, self.fold(place).training)
        yield FINAL, self.search(FINAL, self.whole)

    def scores(self, training: Training, subset: Ints, held: Rows) -> dict[str, float]:
        """Fit a model of the subset, and return its scores on the held rows."""
        chosen, features = training.columns(subset.tolist()), held.features[:, subset]
        if (estimator := self.settings.built_estimator()) is None:
            predicted = LinearModel.fit(chosen).predict_encoded(features)
        else:
            rows = chosen.rows.cleaned
            scaler = Scaler.learn(rows.features, chosen.encoder)
            learner = LearnerFactory(EstimatorLearner).build(chosen, {"estimator": estimator})
            learner.fit(scaler(rows.features), rows.labels, rows.weight)
            predicted = learner.predict(scaler(features))
        return metrics.all_scores(held.labels, predicted, training.target)
