"""Training each search's winner and each baseline in full, and scoring them on the test rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from swarm import metrics
from swarm.arrays import Floats, Params
from swarm.data.dataset import Dataset
from swarm.findings import Findings
from swarm.search.summary import Summary
from swarm.tasks.cnn.final import require_trained, train_finals
from swarm.tasks.cnn.inputs import Inputs
from swarm.tasks.cnn.model import NetworkModel
from swarm.tasks.cnn.network import TAPS
from swarm.tasks.cnn.objective import Generation

MANUAL = {"learning_rate": 1e-3, "hidden": 64}
_SCATTER_ROWS = 3000


class Examiner:
    def __init__(self, dataset: Dataset, generation: Generation) -> None:
        self.dataset, self.training = dataset, dataset.training
        self.inputs, self.settings = generation.inputs, generation.settings
        self.design, self._searched_rows = generation.design, generation.rows

    def scores(self, predict: Callable[[Floats], Floats]) -> dict[str, float]:
        test = self.dataset.test
        return self._scores(test.labels, predict(test.features))

    def _scores(self, truth: Floats, predicted: Floats) -> dict[str, float]:
        scores = metrics.all_scores(truth, predicted, self.training.target)
        return {"mse": scores["rmse"] ** 2, **scores}

    def evaluate(
        self, searches: Sequence[Summary], baselines: Sequence[str], evaluations: pd.DataFrame
    ) -> tuple[NetworkModel, Findings]:
        """The final model is that of the study's own algorithm and first seed."""
        first, entries = searches[0], self._networks(searches, baselines, evaluations)
        choices = [entry.pop("params") for entry in entries]
        finals = train_finals(self.training, self.inputs, self.design, choices, self.settings)
        model, own_curves = require_trained(finals[0])
        if "mlp" in baselines:
            entries.append({"method": "MLP of equal size"})
            finals.append(self._perceptron(choices[0]))
        rows, curves = [], []
        for entry, final in zip(entries, finals, strict=True):
            if final:
                rows.append(entry | self.scores(final[0].predict_encoded))
                curves.append(final[1].assign(method=entry["method"], seed=entry.get("seed")))
        rows += [
            {"method": label, **self.scores(self._classical(name))}
            for name, label in (("linear", "linear model"), ("trees", "boosted trees"))
            if name in baselines
        ]
        test = self.dataset.test[:: 1 + len(self.dataset.test) // _SCATTER_ROWS]
        pairs = {"true": test.labels, "predicted": model.predict_encoded(test.features)}
        tables = {
            "scores": pd.DataFrame(rows).assign(case=first.case),
            "learning_curves": pd.concat(curves).astype({"seed": float}),
            "predictions": pd.DataFrame(pairs),
        }
        by_network = own_curves.groupby("network")["validation"]
        loss = (by_network.min() if self.settings.best_epoch else by_network.last()).mean()
        metric = self.settings.metric
        summary = {
            "best_params": first.best_params,
            "test": self.scores(model.predict_encoded),
            "validation": {metric: 1 - loss if metric == "r2" else loss},
        }
        facts: dict[str, Any] = {
            "metrics": summary,
            "metric": metric,
            "group_unit": self.dataset.group_unit,
        }
        facts["final"] = {
            "method": first.algorithm,
            "seed": first.seed,
            "networks": len(model.networks),
        }
        return model, Findings(facts, tables)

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
                0, (2 / TAPS) ** 0.5, self.design.channels * TAPS
            )
            params = entries[0]["params"] | {"kernel": kernel}
            entries.append({"method": "He", "seed": seed, "search_epochs": 0.0, "params": params})
        return entries

    def _perceptron(self, params: Params) -> tuple[NetworkModel, pd.DataFrame] | None:
        """With the winner's settings, and as many weights."""
        plain, size = (
            replace(self.design, front="plain"),
            self.design.size(self.settings.member(params).hidden),
        )
        params = params | {"hidden": max(round(size / (plain.inputs + 2)), 1), "kernel": None}
        return train_finals(self.training, self.inputs, plain, [params], self.settings)[0]

    def _classical(self, name: str) -> Callable[[Floats], Floats]:
        from sklearn.ensemble import HistGradientBoostingRegressor
        from sklearn.linear_model import Ridge

        model = Ridge() if name == "linear" else HistGradientBoostingRegressor(random_state=0)
        rows, scaler = self.training.rows.cleaned, self.inputs.scaler
        model.fit(scaler(rows.features), rows.labels, rows.weight)
        return lambda features: model.predict(scaler(features))

    def on_unseen_groups(self, params: Params) -> dict[str, float]:
        """The test rows again, each predicted by a network that saw no row of its group."""
        truth, predicted = [], []
        settings = replace(self.settings, final=replace(self.settings.final, seeds=1))
        for training, test in self.dataset.by_unseen_groups():
            inputs = Inputs.of(training)
            design = replace(self.design, features=inputs.fitted.x.shape[1])
            model, _ = require_trained(
                train_finals(training, inputs, design, [params], settings)[0]
            )
            truth.append(test.labels)
            predicted.append(model.predict_encoded(test.features))
        return self._scores(np.concatenate(truth), np.concatenate(predicted))
