"""task=table and task=boosting against the untuned boosters, on sensor logs. Needs SWARM_DATA.

Whole files or blocks of rows are held out, so the test rows come from other conditions than the
training rows. The score is test macro-F1, under five values of `data.seed`. Results are kept in
reports/benchmarks/tables_logs.csv; delete rows there to measure them again.
"""

import contextlib
import itertools
import tempfile
from pathlib import Path

import pandas as pd

from swarm.pipelines import stages
from swarm.pipelines.composing import Request
from swarm.pipelines.study import Study
from swarm.tasks import Folders
from swarm.tasks._supervised.findings import SupervisedResult

from .measure import SEEDS

RESULTS = Path("reports/benchmarks/tables_logs.csv").resolve()
LOGS = ["frost", "room_occupancy", "skab"]
BASELINES = {"table": "[]", "boosting": "[lightgbm,xgboost]"}


def finalists(*settings: str) -> pd.DataFrame:
    """The final model of a bare search and its baselines, with no report."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        study = Study(Request.typed([*settings, "repeats=1", "workers=1"]).settings())
        folders = Folders(Path(folder))
        names = ["prepare", "select", "search", "evaluate"]
        stages.run(study, folders, names, folders.root / "journal.jsonl")
        return SupervisedResult.load(folders.results).finalists


def main() -> None:
    results = pd.read_csv(RESULTS) if RESULTS.exists() else pd.DataFrame(columns=["run"])
    for seed, data, task in itertools.product(SEEDS, LOGS, BASELINES):
        if (run := f"{task} {data} {seed}") not in set(results["run"]):
            settings = [f"task={task}", f"data={data}", f"data.seed={seed}"]
            # The data's own config would also search at counts that are not handed over.
            settings += ["data.feature_counts=auto", f"baselines={BASELINES[task]}"]
            own = finalists(*settings)[["model", "macro_f1"]].assign(run=run, data=data)
            own.loc[0, "model"] = f"task={task}"
            results = pd.concat([results, own[own["model"].str.match("task=|default")]])
            results.to_csv(RESULTS, index=False, float_format="%.4f")
    print(results.pivot_table("macro_f1", "data", "model").round(3).to_string())


if __name__ == "__main__":
    main()
