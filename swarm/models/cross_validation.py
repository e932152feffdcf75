"""Cross-validation as an objective: fold by fold, with the number of rounds read off the fits."""

import bisect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, Generic, Protocol, TypeVar

from swarm.arrays import Params
from swarm.candidates.outcome import Score
from swarm.fingerprint import fingerprint
from swarm.models.learner import ROUNDS

_SMALLEST_STEP = 10  # Scoring a fold costs about as much as growing a few trees.


@dataclass(frozen=True)
class RoundRange:
    """The numbers of rounds, such as trees, among which the best is read off a candidate's fits.

    Attributes:
        fewest: The lowest count.
        most: The highest.
        patience: How many rounds to look beyond the best so far; None looks at all.
        growth: The ratio of one count to the last, where that is a step of more than ten.
        name: The parameter that the count is reported as.
    """

    fewest: int
    most: int
    patience: int | None = None
    growth: float = 1.0
    name: str = ROUNDS

    @cached_property
    def counts(self) -> list[int]:
        """The counts that may be scored, in rising order."""
        counts = [self.fewest]
        while (last := counts[-1]) < self.most:
            counts.append(min(max(last + _SMALLEST_STEP, round(last * self.growth)), self.most))
        return counts

    def best(self, loss: Callable[[int], float], start: int) -> int:
        """Move from `start` until no count within `patience` has a lower loss; ties go to fewer."""
        counts, reach = self.counts, self.patience or self.most
        best = min(bisect.bisect_left(counts, start), len(counts) - 1)
        while True:
            low = max(bisect.bisect_right(counts, counts[best] - reach) - 1, 0)
            high = bisect.bisect_left(counts, counts[best] + reach)
            lowest = counts.index(min(counts[low : high + 1], key=loss))
            if lowest == best:
                return counts[best]
            best = lowest


class FoldFit(Protocol):
    """One candidate on one fold. `rounds` is zero for a model that does not grow in rounds."""

    def loss(self, rounds: int) -> float:
        """Return the loss on the held rows, or NaN where the metric has no value on them."""

    def stopping_loss(self, rounds: int) -> float:
        """Return the loss by which the number of rounds is chosen."""


Fit = TypeVar("Fit", bound=FoldFit)


@dataclass(frozen=True, kw_only=True)
class CrossValidation(ABC, Generic[Fit]):
    """An objective: a candidate's mean loss over the folds, at its best number of rounds.

    It yields its estimate after each fold, so that the search can prune the candidate. The folds so
    far grow side by side and share one number of rounds. A subclass says how a fold is fitted.

    Attributes:
        rounds: Where to look for the best number of rounds; None for a model without any.
    """

    rounds: RoundRange | None = None

    @property
    @abstractmethod
    def fold_count(self) -> int:
        """The number of folds."""

    @abstractmethod
    def fit_fold(self, params: Params, fold: int, rounds: int) -> Fit:
        """Fit a candidate on one fold. `rounds` is about as many as will be asked for."""

    @property
    def has_sample(self) -> bool:
        """Whether there is a small extra fold, numbered last, to prune on before the others."""
        return False

    def expected_rounds(self, params: Params) -> int:
        """Return where to begin looking for the best number of rounds."""
        return 0

    def notes(self, params: Params, fits: Mapping[int, Fit], rounds: int) -> dict[str, Any]:
        """Return what else to record of the folds so far. It is called after each."""
        return {}

    def __call__(self, params: Params) -> Iterator[Score]:
        if self.has_sample:  # It has no share in the value.
            yield from self._estimates(params, [self.fold_count])
        yield from self._estimates(params, fold_order(params, self.fold_count))

    def score(self, params: Params) -> Score:
        """Return a candidate's score on all the folds."""
        return list(self._estimates(params, fold_order(params, self.fold_count)))[-1]

    def _estimates(self, params: Params, folds: Sequence[int]) -> Iterator[Score]:
        fits: dict[int, Fit] = {}

        def stopping_loss(rounds: int) -> float:
            return _mean([fit.stopping_loss(rounds) for _, fit in sorted(fits.items())])

        rounds = self.expected_rounds(params) if self.rounds else 0
        for fold in folds:
            fits[fold] = self.fit_fold(params, fold, rounds)
            rounds = self.rounds.best(stopping_loss, rounds) if self.rounds else 0
            parts = {index: fit.loss(rounds) for index, fit in sorted(fits.items())}
            notes = self.notes(params, fits, rounds)
            notes |= {self.rounds.name: rounds} if self.rounds else {}
            is_last = len(fits) == len(folds) and fold < self.fold_count
            if is_last or not all(map(math.isnan, parts.values())):
                yield Score(_mean(list(parts.values())), notes=notes, parts=parts)


def _mean(losses: Sequence[float]) -> float:
    """A metric may be undefined on a fold, as AUC is on one class."""
    return fmean([loss for loss in losses if not math.isnan(loss)] or [math.inf])


def fold_order(params: Mapping[str, Any], count: int) -> list[int]:
    """Return the folds in a rotation that follows from the candidate.

    If every candidate met the same fold first, the search would learn to please that one.
    """
    first = int(fingerprint(params), 16) % count
    return [*range(first, count), *range(first)]
