"""Finding a family of learners by name, and making its learners for a table."""

import pkgutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from swarm.arrays import Params
from swarm.data.dataset import Training
from swarm.errors import InputError, unknown
from swarm.extras import require_extra
from swarm.models.booster import Booster
from swarm.models.learner import Learner
from swarm.parameters import Choice, Parameter
from swarm.plugins import is_reference, load_plugin, plugin_names
from swarm.space import Space

BUILT_IN = {
    "xgboost": "swarm.models.xgboost:XGBoost",
    "lightgbm": "swarm.models.lightgbm:LightGBM",
    "derived_lightgbm": "swarm.models.derived:DerivedLightGBM",
    "forest": "swarm.models.forest:Forest",
    "linear": "swarm.models.linear:Linear",
    "kernel": "swarm.models.kernel:Kernel",
    "network": "swarm.models.network:Network",
}
_ROWS_TO_CHECK_ON = 200


def learner_class(name: str) -> type[Learner]:
    """Return a built-in learner, an entry point's, or that of `file.py:Class` or `module:Class`.

    Raises:
        InputError: There is no such learner, or its library is not installed.
    """
    if name == "xgboost":
        require_extra("xgboost", needed_by="the learner xgboost")
    if name in BUILT_IN:
        return pkgutil.resolve_name(BUILT_IN[name])
    known = [*BUILT_IN, *plugin_names("learner")]
    if not is_reference(name) and name not in known:
        raise unknown("learner", name, known)
    return load_plugin("learner", name, Learner)  # type: ignore[type-abstract]


@dataclass(frozen=True)
class LearnerFactory:
    """A family of learners, with the settings that all its candidates share.

    Attributes:
        kind: The learner's class.
        fixed: Settings that are not searched.
        threads: The threads of one fit.
        bins: The histogram bins of a feature.
    """

    kind: type[Learner]
    fixed: Mapping[str, Any] = field(default_factory=dict)
    threads: int = 1
    bins: int = 256

    def build(self, training: Training, params: Params) -> Learner:
        """Return an unfitted learner for this table's features and target."""
        return self.kind(
            params={**self.fixed, **params},
            classes=len(training.target.classes or ()),
            names=training.encoder.names,
            categorical=training.encoder.categorical,
            positive=training.target.positive,
            threads=self.threads,
            bins=self.bins,
        )

    def fit(self, training: Training, params: Params) -> Learner:
        """Return a learner that is fitted on all the cleaned rows."""
        learner, rows = self.build(training, params), training.rows.cleaned
        learner.fit(rows.features, rows.labels, rows.weight)
        return learner

    def check(self, training: Training, space: Mapping[str, Parameter]) -> None:
        """Try the settings on a few rows, before any time is spent on a search.

        Raises:
            InputError: The learner refuses them, under every option of the space's choices.
        """
        names = training.encoder.names
        if issubclass(self.kind, Booster):
            for name in sorted(self.kind.named_features(dict(self.fixed)) - {*names}):
                raise unknown("feature", name, names)
        rows = training.rows[:: 1 + len(training.rows) // _ROWS_TO_CHECK_ON]
        sample = rows.features, rows.labels, np.ones(len(rows))
        refusals = []
        for params in _trial_points(space):
            try:
                return self.build(training, params).check(*sample)
            except InputError as refusal:
                refusals.append(refusal)
        raise refusals[0]


def _trial_points(parameters: Mapping[str, Parameter]) -> Iterator[Params]:
    """The middle of the space, and then the middle under each option of each choice."""
    space = Space(parameters)
    yield space.nearest({})
    for name, parameter in parameters.items():
        for option in parameter.options if isinstance(parameter, Choice) else ():
            yield space.nearest({name: option})
