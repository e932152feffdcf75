"""The candidates of several families of learners, as the points of one search space."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from swarm.arrays import Params
from swarm.data.dataset import Training
from swarm.errors import require
from swarm.fingerprint import fingerprint
from swarm.models.cross_validation import RoundRange
from swarm.models.families import LearnerFactory
from swarm.models.folds import LearnerValidation, OutOfFold
from swarm.models.learner import DEFAULT_ROUNDS, ROUNDS, Learner, StagedLearner
from swarm.models.metrics import Metric
from swarm.models.store import ModelStore
from swarm.parameters import Choice, Int, Parameter
from swarm.space import free_entries

FAMILY = "family"
PATIENCE = 40  # Rounds without a gain, after which a fit of a blend stops.
GROWTH = 1.1  # A loss changes little between numbers of rounds this close.
_REFITS = "refits"


@dataclass(frozen=True)
class Family:
    """A family of learners, with the space in which it is searched.

    Attributes:
        factory: Makes the learners.
        parameters: The space. A staged learner's `n_estimators` is the range to read it off in.
        patience: How many rounds a fit goes on without a gain; None is to the end of that range.
        growth: The ratio of one scored number of rounds to the last.
    """

    factory: LearnerFactory
    parameters: Mapping[str, Parameter]
    patience: int | None
    growth: float = 1.0

    def __post_init__(self) -> None:
        require(not self.rounds or self.rounds.fewest >= 1, f"{ROUNDS} must be 1 or more")

    @property
    def searched(self) -> dict[str, Parameter]:
        """The space of the search, which lacks the number of rounds where that is read off."""
        return free_entries(self.parameters, [ROUNDS] if self.rounds else [])

    @property
    def rounds(self) -> RoundRange | None:
        """Where a staged learner's best number of rounds is looked for."""
        if not issubclass(self.factory.kind, StagedLearner):
            return None
        count = self.factory.fixed.get(ROUNDS, DEFAULT_ROUNDS)
        entry = self.parameters.get(ROUNDS) or Int(count, count)
        require(isinstance(entry, Int), f"{ROUNDS} takes a range of type int")
        return RoundRange(int(entry.axis.low), int(entry.axis.high), self.patience, self.growth)

    def validation(self, training: Training, metric: Metric, **options: Any) -> LearnerValidation:
        """Return the cross-validation on these rows. `options` are those of that class."""
        return LearnerValidation(training, self.factory, metric, rounds=self.rounds, **options)


class Candidate(NamedTuple):
    """A family's name, and a point of that family's own space."""

    family: str
    params: Params

    @classmethod
    def at(cls, point: Params) -> "Candidate":
        """Read a point of a pool's space."""
        family = point[FAMILY]
        own = {n.removeprefix(f"{family}."): v for n, v in point.items() if n != FAMILY}
        return cls(family, own)

    @property
    def point(self) -> Params:
        """The candidate as a point of a pool's space."""
        return {FAMILY: self.family} | {f"{self.family}.{n}": v for n, v in self.params.items()}


@dataclass(frozen=True)
class CandidatePool:
    """Cross-validates the candidates of any of its families, and keeps what it fits.

    Attributes:
        training: The rows, with their folds.
        families: By name.
        metric: The score that the user wants.
        store_folder: Where the fold models and out-of-fold predictions are kept.
    """

    training: Training
    families: Mapping[str, Family]
    metric: Metric
    store_folder: Path
    validations: dict[str, LearnerValidation] = field(init=False)

    def __post_init__(self) -> None:
        validations = {
            name: family.validation(
                self.training, self.metric.smooth, store_folder=self.store_folder
            )
            for name, family in self.families.items()
        }
        object.__setattr__(self, "validations", validations)

    @cached_property
    def key(self) -> str:
        """A digest of all that the candidates' predictions depend on."""
        return fingerprint([(name, own.key) for name, own in self.validations.items()])

    @cached_property
    def space(self) -> dict[str, Parameter]:
        """A choice of `family`, and each family's parameters as `<family>.<name>`."""
        space: dict[str, Parameter] = {FAMILY: Choice(list(self.families))}
        for family, own in self.families.items():
            for name, parameter in own.searched.items():
                when = {f"{family}.{n}": value for n, value in (parameter.when or {}).items()}
                space[f"{family}.{name}"] = replace(parameter, when={FAMILY: family} | when)
        return space

    def out_of_fold(self, candidate: Candidate) -> OutOfFold:
        """Return what is kept of a candidate, which is fitted now if the store lacks it."""
        return self.validations[candidate.family].out_of_fold(candidate.params)

    def fold_learners(self, candidate: Candidate) -> list[Learner]:
        """Return a candidate's learner of each fold."""
        self._restore_folds(candidate)
        return self.validations[candidate.family].fold_learners(candidate.params)

    def refitted_learner(self, candidate: Candidate) -> Learner:
        """Return a candidate's learner of all the rows."""
        factory = self.families[candidate.family].factory
        learner = factory.build(self.training, self.out_of_fold(candidate).params)
        learner.load(self._refit(candidate))
        return learner

    def prefit(self, candidate: Candidate) -> None:
        """Put all of a candidate's learners in the store, so that they need only be loaded."""
        self._restore_folds(candidate)
        self._refit(candidate)

    def _restore_folds(self, candidate: Candidate) -> None:
        folders = self.out_of_fold(candidate).folders
        if not all(folder.exists() for folder in folders):  # They were discarded.
            _remove(folders[0].parent)
            self.out_of_fold(candidate)

    def _refit(self, candidate: Candidate) -> Path:
        store = ModelStore(self.store_folder / _REFITS, self.key)
        if not store.path(label := sorted(candidate.point.items())).exists():
            factory = self.families[candidate.family].factory
            learner = factory.fit(self.training, self.out_of_fold(candidate).params)
            with store.writing(label, {}) as entry:
                learner.save(entry)
        return store.path(label)

    def discard_models(self) -> None:
        """Free the disk of the stored learners. Their out-of-fold predictions stay."""
        for path in list(self.store_folder.glob("*/*")):
            if path.is_dir():
                _remove(path)


def _remove(folder: Path) -> None:
    """Moving is one step, so a kill never leaves a folder with half its files in place."""
    with tempfile.TemporaryDirectory(".discarded", ".", folder.parent) as scratch:
        folder.rename(Path(scratch, folder.name))
