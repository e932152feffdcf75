"""What the search for units, copies and dates does to the split of real tables.

`python -m benchmarks.splits`, with SWARM_DATA set. Each table is split by default and with
`data.split=blocks`, which searches for nothing. Where the two differ, an untuned LightGBM is scored
on both, over all test rows and over those that equal no training row.
"""

import os
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

from swarm.data.preparation import prepare
from swarm.data.settings import DataSettings

BUSINESS_TARGETS = {"births": "births", "card_default": "default", "lending_club": "Class"}


def row_keys(rows):
    table = pd.DataFrame(rows.features).assign(label=rows.labels)
    return pd.util.hash_pandas_object(table, index=False)


def losses(dataset):
    """Log loss or RMSE on all the test rows, and on those that equal no training row."""
    rows, test, classes = dataset.training.rows, dataset.test, dataset.training.target.classes
    learner = lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor
    model = learner(n_estimators=60, n_jobs=1, verbose=-1).fit(rows.features, rows.labels)
    is_new = ~row_keys(test).isin(row_keys(rows)).to_numpy()
    if classes:
        chances = model.predict_proba(test.features)[np.arange(len(test)), test.labels.astype(int)]
        return -np.log(chances).mean(), -np.log(chances[is_new]).mean()
    errors = (model.predict(test.features) - test.labels) ** 2
    return np.sqrt(errors.mean()), np.sqrt(errors[is_new].mean())


def compare(path):
    """A table row, or None if the default changes nothing and warns of nothing."""
    name = path.name.split(".")[0]
    settings = {"path": str(path), "target": BUSINESS_TARGETS.get(name, "target")}
    settings["kind"] = "numbers" if name == "wine_quality" else "auto"
    default, log = prepare(DataSettings(**settings))
    blocks, _ = prepare(DataSettings(**settings, split="blocks"))
    if row_keys(default.test).equals(row_keys(blocks.test)) and not log.warnings:
        return None
    copies = [note.split(": ")[1].rstrip(".") for note in log.notes if note.startswith("Copies")]
    cause = f"copies, {copies[0]}" if copies else default.group_unit
    scores = [f"{loss:.4g}" for loss in (*losses(blocks), losses(default)[0])]
    return [name, " ".join([cause, *log.warnings]), *scores]


if __name__ == "__main__":
    root = Path(os.environ["SWARM_DATA"])
    paths = sorted([*root.glob("tables/*.gz"), *root.glob("business/*.gz")])
    print("| Table | Found | Blocks | Blocks, unseen rows | Default |\n" + "| --- " * 5 + "|")
    unchanged = 0
    for row in map(compare, paths):
        unchanged += row is None
        if row:
            print(f"| {' | '.join(row)} |", flush=True)
    print(f"\n{unchanged} of {len(paths)} tables have the same test rows, and no warning.")
