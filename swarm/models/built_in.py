"""The base of the learners whose settings are defined here, and not by a library."""

from typing import ClassVar

import numpy as np

from swarm.arrays import Array, Floats, Params
from swarm.errors import unknown
from swarm.models.learner import Learner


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
