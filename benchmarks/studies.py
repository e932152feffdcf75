"""Every task through Python, the command line and DVC, at its usual size and at ten times that.

`python -m benchmarks.studies [TASK ...]`. The inputs are made here, and no task was tuned to them.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from swarm.images.pixels import Size, as_png
from swarm.images.simulation import simulate_lesion

from .measure import command_cost

BARE = ["baselines=[]", "repeats=1"]
# A study that is run and thrown away first, as in a notebook that is already in use.
WARM_PYTHON = """
import sys, time
from swarm.pipelines.run import run_study
split = sys.argv.index("--")
run_study(*sys.argv[1:split], "seed=1", "budget=8")
started = time.perf_counter()
run_study(*sys.argv[split + 1:])
print(time.perf_counter() - started)
"""


def sensors(rows, rng):
    x = rng.normal(size=(rows, 20)) + np.sin(np.arange(rows)[:, None] / rng.uniform(50, 900, 20))
    y = x[:, 0] * x[:, 1] + 2 * np.tanh(x[:, 2]) + np.abs(x[:, 3]) + rng.normal(0, 0.5, rows)
    return pd.DataFrame(x.round(3)).add_prefix("sensor ").assign(y=y.round(3))


def table(folder, frame):
    frame.to_csv(folder / "table.csv", index=False)
    return [f"data.path={folder / 'table.csv'}", "data.target=y"]


def boosting(folder, scale, rng):
    frame = sensors(10_000 * scale, rng)
    frame["y"] = np.where(frame["y"] > 2, "fault", "ok")
    return f"{len(frame):,} rows x 20", table(folder, frame)


def cnn(folder, scale, rng):
    return f"{10_000 * scale:,} rows x 20", table(folder, sensors(10_000 * scale, rng))


def features(folder, scale, rng):
    x, y = rng.normal(size=(120, 3000 * scale)), rng.integers(2, size=120)
    x[:, :12] += 0.9 * y[:, None]
    frame = pd.DataFrame(x.round(3)).add_prefix("gene ").assign(y=y)
    return f"120 rows x {x.shape[1]:,}", table(folder, frame)


def rolling(folder, scale, rng):
    frame = sensors(rows := 10_000 * scale, rng).iloc[:, -6:]
    frame["y"] = frame["y"].ewm(span=12).mean().round(3)
    frame["time"] = pd.date_range("2021", periods=rows, freq="10min")
    return f"{rows:,} steps", table(folder, frame)


def qpcr(folder, scale, rng):
    cycles = np.arange(1, 46)[:, None]
    for plate in range(scale):
        rise = 1 / (1 + np.exp((rng.uniform(15, 35, 384) - cycles) / rng.uniform(1.2, 2, 384)))
        readings = 300 + 0.4 * cycles + rng.uniform(2e3, 4e3, 384) * rise ** rng.uniform(0.7, 1.5)
        wells = [f"{row}{column}" for row in "ABCDEFGHIJKLMNOP" for column in range(1, 25)]
        frame = pd.DataFrame(readings + rng.normal(0, 6, readings.shape), cycles[:, 0], wells)
        frame.round(1).to_csv(folder / f"plate {plate}.csv", index_label="Cycle")
    return f"{384 * scale:,} wells", [f"data.path={folder}"]


def images(folder, scale, rng):
    from PIL import Image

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
        "def loss(p): return float(np.abs(np.cumsum(p['x'] - np.linspace(-2, 3, 10))).sum())\n"
    )
    space = "space: {x: {type: float, low: -5, high: 5, size: 10}}"
    (folder / "walk.yaml").write_text(f"objective: model.py:loss\n{space}\n")
    budget = 10_000 * scale
    return f"{budget:,} evaluations", [f"task.problem={folder / 'walk.yaml'}", f"budget={budget}"]


INPUTS = {maker.__name__: maker for maker in (boosting, cnn, features, rolling, qpcr, function)}
INPUTS |= {"fcm": images, "unet": images}


def study(task, scale, folder):
    (data := folder / f"{task}-{scale}").mkdir()
    size, settings = INPUTS[task](data, scale, np.random.default_rng([2027, scale]))
    return size, [f"task={task}", *settings, *BARE]


def measure(settings, warm_up):
    """Seconds through each interface, and the command's peak gigabytes. Each store is new."""
    with tempfile.TemporaryDirectory() as folder:
        python = [sys.executable, "-c", WARM_PYTHON, *warm_up, "--", *settings]
        said = subprocess.run(python, cwd=folder, capture_output=True, text=True, check=True).stdout
    with tempfile.TemporaryDirectory() as folder:
        command, peak = command_cost(["swarm", "run", *settings], folder)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["swarm", "init", folder, *settings], capture_output=True, check=True)
        dvc, _ = command_cost(["dvc", "repro"], folder)
    return float(said.split()[-1]), command, dvc, peak


if __name__ == "__main__":
    print("| Task | Input | Python | `swarm run` | `dvc repro` | Memory |\n" + "| --- " * 6 + "|")
    for task in sys.argv[1:] or INPUTS:
        with tempfile.TemporaryDirectory() as inputs:
            studies = [study(task, scale, Path(inputs)) for scale in (1, 10)]
            for size, settings in studies:
                *times, peak = measure(settings, studies[0][1])
                cells = [task, size, *(f"{taken:.0f} s" for taken in times), f"{peak:.1f} GB"]
                print(f"| {' | '.join(cells)} |", flush=True)
