"""Asking and telling one trial at a time, for experiments that Python does not run."""

import threading
import uuid
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from swarm.algorithms import Algorithm
from swarm.arrays import Floats, Params
from swarm.candidates.outcome import Detail, Outcome, Score
from swarm.errors import InputError, SearchError, require
from swarm.fingerprint import fingerprint, plain
from swarm.optimize import Location
from swarm.optimize.observers import Observers
from swarm.parameters import Parameter
from swarm.search.base import BaseSearch
from swarm.search.callbacks import Callback, Evaluations
from swarm.search.campaign_sheet import SheetRow, rounded, untold_rows
from swarm.search.campaign_state import CampaignState
from swarm.search.earlier import Earlier
from swarm.search.failures import outcome_told
from swarm.search.history import column_for
from swarm.search.journal import Journal, Record
from swarm.search.learning_curves import LearningCurve, rivals_in_archive
from swarm.search.plan import Plan
from swarm.search.result import Origin, Result
from swarm.search.trial_records import StoredTrial, Trial, TrialCodec
from swarm.search.trial_search import FIRST_HORIZON
from swarm.search.warm import start_points
from swarm.tracking import Tracking

if TYPE_CHECKING:
    import pandas as pd

_LOCK_PATIENCE = 120  # Seconds. Another process holds the journal for one call at a time.
_FROM_CURVE: Any = object()


