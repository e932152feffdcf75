"""`swarm ui`: links to each study and sweep, and MLflow's own pages, served on loopback."""

import argparse
import logging
import os
import re
import socket
from collections import defaultdict
from collections.abc import Iterator, Sequence

from swarm.errors import InputError
from swarm.search.summary import Run
from swarm.tracking import TITLE, Tracking, views
from swarm.tracking.backlog import awaiting_backlog
from swarm.tracking.progress import BEST, log_fronts
from swarm.tracking.searches import bring_up_to_date, is_up_to_date, load_search
from swarm.tracking.store import KIND, Store, TrackedRun, reaching

from .groups import RunGroup, groups_of

_HOST = "127.0.0.1"
_MEMBER = "swarm.in."  # With a group's key, the tag of its runs. MLflow's filters have no "or".
_SCORE = re.compile(r"best_value|front_size|evaluations|failures|test\.\w+")
_MAX_WINNER_COLUMNS = 12
_LOG_SCALE_RATIO = 30  # As in the convergence figure of a report.
_log = logging.getLogger(__name__)


def main(arguments: argparse.Namespace) -> None:
    """Print links to the store's runs, and serve MLflow's UI unless it is a server's already.

    Raises:
        InputError: If there is no store, or the port is taken.
    """
    wanted = arguments.evaluation_runs
    tracking = Tracking(
        arguments.tracking, arguments.experiment, evaluation_runs=wanted or Tracking.evaluation_runs
    )
    store, is_served = Store(tracking, create=False), tracking.address.startswith("http")
    if not is_served:
        _require_free(arguments.port)
    server = tracking.shown.rstrip("/") if is_served else f"http://{_HOST}:{arguments.port}"
    with reaching(tracking), awaiting_backlog():
        _complete(store, wanted)
        studies, searches = store.finished("study"), store.finished("search")
        print("\n".join(_links(store, server, studies, searches)), flush=True)
    if not is_served:
        print("They open in a few seconds. Ctrl-C stops.", flush=True)
        _serve(tracking, arguments.port)


def _require_free(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError):
        raise InputError(f"port {port} is not free; choose another with --port") from None


def _links(
    store: Store, server: str, studies: Sequence[TrackedRun], searches: Sequence[TrackedRun]
) -> Iterator[str]:
    """Save a view of all runs of each kind, and of each group, and yield the lines to print."""
    every_search = _view({KIND: "search"}, searches, [BEST], has_winners=False)
    yield f"Searches:    {server}/{every_search.save(store, 'search')}"
    every_study = _view({KIND: "study"}, studies, [], has_winners=False)
    yield f"Test scores: {server}/{every_study.save(store, 'study')}"
    for group in groups_of(store, studies, searches):
        member = _tag_members(store, group, [*studies, *searches])
        curves = _curves(store, group)
        count = len(group.searches)
        yield f"\n{group.label} ({count} search{'' if count == 1 else 'es'})"
        if len(group.studies) <= 1:
            view = _view(member, [*group.searches, *group.studies], curves)
            yield f"  runs:        {server}/{view.save(store, group.key)}"
            continue
        view = _view(member | {KIND: "search"}, group.searches, curves)
        yield f"  searches:    {server}/{view.save(store, group.key)}"
        view = _view(member | {KIND: "study"}, group.studies, [])
        yield f"  test scores: {server}/{view.save(store, f'{group.key}-scores')}"
    yield "\nA search's page links to the charts of its evaluations."


def _tag_members(store: Store, group: RunGroup, runs: Sequence[TrackedRun]) -> dict[str, str]:
    """Give the group's runs a tag that none of the other `runs` has, and return it."""
    tag, members = _MEMBER + group.key, {r.info.run_id for r in (*group.studies, *group.searches)}
    for run in runs:
        if run.info.run_id in members and tag not in run.data.tags:
            store.client.set_tag(run.info.run_id, tag, "yes")
        elif run.info.run_id not in members and tag in run.data.tags:
            store.client.delete_tag(run.info.run_id, tag)
    return {tag: "yes"}


def _curves(store: Store, group: RunGroup) -> list[str]:
    """The metrics by which to compare the searches. A pool's fronts are first measured together."""
    cases: dict[str, list[TrackedRun]] = defaultdict(list)
    for run in group.searches if group.is_pool else ():
        if "front_size" in run.data.metrics:
            cases[run.data.params["case"]].append(run)

    def load(run: TrackedRun) -> Run:
        return Run(*load_search(store, run))

    return sorted({log_fronts(store, runs, load) for runs in cases.values()}) or [BEST]


def _view(
    tags: dict[str, str],
    runs: Sequence[TrackedRun],
    curves: Sequence[str],
    *,
    has_winners: bool = True,
) -> views.View:
    """A view of these `runs`, with the columns that tell them apart."""
    params = ["algorithm", "seed"]
    params += ["case"] if len({run.data.params.get("case") for run in runs} - {None}) > 1 else []
    winners = {name for run in runs for name in run.data.params if name.startswith("best.")}
    scores = {name for run in runs for name in run.data.metrics if _SCORE.fullmatch(name)}
    has_titles = len({run.data.tags.get(TITLE) for run in runs}) > 1
    return views.View(
        tags=tags,
        columns=[
            *views.columns("params", params),
            *views.columns("tags", [TITLE] if has_titles else []),
            *views.columns("metrics", sorted(scores)),
            *views.columns("params", sorted(winners)[:_MAX_WINNER_COLUMNS] if has_winners else []),
        ],
        charts=[views.line_chart(key, is_log=_spans_decades(runs, key)) for key in curves],
    )


def _spans_decades(runs: Sequence[TrackedRun], metric: str) -> bool:
    """Whether the runs end so far apart that a linear axis would hide the better ones."""
    ends = [run.data.metrics[metric] for run in runs if metric in run.data.metrics]
    return bool(ends) and 0 < _LOG_SCALE_RATIO * min(ends) < max(ends)


def _complete(store: Store, wanted: int) -> None:
    """Write what searches lack: they are of an earlier release, or a server was too slow."""
    lacking = [run for run in store.finished("search") if not is_up_to_date(run, wanted)]
    if lacking:
        _log.info("Adding runs for the evaluations of %d searches", len(lacking))
    for run in lacking:
        bring_up_to_date(store, run)


def _serve(tracking: Tracking, port: int) -> None:
    from mlflow.cli import server

    # Job workers, which only MLflow's GenAI features use, triple the start-up time.
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    options = ["--backend-store-uri", tracking.address, "--host", _HOST, "--port", str(port)]
    options += ["--workers", "1", "--no-serve-artifacts", "--uvicorn-opts", "--log-level warning"]
    try:
        server.main(options)
    except ValueError as error:
        # MLflow passes Ctrl-C on as a signal that Windows lacks. The server has had its own.
        if "Unsupported signal" not in str(error):
            raise
