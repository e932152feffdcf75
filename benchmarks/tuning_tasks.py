"""Boosters to tune on public tables. Every tool gets the same rows, folds and space."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

SPACE = {
    "n_estimators": (10, 400, False),
    "learning_rate": (0.02, 0.5, True),
    "max_depth": (2, 10, False),
    "min_child_weight": (0.1, 30.0, True),
    "subsample": (0.5, 1.0, False),
    "colsample_bytree": (0.3, 1.0, False),
    "reg_lambda": (0.1, 30.0, True),
}
TRAINING_ROWS = 1200
TEST_ROWS = 3000
FOLDS = 3
BINS = 64  # With so few rows, the usual 256 would only make every fit slower.
# The tables of numbers or two classes, with 1,400 rows or more and at most 25 features. The first
# served to design the search, and the others only to measure it.
DESIGN = [
    *("airfoil", "california_housing", "coupon", "credit_card_default"),
    *("health_insurance_hours", "king_county", "protein_casp", "wine_quality"),
]
HELD_OUT = [
    *("adult", "bank_marketing", "bike_sharing", "cps88_wages", "cpu_act", "diamonds", "fiat500"),
    *("heloc", "kc1", "magic", "power_plant", "seismic_bumps", "space_ga"),
]


@dataclass(frozen=True)
class TuningTask:
    name: str
    library: str
    held_out: bool
    rows: int = TRAINING_ROWS

    def __str__(self) -> str:
        return f"{self.name} {self.library} {self.rows}"

    @cached_property
    def _frame(self) -> pd.DataFrame:
        return pd.read_csv(self._folder / f"{self.name}.csv.gz", nrows=self.rows + TEST_ROWS)

    @property
    def _folder(self) -> Path:
        return Path(os.environ["SWARM_DATA"], "tables")

    @cached_property
    def metric(self) -> str:
        kinds = pd.read_csv(self._folder / "index.csv", index_col="name")["kind"]
        return "rmse" if kinds[self.name] == "regression" else "log_loss"

    @cached_property
    def arrays(self) -> list[np.ndarray]:
        """Training features and labels, then those of the test rows. Text becomes its code."""
        frame = self._frame.copy()
        for name in frame.select_dtypes(exclude="number"):
            frame[name] = pd.factorize(frame[name], sort=True)[0]
        y = frame.pop("target").to_numpy()
        y = y if self.metric == "rmse" else np.unique(y, return_inverse=True)[1]
        x, cut = frame.to_numpy(float), self.rows
        return [x[:cut], y[:cut], x[cut:], y[cut:]]

    @cached_property
    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The tables come shuffled."""
        fold = np.arange(self.rows) % FOLDS
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(FOLDS)]

    @property
    def scoring(self) -> str:
        return {"rmse": "neg_root_mean_squared_error", "log_loss": "neg_log_loss"}[self.metric]

    def estimator(self, **params):
        kind = "Regressor" if self.metric == "rmse" else "Classifier"
        if self.library == "xgboost":
            import xgboost

            return getattr(xgboost, f"XGB{kind}")(n_jobs=1, max_bin=BINS, **params)
        import lightgbm

        fixed = {"n_jobs": 1, "verbose": -1, "subsample_freq": 1, "num_leaves": 256}
        fixed["max_bin"] = BINS
        return getattr(lightgbm, f"LGBM{kind}")(**fixed | params)

    def loss(self, params) -> float:
        """The mean over the folds."""
        x, y, *_ = self.arrays
        return np.mean([self._loss(params, x[f], y[f], x[h], y[h]) for f, h in self.splits])

    def test_loss(self, params) -> float:
        return self._loss(params, *self.arrays)

    def _loss(self, params, x, y, held_x, held_y) -> float:
        from sklearn.metrics import get_scorer

        return -get_scorer(self.scoring)(self.estimator(**params).fit(x, y), held_x, held_y)


TASKS = {
    name: TuningTask(name, ("lightgbm", "xgboost")[place % 2], held_out=name in HELD_OUT)
    for place, name in enumerate(DESIGN + HELD_OUT)
}
# Here the deepest trees, which cost the most, are the best.
DEEP = TuningTask("protein_casp", "xgboost", held_out=False, rows=4000)
