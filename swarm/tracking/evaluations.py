"""A run for each evaluation of a search, since MLflow's scatter and parallel coordinates draw runs.

They go in an experiment of their own, beside that of the searches. The description of a search's
run links to a view of them.
"""

import logging
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from swarm.arrays import Flags, Floats, Ints
from swarm.candidates import pareto
from swarm.errors import TrackingError
from swarm.search.noise import ESTIMATE
from swarm.search.summary import Run, Summary
from swarm.tracking import views
from swarm.tracking.backlog import BACKLOG
from swarm.tracking.bulk import EndedRun
from swarm.tracking.cells import EvaluationCells
from swarm.tracking.store import DESCRIPTION, KIND, UPLOAD, Store, reaching

SEARCH = "swarm.search"  # On an evaluation's run: the identity of its search.
WRITTEN = "swarm.evaluation_runs"  # On a search's run, once all of these are there: their number.
_ORDER = "swarm.order"
_STATUSES = {"ok": "FINISHED", "failed": "FAILED"}  # Any other was given up, and is KILLED.
_WINNERS_SHARE = 0.2  # Of the runs, how many are kept free for the winner or the front.
_MAX_AXES = 12  # More would not be legible in parallel coordinates.
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_log = logging.getLogger(__name__)


class EvaluationRuns:
    """The runs of one search's evaluations, up to the tracking's `evaluation_runs`.

    They belong to the search's `identity`, so a resumed search keeps those that it has. A server is
    sent them in the background. Trouble with them is a warning, and stops nothing else.

    Args:
        store: The experiment of the search's own run.
        run_id: That run.
        summary: The search, as the store may hold it.
        identity: What the store knows the search by.
        description: What the run's description says so far.
        upload: What the search's run was sent, if that is not what the store is now given.
    """

    def __init__(
        self,
        store: Store,
        run_id: str,
        summary: Summary,
        identity: str,
        description: str = "",
        upload: str | None = None,
    ) -> None:
        self._searches, self._run_id = store, run_id
        self._summary, self._identity, self._description = summary, identity, description
        self._upload = upload or store.upload
        self._limit = store.tracking.evaluation_runs
        self._is_stopped = self._has_link = False
        self._unsent, self._is_complete, self._lock = 0, False, threading.Lock()

    def follow(self, rows: pd.DataFrame, are_gains: Flags) -> None:
        """Write those `rows` of a running search that will be in its sample.

        The index of `rows` numbers them, and `are_gains` flags those that were the best so far.
        """
        expected = self._summary.budget * (self._summary.settings["problems"] or 1)
        share = 1 if expected <= self._limit else (1 - _WINNERS_SHARE) * self._limit / expected
        spread = _spread(rows.index)
        is_sampled = spread < share
        with self._guarded():
            if is_sampled.any() and not self._is_stopped:
                self._write(rows[is_sampled], (spread - are_gains)[is_sampled])

    def finish(self, run: Run) -> None:
        """Write what is still lacking of an ended search: its winners, and an even sample."""
        with self._guarded():
            if self._is_stopped:
                return
            if not (self._limit and len(run.table)):
                self._searches.client.set_tag(self._run_id, WRITTEN, 0)
                return
            order = _spread(run.table.index)
            winners = _winning_rows(run)
            most = max(1, int(_WINNERS_SHARE * self._limit))
            order[winners[np.argsort(order[winners])[:most]]] -= 1
            chosen = np.argsort(order)[: self._limit]
            self._make_room(set(chosen.tolist()))
            self._write(run.table.iloc[chosen], order[chosen])
            self._is_complete = True
            self._count_unsent(0)

    def stop(self) -> None:
        """Write no more, not even what is queued."""
        self._is_stopped = True

    def delete(self) -> None:
        """Stop, and delete the runs that were written."""
        self.stop()
        with self._guarded():
            for run in self._store.runs(search=self._identity) if self._has_link else ():
                self._store.client.delete_run(run.info.run_id)

    @cached_property
    def _store(self) -> Store:
        tracking = self._searches.tracking
        return Store(replace(tracking, experiment=f"{tracking.experiment} evaluations"))

    @cached_property
    def _written(self) -> dict[int, str | None]:
        """The evaluations that have a run, with its id if an earlier process wrote it.

        A run that was cut short, or lacks the notes that the store is now given, is deleted.
        """
        written: dict[int, str | None] = {}
        is_known = views.has_view(self._store, self._identity)
        for run in self._store.runs(search=self._identity) if is_known else ():
            lacks_notes = self._upload == "all" and run.data.tags[UPLOAD] != "all"
            if run.info.status == "RUNNING" or lacks_notes:
                self._store.client.delete_run(run.info.run_id)
            else:
                written[int(run.data.metrics["evaluation"])] = run.info.run_id
        return written

    def _make_room(self, chosen: Collection[int]) -> None:
        """A search that was interrupted has spent its runs on the part that it had by then."""
        excess = len({*self._written, *chosen}) - self._limit
        unwanted = [
            (n, run_id) for n, run_id in self._written.items() if run_id and n not in chosen
        ]
        for number, run_id in unwanted[: max(excess, 0)]:
            self._store.client.delete_run(run_id)
            del self._written[number]

    def _write(self, rows: pd.DataFrame, order: Floats) -> None:
        """Give runs to the `rows` that have none, while there is room. The lowest `order` leads."""
        # This looks for earlier runs, so it comes before the view, which tells that there are any.
        written = self._written
        cells = EvaluationCells.of(self._summary, rows.assign(evaluation=rows.index))
        self._link(_view(self._identity, cells).save(self._store, self._identity))
        tags = {KIND: "evaluation", SEARCH: self._identity, UPLOAD: self._upload}
        runs: list[EndedRun] = []
        for number, place, (params, metrics) in zip(rows.index, order, cells.by_row(), strict=True):
            if number not in written and len(written) < self._limit:
                written[number] = None
                name = f"#{number} of {self._summary.name}"
                status = _STATUSES.get(params["status"], "KILLED")
                own_tags = tags | {_ORDER: f"{place + 1:.6f}"}
                runs.append(EndedRun(name, status, metrics["seconds"], params, metrics, own_tags))
        if self._store.tracking.database:
            self._store.add_runs(runs)
            return
        self._count_unsent(len(runs))
        for run in runs:
            BACKLOG.add(float(run.tags[_ORDER]), partial(self._send, run))

    def _send(self, run: EndedRun) -> None:
        with self._guarded():
            if not self._is_stopped:
                self._store.add_runs([run])
                self._count_unsent(-1)

    def _count_unsent(self, change: int) -> None:
        """Keep count of what is on its way, and tell the search's run when the last has arrived."""
        with self._lock:
            self._unsent += change
            if self._is_complete and not self._unsent:
                self._searches.client.set_tag(self._run_id, WRITTEN, len(self._written))

    def _link(self, view: str) -> None:
        if not self._has_link and view not in self._description:
            text = (
                f"This search's evaluations, up to {self._limit} of them:"
                f" [parallel coordinates and scatter]({views.at_charts(view)}), [table]({view})."
                " MLflow draws the first 100 until you load more. The artifact"
                " `evaluations.parquet` has every one.\n\n"
                "The params `best.*` are the winner's. The metric `best` is the result after each"
                " step, and `value` and `seconds` are each evaluation's own."
            )
            if len(self._summary.value_names) > 1:
                text += " For a front, `best` is the share of the joint hypervolume that it lacks."
            if not self._store.tracking.database:
                text += " If runs are missing, `swarm ui` sends them."
            description = f"{self._description}\n\n{text}".strip()
            self._searches.client.set_tag(self._run_id, DESCRIPTION, description)
        self._has_link = True

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with reaching(self._searches.tracking):
                yield
        except TrackingError as error:
            if not self._is_stopped:
                _log.warning("%s lacks runs for its evaluations: %s", self._summary.name, error)
            self.stop()


