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
from .tuning_tasks import DEEP, TASKS, TuningTask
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
    goal = best_peer(task, seed)[1] if tool == OURS else -np.inf
    settings = tool, task, seed, share * time_limit(task), goal
    return cached(f"{tool} {task} {seed}", lambda: forked(timed, *settings))


def curve(task: TuningTask, one_run: dict) -> pd.Series:
    """The best loss so far, by the share of the time limit."""
    seconds, losses = np.array([(0, np.inf), *(row[:2] for row in one_run["trace"])]).T
    reached = seconds.searchsorted(SHARES * time_limit(task), "right") - 1
    return pd.Series(np.minimum.accumulate(losses)[reached], SHARES)


def best_peer(task: TuningTask, seed: int = 0) -> tuple[str, float]:
    """The peer that ends with the lower loss, and that loss."""
    finals = {peer: curve(task, run(peer, task, seed=seed)).iloc[-1] for peer in PEERS}
    return min(finals.items(), key=lambda final: final[1])


def first_share_at(losses: pd.Series, goal: float) -> float:
    return min(losses.index[losses <= goal], default=np.inf)


def compare(task: TuningTask, seed: int = 0) -> dict:
    peer, goal = best_peer(task, seed)
    ours, theirs = (run(tool, task, seed=seed) for tool in (OURS, peer))
    losses = curve(task, ours)
    return {
        "table": task.name,
        "library": task.library,
        "rows": task.rows,
        "seed": seed,
        "limit, s": time_limit(task),
        "better peer": peer,
        "its loss": goal,
        "it got there at": first_share_at(curve(task, theirs), goal),
        "we got there at": first_share_at(losses, goal),
        "our loss at half, relative": losses[0.5] / goal,
        "our test loss at half, relative": ours["test_at_half"] / theirs["test"],
    }


def draw(table: pd.DataFrame, path: Path) -> None:
    from swarm.reporting import drawing

    with drawing.house_style():
        figure, axes = drawing.single()
        for label, column in (OURS, "we got there at"), ("that peer", "it got there at"):
            reached = [(table[column] <= share).sum() for share in SHARES]
            axes.step(SHARES, reached, where="post", label=label)
        axes.set(xlabel="share of the time limit", ylabel=f"tables, of {len(table)}")
        axes.set_title("Tables on which the better peer's final loss is reached")
        axes.legend()
        figure.savefig(path, dpi=110)


def main(folder: Path) -> None:
    table = pd.DataFrame(map(compare, HELD_OUT))
    whole = pd.concat([table, pd.DataFrame(compare(DEEP, seed) for seed in range(3))])
    print(whole.to_string(index=False, float_format="{:.4g}".format))
    print(table.median(numeric_only=True).to_string())
    print("reached on", np.isfinite(table["we got there at"]).sum(), "of", len(table))
    folder.mkdir(parents=True, exist_ok=True)
    whole.to_csv(folder / "tuning.csv", index=False, float_format="%.5g")
    draw(table, folder / "tuning.png")


if __name__ == "__main__":
    main(Path("reports/benchmarks"))
