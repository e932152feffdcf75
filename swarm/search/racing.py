"""Giving a candidate up once its parts so far show that it will not be the best."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swarm.arrays import Array, Floats, Params
from swarm.candidates.archive import Archive
from swarm.candidates.outcome import Score
from swarm.space import Space

_USUAL_DEVIATIONS = 0.25
_FEWEST_FINISHERS, _MOST_FINISHERS = 3, 6


class Field(NamedTuple):
    """The best finishers, best first: their values, and a row of parts for each."""

    values: Floats
    parts: Floats
    deviations: float

    def verdict(self, parts: Floats) -> float | None:
        """The value that these parts point to, if it is too poor to go on.

        They are compared with the same parts of the best, so a hard fold stops nobody. They may
        trail by `deviations` of how well those parts foretold the finishers' values.
        """
        (known,) = np.nonzero(~np.isnan(parts[: self.parts.shape[1]]))
        if not len(known):
            return None
        theirs = self.parts[:, known].mean(axis=1)
        lag = parts[known].mean() - theirs[0]
        is_behind = lag > self.deviations * np.std(self.values - theirs, ddof=1)
        return float(self.values[0] + lag) if is_behind else None


class Past(NamedTuple):
    """The candidates that a search has scored, oldest first, and the field to race against."""

    params: Sequence[Params] = ()
    notes: Sequence[Mapping[str, Any]] = ()
    field: Field | None = None


class Heat(ABC):
    """A vectorised objective that trains a generation together, in the light of the search so far.

    Its score may have a row of `parts` for each stage. Where the last is NaN, the candidate was
    given up, and its value is an estimate. Since that depends on its company, a generation is
    always run whole.
    """

    @abstractmethod
    def __call__(self, params: Mapping[str, Array], past: Past) -> Score: ...


def past_of(archive: Archive, space: Space, race: bool | float) -> Past:
    ids = [id_ for id_, detail in archive.details.items() if detail.status != "failed"]
    notes = [archive.details[id_].notes for id_ in ids]
    return Past(
        space.rows(archive.codes[ids]), notes, fields(archive, 1, race)[0] if race else None
    )


def fields(archive: Archive, problems: int, race: bool | float) -> list[Field | None]:
    """For each problem, what a candidate is raced against; None until there are three finishers."""
    staged = np.array([id_ for id_, detail in archive.details.items() if detail.parts], np.int64)
    finishers = archive.best_first(archive.complete(staged))
    finishers = finishers[archive.violation[finishers] == 0]
    found: list[Field | None] = []
    for problem in range(problems):
        own = finishers[archive.problem[finishers] == problem].tolist()
        own = [
            id_
            for id_ in own
            if len(archive.details[id_].parts) == len(archive.details[own[0]].parts)
        ]
        best = own[: min(max(len(own) // 2, _FEWEST_FINISHERS), _MOST_FINISHERS)]
        parts = np.array([archive.details[id_].parts for id_ in best], dtype=float)
        field = Field(archive.values[best, 0], parts, _USUAL_DEVIATIONS if race is True else race)
        found.append(field if len(best) >= _FEWEST_FINISHERS else None)
    return found
