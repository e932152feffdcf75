"""Matching the rows of a table of results to a campaign's trials."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from swarm.arrays import Floats
from swarm.candidates.outcome import Outcome
from swarm.errors import require
from swarm.search.trial_records import StoredTrial
from swarm.space import Space

if TYPE_CHECKING:
    from swarm.search.earlier.tables import EvaluationTable

_MOST_ROUNDING = 0.02  # Of a parameter's range, as when 6.54 minutes are written as 7.
_SAME_VALUE = 1e-6  # A spreadsheet saves a CSV file with the digits that it shows.


class SheetRow(NamedTuple):
    """A result to tell. `number` is that of its trial, if the table names one."""

    number: int | None
    codes: Floats
    outcome: Outcome


def untold_rows(
    table: "EvaluationTable", space: Space, trials: Mapping[int, StoredTrial], *, overwrite: bool
) -> list[SheetRow]:
    """The rows of a table that the campaign does not hold yet.

    Raises:
        InputError: A row does not fit the space, or without `overwrite` contradicts its trial.
    """
    points = table.points_in(space)
    named = _named_trials(table, points, space, trials)
    claimed = {stored.trial.number for stored in named.values()}
    told = Counter(
        rounded(np.append(own.codes, own.trial.values))
        for number, own in trials.items()
        if number not in claimed and own.codes is not None and own.trial.values
    )
    rows = []
    for row, (codes, values) in enumerate(zip(points, table.values, strict=True)):
        outcome, stored = Outcome(values.tolist(), float(table.violation[row])), named.get(row)
        if not stored:
            told[key := rounded(np.append(codes, values))] -= 1
            if told[key] < 0:
                rows.append(SheetRow(None, codes, outcome))
        elif not _agrees(stored, codes, values, space):
            require(
                overwrite or not stored.outcome,
                f"trial {stored.trial.number} has another result than the table gives it; to"
                " correct it, add overwrite=True. For a new trial, leave the row's trial empty",
            )
            rows.append(SheetRow(stored.trial.number, codes, outcome))
    return rows


def _named_trials(
    table: "EvaluationTable", points: Floats, space: Space, trials: Mapping[int, StoredTrial]
) -> dict[int, StoredTrial]:
    """By row, the trial whose number it bears. A second row with that number is a replicate.

    Other tables number their trials too. So the row must have been pending when the table was
    saved, or else lie at the trial's point.
    """
    named, unclaimed = {}, dict(trials)
    for row in np.flatnonzero(np.isin(table.trial_numbers, list(trials))).tolist():
        stored = unclaimed.get(number := int(table.trial_numbers[row]))
        if stored and (table.was_pending[row] or _is_at(stored, points[row], space)):
            named[row] = unclaimed.pop(number)
    return named


def _is_at(stored: StoredTrial, codes: Floats, space: Space) -> bool:
    if stored.codes is None:
        return False
    own, other = space.locate(np.array([stored.codes, codes]))
    return bool(np.allclose(own, other, rtol=0, atol=_MOST_ROUNDING, equal_nan=True))


def _agrees(stored: StoredTrial, codes: Floats, values: Floats, space: Space) -> bool:
    told = stored.trial.values
    if not (told and _is_at(stored, codes, space)):
        return False
    return bool(np.allclose(told, values, rtol=_SAME_VALUE, atol=0))


def rounded(numbers: Floats) -> str:
    """A key that survives a trip through a spreadsheet."""
    return " ".join(f"{number:.9g}" for number in numbers.tolist())
