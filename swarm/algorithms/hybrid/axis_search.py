"""A global search along each axis alone, for objectives that are a sum over their axes.

Each axis is searched by STEP with parabolic steps (Baudiš and Pošík, GECCO 2015).
"""

import numpy as np

from swarm.algorithms.hybrid.ledger import ROUNDING, Ledger, Stage
from swarm.arrays import Flags, Floats

# These were chosen on BBOB instances from 11 up.
_INDEPENDENCE_TRIALS = 2
_MOST_INTERACTION = 0.01  # As a share of what either half of the axes does alone.
_MOST_ROUNDS = 200
_MOST_ROUNDS_WITHOUT_GAIN = 30
_ROUNDS_A_SPLIT = 4  # One round in so many splits an interval, whatever the parabolas promise.
_ROUNDS_A_PARABOLA = 10  # And one in so many follows the best parabola.
_HOPED_GAIN = 1e-3  # Relative to the gap between an axis's best and median values.
_FINEST_INTERVAL = 1e-9  # In the unit cube.


def axes_are_independent(ledger: Ledger) -> Stage[bool]:
    """Whether moving half of the axes has the same effect wherever the other half stands."""
    rng, axes = ledger.context.rng, ledger.numeric
    for _ in range(_INDEPENDENCE_TRIALS if len(axes) > 1 else 0):
        points, merit = np.tile(ledger.best, (3, 1)), ledger.best_merit
        points[0, axes] = rng.random(len(axes))
        for row, half in enumerate(np.array_split(rng.permutation(axes), 2), start=1):
            points[row, half] = points[0, half]
        scored = yield from ledger.evaluate(points, "axis")
        if not (
            scored.as_proposed and ledger.is_exact and np.isfinite([merit, *scored.merit]).all()
        ):
            return False
        both, first, second = scored.merit - merit
        if not abs(both - first - second) < _MOST_INTERACTION * min(abs(first), abs(second)):
            return False
    return True


def search_axes(ledger: Ledger) -> Stage[None]:
    """Each round, probe every axis from one base point, and try all the best places together."""
    base, axes = ledger.best, ledger.numeric
    rows, last_gain = np.arange(len(axes)), 0
    # Whole numbers soon have nothing new to try, which leaves more rounds for the real ones.
    patience = _MOST_ROUNDS_WITHOUT_GAIN * len(axes) / (len(ledger.real) or len(axes))
    # A row for each axis: the places tried, in ascending order, and the merit at each.
    places, merits = base[axes, None], np.full((len(axes), 1), ledger.best_merit)
    for round_ in range(_MOST_ROUNDS):
        if places.shape[1] < 3:  # The two ends come first.
            probes = np.full(len(axes), places.shape[1] - 1.0)
        else:
            probes = _next_places(places, merits, round_)
        points, before = np.tile(base, (len(axes) + 1, 1)), ledger.best_merit
        points[rows, axes], points[-1, axes] = probes, places[rows, merits.argmin(axis=1)]
        scored = yield from ledger.evaluate(points, "axis")
        if ledger.best_merit < before - 100 * ROUNDING * abs(before):
            last_gain = round_
        if round_ - last_gain > patience or not np.isfinite(scored.merit).all():
            return
        if scored.as_proposed:
            places = np.column_stack([places, probes])
            merits = np.column_stack([merits, scored.merit[:-1]])
            order = rows[:, None], places.argsort(axis=1, kind="stable")
            places, merits = places[order], merits[order]


def _next_places(places: Floats, merits: Floats, round_: int) -> Floats:
    """For each axis, the bottom of the most promising parabola, or else the easiest interval."""
    with np.errstate(all="ignore"):  # Two places coincide where the base lies on a bound.
        bottoms, exists, is_promising = _lowest_parabolas(places, merits)
        middles = _easiest_intervals(places, merits)
    if round_ % _ROUNDS_A_PARABOLA == 0:
        return np.where(exists, bottoms, middles)
    return np.where(is_promising & (round_ % _ROUNDS_A_SPLIT > 0), bottoms, middles)


def _easiest_intervals(places: Floats, merits: Floats) -> Floats:
    """The middle of the interval in which the gentlest parabola could beat the best value."""
    rows, widths = np.arange(len(places)), np.diff(places, axis=1)
    gaps = merits - merits.min(axis=1, keepdims=True)
    roots = np.sqrt(gaps + _HOPED_GAIN * np.median(gaps, axis=1, keepdims=True) + 1e-300)
    difficulty = (roots[:, :-1] + roots[:, 1:]) / widths
    easiest = np.where(widths > _FINEST_INTERVAL, difficulty, np.inf).argmin(axis=1)
    return places[rows, easiest] + widths[rows, easiest] / 2


def _lowest_parabolas(places: Floats, merits: Floats) -> tuple[Floats, Flags, Flags]:
    """Of the parabolas through a dip and its neighbours, the lowest of each axis.

    Returns:
        Where its bottom lies, whether there is one at all, and whether it beats the best value.
    """
    rows, widths = np.arange(len(places)), np.diff(places, axis=1)
    slopes = np.diff(merits, axis=1) / widths
    left, right = slopes[:, :-1], slopes[:, 1:]
    bends = (right - left) / (widths[:, :-1] + widths[:, 1:])
    middle_slopes = left + bends * widths[:, :-1]
    steps = -middle_slopes / (2 * bends)
    values = merits[:, 1:-1] + middle_slopes * steps / 2
    is_dip = (left < 0) & (right > 0) & (np.abs(steps) > _FINEST_INTERVAL / 10)
    values = np.where(is_dip & np.isfinite(values), values, np.inf)
    lowest, best = values.argmin(axis=1), merits.min(axis=1)
    value = values[rows, lowest]
    bottoms = places[rows, lowest + 1] + steps[rows, lowest]
    return bottoms, np.isfinite(value), value < best - ROUNDING * np.abs(best)
