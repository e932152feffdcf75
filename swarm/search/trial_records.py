"""A campaign's trials, and their records in the journal."""

import json
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from swarm.arrays import Floats, Params
from swarm.candidates.outcome import Outcome
from swarm.errors import InputError
from swarm.fingerprint import fingerprint, plain
from swarm.parameters import Choice
from swarm.search.journal import Record, outcome_as_record, outcome_of, packed, unpacked
from swarm.space import Space

_STATES = {"ok": "complete", "raced": "pruned"}  # Optuna's words for the history's.


@dataclass(frozen=True)
class Trial:
    """One experiment of a campaign, as it stood when this was handed out.

    Attributes:
        number: Counts from zero, and stays the same across restarts.
        params: The values to try or, once it is told, those that were tried.
        state: pending, complete, pruned, failed or abandoned.
        values: One for each objective, if it is complete.
        reason: Why it failed or was pruned.
    """

    number: int
    params: Params
    state: str = "pending"
    values: tuple[float, ...] | None = None
    reason: str = ""

    @property
    def value(self) -> float | None:
        """The value of the first or only objective, if the trial is complete."""
        return self.values[0] if self.values else None


class StoredTrial(NamedTuple):
    """A trial's latest record, and what it says. `codes` is None if it lies outside the space."""

    record: Record
    trial: Trial
    codes: Floats | None
    outcome: Outcome | None

    def copy_of_trial(self) -> Trial:
        """One for the user, who may take its `params` apart."""
        return replace(self.trial, params=dict(self.trial.params))


class TrialCodec:
    """Writes trials as records, and reads them back into a space that may have changed since.

    Args:
        space: The campaign's space now.
        assume: The values that parameters had before they were part of it.
    """

    def __init__(self, space: Space, assume: Params) -> None:
        self._space, self.assume = space, assume
        self._digest = fingerprint(plain(list(space.parameters.items())))
        for name, value in assume.items():
            space.code(name, value)

    def record(self, number: int, codes: Floats) -> Record:
        """The record of a pending trial at these codes."""
        (params,) = self._space.rows(codes[None])
        point = {"params": plain(params), "space": self._digest, "codes": packed(codes)}
        return {"record": "trial", "number": number, **point, "status": "pending"}

    @staticmethod
    def concluded(record: Record, outcome: Outcome | None) -> Record:
        """The same trial's record with this outcome. Without one, it is abandoned."""
        kept = {key: record[key] for key in ("record", "number", "params", "space", "codes")}
        return kept | (outcome_as_record(outcome) if outcome else {"status": "abandoned"})

    def read(self, record: Record) -> StoredTrial:
        """The trial that a record describes."""
        codes = self._codes(record)
        params = record["params"] if codes is None else self._space.rows(codes[None])[0]
        status: str = record["status"]
        trial = Trial(
            record["number"],
            params,
            _STATES.get(status, status),
            tuple(record["values"]) if status == "ok" else None,
            record.get("reason", ""),
        )
        return StoredTrial(record, trial, codes, outcome_of(record) if "values" in record else None)

    def _codes(self, record: Record) -> Floats | None:
        if record["space"] == self._digest:
            return unpacked(record["codes"])
        params = {name: self._restored(name, value) for name, value in record["params"].items()}
        try:
            return self._space.encode(self.assume | params)
        except InputError:
            return None

    def _restored(self, name: str, stored: Any) -> Any:
        """The journal holds an option that is no plain value as a list or as text."""
        parameter = self._space.parameters.get(name)
        if not isinstance(parameter, Choice):
            return stored
        options = {json.dumps(plain(option)): option for option in parameter.options}
        items = [
            options.get(json.dumps(own), own) for own in (stored if parameter.size else [stored])
        ]
        return items if parameter.size else items[0]
