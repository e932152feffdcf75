"""What an objective returns, and the form in which the search keeps it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.candidates.constraints import constraint_amounts, total_violation
from swarm.errors import InputError


@dataclass(frozen=True)
class Score:
    """What an objective returns, or yields at each step, when a number is not enough.

    A vectorised objective gives an array wherever another gives a number.

    Args:
        value: The loss, or one for each objective.
        constraints: Numbers that are each at most zero when the candidate is feasible, and any
            `swarm.Equal`.
        notes: Plain values to keep in the history.
        parts: The losses that the value rests on so far, by the number of their fold or epoch.
            They are what a pruner sees.
    """

    value: Any
    constraints: Any = field(default=(), kw_only=True)
    notes: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    parts: Mapping[int, Any] = field(default_factory=dict, kw_only=True)


class Detail(NamedTuple):
    """The facts that only some evaluations have.

    Attributes:
        status: ok, failed or raced.
        reason: Why it failed or was given up.
        parts: Its loss at each fold or epoch, and NaN where that was not scored.
        notes: What the objective asked to keep.
        end: The codes at which a local search stopped.
        transient: It failed for a reason that may pass, such as a missing file.
        constraints: The amount of each constraint that the objective returned.
    """

    status: str = "ok"
    reason: str = ""
    parts: Sequence[float] = ()
    notes: Mapping[str, Any] = {}
    end: Sequence[float] = ()
    transient: bool = False
    constraints: Sequence[float] = ()


class Outcome(NamedTuple):
    """One evaluation's result: a value for each objective, infinite if it failed."""

    values: Sequence[float]
    violation: float = 0.0
    seconds: float = 0.0
    detail: Detail | None = None


class Outcomes(NamedTuple):
    """The outcomes of a batch as arrays. A failure has infinite values."""

    values: Floats
    violation: Floats
    seconds: Floats
    details: dict[int, Detail]

    @classmethod
    def gather(cls, outcomes: Sequence[Outcome]) -> "Outcomes":
        values, violation, seconds, details = zip(*outcomes, strict=True)
        kept = {row: detail for row, detail in enumerate(details) if detail}
        return cls(np.array(values, dtype=float), np.array(violation), np.array(seconds), kept)

    def split(self) -> list[Outcome]:
        columns = zip(*(array.tolist() for array in self[:3]), strict=True)
        return [Outcome(v, g, s, self.details.get(row)) for row, (v, g, s) in enumerate(columns)]

    def times(self, signs: Floats) -> "Outcomes":
        """Turn values into losses, or back, by a sign an objective. A failure stays infinite."""
        values = np.where(np.isfinite(self.values), self.values * signs, self.values)
        details = {
            row: detail._replace(parts=[signs.item(0) * part for part in detail.parts])
            for row, detail in self.details.items()
        }
        return self._replace(values=values, details=details)


# From the objective, the space, a row of codes for each start and its problem: where each ends.
LocalSearch = Callable[[Any, Any, Floats, Ints], Outcomes]


def failure(
    reason: str, objectives: int, seconds: float = 0.0, *, transient: bool = False
) -> Outcome:
    detail = Detail("failed", reason, transient=transient)
    return Outcome([math.inf] * objectives, 0.0, seconds, detail)


def given_up(detail: Detail, done: int, due: int) -> Detail:
    return detail._replace(status="raced", reason=f"behind after {done} of {due} parts")


def read_one(returned: Any, objectives: int, seconds: float = 0.0) -> Outcome:
    """Interpret what an objective returned for one candidate."""
    if isinstance(returned, float) and objectives == 1 and math.isfinite(returned):
        return Outcome((returned,), 0.0, seconds)
    score = returned if isinstance(returned, Score) else Score(returned)
    if score.value is None:
        return failure("the objective returned None", objectives, seconds)
    values = np.asarray(score.value, dtype=float).ravel().tolist()
    (amounts,) = constraint_amounts(score.constraints, 1)
    violation = float(total_violation(amounts))
    if reason := _unusable(values, violation):
        return failure(reason, objectives, seconds)
    if len(values) != objectives:
        raise InputError(f"the objective returned {len(values)} values, but {objectives=}")
    notes = {name: _plain(note) for name, note in score.notes.items()}
    detail = Detail(notes=notes, constraints=amounts.tolist()) if notes or len(amounts) else None
    return Outcome(values, violation, seconds, detail)


def read_many(returned: Any, count: int, objectives: int, seconds: float) -> Outcomes:
    """Interpret what a vectorised objective returned for `count` candidates.

    Several objectives come as a tuple or list with one array each, or as an array with one row
    a candidate.
    """
    is_score = isinstance(returned, Score)
    value = returned.value if is_score else returned
    values = np.array(value, dtype=float)
    if isinstance(value, tuple | list) and values.shape == (objectives, count):
        values = values.T
    if values.shape[:1] != (count,) or values.size != count * objectives:
        raise InputError(
            f"the objective returned shape {values.shape} for {count} candidates, {objectives=}"
        )
    values = values.reshape(count, objectives)
    violation, details = np.zeros(count), {}
    if is_score:
        amounts = constraint_amounts(returned.constraints, count)
        violation = total_violation(amounts)
        notes = {name: np.asarray(note).tolist() for name, note in returned.notes.items()}
        for row, own in enumerate(amounts.tolist() if notes or amounts.size else ()):
            noted = {name: note[row] for name, note in notes.items()}
            details[row] = Detail(notes=noted, constraints=own)
        stages = np.transpose([returned.parts[stage] for stage in sorted(returned.parts)])
        for row, parts in enumerate(stages.tolist()):
            details[row] = details.get(row, Detail())._replace(parts=parts)
            if math.isnan(parts[-1]):
                details[row] = given_up(details[row], int(np.isfinite(parts).sum()), len(parts))
    if is_score or np.count_nonzero(np.isfinite(values)) < values.size:
        for row in np.flatnonzero(
            ~np.isfinite(values).all(axis=1) | ~np.isfinite(violation)
        ).tolist():
            details[row] = Detail("failed", _unusable(values[row].tolist(), violation[row]))
            values[row], violation[row] = np.inf, 0.0
    return Outcomes(values, violation, np.array(seconds / count).repeat(count), details)


def _plain(note: Any) -> Any:
    return note.tolist() if isinstance(note, np.ndarray | np.generic) else note


def _unusable(values: Sequence[float], violation: float) -> str:
    for value in values:
        if not math.isfinite(value):
            return f"the objective returned {value}"
    return "" if math.isfinite(violation) else f"a constraint returned {violation}"
