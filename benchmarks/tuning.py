"""Time to the same cross-validated score, on public tables. Needs SWARM_DATA.

Each tool gets the time of 60 full evaluations of random settings. Runs are kept in
benchmarks/cache; delete a tool's files there to measure it again.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterSampler

from .measure import cached
from .tuning_tasks import TASKS, TuningTask
from .tuning_tools import distributions, forked, timed

PEERS = ["Optuna TPE", "FLAML BlendSearch"]
OURS = "SwarmSearchCV"
HELD_OUT = [task for task in TASKS.values() if task.held_out]
EVALUATIONS = 60
TIMED_EVALUATIONS = 10
SHARES = np.linspace(0, 1, 201)


def _seconds_an_evaluation(task: TuningTask) -> float:
    task.loss({"n_estimators": 2})
    started = time.process_time()
    for params in ParameterSampler(distributions(), TIMED_EVALUATIONS, random_state=0):
        task.loss(params)
    return (time.process_time() - started) / TIMED_EVALUATIONS


def time_limit(task: TuningTask) -> float:
    _ = task.arrays  # Read here, so that no tool's time includes it.
    return EVALUATIONS * cached(f"cost {task}", lambda: forked(_seconds_an_evaluation, task))


def run(tool: str, task: TuningTask, share: float = 1.0, seed: int = 0) -> dict:
    limit = share * time_limit(task)
    return cached(f"{tool} {task} {seed}", lambda: forked(timed, tool, task, seed, limit))


def curve(task: TuningTask, one_run: dict) -> pd.Series:
    """The best loss so far, by the share of the time limit."""
    seconds, losses = np.array([(0, np.inf), *(row[:2] for row in one_run["trace"])]).T
    reached = seconds.searchsorted(SHARES * time_limit(task), "right") - 1
    return pd.Series(np.minimum.accumulate(losses)[reached], SHARES)


def best_peer(task: TuningTask) -> tuple[str, float]:
    """The peer that ends with the lower loss, and that loss."""
    finals = {peer: curve(task, run(peer, task)).iloc[-1] for peer in PEERS}
    return min(finals.items(), key=lambda final: final[1])


def first_share_at(losses: pd.Series, goal: float) -> float:
    return min(losses.index[losses <= goal], default=np.inf)


def compare(task: TuningTask) -> dict:
    (peer, goal), ours = best_peer(task), run(OURS, task)
    losses = curve(task, ours)
    return {
        "table": task.name,
        "library": task.library,
        "limit, s": time_limit(task),
        "better peer": peer,
        "its loss": goal,
        "it got there at": first_share_at(curve(task, run(peer, task)), goal),
        "we got there at": first_share_at(losses, goal),
        "our loss at half, relative": losses[0.5] / goal,
        "our final loss, relative": losses[1.0] / goal,
        "our test loss at half, relative": ours["test_at_half"] / run(peer, task)["test"],
    }


def draw(path: Path) -> None:
    from swarm.reporting import drawing

    with drawing.house_style():
        figure, axes = drawing.single()
        for tool in OURS, *PEERS:
            excess = [curve(task, run(tool, task)) / best_peer(task)[1] - 1 for task in HELD_OUT]
            median = 100 * np.median(excess, axis=0)
            axes.step(SHARES, median, where="post", label=tool, lw=2 if tool == OURS else 1)
        axes.axhline(0, color="grey", lw=0.5)
        axes.set(xlabel="share of the time limit", ylim=(-1, 5))
        axes.set(
            ylabel="% above the better peer's final loss", title=f"Median of {len(excess)} tables"
        )
        axes.legend()
        figure.savefig(path, dpi=110)


def main(folder: Path) -> None:
    table = pd.DataFrame(map(compare, HELD_OUT))
    print(table.to_string(index=False, float_format="{:.4g}".format))
    print(table.median(numeric_only=True).to_string())
    print("reached on", np.isfinite(table["we got there at"]).sum(), "of", len(table))
    folder.mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / "tuning.csv", index=False, float_format="%.5g")
    draw(folder / "tuning.png")


if __name__ == "__main__":
    main(Path("reports/benchmarks"))