def _spread(numbers: pd.Index) -> Floats:
    """A place from 0 to 1 for each evaluation. Those below any level are an even sample.

    Every n-th evaluation would not do: that may always be the same particle.
    """
    return (numbers.to_numpy() * _GOLDEN_RATIO) % 1


def _winning_rows(run: Run) -> Ints:
    """The rows on which the result rests. A batch has too many winners to favour them."""
    settings = run.summary.settings
    if settings["problems"]:
        return np.zeros(0, dtype=np.intp)
    if settings["noisy"]:
        draws = run.table["candidate"][run.table["move"] == ESTIMATE]
        return draws.drop_duplicates().index.to_numpy(np.intp)
    usable = np.flatnonzero(np.isfinite(run.values[:, 0]))
    losses = run.values[usable]
    if losses.shape[1] > 1:
        return usable[pareto.non_dominated(losses)]
    return usable[losses.argmin(axis=0)] if len(usable) else usable


def _view(identity: str, cells: EvaluationCells) -> views.View:
    axes, values = cells.axes[:_MAX_AXES], cells.values
    charts = [views.parallel_chart(axes, ["generation", *values])]
    pairs: list[Sequence[str]] = [values[:2] if len(values) > 1 else ["evaluation", *values]]
    numbers = [axis for axis in axes if axis in cells.metrics]
    pairs += [numbers[:2]] if len(numbers) > 1 else [[axis, values[0]] for axis in numbers]
    charts += [views.scatter_chart(x, y) for x, y in pairs]
    # Failed and raced evaluations have no value, so the first chart leaves them out.
    if (cells.params["status"] != "ok").any():
        charts.append(views.parallel_chart([*axes, "status"], ["particle", "generation"]))
    return views.View(
        tags={SEARCH: identity},
        columns=[
            *views.columns("metrics", cells.metrics.columns),
            *views.columns(
                "params", cells.params.columns.difference(cells.metrics.columns, sort=False)
            ),
        ],
        charts=charts,
        order_by_tag=_ORDER,
    )
