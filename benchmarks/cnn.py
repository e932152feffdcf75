"""The CNN study against the source's loop.

python -m benchmarks.cnn throughput | against_tpe [PRUNER] | against_the_source | full_job
"""

import os
import resource
import statistics
import sys
import time
from dataclasses import replace

import numpy as np
import torch

import swarm
from swarm.data.dataset import Dataset, Rows, Training
from swarm.data.features import Encoder, Feature
from swarm.data.preparation import prepare
from swarm.data.settings import DataSettings, Dedup
from swarm.data.target import Target
from swarm.tasks._torch import device_for, thread_map
from swarm.tasks.cnn.final import train_finals
from swarm.tasks.cnn.inputs import NetworkInputs
from swarm.tasks.cnn.network import Architecture, NetworkSettings
from swarm.tasks.cnn.objective import CnnObjective
from swarm.tasks.cnn.settings import CnnSettings
from swarm.tasks.cnn.training import ParallelTrainer, TensorRows, TrainingOptions

from . import cnn_source
from .measure import SEEDS, median_seconds, show

CPU = torch.device("cpu")
RATES = {"type": "float", "low": 1e-4, "log": True}
WIDTHS = {"type": "int", "low": 16, "high": 256}
DEFAULT = CnnSettings(
    space={"learning_rate": RATES | {"high": 0.03}, "hidden": WIDTHS | {"log": True}}
)
SOURCE = CnnSettings(
    space={"learning_rate": RATES | {"high": 0.01}, "hidden": WIDTHS},
    **{"front": "pooled", "channels": 16, "batch": 32, "epochs": 50, "share": 1.0, "warm_up": 0},
    **dict.fromkeys(["average", "best_epoch", "race"], False),
)
SOURCE_PSO = swarm.PSO(
    particles=15, inertia=(0.9, 0.4), cognitive=1.5, social=1.5, neighbourhood="global", aligned=0
)


def source_seconds_an_update(architecture: Architecture, rows: TensorRows, widths) -> float:
    """With one thread or two, whichever is faster."""

    def one_epoch_each(_):
        for hidden in widths:
            next(cnn_source.epochs(architecture, hidden, 1e-3, rows, 32))

    times = []
    for count in 2, 1:
        torch.set_num_threads(count)
        times.append(median_seconds(one_epoch_each))
    return min(times) / len(widths) / np.ceil(len(rows.y) / 32)


def throughput() -> None:
    rng, widths = np.random.default_rng(0), np.linspace(16, 256, 15).astype(int).tolist()
    rows = TensorRows.on(CPU, rng.normal(size=(35_000, 40)), rng.normal(size=35_000))
    few = TensorRows(rows.x[:3200], rows.y[:3200])
    for architecture, target in (Architecture(40, "pooled", 16), "10"), (Architecture(40), "5"):

        def ours(seed, architecture=architecture):
            members = [NetworkSettings(hidden=hidden, seed=seed) for hidden in widths]
            with thread_map(CPU) as parallel_map:
                ParallelTrainer(
                    architecture, members, rows, TrainingOptions(32, average=False), parallel_map
                ).train_epoch()

        each = median_seconds(ours) / len(widths) / np.ceil(len(rows.y) / 32)
        theirs = source_seconds_an_update(architecture, few, widths)
        show(f"{architecture.front}: an update in the source's loop", 1e6 * theirs, "µs")
        show(f"{architecture.front}: an update in the batch", 1e6 * each, "µs")
        show(f"{architecture.front}: throughput", theirs / each, "x", target)


def run(inputs: NetworkInputs, settings: CnnSettings, **plan) -> swarm.Result:
    plan = swarm.Plan(settings.searched, vectorized=True, race=settings.race, **plan)
    return swarm.execute(CnnObjective(inputs, settings), plan)[0]


