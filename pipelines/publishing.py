"""Putting a finished study into MLflow, and whatever of its searches the store lacks."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from swarm.errors import TrackingError
from swarm.fingerprint import fingerprint
from swarm.formats import write_json
from swarm.reporting.findings import DataFindings, StoredFindings, StudyInfo, without_markers
from swarm.search.summary import Run
from swarm.tasks import Folders
from swarm.tracking.bulk import MetricPoint
from swarm.tracking.progress import BEST, log_fronts
from swarm.tracking.searches import SearchRun
from swarm.tracking.store import DATA_FINGERPRINT, IDENTITY, KIND, Store, patiently, safe_keys

from .searching import load_runs
from .study import Study

_log = logging.getLogger(__name__)


def put_on_record(study: Study, folders: Folders, findings: StoredFindings) -> None:
    """Store a finished study and its searches. What the store already holds is left alone.

    Raises:
        TrackingError: If the store refuses, or stays down.
    """
    tracking, runs = study.tracking(), load_runs(folders)
    try:
        patiently(tracking, lambda: _publish(Store(tracking), study, folders, findings, runs))
    except TrackingError as error:
        raise TrackingError(
            f"{error}. The results are safe: the same command records them"
        ) from None


def _publish(
    store: Store, study: Study, folders: Folders, findings: StoredFindings, runs: Sequence[Run]
) -> None:
    for run in runs:
        assert run.summary.identity
        SearchRun(store, run.summary, run.summary.identity).finish(run.summary, run.table)
    _measure_fronts(store, runs)
    searches = [str(run.summary.identity) for run in runs]
    # Runs that differ only in these settings are reported together.
    settings = study.key("algorithm", "baselines", "repeats", "seed")
    pool = fingerprint([settings, runs[0].summary.case_key if runs else None])
    findings |= StudyInfo(title=study.title, searches=searches, pool=pool).stored()
    sent = findings if store.upload == "all" else findings.without_private()
    algorithm = runs[0].summary.algorithm if runs else "untuned"
    metrics = without_markers(sent.values["metrics"])
    identity = fingerprint([study.key(), searches, findings.values["metrics"]])
    data_key = findings.read(DataFindings).data_fingerprint or study.source_key
    run_id = store.start(
        f"{algorithm}, seed {study.seeds[0]}, study of {study.title}",
        identity,
        {"algorithm": algorithm, "best_params": metrics.get("best_params")},
        {KIND: "study", DATA_FINGERPRINT: data_key},
    )
    if not run_id:
        if study.tags and (held := store.holding(identity)):  # It is now a job of this sweep too.
            for name, value in study.tags.items():
                store.client.set_tag(held.info.run_id, name, value)
        return
    numbers = dict(_numbers({k: v for k, v in metrics.items() if not k.endswith("_params")}))
    keys = safe_keys(numbers)
    store.log_metrics(run_id, [MetricPoint(keys[name], numbers[name]) for name in numbers])
    with store.uploading(run_id) as folder:
        sent.save(folder / "findings")
        write_json(folder / "metrics.json", metrics)
    if store.upload == "all":
        store.client.log_artifact(run_id, str(folders.root / "report.html"))
    # Every kind of model counts: trees split at cell values, and encoders list their categories.
    if store.upload != "scores" and folders.model.is_dir():
        store.client.log_artifacts(run_id, str(folders.model), "model")
    store.client.set_terminated(run_id)
    if store.upload == "scores":
        _log.info("Only scores went to the server; tracking.upload=model or all sends more")


def _measure_fronts(store: Store, runs: Sequence[Run]) -> None:
    """Log `best` for the searches with several objectives, as the study's report has it."""
    fronts = {str(run.summary.identity): run for run in runs if len(run.summary.value_names) > 1}
    for case in {run.summary.case for run in fronts.values()}:
        own = (identity for identity, run in fronts.items() if run.summary.case == case)
        held = list(filter(None, map(store.holding, own)))
        if not all(BEST in run.data.metrics for run in held):
            log_fronts(store, held, lambda run: fronts[run.data.tags[IDENTITY]])


def _numbers(metrics: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in metrics.items():
        if isinstance(value, Mapping):
            yield from _numbers(value, f"{prefix}{name}.")
        elif isinstance(value, int | float):
            yield f"{prefix}{name}", float(value)