class Campaign:
    """A search whose trials you run yourself: ask for them singly, and tell results in any order.

    >>> import swarm
    >>> campaign = swarm.Campaign({"heat": swarm.Int(20, 90)}, direction="maximize", budget=16)
    >>> while trials := campaign.ask_many(2):
    ...     for trial in reversed(trials):
    ...         _ = campaign.tell(trial, 100 - (trial.params["heat"] - 63) ** 2)
    >>> campaign.result().best_params
    {'heat': 63}

    Args:
        space: A parameter for each name. It may change when the journal is reopened, as may every
            other setting, and the trials are kept.
        algorithm: As in `swarm.minimize`. So are `seed`, `direction`, `tracking` and `callbacks`.
        budget: The most trials, counting all but abandoned ones. By default there is no limit.
        journal: A file that keeps every trial. Several processes may share it.
        name: With `key`, it tells this campaign from others in the journal.
        key: Any value that stands for the objective. With another, the campaign starts afresh.
        assume: The values that parameters had in the trials from before they were added. Without
            them, those trials guide the search but are not part of its result.
        settings: Further arguments of `swarm.minimize`: `objectives`, `constraints`, `penalty`,
            `repair`, `start`, `earlier`, `stop`, `cost`, `curve` and `race`.

    Raises:
        InputError: An argument or the journal cannot be used.
    """

    def __init__(
        self,
        space: Mapping[str, Parameter],
        *,
        algorithm: str | Algorithm = "auto",
        budget: int | None = None,
        seed: int = 0,
        direction: str | Sequence[str] = "minimize",
        journal: Location | None = None,
        tracking: Location | bool | Tracking | None = None,
        name: str = "campaign",
        key: Any = None,
        assume: Mapping[str, Any] | None = None,
        callbacks: Sequence[Callback] = (),
        **settings: Any,
    ) -> None:
        settings["start"] = start_points(settings.get("start", ()), space)
        horizon = FIRST_HORIZON if budget is None else budget
        self._plan = Plan(
            space, algorithm=algorithm, budget=horizon, seed=seed, direction=direction, **settings
        )
        self._name, self._key = name, fingerprint([name, key])
        self._codec = TrialCodec(self._plan.domain, dict(assume or {}))
        self._journal = Journal(journal, _LOCK_PATIENCE) if journal else None
        self._records = self._journal.campaigns[self._key] if self._journal else []
        self._curves: dict[int, LearningCurve] = {}
        self._news: list[Evaluations] = []
        self._lock = threading.RLock()
        self._observers = Observers(tracking, callbacks)
        weakref.finalize(self, self._observers.end)
        described = plain(self._plan.settings() | {"budget": budget, "assume": self._codec.assume})
        self._opening = {"record": "campaign", "name": name, "settings": described}
        with self._journal or nullcontext():
            self._id = self._journal.id if self._journal else uuid.uuid4().hex
            openings = [at for at, own in enumerate(self._records) if own["record"] == "campaign"]
            is_same = bool(openings) and self._records[openings[-1]]["settings"] == described
            self._applied = openings[-1] if is_same else len(self._records)
            given = self._records[: self._applied]
            self._state = CampaignState(self._plan, self._codec, given, open_ended=budget is None)
            if not is_same:
                self._store(self._opening)
            self._catch_up()
        self._news.clear()
        self._notify()

    def ask(self) -> Trial:
        """A new trial, at a point that has never been asked for.

        Raises:
            SearchError: The budget is spent, no new point is left, or a stopping rule is met.
        """
        if trials := self.ask_many(1):
            return trials[0]
        waiting = ", ".join(str(trial.number) for trial in self.pending)
        raise SearchError(
            f"there is no further trial (stopped by: {self._state.search.stopped_by})"
            + (f"; these await their results: {waiting}" if waiting else "")
        )

    def ask_many(self, count: int) -> list[Trial]:
        """Up to `count` new trials, which keep their distance from each other and pending ones."""
        require(isinstance(count, Integral) and count >= 0, f"cannot ask for {count!r} trials")
        trials: list[Trial] = []
        with self._held():
            if self._state.needs_checkpoint:
                self._store(self._opening | {"checkpoint": True})
                self._catch_up()
            while len(trials) < count and (record := self._state.ask()):
                trials.append(self._commit(record))
        return trials

    def tell(
        self,
        trial: Trial | int | Params,
        result: Any = _FROM_CURVE,
        *,
        params: Params | None = None,
        overwrite: bool = False,
    ) -> Trial:
        """Record a trial's result, and return the trial as it now stands.

        Args:
            trial: A trial or its number; or the values of a point, which need never have been
                asked for. A point that is told more than once has the mean of its results.
            result: What an objective would return. None, NaN or an exception makes the trial
                a failed one. Leave it out after `report`.
            params: The values that were really used, where they differ from those asked for.
            overwrite: Correct a result that has been told. The journal keeps both.

        Raises:
            InputError: There is no such trial, it has a result, or an argument does not fit.
        """
        with self._held():
            if isinstance(trial, Mapping):
                record = self._record_at(self._plan.domain.encode({**trial, **(params or {})}))
            else:
                record, known, _, outcome = self._stored(trial)
                require(
                    overwrite or not outcome,
                    f"trial {known.number} has a result; to correct it, add overwrite=True",
                )
                if params:
                    codes = self._plan.domain.encode(known.params | params)
                    record = self._codec.record(known.number, codes)
            return self._conclude(record, result)

    def report(self, trial: Trial | int, value: float | Score) -> bool:
        """Add an epoch's value to a pending trial, and return whether to stop training it.

        Either way, end with `tell(trial)`. It needs the setting `curve`, and `race` to prune.
        """
        plan = self._plan
        if plan.curve is None:
            raise InputError('to report epochs, give the campaign curve="last" or curve="best"')
        with self._lock:
            number = self._pending(trial).trial.number
            if number not in self._curves:
                rivals = rivals_in_archive(self.search.archive, 0, plan.curve)
                sign = plan.signs.item(0)
                self._curves[number] = LearningCurve(plan.curve, plan.pruner, rivals, sign=sign)
            return self._curves[number].report(value)

    def abandon(self, trial: Trial | int) -> None:
        """Stop waiting for a pending trial. It costs no budget, and teaches the search nothing."""
        with self._held():
            self._commit(self._codec.concluded(self._pending(trial).record, None))

    def add(self, source: Any, *, overwrite: bool = False) -> list[Trial]:
        """Tell every result in a table, and return the trials that it adds or concludes.

        Rows without a value, and those that have been told already, are passed over. In a table
        from `trials_dataframe`, each row stays its trial's, also if its values were changed.

        Args:
            source: Evaluations of this very objective, in any form that `earlier` takes.
            overwrite: Let such a row correct the result of its trial.

        Raises:
            InputError: It cannot be read, or a row does not fit the space or contradicts its
                trial. Nothing is then told.
        """
        space = self._plan.domain
        table = Earlier.of(source).table(space, self._plan.value_names)
        with self._held():
            rows = untold_rows(table, space, self._state.trials, overwrite=overwrite)
            return [self._conclude(self._record_of(row), row.outcome) for row in rows]

    @property
    def trials(self) -> list[Trial]:
        """Every trial, by number."""
        with self._held():
            return [stored.copy_of_trial() for stored in self._state.trials.values()]

    @property
    def pending(self) -> list[Trial]:
        """The trials that await their results, also from before a restart."""
        with self._held():
            return [stored.copy_of_trial() for stored in self._state.waiting()]

    @property
    def done(self) -> bool:
        """Whether there is nothing more to ask for or to tell."""
        with self._held():
            return self._state.is_done

    @property
    def search(self) -> BaseSearch:
        """The search behind the campaign, as callbacks see it."""
        return self._state.search

    def result(self) -> Result:
        """The result so far. It leaves out trials that lie outside the space as it now is."""
        with self._held():
            return self.search.result()

    def trials_dataframe(self) -> "pd.DataFrame":
        """Return a row for every trial. Fill in the pending values, and pass the table to `add`."""
        import pandas as pd

        plan, rows = self._plan, []
        for trial in self.trials:
            params = {column_for(name, plan): value for name, value in trial.params.items()}
            values = zip(plan.value_names, trial.values or [np.nan] * len(plan.signs), strict=True)
            rows.append(params | dict(values) | {"status": trial.state, "reason": trial.reason})
        return pd.DataFrame(rows).rename_axis("trial")

    def close(self) -> None:
        """Complete the MLflow run. It also happens when the campaign is done, or Python ends."""
        self._observers.end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._observers.end(error)

    def _stored(self, trial: Trial | int) -> StoredTrial:
        number = trial.number if isinstance(trial, Trial) else trial
        require(number in self._state.trials, f"there is no trial {number!r}")
        return self._state.trials[number]

    def _pending(self, trial: Trial | int) -> StoredTrial:
        stored = self._stored(trial)
        number, state = stored.trial.number, stored.trial.state
        require(state == "pending", f"trial {number} is not pending, but {state}")
        return stored

    def _record_at(self, codes: Floats) -> Record:
        """That of the pending trial at these codes, or else of a new one."""
        for stored in self._state.waiting():
            if stored.codes is not None and rounded(stored.codes) == rounded(codes):
                return stored.record
        return self._codec.record(len(self._state.trials), codes)

    def _record_of(self, row: SheetRow) -> Record:
        if row.number is None:
            return self._record_at(row.codes)
        return self._codec.record(row.number, row.codes)

    def _conclude(self, record: Record, result: Any) -> Trial:
        number = record["number"]
        curve = self._curves.get(number)
        require(curve or result is not _FROM_CURVE, f"tell needs the result of trial {number}")
        try:
            if curve and not isinstance(result, Exception | Outcome):
                outcome = curve.outcome(None if result is _FROM_CURVE else result)
            else:
                outcome = outcome_told(result, len(self._plan.value_names))
        except (TypeError, ValueError) as error:
            raise InputError(f"{result!r} is no result for trial {number}: {error}") from None
        self._curves.pop(number, None)
        detail = outcome.detail or Detail()
        outcome = outcome._replace(detail=detail._replace(notes={**detail.notes, "trial": number}))
        return self._commit(self._codec.concluded(record, outcome))

    @contextmanager
    def _held(self) -> Iterator[None]:
        """Hold the journal, having taken in what other processes have added to it."""
        with self._lock:
            with self._journal or nullcontext():
                self._catch_up()
                yield
                if self._state.is_done and not self._state.has_ended:
                    self._store({"record": "campaign_end"})
                    self._catch_up()
            self._notify()

    def _store(self, record: Record) -> None:
        record = record | {"campaign": self._key}
        (self._journal.add if self._journal else self._records.append)(record)

    def _commit(self, record: Record) -> Trial:
        self._store(record)
        self._catch_up()
        return self._state.trials[record["number"]].copy_of_trial()

    def _catch_up(self) -> None:
        while self._applied < len(self._records):
            self._applied += 1
            if evaluations := self._state.apply(self._records[self._applied - 1]):
                self._news.append(evaluations)

    def _notify(self) -> None:
        # A campaign is one MLflow run, and a further one each time that it goes on after its end.
        run = fingerprint([self._id, self._key, self._state.ends])
        self.search.origin = Origin(self._name, self._key, run)
        news, self._news = self._news, []
        self._observers.update(self.search, news, is_done=self._state.is_done)
