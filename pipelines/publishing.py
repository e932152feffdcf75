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
from swarm.tracking.searches import SearchRun
from swarm.tracking.store import Store, patiently, safe_keys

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
    searches = [str(run.summary.identity) for run in runs]
    # Runs that differ only in these settings are reported together.
    settings = study.key("algorithm", "baselines", "repeats", "seed")
    pool = fingerprint([settings, runs[0].summary.case_key if runs else None])
    findings |= StudyInfo(title=study.title, searches=searches, pool=pool).stored()
    sent = findings if store.upload == "all" else findings.without_private()
    algorithm = runs[0].summary.algorithm if runs else "untuned"
    metrics = without_markers(sent.values["metrics"])
    run_id = store.start(
        f"{algorithm}, seed {study.seeds[0]}, study of {study.title}",
        "study",
        fingerprint([study.key(), searches, findings.values["metrics"]]),
        {"algorithm": algorithm, "best_params": metrics.get("best_params")},
        findings.read(DataFindings).data_fingerprint or study.source_key,
    )
    if not run_id:
        return
    numbers = dict(_numbers({k: v for k, v in metrics.items() if not k.endswith("_params")}))
    store.log_metrics(run_id, [(key, numbers[name], 0) for name, key in safe_keys(numbers).items()])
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


def _numbers(metrics: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in metrics.items():
        if isinstance(value, Mapping):
            yield from _numbers(value, f"{prefix}{name}.")
        elif isinstance(value, int | float):
            yield f"{prefix}{name}", float(value)
