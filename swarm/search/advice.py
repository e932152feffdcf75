"""What to change next time, in plain words, from the runs of one algorithm on one problem."""

import math
from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np

from swarm.arrays import Floats
from swarm.candidates import pareto
from swarm.search.result import Result
from swarm.search.summary import Run, summarise, table_of

NOTHING_TO_ADVISE = "Nothing calls for a change: no optimum on a bound, and a search that settled."
_NEAR_BOUND = 0.01
_FEWEST_EVALUATIONS = 10
_CHECKS = 20
# A difference matters if it is this share of what the search gained after its first evaluations.
_MATTERS = 0.02


def advise(*results: Result) -> list[str]:
    """Advice on one search, or on one search from several seeds.

    >>> import swarm
    >>> swarm.advise(swarm.minimize(lambda p: -p["x"], {"x": swarm.Float(0, 1)}))[0]
    'The best x is at the upper end of the range (1). If that is no hard limit, widen it.'
    """
    return advice_on([Run(summarise([result], {}), table_of([result], "")) for result in results])


def advice_on(runs: Sequence[Run]) -> list[str]:
    solved = [run for run in runs if run.summary.feasible]
    advice = [*_failures(runs)]
    if len(solved) < len(runs):
        unsolved = next(run for run in runs if not run.summary.feasible)
        advice.append(
            f"{_of(len(runs) - len(solved), runs)}, {unsolved.summary.outcome}. Check that the"
            " constraints can be met, give a feasible start point, or raise the budget."
        )
    if rejected := sum(run.summary.stopped_by == "rejections" for run in solved):
        advice.append(
            f"{_of(rejected, runs)}, the constraints rejected nearly every proposal and the search"
            " ended early. Narrow the ranges, or repair the candidates."
        )
    if solved:
        advice += _bounds(solved)
    if long_enough := [run for run in solved if len(run.table) >= _FEWEST_EVALUATIONS]:
        advice += _progress(long_enough)
    return advice


def _of(count: int, runs: Sequence[Run]) -> str:
    return f"With {count} of {len(runs)} seeds" if len(runs) > 1 else "With this seed"


def _failures(runs: Sequence[Run]) -> Iterator[str]:
    reasons = [
        r
        for run in runs
        if "reason" in run.table
        for r in run.table.loc[run.table["status"] == "failed", "reason"]
    ]
    if reasons:
        total = sum(len(run.table) for run in runs)
        yield f"{len(reasons)} of {total} evaluations failed, the first with: {reasons[0]}"


def _bounds(runs: Sequence[Run]) -> Iterator[str]:
    best = min(runs, key=lambda run: run.summary.best_value or 0).summary
    for name, value in (best.best_params or {}).items():
        entry = best.space[name]
        steps = entry.get("high", 0) - entry.get("low", 0)
        is_whole = entry["type"] == "int"
        # Of many whole numbers, some lie on a bound by chance.
        if steps <= is_whole or (is_whole and entry["size"]):
            continue
        scale = np.log if entry["log"] else np.asarray
        low, high, at = scale(entry["low"]), scale(entry["high"]), scale(np.ravel(value))
        for end, key, gap in ("lower", "low", at - low), ("upper", "high", high - at):
            if count := int(np.sum(gap <= _NEAR_BOUND * (high - low))):
                which = (
                    f"In the best {name}, {count} of {entry['size']} values are"
                    if entry["size"]
                    else f"The best {name} is"
                )
                yield (
                    f"{which} at the {end} end of the range ({entry[key]:g})."
                    " If that is no hard limit, widen it."
                )


def _curves(runs: Sequence[Run]) -> Floats:
    """The best so far at even steps through each search; for a front, minus its hypervolume."""
    fronts = np.concatenate([run.front for run in runs])

    def best(values: Floats) -> float:
        if not len(fronts):
            return float(values.min())
        reference = fronts.max(axis=0) + 0.1 * np.ptp(fronts, axis=0) + 1e-12
        return -pareto.hypervolume(values[np.isfinite(values[:, 0])], reference, fronts.min(axis=0))

    shares = np.arange(1, _CHECKS + 1) / _CHECKS
    return np.array(
        [[best(r.values[: math.ceil(s * len(r.values))]) for s in shares] for r in runs]
    )


def _progress(runs: Sequence[Run]) -> Iterator[str]:
    curves = _curves(runs)
    about, finals = runs[0].summary, curves[:, -1]
    firsts = np.max(curves, axis=1, where=np.isfinite(curves), initial=-np.inf)
    gained = median(firsts - finals)
    # Against a huge first gain, what is left still matters if it is a good part of the value.
    matters = max(min(_MATTERS * gained, _MATTERS * abs(median(finals))), 1e-6 * gained)
    has_front = len(about.value_names) > 1
    values = -finals if has_front else np.array([run.summary.best_value for run in runs])
    what = "hypervolumes" if has_front else "best values"
    noise = 4 * max(run.summary.standard_error or 0 for run in runs)
    disagree = len(values) > 1 and np.ptp(values) > max(2 * matters, noise)
    if disagree:
        yield (
            f"The seeds disagree: their {what} run from {min(values):.4g} to"
            f" {max(values):.4g}. Raise the budget or the swarm's size before trusting any one."
        )
    if about.settings["noisy"]:
        return  # A run of lucky draws looks like progress.
    late = int(np.sum(curves[:, -1 - _CHECKS // 5] - finals > matters))
    early = int(np.sum(curves[:, _CHECKS // 3] - finals <= matters / 20))
    if 2 * late >= len(curves) and about.stopped_by == "budget":
        yield f"{_of(late, runs)}, the search was still improving at the end. Raise the budget."
    elif 2 * early > len(curves) and about.stopped_by == "budget":
        cure = (
            "It is getting stuck: use a larger swarm or another algorithm."
            if disagree
            else "It has converged, and a smaller budget would do."
            if len(values) > 1
            else "It has converged or is stuck; more seeds would tell which."
        )
        yield f"{_of(early, runs)}, the search stagnated in the first third of its budget. {cure}"
