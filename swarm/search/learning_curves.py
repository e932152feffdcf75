"""Learning curves: a candidate that reports a loss after each epoch, and may be pruned on the way.

A worker or a training script imports this module, so it stays light.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from swarm.arrays import Floats
from swarm.candidates.outcome import Detail, Outcome, Score, failure, read_one
from swarm.errors import InputError
from swarm.search.failures import failure_from
from swarm.search.pruning import MOST_RIVALS, Pruner, Rivals, finished_ids, rivals_from_folds

if TYPE_CHECKING:
    from swarm.candidates.archive import Archive

# Which epoch's loss is a candidate's value.
CountedEpoch = Literal["last", "best"]

# What `report` gives a loss to. It answers whether to stop.
_Listener = Callable[[float | Score], bool]
_listener: ContextVar[_Listener | None] = ContextVar("listener", default=None)


class Pruned(Exception):  # noqa: N818
    """Ends a training that is not worth finishing. `swarm.report` raises it, and so may you."""


def report(loss: float | Score) -> None:
    """Give the search the loss of the epoch that has just ended.

    Call it from the objective's own thread. The search needs `curve` set. Outside a search it
    does nothing, so a training script runs unchanged on its own.

    Args:
        loss: The validation loss, or the score if the search maximises. A `swarm.Score` brings
            notes and constraints too.

    Raises:
        Pruned: The candidate is given up, or its loss is NaN or infinite.
        InputError: The loss is not one number, or the search has `race` set without `curve`.
    """
    listener = _listener.get()
    if listener and listener(loss):
        raise Pruned("the search has given this candidate up")


@contextmanager
def reports_to(listener: _Listener) -> Iterator[None]:
    """Within this block, `report` passes each loss to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def refuse_report(loss: float | Score) -> bool:
    """The listener of a search that races folds, where a report would silently do nothing."""
    raise InputError('to prune by swarm.report, set curve="last" or curve="best"')


