"""What to change next time, in plain words, from the runs of one algorithm on one problem."""

import math
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from swarm.arrays import Floats, Params
from swarm.candidates import pareto
from swarm.search.result import Result
from swarm.search.summary import Run, summarise, table_of

NOTHING_TO_ADVISE = "The checks on this search found nothing to change."
_NEAR_BOUND = 0.01
_FEWEST_EVALUATIONS = 10
_CHECKS = 20
# A difference matters if it is this share of what the search gained after its first evaluations.
_MATTERS = 0.02
# The nearest pairs of points are set against pairs that lie several times as far apart. On a smooth
# function they differ by a tenth as much or less, and under noise by about as much.
_MOST_POINTS_COMPARED = 400
_NEAR_PAIRS = 20
_FAR_TO_NEAR = 4
_NOISY_SHARE = 0.35
_ROUNDING = 1e-6


def advise(*results: Result) -> list[str]:
    """Advice on one search, or on one search from several seeds.

    >>> import swarm
    >>> swarm.advise(swarm.minimize(lambda p: -p["x"], {"x": swarm.Float(0, 1)}))[0]
    'The best x is at the upper end of the range (1). If that is no hard limit, widen it.'

    Returns:
        A sentence for each thing that is worth changing.
    """
    return advice_on([Run(summarise([result], {}), table_of([result], "")) for result in results])


def advice_on(runs: Sequence[Run], optima: Sequence[Params] | None = None) -> list[str]:
    """Return advice on the runs of one algorithm on one problem.

    `optima` are the points to check against the bounds, by default the best of all the runs.
    """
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
    if any(map(looks_noisy, solved)):
        advice.append(
            "Points that nearly coincide differ as much as distant ones do. If the objective is"
            " noisy, declare it with noisy=True: until then the best value is the luckiest draw."
        )
    if solved:
        best = min(solved, key=lambda run: run.summary.best_loss).summary
        advice += _bounds(best.space, [best.best_params or {}] if optima is None else optima)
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


def looks_noisy(run: Run) -> bool:
    """Whether values fail to come together as points do: a variogram with a nugget."""
    about = run.summary
    reals = [p for p in about.space.values() if p["type"] == "float" and p["low"] < p["high"]]
    # A task's own objective is seeded, and so is one that is scored fold by fold.
    is_black_box = about.measure == "value" and "parts" not in run.table
    is_single = about.value_names == ["value"] and not about.settings["problems"]
    if about.settings["noisy"] or not (is_black_box and is_single and reals):
        return False
    rows = run.table[run.table["status"] == "ok"].tail(_MOST_POINTS_COMPARED)
    axes = [_in_unit_range(rows[parameter["column"]], parameter) for parameter in reals]
    distances = pdist(np.hstack(axes), "chebyshev")
    for parameter in about.space.values():
        if parameter not in reals:  # Pairs count only if all else about them is equal.
            codes = rows[parameter["column"]].map(str).factorize()[0]
            distances[pdist(codes[:, None]) > 0] = np.inf
    differences = pdist(rows[["value"]].to_numpy())
    near = np.argsort(distances)[:_NEAR_PAIRS]
    reach = distances[near].max(initial=0)
    far = (distances > _FAR_TO_NEAR * reach) & (distances < 3 * _FAR_TO_NEAR * reach)
    if min(len(near), far.sum()) < _NEAR_PAIRS:
        return False
    nugget = np.median(differences[near])
    is_rounding = nugget <= _ROUNDING * np.abs(rows["value"]).max()
    return not is_rounding and nugget > _NOISY_SHARE * np.median(differences[far])


def _in_unit_range(column: "pd.Series[Any]", parameter: dict[str, Any]) -> Floats:
    """A column for each axis, with zeros where the parameter is absent."""
    width, scale = parameter["size"] or 1, np.log if parameter["log"] else np.asarray
    values = np.array([np.broadcast_to(cell, width) for cell in column], dtype=float)
    low, high = scale(parameter["low"]), scale(parameter["high"])
    return np.nan_to_num((scale(values) - low) / (high - low))


def _bounds(space: dict[str, dict[str, Any]], optima: Sequence[Params]) -> Iterator[str]:
    for name, entry in space.items():
        values = [np.ravel(params[name]) for params in optima if params.get(name) is not None]
        steps = entry.get("high", 0) - entry.get("low", 0)
        is_whole = entry["type"] == "int"
        # Of many whole numbers, some lie on a bound by chance.
        if not values or steps <= is_whole or (is_whole and entry["size"]):
            continue
        scale = np.log if entry["log"] else np.asarray
        low, high, at = scale(entry["low"]), scale(entry["high"]), scale(np.concatenate(values))
        for end, key, gap in ("lower", "low", at - low), ("upper", "high", high - at):
            if count := int(np.sum(gap <= _NEAR_BOUND * (high - low))):
                which = f"The best {name} is"
                if entry["size"]:
                    which = f"In the best {name}, {count} of {len(at)} values are"
                elif len(optima) > 1:
                    which = f"In {count} of {len(optima)} searches, the best {name} is"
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
    what += f" of the {about.measure}" * (about.measure != "value" and not has_front)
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
