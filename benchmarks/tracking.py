"""The cost of tracking an evaluation of seven parameters, against Optuna's MLflow callback."""

import os
import sys
import tempfile
import warnings
from pathlib import Path

import swarm
from swarm.tracking import keep_mlflow_offline

from .measure import command_cost, median_seconds, seconds, show

EVALUATIONS = 200
NAMES = [f"x{index}" for index in range(7)]


def ours(seed: int, tracking: Path | None, budget: int = EVALUATIONS) -> None:
    space = dict.fromkeys(NAMES, swarm.Float(-5, 5))
    swarm.minimize(lambda p: sum(p.values()), space, "pso", budget, seed, tracking=tracking)


def peer(seed: int, tracking: Path | None) -> None:
    import optuna
    from optuna_integration import MLflowCallback

    optuna.logging.set_verbosity("ERROR")
    callbacks = [MLflowCallback(f"sqlite:///{tracking}")] if tracking else []
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    study.optimize(
        lambda trial: sum(trial.suggest_float(name, -5, 5) for name in NAMES),
        EVALUATIONS,
        callbacks=callbacks,
    )


def main() -> None:
    keep_mlflow_offline()
    warnings.simplefilter("ignore", FutureWarning)
    python = [sys.executable, "-c", "import swarm"]
    show("import swarm", median_seconds(lambda _: command_cost(python)), "s", "under 0.5")
    show(
        "swarm --help",
        median_seconds(lambda _: command_cost(["swarm", "--help"])),
        "s",
        "under 0.5",
    )
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        store = Path(folder)
        show(
            "first search: loading MLflow, creating a store", seconds(ours, 0, store / "a.db"), "s"
        )

        def added(search, database: str, **options: int) -> float:
            tracked = median_seconds(lambda seed: search(seed, store / database, **options))
            bare = median_seconds(lambda seed: search(seed, None, **options))
            return 1000 * (tracked - bare) / options.get("budget", EVALUATIONS)

        own, theirs = added(ours, "a.db"), added(peer, "b.db")
        show(f"an evaluation, of {EVALUATIONS}", own, "ms", "under 2")
        show("an evaluation, of 20,000", added(ours, "a.db", budget=20_000), "ms")
        show("an evaluation under Optuna's callback", theirs, "ms")
        show("Optuna's over ours", theirs / own, target="25 or more")


if __name__ == "__main__":
    main()
