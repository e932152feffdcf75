"""The base of the learners whose settings are defined here, and not by a library."""

from typing import ClassVar

import numpy as np

from swarm.arrays import Array, Floats, Params
from swarm.errors import unknown
from swarm.fingerprint import fingerprint
from swarm.models.learner import ROUNDS, Learner

# On the design tables, a log link helped above both of these and did harm below.
_LEAST_VARIATION = 0.3
_LEAST_SKEWNESS = 0.7


class BuiltInLearner(Learner):
    """A learner with a closed list of settings.

    Attributes:
        defaults: Every setting, with the value that it has unless `params` gives one.
    """

    defaults: ClassVar[Params]

    def full_params(self) -> Params:
        return self.defaults | self.params

    def check(self, features: Floats, labels: Floats, weights: Floats) -> None:
        for name in sorted(self.params.keys() - self.defaults.keys()):
            raise unknown("parameter", name, self.defaults)


def sample_of(count: int, most: int) -> Array | slice:
    """Pick at most `most` of `count` rows: the same ones every time, and in their order."""
    if count <= most:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def seed_for(params: Params, labels: Floats) -> int:
    """Return a seed that differs between candidates and folds, so that their errors differ too."""
    settings = sorted((name, value) for name, value in params.items() if name != ROUNDS)
    return int(fingerprint([settings, labels[:100]]), 16) % 2**31


def suits_log_link(labels: Floats) -> bool:
    """Whether numbers are like prices or counts: never negative, far apart, with a long tail."""
    if labels.min() < 0 or labels.std() <= _LEAST_VARIATION * labels.mean():
        return False
    return bool(np.mean(((labels - labels.mean()) / labels.std()) ** 3) > _LEAST_SKEWNESS)