class LearningCurve:
    """One candidate's losses, epoch by epoch, and whether its training should go on.

    >>> curve = LearningCurve("best")
    >>> [curve.report(loss) for loss in (3.0, 1.0, 2.0)]
    [False, False, False]
    >>> curve.outcome().values
    [1.0]

    Args:
        counts: Whether the last epoch's loss is the candidate's value, or the best.
        pruner: The rule that stops a poor candidate, and estimates where it was heading.
        rivals: The finished curves to compare with. Without any, nothing is pruned.
        losses: Those of the epochs that are already over.
        sign: -1 if higher is better. `losses` and the outcome keep the caller's sign, while the
            pruner and its rivals always deal in losses.
    """

    def __init__(
        self,
        counts: CountedEpoch,
        pruner: Pruner | None = None,
        rivals: Rivals | None = None,
        losses: Sequence[float] = (),
        sign: float = 1.0,
    ) -> None:
        self._counts, self._pruner, self._rivals = counts, pruner, rivals or Rivals()
        self._sign = sign
        self.losses: list[float] = []
        self._standing = math.inf  # The candidate's value as a loss, had it ended now.
        self._for_pruner = np.full(self._rivals.losses.shape[1], np.nan)
        self._counted_score = Score(None)
        self._is_stopped = False
        for loss in losses:
            self._add(Score(loss))

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Within this block `swarm.report` adds to this curve, and `Pruned` ends the block."""
        try:
            with reports_to(self.report):
                yield
        except Pruned:
            self._is_stopped = True
        except Exception:
            if not self._is_stopped:  # Else a framework has wrapped `Pruned` in its own error.
                raise

    def report(self, loss: float | Score) -> bool:
        """Add the next epoch's loss, and return whether to stop the training.

        Of a `Score`, the notes and constraints are kept if its epoch is the one that counts.

        Raises:
            InputError: The loss is not one number.
        """
        if not self._is_stopped:
            self._add(loss if isinstance(loss, Score) else Score(loss))
            self._is_stopped = self.should_stop
        return self._is_stopped

    def _add(self, score: Score) -> None:
        try:
            self.losses.append(float(score.value))
        except (TypeError, ValueError):
            raise InputError(f"an epoch's loss must be one number, not {score.value!r}") from None
        loss = math.inf if self._has_diverged else self._sign * self.losses[-1]
        if self._counts == "last" or loss < self._standing:
            self._standing, self._counted_score = loss, score
        if self._is_unfinished:
            self._for_pruner[len(self.losses) - 1] = self._standing

    @property
    def should_stop(self) -> bool:
        """Whether the training has diverged, or the pruner gives it up."""
        if self._has_diverged:
            return True
        if not self._pruner or not self._is_unfinished:
            return False
        return self._pruner.prune(self._for_pruner.copy(), self._rivals)

    def outcome(self, returned: Any = None, *, pruned: bool = False) -> Outcome:
        """The evaluation's result. That of a pruned candidate has its estimated final value.

        Args:
            returned: What the objective returned, which is then the value, or what it raised.
            pruned: The training was stopped early by something other than `report`.
        """
        pruned = pruned or (self._is_stopped and not self._has_diverged)
        if isinstance(returned, Exception | SystemExit):
            outcome = failure_from(returned, 1)
        elif returned is not None and not pruned:
            outcome = read_one(returned, 1)
        elif not self.losses:
            outcome = failure("the objective gave no loss", 1)
        elif math.isinf(self._standing):
            outcome = failure(f"the loss was {self.losses[-1]} at epoch {len(self.losses)}", 1)
        else:
            value = self._estimate() if pruned else self._standing
            outcome = read_one(replace(self._counted_score, value=self._sign * value), 1)
        parts = [loss if math.isfinite(loss) else math.nan for loss in self.losses]
        detail = (outcome.detail or Detail())._replace(parts=parts)
        if pruned and detail.status == "ok":
            detail = detail._replace(status="raced", reason=f"pruned after epoch {len(parts)}")
        return outcome._replace(detail=detail)

    @property
    def _has_diverged(self) -> bool:
        return bool(self.losses) and not math.isfinite(self.losses[-1])

    @property
    def _is_unfinished(self) -> bool:
        """A curve as long as the longest finished one is probably at its end."""
        return 0 < len(self.losses) < self._rivals.losses.shape[1]

    def _estimate(self) -> float:
        if self._pruner and self._is_unfinished:
            return self._pruner.estimate(self._for_pruner.copy(), self._rivals)
        return self._standing


def _standings(losses: Sequence[float], counts: CountedEpoch) -> Floats:
    """For each epoch, the candidate's value had its training ended there."""
    curve = np.where(np.isfinite(losses), losses, np.inf)
    return np.minimum.accumulate(curve) if counts == "best" else curve


def rivals_from_curves(
    curves: Sequence[Sequence[float]], counts: CountedEpoch, values: Sequence[float] | None = None
) -> Rivals:
    """The rivals that finished curves make. A short curve is held at its final loss.

    Args:
        curves: The losses of each candidate that trained to its end.
        counts: Whether the last epoch counts, or the best.
        values: What each candidate's objective returned, where that is not its curve's end.
    """
    standings = [_standings(curve, counts) for curve in curves]
    sound = [row for row, own in enumerate(standings) if len(own) and np.isfinite(own).all()]
    if not sound:
        return Rivals()
    finals = np.array([standings[row][-1] if values is None else values[row] for row in sound])
    order = np.argsort(finals, kind="stable")[:MOST_RIVALS]
    best = [standings[sound[place]] for place in order]
    losses = np.empty((len(best), max(map(len, best))))
    for row, curve in zip(losses, best, strict=True):
        row[: len(curve)], row[len(curve) :] = curve, curve[-1]
    return Rivals(finals[order], losses)


def rivals_in_archive(archive: "Archive", problem: int, counts: CountedEpoch | None) -> Rivals:
    """A search's rivals for a problem: learning curves, or folds where `counts` is None."""
    if counts is None:
        return rivals_from_folds(archive, problem)
    best = finished_ids(archive, problem)[:MOST_RIVALS]
    curves = [archive.details[id_].parts for id_ in best]
    return rivals_from_curves(curves, counts, archive.values[best, 0].tolist())
