"""The CNN study against the source's loop: python -m benchmarks.cnn throughput|search|full_job"""

import os
import resource
import statistics
import sys
import time
from dataclasses import replace

import numpy as np
import torch

import swarm
from swarm.data.dataset import Rows, Training
from swarm.data.features import Encoder, Feature
from swarm.data.preparation import prepare
from swarm.data.settings import DataSettings, Dedup
from swarm.data.target import Target
from swarm.tasks.cnn.final import train_finals
from swarm.tasks.cnn.inputs import Inputs
from swarm.tasks.cnn.network import Design, Member
from swarm.tasks.cnn.objective import Generation
from swarm.tasks.cnn.settings import CnnSettings
from swarm.tasks.cnn.training import Cohort, Course, Samples, threads
from swarm.torch_devices import device_for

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
    **{"front": "pooled", "channels": 16, "batch": 32, "epochs": 50, "share": 1.0},
    **dict.fromkeys(["average", "best_epoch", "race"], False),
)
SOURCE_PSO = swarm.PSO(
    particles=15, inertia=(0.9, 0.4), cognitive=1.5, social=1.5, neighbourhood="global", aligned=0
)
# Errors this close are the same: one network's differs by more from seed to seed.
SAME = 1.01


def source_seconds_an_update(design: Design, rows: Samples, widths) -> float:
    """With one thread or two, whichever is faster."""

    def one_epoch_each(_):
        for hidden in widths:
            next(cnn_source.epochs(design, hidden, 1e-3, rows, 32))

    times = []
    for count in 2, 1:
        torch.set_num_threads(count)
        times.append(median_seconds(one_epoch_each))
    return min(times) / len(widths) / np.ceil(len(rows.y) / 32)


def throughput() -> None:
    rng, widths = np.random.default_rng(0), np.linspace(16, 256, 15).astype(int).tolist()
    rows = Samples.on(CPU, rng.normal(size=(35_000, 40)), rng.normal(size=35_000))
    few = Samples(rows.x[:3200], rows.y[:3200])
    for design, target in (Design(40, "pooled", 16), "10"), (Design(40), "5"):

        def ours(seed, design=design):
            members = [Member(hidden=hidden, seed=seed) for hidden in widths]
            with threads(CPU) as spread:
                Cohort(design, members, rows, Course(32, average=False), spread).train_epoch()

        each = median_seconds(ours) / len(widths) / np.ceil(len(rows.y) / 32)
        theirs = source_seconds_an_update(design, few, widths)
        show(f"{design.front}: an update in the source's loop", 1e6 * theirs, "µs")
        show(f"{design.front}: an update in the batch", 1e6 * each, "µs")
        show(f"{design.front}: throughput", theirs / each, "x", target)


def run(inputs: Inputs, settings: CnnSettings, **plan) -> swarm.Result:
    plan = swarm.Plan(settings.searched, vectorized=True, race=settings.race, **plan)
    return swarm.execute(Generation(inputs, settings), plan)[0]


