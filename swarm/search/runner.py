"""Running a search to its end, with its workers, its journal and whoever watches it."""

from collections.abc import Sequence

from swarm.errors import SearchError, require
from swarm.search.callbacks import Callback
from swarm.search.evaluation import Dispatcher, Evaluator
from swarm.search.identity import ObjectiveIdentity
from swarm.search.journal import Journal
from swarm.search.loop import Search
from swarm.search.objectives import Objective
from swarm.search.plan import Plan
from swarm.search.result import Origin, Result
from swarm.search.resuming import JournalledSearch
from swarm.workers import Workers


def run_search(
    objective: Objective,
    plan: Plan,
    *,
    name: str,
    identity: ObjectiveIdentity,
    workers: Workers,
    journal: Journal | None = None,
    callbacks: Sequence[Callback] = (),
) -> list[Result]:
    """Carry out a plan, and return a result for each of its problems.

    Raises:
        SearchError: No evaluation succeeded.
    """
    for callback in callbacks:
        require(isinstance(callback, Callback), f"{callback!r} is not a swarm.Callback")
    with Dispatcher.opened(objective, plan, workers) as dispatcher:
        origin, recall = Origin(name, identity.label), None
        if journal:
            stored = JournalledSearch(journal, plan, name, identity, dispatcher)
            origin, recall, callbacks = stored.origin, stored.recall, [stored, *callbacks]
        search = Search(plan, origin)
        _run(search, Evaluator(search, dispatcher, recall, callbacks), callbacks)
    return search.results()


def _run(search: Search, evaluator: Evaluator, callbacks: Sequence[Callback]) -> None:
    started, error = [], None
    try:
        for callback in callbacks:
            callback.on_start(search)
            started.append(callback)
        while search.batch:
            search.record(evaluator.outcomes_of(search.batch))
            for callback in callbacks:
                callback.on_generation(search)
        if not search.archive.has_any_answer:
            raise SearchError(search.result().summary)
    except BaseException as raised:
        error = raised
        raise
    finally:
        for callback in started:
            callback.on_end(search, error)
