"""Other tools' table models, each set up as its docs advise, on one thread.

`python -m benchmarks.tables_peers TOOL TABLE KIND SIZE` prints one test loss. It runs in the
environment of benchmarks/tables_requirements.txt, whose pins clash with the project's.
"""

import sys
import tempfile
from functools import partial

import numpy as np
import pandas as pd

from .tables_data import TARGET, BenchmarkTable

AUTOGLUON_SECONDS = {"cut": 60, "whole": 300}
FLAML_SECONDS = {"cut": 30, "whole": 150}  # The most that task=table is meant to take.


def autogluon(table: BenchmarkTable, training: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    from autogluon.tabular import TabularPredictor

    metric = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}[table.kind]
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(TARGET, table.kind, metric, path=f"{folder}/ag", verbosity=0)
        predictor.fit(
            training,
            presets="best",
            time_limit=AUTOGLUON_SECONDS[table.size],
            num_cpus=1,
            # On one core and in so short a time, Ray and a trial run of stacking only cost time.
            dynamic_stacking=False,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        print(*predictor.model_names(), file=sys.stderr)
        if table.kind == "regression":
            return predictor.predict(test).to_numpy()
        return predictor.predict_proba(test).sort_index(axis=1).to_numpy()


def flaml(table: BenchmarkTable, training: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    from flaml import AutoML

    model = AutoML()
    model.fit(
        training.drop(columns=TARGET),
        training[TARGET],
        task="regression" if table.kind == "regression" else "classification",
        metric={"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}[table.kind],
        time_budget=FLAML_SECONDS[table.size],
        n_jobs=1,
        seed=0,
        verbose=0,
    )
    return model.predict(test) if table.kind == "regression" else model.predict_proba(test)


def untuned(
    library: str, table: BenchmarkTable, training: pd.DataFrame, test: pd.DataFrame
) -> np.ndarray:
    rows = pd.concat([training.drop(columns=TARGET), test], ignore_index=True)
    rows.columns = [f"x{n}" for n in range(rows.shape[1])]  # LightGBM refuses some names.
    texts = list(rows.select_dtypes(exclude=["number", "bool"]))
    if library == "CatBoost":
        rows[texts] = rows[texts].fillna("missing")
    rows[texts] = rows[texts].astype("category")
    options = {
        "LightGBM": {"n_jobs": 1, "verbose": -1},
        "XGBoost": {"n_jobs": 1, "enable_categorical": True},
        "CatBoost": {
            "thread_count": 1,
            "verbose": 0,
            "cat_features": texts,
            "allow_writing_files": False,
        },
    }[library]
    prefix = {"LightGBM": "LGBM", "XGBoost": "XGB", "CatBoost": "CatBoost"}[library]
    module, known, new = __import__(library.lower()), rows[: len(training)], rows[len(training) :]
    if table.kind == "regression":
        model = getattr(module, f"{prefix}Regressor")(**options)
        return model.fit(known, training[TARGET]).predict(new)
    classes = np.unique(training[TARGET], return_inverse=True)[1]
    return getattr(module, f"{prefix}Classifier")(**options).fit(known, classes).predict_proba(new)


BOOSTERS = {name: partial(untuned, name) for name in ("LightGBM", "XGBoost", "CatBoost")}
PEERS = {"AutoGluon": autogluon, "FLAML": flaml} | BOOSTERS

if __name__ == "__main__":
    tool, name, kind, size = sys.argv[1:]
    table = BenchmarkTable(name, kind, is_cut=size == "cut")
    training, test = table.frames()
    print(table.loss(test[TARGET], PEERS[tool](table, training, test.drop(columns=TARGET))))
