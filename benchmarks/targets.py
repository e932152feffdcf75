"""The share of targets that `auto` and its peers reach, by suite, dimension and budget.

Each function has 51 targets, from 100 to 1e-8 above its optimum. `hybrid` was tuned on BBOB
instances from 11 up. This reports on instances 1 to 3, and on CEC 2022, which played no part.
Runs are kept in benchmarks/cache; delete a tool's files there to measure it again.
"""

import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

import swarm
from swarm.algorithms.hybrid.stages import Skipped

from .measure import cached, show
from .targets_peers import IGNORE_THE_BUDGET, PEERS
from .targets_problems import SUITES, TARGETS, Finished, TargetProblem

AN_AXIS = (30, 100, 300, 1000)  # The budgets, in evaluations an axis.
HALVES = (50, 150, 500)  # Ours alone: half of the last three.
NGOPT_BUDGETS = {(5, 150), (10, 300), (10, 1000)}  # By dimensions. A run takes it up to 15 s.
THREE, ONE = (1, 2, 3), (1,)


class Trial(NamedTuple):
    """One tool at one budget, on every function of a suite."""

    tool: str
    suite: str
    dimensions: int
    budget: int
    instances: tuple[int, ...]


def ours(algorithm):
    def solve(problem: TargetProblem, seed: int) -> None:
        kinds = [swarm.Int] * problem.integers + [swarm.Float] * problem.dimensions
        bounds = zip(
            kinds, problem.low.astype(int).tolist(), problem.high.astype(int).tolist(), strict=False
        )
        space = {f"x{axis}": kind(low, high) for axis, (kind, low, high) in enumerate(bounds)}

        def scores(columns: dict) -> list[float]:
            return [problem(x) for x in np.column_stack(list(columns.values()))]

        options = {"vectorized": True, "noisy": problem.noisy, "progress": False}
        swarm.minimize(scores, space, algorithm, problem.budget, seed, **options)

    return solve


ABLATIONS = {"hybrid": ours("hybrid")} | {
    f"without {part}": ours(swarm.Hybrid(without=(part,))) for part in get_args(Skipped)
}
TOOLS = {"auto": ours("auto"), "cascade": ours("cascade"), **ABLATIONS, **PEERS}


def trials() -> Iterator[Trial]:
    for suite, dimensions in ("bbob", 10), ("bbob", 5), ("cec2022", 10):
        for an_axis in (*AN_AXIS, *(HALVES if suite == "bbob" else HALVES[-1:])):
            yield Trial("auto", suite, dimensions, an_axis * dimensions, THREE)
        for an_axis in AN_AXIS:
            budget = an_axis * dimensions
            for tool in "IPOP-CMA-ES", "L-SHADE", "SciPy DE":
                yield Trial(tool, suite, dimensions, budget, THREE)
            if an_axis <= 300:  # It takes milliseconds an evaluation.
                yield Trial(
                    "lq-CMA-ES", suite, dimensions, budget, THREE if suite == "bbob" else ONE
                )
            if suite == "bbob" and (dimensions, budget) in NGOPT_BUDGETS:
                yield Trial("NGOpt", suite, dimensions, budget, ONE)
    for suite, instances in ("mixed", ONE), ("noisy", THREE):
        for tool in "auto", "cascade", "IPOP-CMA-ES":
            yield from (
                Trial(tool, suite, 10, budget, instances) for budget in (1000, 3000, 10_000)
            )
    for dimensions in 20, 40:
        for half in HALVES:
            yield Trial("auto", "bbob", dimensions, half * dimensions, ONE)
            yield Trial("IPOP-CMA-ES", "bbob", dimensions, 2 * half * dimensions, ONE)
    yield from (Trial(tool, "bbob", 10, 3000, ONE) for tool in ABLATIONS)


def hits(trial: Trial, function: int, instance: int) -> list[int]:
    """The evaluation at which each target was first reached."""
    tool, suite, dimensions, budget, _ = trial
    if tool in IGNORE_THE_BUDGET:
        budget = max(other.budget for other in trials() if other[:3] == trial[:3])

    def run() -> list[int]:
        problem = SUITES[suite](function, instance, dimensions, budget)
        with contextlib.suppress(Finished):
            TOOLS[tool](problem, instance)
        return problem.hits

    return cached(f"targets {tool} {suite} {function} {instance} {dimensions} {budget}", run)


