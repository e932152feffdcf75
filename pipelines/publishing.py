"""Putting a finished study into MLflow, and whatever of its searches the store lacks."""

from collections.abc import Iterator, Mapping
from typing import Any

from swarm.findings import Findings
from swarm.fingerprint import fingerprint
from swarm.tasks import Folders
from swarm.tracking.searches import SearchRun
from swarm.tracking.store import Store, safe_keys

from .searching import load_runs
from .stages import all_findings
from .study import Study


def publish(study: Study, folders: Folders) -> None:
    """Safe to repeat: what the store already holds is left alone."""
    store, runs = Store(study.tracking()), load_runs(folders)
    for run in runs:
        SearchRun(store, run.summary).finish(run.summary, run.table)
    searches = [run.summary.identity for run in runs]
    # Runs that differ only in these settings are reported together.
    pool = study.key("algorithm", "baselines", "repeats", "seed")
    findings = all_findings(study, folders) | Findings({"searches": searches, "pool": pool})
    algorithm, metrics = runs[0].summary.algorithm if runs else "untuned", findings.facts["metrics"]
    run_id = store.start(
        f"study: {study.title}, {algorithm}, seed {study.seeds[0]}",
        "study",
        fingerprint([study.key(), searches, metrics]),
        {"algorithm": algorithm, "best_params": metrics.get("best_params")},
        findings.facts.get("data_fingerprint", study.source_key),
    )
    if not run_id:
        return
    numbers = dict(_numbers({k: v for k, v in metrics.items() if not k.endswith("_params")}))
    store.log_metrics(run_id, [(key, numbers[name], 0) for name, key in safe_keys(numbers).items()])
    with store.uploading(run_id) as folder:
        findings.save(folder / "findings")
    for name in "metrics.json", "report.html":
        store.client.log_artifact(run_id, str(folders.root / name))
    if folders.model.is_dir():
        store.client.log_artifacts(run_id, str(folders.model), "model")
    store.client.set_terminated(run_id)


def _numbers(metrics: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in metrics.items():
        if isinstance(value, Mapping):
            yield from _numbers(value, f"{prefix}{name}.")
        elif isinstance(value, int | float):
            yield f"{prefix}{name}", float(value)
