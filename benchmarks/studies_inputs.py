"""The inputs of benchmarks/studies.py. No task was tuned to them.

Each function writes its files into a folder, `scale` times as large as is usual. It returns their
size in words, and the settings of a study or the arguments of a script.
"""

import sys

import numpy as np
import pandas as pd
from PIL import Image

from swarm.images.pixels import Size, as_png
from swarm.images.simulation import simulate_lesion

HYDRA_APPLICATION = """
import math, hydra

@hydra.main(config_path=".", config_name="config", version_base=None)
def main(cfg):
    return abs(math.log10(cfg.rate) + 2.5) + 0.1 * abs(cfg.layers - 4) + math.sin(9 * cfg.dropout)

main()
"""
OPTUNA_STUDY = """
import math, sys, optuna, swarm

def loss(trial):
    x = [trial.suggest_float(f"x{axis}", -4, 6) for axis in range(6)]
    depth, kind = trial.suggest_int("depth", 1, 12), trial.suggest_categorical("kind", list("abc"))
    return sum(abs(v - 1) + math.sin(3 * v) for v in x) + abs(depth - 5) + "bac".index(kind)

optuna.logging.set_verbosity("ERROR")
optuna.create_study(sampler=swarm.SwarmSampler(seed=0)).optimize(loss, int(sys.argv[1]))
"""
CAMPAIGN = """
import math, sys, swarm

space = {f"x{axis}": swarm.Float(-4, 6) for axis in range(6)} | {"depth": swarm.Int(1, 12)}
campaign = swarm.Campaign(space, journal="lab.jsonl")
for _ in range(int(sys.argv[1])):
    trial = campaign.ask()
    campaign.tell(trial, sum(abs(v - 1) + math.sin(3 * v) for v in trial.params.values()))
swarm.Campaign(space, journal="lab.jsonl").ask()
"""


def _sensors(rows, rng, columns=24):
    drift = np.cos(np.arange(rows)[:, None] / rng.uniform(80, 1500, columns))
    x = rng.standard_t(6, (rows, columns)) + drift
    y = np.sin(x[:, 0]) * x[:, 1] + np.maximum(x[:, 2], x[:, 3]) + rng.normal(0, 0.4, rows)
    return pd.DataFrame(x.round(3)).add_prefix("sensor ").assign(y=y.round(3))


def _orders(rows, rng):
    """Independent rows, with amounts, gaps, and categories of 4 to 300 levels."""
    amounts = rng.lognormal(3, 0.8, (rows, 12))
    frame = pd.DataFrame(amounts.round(2)).add_prefix("amount ")
    risk = np.log(amounts[:, 0] / amounts[:, 1]) + (amounts[:, 2] > 30) + rng.normal(0, 0.7, rows)
    for name, levels in {"channel": 4, "region": 20, "product": 300}.items():
        codes = rng.integers(levels, size=rows)
        frame[name] = np.char.add(f"{name} ", codes.astype(str))
        risk += rng.normal(0, 0.5, levels)[codes]
    frame["amount 3"] = frame["amount 3"].mask(rng.random(rows) < 0.1)
    return frame.assign(y=np.where(risk > 1.5, "returned", "kept"))


def _saved(folder, frame):
    frame.to_csv(folder / "table.csv", index=False)
    size = f"{len(frame):,} rows x {frame.shape[1] - 1:,}"
    return size, [f"data.path={folder / 'table.csv'}", "data.target=y"]


def orders(folder, scale, rng):
    return _saved(folder, _orders(8000 * scale, rng))


def sensors(folder, scale, rng):
    return _saved(folder, _sensors(8000 * scale, rng))


def genes(folder, scale, rng):
    x, y = rng.normal(size=(150, 2500 * scale)), rng.integers(2, size=150)
    x[:, :15] += 0.8 * y[:, None]
    return _saved(folder, pd.DataFrame(x.round(3)).add_prefix("gene ").assign(y=y))


def series(folder, scale, rng):
    frame = _sensors(8000 * scale, rng, columns=6)
    frame["y"] = frame["y"].ewm(span=8).mean().round(3)
    frame["time"] = pd.date_range("2022", periods=len(frame), freq="15min")
    return f"{len(frame):,} steps", _saved(folder, frame)[1]


def plates(folder, scale, rng):
    cycles = np.arange(1, 43)[:, None]
    wells = [f"{row}{column}" for row in "ABCDEFGHIJKLMNOP" for column in range(1, 25)]
    for plate in range(scale):
        rise = 1 / (1 + np.exp((rng.uniform(14, 36, 384) - cycles) / rng.uniform(1.3, 2.1, 384)))
        heights = rng.uniform(1e3, 5e3, 384) * (rng.random(384) > 0.1)
        readings = 450 - 0.3 * cycles + heights * rise ** rng.uniform(0.7, 1.5)
        frame = pd.DataFrame(readings + rng.normal(0, 8, readings.shape), cycles[:, 0], wells)
        frame.round(1).to_csv(folder / f"plate {plate}.csv", index_label="Cycle")
    return f"{384 * scale:,} wells", [f"data.path={folder}"]


def images(folder, scale, rng):
    for kind in "images", "masks":
        (folder / kind).mkdir()
    for number in range(60 * scale):
        image, mask = simulate_lesion(rng, Size(640, 480))
        Image.fromarray(image).save(folder / f"images/{number}.jpg")
        (folder / f"masks/{number}.png").write_bytes(as_png(mask))
    return f"{60 * scale:,} images", [f"data.path={folder}"]


def function(folder, scale, rng):
    (folder / "model.py").write_text(
        "import numpy as np\n"
        "def loss(p): return float(np.abs(np.diff(p['x'] ** 3 - np.arange(12), prepend=0)).sum())\n"
    )
    space = "space: {x: {type: float, low: -4, high: 6, size: 12}}"
    (folder / "steps.yaml").write_text(f"objective: model.py:loss\n{space}\n")
    budget = 10_000 * scale
    return f"{budget:,} evaluations", [f"task.problem={folder / 'steps.yaml'}", f"budget={budget}"]


def command(folder, scale, rng):
    (folder / "train.py").write_text(
        "import sys\nprint(sum(abs(float(v) - n) ** 1.5 for n, v in enumerate(sys.argv[1:])))\n"
    )
    (folder / "train.yaml").write_text(
        f"command: {sys.executable} -S train.py {{a}} {{b}} {{c}}\nspace:\n"
        "  a: {type: float, low: -4, high: 6}\n"
        "  b: {type: float, low: -4, high: 6}\n"
        "  c: {type: int, low: 1, high: 9}\n"
    )
    budget = 100 * scale
    return f"{budget:,} runs", [f"task.problem={folder / 'train.yaml'}", f"budget={budget}"]


def sweep(folder, scale, rng):
    (folder / "train.py").write_text(HYDRA_APPLICATION)
    (folder / "config.yaml").write_text("rate: 0.1\nlayers: 2\ndropout: 0.0\n")
    space = ["rate=tag(log,interval(1e-5,1))", "layers=range(1,9)", "dropout=interval(0,0.8)"]
    sweeper = ["-m", "hydra/sweeper=swarm", f"hydra.sweeper.n_trials={20 * scale}"]
    return f"{20 * scale} jobs", [str(folder / "train.py"), *sweeper, *space]


def optuna_study(folder, scale, rng):
    return f"{200 * scale:,} trials", ["-c", OPTUNA_STUDY, str(200 * scale)]


def campaign(folder, scale, rng):
    return f"{100 * scale:,} trials", ["-c", CAMPAIGN, str(100 * scale)]
