"""The learner interface: what a family of models must do to be tuned, saved and served."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from swarm.arrays import Floats, Params
from swarm.parameters import Parameter

# The setting that counts a staged learner's rounds, by its scikit-learn name.
ROUNDS = "n_estimators"
DEFAULT_ROUNDS = 100


@dataclass(eq=False)
class Learner(ABC):
    """One model with its settings. Subclass it, and write `fit`, `predict`, `save` and `load`.

    Features come as a matrix of floats, with NaN for a missing value and 0, 1, 2 ... for the values
    of a category. Labels are numbers, or class indexes as floats. A new learner is made for each
    fit. Equal inputs must give an equal model, so seed whatever is random.

    Attributes:
        params: The settings: a point of the search space, and those that are held fixed.
        classes: The number of classes, or zero when the target is a number.
        names: The name of each feature.
        categorical: For each feature, whether it is a category.
        positive: Of two classes, the index of the one that counts as positive.
        threads: How many threads a fit may use.
        bins: The histogram bins of a feature, for learners that bin.
        space: The search space that suits the family. Set it on the class.
    """

    params: Params = field(default_factory=dict)
    classes: int = 0
    names: Sequence[str] = ()
    categorical: Sequence[bool] = ()
    positive: int = 1
    threads: int = 1
    bins: int = 256

    space: ClassVar[Mapping[str, Parameter]] = {}

    @abstractmethod
    def fit(self, features: Floats, labels: Floats, weights: Floats) -> None:
        """Learn from these rows, each with its weight. They may lack a rare class."""

    @abstractmethod
    def predict(self, features: Floats) -> Floats:
        """Return a number for each row, or a row with the probability of each of the `classes`."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what `fit` learnt into an existing folder, as data and not as a pickle."""

    @abstractmethod
    def load(self, folder: Path) -> None:
        """Read what `save` wrote. The attributes are already as they were at the fit."""

    def check(self, features: Floats, labels: Floats, weights: Floats) -> None:  # noqa: B027
        """Raise `swarm.InputError` if the settings cannot work. The rows are a small sample."""

    def contributions(self, features: Floats) -> Floats | None:
        """Return the mean size of each feature's SHAP value, or None if the family has none."""
        return None

    def full_params(self) -> Params:
        """Return the settings that reproduce this model in the family's own library."""
        return dict(self.params)

    @classmethod
    def library_version(cls) -> str | None:
        """Return the version of the library behind the family, so that a change is noticed."""
        return None


class StagedLearner(Learner):
    """A learner that grows in rounds, such as trees or epochs, in place of one call of `fit`.

    One fit then shows the loss at every size, so the search need not try `n_estimators` itself.
    """

    @abstractmethod
    def start(
        self,
        features: Floats,
        labels: Floats,
        weights: Floats,
        held: Floats | None,
        cache: dict[Any, Any],
    ) -> None:
        """Begin a fit with no rounds.

        Args:
            features: The rows to learn from, like `labels` and `weights`.
            held: The features of the rows that `predict_held` is asked about.
            cache: Shared by the fits on these same rows, for work such as binning.
        """

    @abstractmethod
    def grow(self, rounds: int) -> None:
        """Go on until there are `rounds` in all."""

    @abstractmethod
    def predict_held(self) -> Floats:
        """Predict the held rows, if possible at the cost of the new rounds alone."""

    def truncate(self, rounds: int) -> bool:
        """Drop all but the first `rounds`. Return False if that takes a new fit."""
        return False

    def fit(self, features: Floats, labels: Floats, weights: Floats) -> None:
        self.start(features, labels, weights, None, {})
        self.grow(self.params.get(ROUNDS, DEFAULT_ROUNDS))
