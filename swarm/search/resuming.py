"""A search's part of the journal: finding it, replaying it, and adding to it."""

import logging
from collections import Counter

from swarm.candidates.archive import Batch
from swarm.candidates.outcome import Outcome
from swarm.errors import SearchError
from swarm.fingerprint import fingerprint, plain
from swarm.search.base import BaseSearch
from swarm.search.callbacks import Callback, Evaluations
from swarm.search.evaluation import Dispatcher
from swarm.search.identity import ObjectiveIdentity
from swarm.search.journal import Journal, outcome_as_record, outcome_of, packed, unpacked
from swarm.search.plan import Plan
from swarm.search.rescoring import current_version
from swarm.search.result import Origin

_log = logging.getLogger(__name__)


class JournalledSearch(Callback):
    """A search in a journal: one that is carried on, or a new one.

    It answers for the objective where it can, and records each evaluation that is new.
    """

    def __init__(
        self,
        journal: Journal,
        plan: Plan,
        name: str,
        identity: ObjectiveIdentity,
        dispatcher: Dispatcher,
    ) -> None:
        self._journal, self._plan = journal, plan
        objective, label = identity.key, identity.label
        if not identity.is_vouched_for:
            objective, version = current_version(journal, plan, name, identity, dispatcher)
            label = fingerprint([label, version]) if version else label
        self._key = self._found_or_added(objective, name)
        earlier = [budget for budget in self._budgets(self._key) if budget < plan.budget]
        known_results = len(journal.results[self._key, plan.budget])
        self.origin = Origin(name, label, self._identity(max(known_results - 1, 0)), earlier)
        self._stored = {
            (record["problem"], unpacked(record["codes"]).tobytes(), record["repeat"]): record
            for record in journal.evaluations[self._key]
        }
        self._times_asked: Counter[tuple[int, bytes]] = Counter()
        self._repeat_of: dict[int, int] = {}
        self._replayed = 0
        # A process that dies leaves this file. Nothing tells whether the objective crashed it.
        self._running = journal.path.with_name(f".{journal.path.name}.{self._key}.running")
        if self._running.exists():
            dispatcher.stream.isolate_next_call()

    def _budgets(self, key: str) -> list[int]:
        return [record["budget"] for record in self._journal.searches if record["search"] == key]

    def _found_or_added(self, objective: str, name: str) -> str:
        """The key of this search, or else of the one with the largest smaller budget."""
        journal, budget, settings = self._journal, self._plan.budget, self._plan.settings()
        del settings["budget"]
        # The journal's format leaves these out of a search's key unless they are set.
        unset = [name for name in ("in_flight", "timeout", "curve") if settings[name] is None]
        family = fingerprint([objective, {k: v for k, v in settings.items() if k not in unset}])
        kin = [record for record in journal.searches if record["search"].startswith(family)]
        if same := [record["search"] for record in kin if record["budget"] == budget]:
            return same[0]
        latest = {record["search"]: record["budget"] for record in kin}
        smaller = [(theirs, key) for key, theirs in latest.items() if theirs < budget]
        key = max(smaller)[1] if smaller else f"{family}-{budget}"
        if not kin and any(record["name"] == name for record in journal.searches):
            _log.warning(
                "%s: the objective or the settings are not those in %s; starting afresh",
                name,
                journal.path,
            )
        about = {"name": name, "budget": int(budget), "objective": objective}
        journal.add({"record": "search", "search": key, **about, "settings": plain(settings)})
        return key

    def _identity(self, result: int) -> str:
        """A search may end otherwise when failures are tried again, and is then another run."""
        return fingerprint([self._journal.id, self._key, self._plan.budget, result])

    def recall(self, batch: Batch, first: int) -> list[Outcome | None]:
        """The stored outcome of each row, where there is one."""
        outcomes = []
        for row, problem in enumerate(batch.problem.tolist()):
            candidate = (problem, batch.codes[row].tobytes())
            repeat = self._times_asked[candidate]
            self._times_asked[candidate] += 1
            record = self._stored.pop((*candidate, repeat), None)
            outcomes.append(outcome_of(record) if record else None)
            if repeat and not record:
                self._repeat_of[first + row] = repeat
        return outcomes

    def on_start(self, search: BaseSearch) -> None:
        self._running.touch()

    def on_evaluations(self, search: BaseSearch, evaluations: Evaluations) -> None:
        if evaluations.replayed:
            self._replayed += len(evaluations)
            return
        batch, first = evaluations.batch, evaluations.first
        records = []
        for row, outcome in zip(evaluations.rows, evaluations.outcomes(), strict=True):
            record = {
                "record": "evaluation",
                "search": self._key,
                "number": first + row,
                "problem": batch.problem.item(row),
                "generation": batch.generation,
                "particle": batch.particle.item(row),
                "repeat": self._repeat_of.pop(first + row, 0),
                "codes": packed(batch.codes[row]),
            }
            records.append(record | outcome_as_record(outcome))
        self._journal.write(records)

    def on_end(self, search: BaseSearch, error: BaseException | None) -> None:
        self._running.unlink(missing_ok=True)
        # A false start counts as finished, so that a rerun tries its failed points again.
        is_false_start = isinstance(error, SearchError) and not search.archive.has_any_answer
        if not (search.done or is_false_start):
            return
        archive, budget = search.archive, int(self._plan.budget)
        scored = archive.codes, archive.values, archive.violation
        result = fingerprint([array[: archive.count] for array in scored])
        finished = {"record": "finished", "search": self._key, "budget": budget, "result": result}
        has_failures = any(detail.status == "failed" for detail in archive.details.values())
        if has_failures or result not in self._journal.results[self._key, budget]:
            self._journal.add_on_closing(finished)
        identity = self._identity(self._journal.note_result(finished))
        search.origin = search.origin._replace(identity=identity, replayed=self._replayed)
