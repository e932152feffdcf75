"""What a campaign's records add up to: its trials, and the search that proposes the next.

Nothing else is stored. A campaign that is opened again asks and tells as its records say, so it
goes on exactly as if it had never stopped. Trials from before its settings last changed, or from
before its latest checkpoint, are taken as given instead.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from swarm.algorithms.guided import Guided
from swarm.errors import InputError, require
from swarm.search.callbacks import Evaluations
from swarm.search.earlier import Earlier
from swarm.search.journal import Record
from swarm.search.plan import Plan
from swarm.search.trial_records import StoredTrial, TrialCodec
from swarm.search.trial_search import TrialSearch

# Replaying so many proposals of `guided` takes a second or two.
_TRIALS_A_CHECKPOINT = 200


class CampaignState:
    """A campaign's trials and search.

    Args:
        plan: The campaign's settings.
        codec: Reads its records.
        given: The records from before these settings.
        open_ended: The plan's budget is no limit.

    Attributes:
        trials: By number.
        search: It is set up anew when a trial cannot simply be added to it.
        ends: How many times the campaign has been done and then gone on.
        has_ended: The latest record says that it is done.
    """

    def __init__(
        self, plan: Plan, codec: TrialCodec, given: Sequence[Record], *, open_ended: bool
    ) -> None:
        self._plan, self._codec, self._open_ended = plan, codec, open_ended
        self.trials: dict[int, StoredTrial] = {}
        self.ends, self.has_ended = 0, False
        self._waiting: set[int] = set()
        for record in given:
            self._note(record)
        self._take_all_as_given()

    def _take_all_as_given(self) -> None:
        self._given_count, self._is_replayable = len(self.trials), True
        self._set_up_search()

    @property
    def needs_checkpoint(self) -> bool:
        """Whether to set the search up anew before the next trial, so that opening stays quick.

        Only `guided` is slow to replay, and only it learns again all that it knew from the trials.
        A stopping rule would lose its count.
        """
        search, is_due = self.search, len(self.trials) >= self._given_count + _TRIALS_A_CHECKPOINT
        is_guided = isinstance(search.algorithm, Guided)
        return is_due and is_guided and not (search.stopped_by or self._plan.stop)

    def waiting(self) -> list[StoredTrial]:
        """The pending trials."""
        return [self.trials[number] for number in sorted(self._waiting)]

    @property
    def is_done(self) -> bool:
        """Whether there is nothing more to ask for or to tell."""
        return self.search.done and not self._waiting

    def _note(self, record: Record) -> StoredTrial | None:
        is_end = record["record"] == "campaign_end"
        self.ends, self.has_ended = self.ends + (self.has_ended and not is_end), is_end
        if record["record"] != "trial":
            return None
        stored = self.trials[record["number"]] = self._codec.read(record)
        self._waiting -= {record["number"]}
        self._waiting |= {record["number"]} if record["status"] == "pending" else set()
        objectives = len(self._plan.value_names)
        require(
            not stored.outcome or len(stored.outcome.values) == objectives,
            f"the campaign's trials do not have {objectives} values; give it a new name",
        )
        return stored

    def _set_up_search(self) -> None:
        inside = [own for own in self.trials.values() if own.codes is not None]
        outside = [own.trial for own in self.trials.values() if own.codes is None]
        plan = self._plan
        if plan.earlier is None and any(trial.values for trial in outside):
            rows = [
                {f"param_{name}": value for name, value in trial.params.items()}
                | dict(zip(plan.value_names, trial.values, strict=True))
                for trial in outside
                if trial.values
            ]
            with suppress(InputError):  # They may have nothing in common with the new space.
                plan = replace(plan, earlier=Earlier(rows, assume=self._codec.assume))
        search = TrialSearch(plan, open_ended=self._open_ended, trials_before=len(self.trials))
        search.spent += sum(trial.state != "abandoned" for trial in outside)
        if told := [own for own in inside if own.outcome]:
            codes = np.array([own.codes for own in told])
            search.add(codes, [own.outcome for own in told if own.outcome])
        self.search, self._candidates = search, dict[int, int]()
        for own in inside:
            if own.codes is not None and not own.outcome:
                self._candidates[own.trial.number] = search.reserve(own.codes)
                if own.trial.state == "abandoned":
                    search.abandon(self._candidates.pop(own.trial.number))

    def ask(self) -> Record | None:
        """The record of a new trial, which is to be stored and applied next."""
        if (candidate := self.search.ask()) is None:
            return None
        self._candidates[len(self.trials)] = candidate
        return self._codec.record(len(self.trials), self.search.archive.codes[candidate])

    def apply(self, record: Record) -> Evaluations | None:
        """Take in a record. If that adds an evaluation to the search, give it."""
        if record.get("checkpoint"):
            self._take_all_as_given()
        number = record.get("number", -1)
        if record.get("status") == "pending" and number not in self._candidates:
            self._ask_again(record)
        before, stored = self.trials.get(number), self._note(record)
        if not stored:
            return None
        candidate, (_, _, codes, outcome) = self._candidates.get(number), stored
        if codes is None or (before and candidate is None):  # Outside the space, or a correction.
            self._set_up_search()
        elif stored.trial.state == "pending":
            if candidate is None:
                self._candidates[number] = self.search.reserve(codes)
        elif not outcome:
            self.search.abandon(self._candidates.pop(number))
        else:
            search, first = self.search, self.search.evaluations
            if candidate is None:
                batch = search.add(codes[None], [outcome])
            else:
                batch = search.tell(self._candidates.pop(number), codes, outcome)
            return Evaluations(self._plan.domain, batch, first, [0], [outcome].copy)
        return None

    def _ask_again(self, record: Record) -> None:
        """Another release or platform may propose otherwise. The record then has the last word."""
        asked = self.ask() if self._is_replayable else None
        self._is_replayable = asked is not None and asked["params"] == record["params"]
        if asked and not self._is_replayable:
            self.search.abandon(self._candidates.pop(record["number"]))
