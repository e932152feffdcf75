"""The public tables that judge table models: which are held out, their splits, and the loss.

Needs SWARM_DATA. Imports nothing of the project, since the peers run in another environment.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import train_test_split

CACHE = Path(__file__).parent / "cache" / "tables"
TARGET = "target"
CUT_ROWS = 6000
TEST_SHARE = 1 / 3
LARGE_TABLES = 4


@dataclass(frozen=True)
class BenchmarkTable:
    """A table, whole or cut to its first rows, with one fixed split into training and test rows."""

    name: str
    kind: str  # binary, multiclass or regression
    is_cut: bool = True

    @property
    def size(self) -> str:
        return "cut" if self.is_cut else "whole"

    def files(self) -> tuple[Path, Path]:
        """The training file and the test file, written on first use."""
        folder = CACHE / f"{self.name}_{self.size}"
        training, test = folder / "training.csv", folder / "test.csv"
        if not test.exists():
            rows = pd.read_csv(
                _folder() / f"{self.name}.csv.gz", nrows=CUT_ROWS if self.is_cut else None
            )
            classes = None if self.kind == "regression" else rows[TARGET]
            parts = train_test_split(rows, test_size=TEST_SHARE, stratify=classes, random_state=0)
            folder.mkdir(parents=True, exist_ok=True)
            for part, path in zip(parts, (training, test), strict=True):
                part.to_csv(path, index=False)
        return training, test

    def frames(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        training, test = self.files()
        return pd.read_csv(training), pd.read_csv(test)

    def loss(self, truth: pd.Series, predicted: np.ndarray) -> float:
        """1 - AUC, log loss or RMSE. Probabilities come in the order of the sorted classes."""
        if self.kind == "regression":
            return float(metrics.root_mean_squared_error(truth, predicted))
        if self.kind == "binary":
            return float(1 - metrics.roc_auc_score(truth, predicted[:, 1]))
        return float(metrics.log_loss(truth, predicted / predicted.sum(axis=1, keepdims=True)))


def _folder() -> Path:
    return Path(os.environ["SWARM_DATA"]) / "tables"


def _index() -> pd.DataFrame:
    """Every third table is held out, in order of kind and size. No result enters the rule."""
    index = pd.read_csv(_folder() / "index.csv").sort_values(["kind", "rows"], ignore_index=True)
    return index.assign(held_out=index.index % 3 == 2)


def design_tables() -> list[BenchmarkTable]:
    """The tables on which the portfolio is learnt and design choices are made."""
    return [BenchmarkTable(t.name, t.kind) for t in _index().query("~held_out").itertuples()]


def held_out_tables() -> list[BenchmarkTable]:
    """The tables that only judge."""
    return [BenchmarkTable(t.name, t.kind) for t in _index().query("held_out").itertuples()]


def large_tables() -> list[BenchmarkTable]:
    """The held-out tables with the most rows, uncut."""
    largest = _index().query("held_out").nlargest(LARGE_TABLES, "rows")
    return [BenchmarkTable(t.name, t.kind, is_cut=False) for t in largest.itertuples()]
