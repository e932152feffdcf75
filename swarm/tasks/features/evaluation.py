"""Scoring each outer fold's subsets on the rows that their selection never saw."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from swarm import metrics
from swarm.arrays import Ints
from swarm.data.dataset import Rows, Training
from swarm.data.scaling import Scaler
from swarm.data.selection import rank_features
from swarm.search.summary import Summary
from swarm.subsets import rankings
from swarm.subsets.problem import Design
from swarm.subsets.scoring import predictions_of
from swarm.subsets.search import SubsetSearch
from swarm.tasks.features.model import LinearModel
from swarm.tasks.features.settings import FeatureSettings

BASELINES = {
    "all": "all features",
    "filter": "F-test",
    "l1": "L1",
    "rfe": "SVM-RFE",
    "start": "the start",
}
FINAL, SAVED = "all rows", "a linear model, as saved"


class OuterFold(NamedTuple):
    name: str
    training: Training
    held: Rows


@dataclass(frozen=True)
class Nesting:
    whole: Training
    settings: FeatureSettings
    seed: int

    def names(self) -> list[str]:
        rounds, folds = range(1, self.settings.rounds + 1), range(1, self.whole.rows.fold.max() + 2)
        return [f"round {r}, " * (len(rounds) > 1) + f"fold {f}" for r in rounds for f in folds]

    def fold(self, place: int) -> OuterFold:
        count = self.whole.rows.fold.max() + 1
        turn, index = divmod(place, count)
        dealt = self.whole.refolded(count, self.seed + turn) if turn else self.whole
        fold = dealt.rows.fold
        fitted = fold < index if dealt.forward else fold != index
        return OuterFold(self.names()[place], dealt.only(fitted), dealt.rows[fold == index])

    def search(self, training: Training) -> SubsetSearch:
        inner = training.only(training.rows.weight > 0).refolded(
            self.settings.inner_folds, self.seed
        )
        return SubsetSearch(Design.of(inner), self.settings.rules, self.settings.built_estimator())

    def scores(self, training: Training, subset: Ints, held: Rows) -> dict[str, float]:
        chosen, features = training.columns(subset.tolist()), held.features[:, subset]
        if (estimator := self.settings.built_estimator()) is None:
            predicted = LinearModel.fit(chosen).predict_encoded(features)
        else:
            rows = chosen.rows.cleaned
            scaler = Scaler.learn(rows.features, chosen.encoder)
            estimator.fit(scaler(rows.features), rows.labels)
            predicted = predictions_of(
                estimator, scaler(features), len(chosen.target.classes or ())
            )
        return metrics.all_scores(held.labels, predicted, training.target)

    def __call__(
        self, place: int, searches: Sequence[Summary], baselines: Sequence[str]
    ) -> list[dict[str, Any]]:
        """A row for each method on one outer fold. The first search's size is the baselines'."""
        name, training, held = self.fold(place)
        search = self.search(training)
        entries: list[tuple[dict[str, Any], Ints]] = [
            (
                {"method": s.algorithm, "seed": s.seed, "search": s.identity},
                search.chosen(s.best_params, s.front),
            )
            for s in searches
            if s.case == name
        ]
        entries += self._baselines(search, baselines, len(entries[0][1]))
        own = next(s for s in searches if s.case == name)
        entries += [({"method": "front"}, search.subset(point)) for point in own.front]
        rows = [
            labels
            | {"case": name, "features": len(subset), "subset": subset}
            | self.scores(training, subset, held)
            for labels, subset in entries
        ]
        if self.settings.estimator:
            linear = replace(self, settings=replace(self.settings, estimator=None))
            scores = linear.scores(training, entries[0][1], held)
            rows.append(rows[0] | {"method": SAVED, "search": None} | scores)
        return rows

    def _baselines(
        self, search: SubsetSearch, names: Sequence[str], size: int
    ) -> Iterator[tuple[dict[str, Any], Ints]]:
        design = search.design
        orders: dict[str, Callable[[], Ints]] = {
            "start": lambda: search.ranking,
            "filter": lambda: rankings.by_filter(design),
            "rfe": lambda: np.array(rank_features(design.training)),
        }
        for name in names:
            if name == "all":
                yield {"method": BASELINES[name]}, np.arange(design.features)
                continue
            order = orders[name]() if name in orders else None
            for count, label in [(size, ""), *((n, f" at {n}") for n in self.settings.compare_at)]:
                ranked = rankings.by_lasso(design, count) if order is None else order
                yield {"method": BASELINES[name] + label}, np.sort(ranked[:count])
