"""Training each search's winner and each baseline in full, and scoring them on the test rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from swarm.arrays import Floats, Params
from swarm.data.dataset import Dataset, Predictor, Training
from swarm.models.uncertainty import score_interval
from swarm.reporting.findings import FinalModel, ModelMetrics
from swarm.search.summary import Summary
from swarm.tasks.cnn.final import TrainedModel, require_trained, train_finals
from swarm.tasks.cnn.findings import CnnResult
from swarm.tasks.cnn.inputs import NetworkInputs
from swarm.tasks.cnn.model import NetworkModel
from swarm.tasks.cnn.network import TAPS
from swarm.tasks.cnn.objective import CnnObjective
from swarm.tasks.cnn.settings import SCORES

MANUAL = {"learning_rate": 1e-3, "hidden": 64}
_CLASSICAL = {"linear": "linear model", "trees": "boosted trees"}
_SCATTER_ROWS = 3000  # More dots would only overlap.


class CnnEvaluator:
    """Trains the winners and the baselines on a `dataset`, and scores them on its test rows."""

    def __init__(self, dataset: Dataset, objective: CnnObjective) -> None:
        self.dataset, self.training = dataset, dataset.training
        self.inputs, self.settings = objective.inputs, objective.settings
        self.architecture, self._searched_rows = objective.architecture, objective.rows

    def scores(self, predict: Predictor) -> dict[str, float]:
        """Return every score of `predict` on the test rows."""
        test = self.dataset.test
        return self._scores(test.labels, predict(test.features))

    def _scores(self, truth: Floats, predicted: Floats) -> dict[str, float]:
        target = self.training.target
        return {name: metric.score(truth, predicted, target) for name, metric in SCORES.items()}

    def evaluate(
        self,
        searches: Sequence[Summary],
        baselines: Sequence[str],
        evaluations: pd.DataFrame,
        *,
        random_split: bool,
    ) -> tuple[NetworkModel, CnnResult]:
        """Return the final model, from the study's own algorithm and first seed, and the findings.

        `evaluations` is the table of all the `searches`. After a `random_split`, the winner is also
        scored on groups that its training left out.
        """
        first, entries = searches[0], self._networks(searches, baselines, evaluations)
        choices = [entry.pop("params") for entry in entries]
        finals = train_finals(self.training, self.inputs, self.architecture, choices, self.settings)
        model, curves = require_trained(finals[0])
        if "mlp" in baselines:
            entries.append({"method": "MLP of equal size"})
            finals.append(self._perceptron(choices[0]))
        trained = [(entry, final) for entry, final in zip(entries, finals, strict=True) if final]
        rows = [entry | self.scores(final.model.predict_encoded) for entry, final in trained]
        rows += [
            {"method": label, **self.scores(self._classical(name))}
            for name, label in _CLASSICAL.items()
            if name in baselines
        ]
        sample = self.dataset.test[:: 1 + len(self.dataset.test) // _SCATTER_ROWS]
        pairs = {"true": sample.labels, "predicted": model.predict_encoded(sample.features)}
        test = self.scores(model.predict_encoded)
        return model, CnnResult(
            metrics=ModelMetrics(
                best_params=first.best_params or {},
                test=test,
                validation={self.settings.metric: self._validation(curves)},
                test_on_unseen_groups=self._on_unseen_groups(choices[0]) if random_split else None,
            ),
            interval=self._interval(model.predict_encoded),
            metric=self.settings.metric,
            group_unit=self.dataset.group_unit,
            final=FinalModel(method=first.algorithm, seed=first.seed, networks=len(model.networks)),
            space=first.space,
            scores=pd.DataFrame(rows).assign(case=first.case),
            learning_curves=pd.concat(
                final.curves.assign(method=entry["method"], seed=entry.get("seed"))
                for entry, final in trained
            ).astype({"seed": float}),
            predictions=pd.DataFrame(pairs),
            paths=_paths(searches, evaluations),
        )

    def _interval(self, predict: Predictor) -> list[float] | None:
        test = self.dataset.test.in_stretches() if self.training.forward else self.dataset.test
        metric, target = SCORES[self.settings.metric], self.training.target
        ends = score_interval(metric, target, test, predict(test.features))
        return list(ends) if np.isfinite(ends).all() else None

    def _validation(self, curves: pd.DataFrame) -> float:
        """The mean score of the networks at the epochs that were kept."""
        by_network = curves.groupby("network")["validation"]
        loss = (by_network.min() if self.settings.best_epoch else by_network.last()).mean()
        return SCORES[self.settings.metric].loss(loss)

    def _networks(
        self, searches: Sequence[Summary], baselines: Sequence[str], evaluations: pd.DataFrame
    ) -> list[dict[str, Any]]:
        """What to train, with the cost of finding it in epochs over all the fitted rows."""
        spent = evaluations.groupby("search")["epochs"].sum()
        spent *= self._searched_rows / len(self.inputs.fitted.y)
        entries: list[dict[str, Any]] = [
            {"method": s.algorithm, "seed": s.seed, "search": s.identity}
            | {"search_epochs": spent[s.name], "params": s.best_params}
            | {name: value for name, value in (s.best_params or {}).items() if name != "kernel"}
            for s in searches
        ]
        if "manual" in baselines:
            entries.append({"method": "manual choice", "params": MANUAL})
        for seed in dict.fromkeys(s.seed for s in searches) if "he" in baselines else ():
            kernel = np.random.default_rng(seed).normal(
                0, (2 / TAPS) ** 0.5, self.architecture.channels * TAPS
            )
            params = entries[0]["params"] | {"kernel": kernel}
            entries.append({"method": "He", "seed": seed, "search_epochs": 0.0, "params": params})
        return entries

    def _perceptron(self, params: Params) -> TrainedModel | None:
        """With the winner's settings, and as many weights."""
        plain = replace(self.architecture, front="plain")
        size = self.architecture.size(self.settings.member(params).hidden)
        params = params | {"hidden": max(round(size / (plain.inputs + 2)), 1), "kernel": None}
        return train_finals(self.training, self.inputs, plain, [params], self.settings)[0]

    def _classical(self, name: str) -> Predictor:
        from sklearn.ensemble import HistGradientBoostingRegressor
        from sklearn.linear_model import Ridge

        model = Ridge() if name == "linear" else HistGradientBoostingRegressor(random_state=0)
        rows, scaler = self.training.rows.cleaned, self.inputs.scaler
        model.fit(scaler(rows.features), rows.labels, rows.weight)
        return lambda features: model.predict(scaler(features))

    def _on_unseen_groups(self, params: Params) -> dict[str, float]:
        settings = replace(self.settings, final=replace(self.settings.final, seeds=1))

        def fit(training: Training) -> Predictor:
            inputs = NetworkInputs.of(training)
            architecture = replace(self.architecture, features=inputs.fitted.x.shape[1])
            (final,) = train_finals(training, inputs, architecture, [params], settings)
            return require_trained(final).model.predict_encoded

        tested, predicted = self.dataset.on_unseen_groups(fit)
        return self._scores(tested.labels, predicted)


def _paths(searches: Sequence[Summary], evaluations: pd.DataFrame) -> pd.DataFrame:
    """Where each particle of the study's own algorithm went, by seed."""
    first = searches[0]
    names = [name for name in first.space if name != "kernel"]
    seeds = {s.name: s.seed for s in searches if s.algorithm == first.algorithm}
    paths = evaluations[["generation", "particle", *names, "value"]]
    return paths.assign(seed=evaluations["search"].map(seeds)).dropna(subset="seed")
