"""A search over subsets: how a point stands for one, and what it costs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from swarm.arrays import Array, Floats, Ints, rows_of
from swarm.candidates.outcome import Score
from swarm.data.target import Target
from swarm.errors import require
from swarm.models.metrics import metric_for
from swarm.parameters import Bits, Int, Parameter
from swarm.search.plan import Plan
from swarm.subsets.problem import DesignMatrix
from swarm.subsets.rankings import by_ridge, false_discovery_rates
from swarm.subsets.scoring import EstimatorScorer, RidgeScorer

# The more features there are, the less is expected of each, and the more the ridge shrinks.
_ALPHA_A_FEATURE = 0.025


@dataclass(frozen=True, kw_only=True)
class SubsetRules:
    """What a subset may be, and how it is scored. conf/task/features.yaml explains each."""

    min_features: int = 1
    max_features: int | None = 25
    cost: float = 0.002
    front: bool = False
    metric: str = "auto"
    encoding: Literal["ranks", "bits"] = "ranks"

    def __post_init__(self) -> None:
        require(self.min_features >= 1, "min_features must be 1 or more")
        require(
            self.max_features is None or self.max_features >= self.min_features,
            "max_features cannot be below min_features",
        )
        require(self.cost >= 0, "the cost of a feature cannot be negative")

    def reported_metric(self, target: Target) -> str:
        """Return the name of the metric that results are given in."""
        usual = "auc" if target.classes else "r2"
        return usual if self.metric == "auto" else self.metric


@dataclass(frozen=True)
class SubsetSearch:
    """The objective and the plan of a search for a subset of the features.

    With the encoding `bits`, a point has a bit for each feature.

    With `ranks`, it lists the features that are on, by their place in a ranking of these rows, and
    says how many of the list count. The places lie on a logarithmic scale. So any algorithm starts
    sparse and informed, changes a few features at a time, and can still reach every one.
    `ranked` is that ranking, where it has been made already.
    """

    design: DesignMatrix
    rules: SubsetRules
    estimator: Any = None
    ranked: Ints | None = None

    @property
    def swarm_key(self) -> list[Any]:
        training = self.design.training
        kinds = np.array(training.encoder.categorical)
        return [
            training.rows,
            kinds,
            training.target,
            self.design.splits,
            self.rules,
            self.estimator,
        ]

    def check(self) -> None:
        """Refuse rules that do not suit these rows, before anything is searched."""
        _ = self.sizes, self._scorer

    @cached_property
    def ranking(self) -> Ints:
        """The features, best first."""
        return by_ridge(self.design) if self.ranked is None else self.ranked

    @cached_property
    def sizes(self) -> tuple[int, int]:
        """The fewest and the most features of a subset."""
        least, features = self.rules.min_features, self.design.features
        require(least <= features, f"min_features is {least}, but there are only {features}")
        return least, min(self.rules.max_features or features, features)

    @property
    def measure(self) -> str:
        """The name of the loss."""
        metric = getattr(self._scorer, "metric", None)
        return metric.loss_name if metric else "unexplained share"

    @cached_property
    def _scorer(self) -> Callable[[Sequence[Ints]], Floats]:
        name, target = self.rules.metric, self.design.training.target
        if self.estimator is not None:
            metric = metric_for(self.rules.reported_metric(target), target)
            return EstimatorScorer(self.design, self.estimator, metric)
        require(name != "log_loss", "log_loss needs an estimator that gives probabilities")
        alpha = max(_ALPHA_A_FEATURE * self.design.features, 1.0)
        return RidgeScorer(self.design, alpha, None if name == "auto" else metric_for(name, target))

    def plan(self, **settings: Any) -> Plan:
        """Return the space and the starts, as a plan with these further settings."""
        (least, most), features = self.sizes, self.design.features
        space: dict[str, Parameter] = {"mask": Bits(features)}
        start = []
        if self.rules.encoding == "ranks":
            space = {"size": Int(least, most), "ranks": Int(1, features, log=True, size=most)}
            counts = np.unique(np.geomspace(least, most, 6).round().astype(int))[::-1]
            start = [{"size": count, "ranks": np.arange(1, most + 1)} for count in counts.tolist()]
        objectives = ["loss", "features"] if self.rules.front else 1
        together = self.estimator is None
        return Plan(space, start=start, objectives=objectives, vectorized=together, **settings)

    def subset(self, params: Mapping[str, Any]) -> Ints:
        """Return a point's features, in order. The ranking mends one of the wrong size."""
        least, most = self.sizes
        if "mask" in params:
            places = np.flatnonzero(np.asarray(params["mask"], bool)[self.ranking])[:most]
        else:
            places = np.unique(np.asarray(params["ranks"][: params["size"]])) - 1
        if len(places) < least:
            places = np.append(
                places, np.setdiff1d(np.arange(least), places)[: least - len(places)]
            )
        return np.sort(self.ranking[places])

    def __call__(self, params: Mapping[str, Array]) -> Score:
        points = rows_of(params) if self.estimator is None else [dict(params)]
        subsets = list(map(self.subset, points))
        each = slice(None) if self.estimator is None else 0
        inner, sizes = self._scorer(subsets)[each], np.array(list(map(len, subsets)))[each]
        losses = inner * np.array([self._penalty(subset) for subset in subsets])[each]
        if self.rules.front:
            return Score((losses, sizes))
        return Score(
            losses + self.rules.cost * sizes, notes={"features": sizes, "inner_loss": inner}
        )

    @cached_property
    def _luck(self) -> Floats:
        """What each feature could seem to add by chance alone, in log-likelihood.

        The best of m useless features gains about log(m), as in the extended BIC. A feature has
        been picked twice: by the ranking, which is luck as far as its own test is doubtful, and by
        the search, if it lies beyond the places that a subset can hold.
        """
        places, most = np.argsort(self.ranking) + 1, self.sizes[1]
        by_ranking = np.log(len(places) / np.minimum(places, most))
        by_search = np.log(np.maximum(places / most, 1))
        return false_discovery_rates(self.design) * by_ranking + by_search

    def _penalty(self, subset: Ints) -> float:
        """The factor on a subset's loss that takes its luck away."""
        if self.rules.encoding == "bits":
            return 1.0
        return float(np.exp(2 * self._luck[subset].sum() / len(self.design.x)))

    def chosen(self, best: Mapping[str, Any] | None, front: Sequence[Mapping[str, Any]]) -> Ints:
        """Return the search's answer. From a front, that is the best at the cost of a feature."""
        return self.subset(
            best or min(front, key=lambda p: p["loss"] + self.rules.cost * p["features"])
        )