def shares(trial: Trial) -> dict[int, float]:
    """By function, the share of targets reached within the budget."""
    return {
        function: np.mean(
            [np.sum(np.array(hits(trial, function, i)) <= trial.budget) for i in trial.instances]
        )
        / len(TARGETS)
        for function in SUITES[trial.suite].functions
    }


def draw(table: pd.DataFrame, path: Path) -> None:
    import matplotlib.pyplot as plt

    names = {"bbob": "BBOB", "cec2022": "CEC 2022", "mixed": "Mixed-integer", "noisy": "Noisy"}
    panels = table[~table["tool"].isin(ABLATIONS)].groupby(["suite", "dimensions"])
    figure, grid = plt.subplots(2, 4, figsize=(13, 6), sharey=True, layout="constrained")
    colours = dict(zip(["auto", "cascade", *PEERS], plt.color_sequences["tab10"], strict=False))
    for axes, ((suite, dimensions), panel) in zip(grid.flat, panels, strict=False):
        for tool, own in panel.sort_values("budget").groupby("tool"):
            width = 3 if tool == "auto" else 1.2
            axes.semilogx(own["budget"], own["mean"], ".-", color=colours[tool], linewidth=width)
        axes.set(title=f"{names[suite]}, {dimensions} dimensions", xlabel="Budget")
        axes.grid(alpha=0.3)
        ticks = [
            tick
            for tick in (300, 1000, 3000, 10_000, 30_000)
            if axes.get_xlim()[0] < tick < axes.get_xlim()[1]
        ]
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.minorticks_off()
    for axes in grid[:, 0]:
        axes.set(ylabel="Share of targets reached", ylim=(0, 1))
    lines = [plt.Line2D([], [], color=colour, label=tool) for tool, colour in colours.items()]
    grid.flat[-1].legend(handles=lines, loc="center", frameon=False)
    grid.flat[-1].axis("off")
    figure.savefig(path, dpi=80)


def own_time() -> None:
    """CPU time an evaluation, less the function's, over whole runs of 10,000 in 10 dimensions."""
    import cma

    def microseconds(solve) -> float:
        calls, started = 0, time.process_time()
        for function in SUITES["bbob"].functions:
            problem = SUITES["bbob"](function, 1, 10, 10_000)
            calls += solve(problem.function)
        return 1e6 * (time.process_time() - started) / calls

    def by_auto(function) -> int:
        space = {"x": swarm.Float(-5, 5, size=10)}
        return len(swarm.minimize(lambda p: function(p["x"]), space, budget=10_000).history)

    def by_pycma(function) -> int:
        options = {"bounds": [-5, 5], "seed": 1, "verbose": -9, "maxfevals": 10_000}
        return cma.CMAEvolutionStrategy([0.0] * 10, 2, options).optimize(function).countevals

    def alone(function) -> int:
        return len(list(map(function, np.zeros((1000, 10)))))

    spent_in_function = microseconds(alone)
    for name, solve in ("auto", by_auto), ("pycma's plain CMA-ES", by_pycma):
        show(f"{name}: own time an evaluation", microseconds(solve) - spent_in_function, "µs")


def main(folder: Path, tools: list[str]) -> None:
    """With names of tools, only fill the cache for those."""
    rows = []
    for trial in trials():
        if not tools or trial.tool in tools:
            found = shares(trial)
            mean = np.mean(list(found.values()))
            rows.append(trial._asdict() | {"instances": len(trial.instances), "mean": mean} | found)
            print(*trial[:4], f"{mean:.3f}", flush=True)
    if not tools:
        table = pd.DataFrame(rows)
        table.to_csv(folder / "targets.csv", index=False, float_format="%.3f")
        draw(table, folder / "targets.png")


if __name__ == "__main__":
    own_time() if sys.argv[1:] == ["time"] else main(Path("reports/benchmarks"), sys.argv[1:])