def tpe(inputs: Inputs, pruner, seed: int) -> list[tuple[float, float]]:
    """The time and validation error of each epoch: our network, space and batch, and 40 trials."""
    import optuna

    fitted, validation = Samples.on(CPU, *inputs.fitted), Samples.on(CPU, *inputs.validation)
    trace, started = [], time.perf_counter()

    def objective(trial):
        rate = trial.suggest_float("rate", 1e-4, 0.03, log=True)
        hidden, best = trial.suggest_int("hidden", 16, 256, log=True), np.inf
        networks = cnn_source.epochs(Design(fitted.x.shape[1]), hidden, rate, fitted, 128)
        for epoch in range(1, 21):
            network = next(networks)
            with torch.no_grad():
                error = float((network(validation.x) - validation.y).square().mean())
            trace.append((time.perf_counter() - started, error * inputs.spread**2))
            trial.report(best := min(best, error), epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
        return best

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    torch.manual_seed(seed)
    sampler = optuna.samplers.TPESampler(seed=seed)
    optuna.create_study(sampler=sampler, pruner=pruner, study_name="cnn").optimize(objective, 40)
    return trace


def search() -> None:
    from optuna import pruners

    path = os.environ["SWARM_DATA"] + "/cmapss_fd001/train_FD001.txt"
    columns = {"target": "cycles left", "kind": "numbers", "group": "unit", "drop": ["cycle"]}
    data = DataSettings(path=path, layout="cmapss", folds=5, dedup=Dedup(window=0), **columns)
    training = prepare(data)[0].training
    inputs, settings = Inputs.of(training), replace(DEFAULT, device="cpu")
    design, validation = Design(inputs.fitted.x.shape[1]), list(training.folds())[-1][1]

    def ours(seed):
        started = time.perf_counter()
        best = run(inputs, settings, budget=40, seed=seed).best_params
        model, _ = train_finals(training, inputs, design, [best], settings)[0]
        errors = model.predict_encoded(validation.features) - validation.labels
        return time.perf_counter() - started, np.mean(errors**2)

    ours(0)
    seconds, error = np.median([ours(seed) for seed in SEEDS], axis=0)
    show(f"our search and final training: validation MSE {error:.1f}", seconds, "s")
    torch.set_num_threads(1)
    for pruner in pruners.MedianPruner, pruners.SuccessiveHalvingPruner, pruners.HyperbandPruner:
        traces = [np.array(tpe(inputs, pruner(), seed)) for seed in SEEDS]
        best = statistics.median(trace[:, 1].min() for trace in traces)
        times = [trace[trace[:, 1] <= SAME * error, 0] for trace in traces]
        reached = statistics.median(t[0] if len(t) else np.inf for t in times)
        whole = statistics.median(trace[-1, 0] for trace in traces)
        show(f"TPE, {pruner.__name__}: validation MSE {best:.1f}", whole, "s")
        show("  its time to within 1% of our error, over ours", reached / seconds, "x", "4")
    # The same updates as the source's search, which would itself take an hour a seed.
    source = run(inputs, replace(SOURCE, device="cpu"), algorithm=SOURCE_PSO, budget=300)
    trainings = 1 + np.argmax(source.history["value"] <= SAME * source.best_value)
    rows = Samples.on(CPU, *(part[:3200] for part in inputs.fitted))
    each = source_seconds_an_update(replace(design, front="pooled", channels=16), rows, [64, 192])
    theirs = trainings * 50 * np.ceil(len(inputs.fitted.y) / 32) * each
    show(f"the source's search: MSE {source.best_value:.1f}, in training {trainings}", theirs, "s")
    show("  over ours", theirs / seconds, "x", "20")


def full_job(budget: str = "300") -> None:
    """50,000 rows of 40 features split 70:15:15, and 300 trainings of 50 epochs."""
    started, rng = time.perf_counter(), np.random.default_rng(0)
    x = rng.normal(size=(42_500, 40))
    y, fold = np.tanh(x[:, 1:] * x[:, :-1]).sum(axis=1), -(np.arange(len(x)) < 35_000).astype(int)
    encoder = Encoder([Feature(f"x{n}") for n in range(40)])
    training = Training(Rows(x, y, np.ones(len(x)), fold, fold), encoder, Target("y"), False)
    result = run(Inputs.of(training), SOURCE, algorithm=SOURCE_PSO, budget=int(budget))
    device = device_for("auto")
    name = torch.cuda.get_device_name() if device.type == "cuda" else "the CPU"
    done = (result.history["epochs"] == 50).sum()
    show(f"{done} trainings on {name}", time.perf_counter() - started, "s", "300 on an H100")
    show("peak memory", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, "GB", "2")


if __name__ == "__main__":
    {part.__name__: part for part in (throughput, search, full_job)}[sys.argv[1]](*sys.argv[2:])
