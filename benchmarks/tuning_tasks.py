"""Eight real tuning tasks. Every tool gets the rows, folds and space that `swarm run` would use."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

CACHE = Path(__file__).parent / "cache"
SPACE = {
    "n_estimators": (10, 400, False),
    "learning_rate": (0.02, 0.5, True),
    "max_depth": (2, 10, False),
    "min_child_weight": (0.1, 30.0, True),
    "subsample": (0.5, 1.0, False),
    "colsample_bytree": (0.3, 1.0, False),
    "reg_lambda": (0.1, 30.0, True),
}


def _table(name: str) -> pd.DataFrame:
    """With the target as `y`. The large logs are thinned, so that the benchmark takes an hour."""
    from sklearn import datasets

    import swarm

    if name in ("diabetes", "breast_cancer"):
        return getattr(datasets, f"load_{name}")(as_frame=True).frame.rename(
            columns={"target": "y"}
        )
    data = Path(os.environ["SWARM_DATA"])
    if name == "whole_wind":
        return swarm.read_table(data / "wind").frame.rename(columns={"P_avg": "y"})
    if name == "cmapss":
        frame = swarm.read_table(data / "cmapss_fd001/train_FD001.txt").frame
        left = frame.groupby("column_1")["column_2"].transform("max") - frame["column_2"]
        return (
            frame.assign(y=left.clip(upper=125))
            .drop(columns="column_1")
            .add_prefix("c_")
            .rename(columns={"c_y": "y"})[::3]
        )
    target, step = {
        "room_occupancy": ("Room_Occupancy_Count", 2),
        "skab": ("anomaly", 2),
        "wind": ("P_avg", 6),
        "cnc_mill": ("tool_condition", 16),
        "lbnl_ahu": ("AHU: Supply Air Temperature", 8),
    }[name]
    frame = swarm.read_table(data / name).frame.drop(
        columns=["changepoint", "Machining_Process"], errors="ignore"
    )
    return frame.rename(columns={target: "y"})[::step]


@dataclass(frozen=True)
class TuningTask:
    name: str
    library: str
    metric: str
    folds: int
    held_out: bool

    @property
    def path(self) -> Path:
        return CACHE / f"{self.name}.parquet"

    def prepare(self) -> None:
        from swarm.data.preparation import prepare
        from swarm.data.settings import DataSettings, Dedup

        CACHE.mkdir(exist_ok=True)
        _table(self.name).to_parquet(self.path, index=False)
        settings = DataSettings(
            path=str(self.path), target="y", folds=self.folds, dedup=Dedup(window=0)
        )
        dataset, _ = prepare(settings)
        train, test = dataset.training.rows, dataset.test
        np.savez(
            self.path.with_suffix(".npz"),
            train.features,
            train.labels,
            train.fold,
            test.features,
            test.labels,
        )

    @cached_property
    def arrays(self) -> list[np.ndarray]:
        """Training features, labels and folds; test features and labels."""
        return list(np.load(self.path.with_suffix(".npz")).values())

    @property
    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        fold = self.arrays[2]
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(self.folds)]

    @property
    def scoring(self) -> str:
        return {"rmse": "neg_root_mean_squared_error", "log_loss": "neg_log_loss"}[self.metric]

    def estimator(self, **params):
        kind = "Regressor" if self.metric == "rmse" else "Classifier"
        if self.library == "xgboost":
            import xgboost

            return getattr(xgboost, f"XGB{kind}")(n_jobs=1, **params)
        import lightgbm

        fixed = {"n_jobs": 1, "verbose": -1, "subsample_freq": 1, "num_leaves": 256}
        return getattr(lightgbm, f"LGBM{kind}")(**fixed | params)

    def fold_losses(self, params):
        from sklearn.metrics import get_scorer

        x, y, *_ = self.arrays
        for fitted, held in self.splits:
            model = self.estimator(**params).fit(x[fitted], y[fitted])
            yield -get_scorer(self.scoring)(model, x[held], y[held])

    def test_loss(self, params) -> float:
        from sklearn.metrics import get_scorer

        x, y, _, test_x, test_y = self.arrays
        return -get_scorer(self.scoring)(self.estimator(**params).fit(x, y), test_x, test_y)


TASKS = {
    task.name: task
    for task in (
        TuningTask("diabetes", "xgboost", "rmse", 5, held_out=False),
        TuningTask("room_occupancy", "xgboost", "log_loss", 3, held_out=False),
        TuningTask("cmapss", "lightgbm", "rmse", 3, held_out=False),
        TuningTask("breast_cancer", "lightgbm", "log_loss", 5, held_out=False),
        TuningTask("skab", "lightgbm", "log_loss", 3, held_out=True),
        TuningTask("wind", "xgboost", "rmse", 5, held_out=True),
        TuningTask("cnc_mill", "xgboost", "log_loss", 3, held_out=True),
        TuningTask("lbnl_ahu", "lightgbm", "rmse", 3, held_out=True),
    )
}
LARGE = TuningTask("whole_wind", "xgboost", "rmse", 3, held_out=False)
