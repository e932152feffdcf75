"""Small made-up inputs that several tests share."""

import numpy as np
import pandas as pd

QUICK = ["budget=6", "repeats=1", "baselines=[]", "workers=1", "task.space.n_estimators.high=30"]


def sensor_log(rows=400, seed=0):
    """`state` and `load` follow `heat` and `valve`. `hum` and `spare` are noise."""
    rng = np.random.default_rng(seed)
    heat = rng.normal(size=rows).round(3)
    valve = rng.choice(["open", "shut"], rows)
    load = (3 * heat + 2 * (valve == "open") + rng.normal(0, 0.2, rows)).round(3)
    return pd.DataFrame(
        {
            "stamp": pd.date_range("2024-03-01", periods=rows, freq="min").astype(str),
            "heat": heat,
            "hum": rng.normal(50, 5, rows).round(1),
            "valve": valve,
            "spare": rng.normal(size=rows).round(2),
            "load": load,
            "state": np.select([load < 0, load < 2.5], ["low", "mid"], "high"),
        }
    )


def class_log(rows=400, seed=0):
    return sensor_log(rows, seed).drop(columns="load")


def skip_drawing(monkeypatch):
    """Figures are still built, but are saved as empty files, since drawing them is slow."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **options: path.touch())
    monkeypatch.setattr("matplotlib.figure.Figure.get_layout_engine", lambda _: None)