def tpe(inputs: NetworkInputs, test: TensorRows, pruner, seed: int) -> np.ndarray:
    """The time, validation error and test error at each gain, in 40 trials of up to 20 epochs.

    It gets our network, space and batch size.
    """
    import optuna

    fitted, validation = TensorRows.on(CPU, *inputs.fitted), TensorRows.on(CPU, *inputs.validation)
    trace, started = [(0.0, np.inf, np.inf)], time.perf_counter()

    @torch.no_grad()
    def error(network, rows):
        return float((network(rows.x) - rows.y).square().mean()) * inputs.spread**2

    def objective(trial):
        rate = trial.suggest_float("rate", 1e-4, 0.03, log=True)
        hidden, best = trial.suggest_int("hidden", 16, 256, log=True), np.inf
        networks = cnn_source.epochs(Architecture(fitted.x.shape[1]), hidden, rate, fitted, 128)
        for epoch in range(1, 21):
            network = next(networks)
            best = min(best, error(network, validation))
            if best < trace[-1][1]:
                trace.append((time.perf_counter() - started, best, error(network, test)))
            trial.report(best, epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
        return best

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    torch.manual_seed(seed)
    sampler = optuna.samplers.TPESampler(seed=seed)
    pruner = getattr(optuna.pruners, pruner)()
    optuna.create_study(sampler=sampler, pruner=pruner, study_name="cnn").optimize(objective, 40)
    return np.array([*trace, (time.perf_counter() - started, *trace[-1][1:])])


def table(name: str) -> Dataset:
    shared = {"kind": "numbers", "folds": 5, "dedup": Dedup(window=0)}
    if name == "power_plant":
        return prepare(DataSettings(bundled=name, target="PE", **shared))[0]
    if name == "cmapss":
        path = os.environ["SWARM_DATA"] + "/cmapss_fd001/train_FD001.txt"
        columns = {"target": "cycles left", "group": "unit", "drop": ["cycle"]}
        return prepare(DataSettings(path=path, layout=name, **columns, **shared))[0]
    return Dataset(simulated(20_000, 4000, 0), simulated(5000, 0, 1).rows, [], "rows")


def simulated(rows: int, validating: int, seed: int) -> Training:
    rng = np.random.default_rng(seed)
    x, fold = rng.normal(size=(rows, 40)), -(np.arange(rows) >= validating).astype(int)
    y = np.tanh(x[:, 1:20] * x[:, :19]).sum(axis=1) + np.sin(x[:, 20:30]).sum(axis=1)
    encoder = Encoder([Feature(f"x{n}") for n in range(40)])
    data = Rows(x, y + rng.normal(0, 0.5, rows), np.ones(rows), fold, fold)
    return Training(data, encoder, Target("y"), False)


def by_default(dataset: Dataset, seed: int) -> tuple[float, float, float]:
    """The seconds of our search and final training, and the validation and test errors."""
    started, training = time.perf_counter(), dataset.training
    inputs, settings = NetworkInputs.of(training), replace(DEFAULT, device="cpu")
    best = run(inputs, settings, budget=40, seed=seed).best_params
    model, _ = train_finals(
        training, inputs, Architecture(inputs.fitted.x.shape[1]), [best], settings
    )[0]
    parts = list(training.folds())[-1][1], dataset.test
    errors = [np.mean((model.predict_encoded(p.features) - p.labels) ** 2) for p in parts]
    return time.perf_counter() - started, *errors


def against_tpe(pruner: str = "SuccessiveHalvingPruner") -> None:
    for name in "cmapss", "power_plant", "simulated":
        dataset = table(name)
        inputs, rows = NetworkInputs.of(dataset.training), dataset.test
        test = TensorRows.on(
            CPU, inputs.scaler(rows.features), (rows.labels - inputs.centre) / inputs.spread
        )
        by_default(dataset, 0)
        torch.set_num_threads(1)
        traces = [tpe(inputs, test, pruner, seed) for seed in SEEDS]
        finals = {
            "TPE": [trace[-1] for trace in traces],
            "our defaults": [by_default(dataset, seed) for seed in SEEDS],
        }
        for who, runs in finals.items():
            seconds, validation, tested = np.median(runs, axis=0)
            show(f"{name}, {who}: validation MSE {validation:.4g}, test {tested:.4g}", seconds, "s")
        _, target, _ = np.median(finals["TPE"], axis=0)
        theirs = statistics.median(
            trace[trace[:, 1] <= target, 0].min(initial=trace[-1, 0]) for trace in traces
        )
        show(f"{name}: TPE first has its final error", theirs, "s")


def against_the_source() -> None:
    """The source's search takes an hour, so its updates are made in the batch and then priced."""
    dataset = table("cmapss")
    inputs = NetworkInputs.of(dataset.training)
    seconds, error, _ = np.median([by_default(dataset, seed) for seed in SEEDS], axis=0)
    source = run(inputs, replace(SOURCE, device="cpu"), algorithm=SOURCE_PSO, budget=300)
    trainings = 1 + np.argmax(source.history["value"] <= 1.01 * source.best_value)
    rows = TensorRows.on(CPU, *(part[:3200] for part in inputs.fitted))
    each = source_seconds_an_update(Architecture(rows.x.shape[1], "pooled", 16), rows, [64, 192])
    theirs = trainings * 50 * np.ceil(len(inputs.fitted.y) / 32) * each
    show(f"our defaults: validation MSE {error:.1f}", seconds, "s")
    show(f"the source's search: MSE {source.best_value:.1f}, in training {trainings}", theirs, "s")
    show("  over ours", theirs / seconds, "x", "20")


def full_job(budget: str = "300") -> None:
    """50,000 rows of 40 features split 70:15:15, and 300 trainings of 50 epochs."""
    started, training = time.perf_counter(), simulated(42_500, 7500, 0)
    result = run(NetworkInputs.of(training), SOURCE, algorithm=SOURCE_PSO, budget=int(budget))
    device = device_for("auto")
    name = torch.cuda.get_device_name() if device.type == "cuda" else "the CPU"
    done = (result.history["epochs"] == 50).sum()
    show(f"{done} trainings on {name}", time.perf_counter() - started, "s", "300 on an H100")
    show("peak memory", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, "GB", "2")


if __name__ == "__main__":
    {part.__name__: part for part in (throughput, against_tpe, against_the_source, full_job)}[
        sys.argv[1]
    ](*sys.argv[2:])
