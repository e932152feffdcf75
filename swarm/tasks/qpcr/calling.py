"""The call of whether each curve amplified: yes, no or inconclusive."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from swarm.arrays import Floats, Ints
from swarm.errors import require
from swarm.tasks.qpcr.baseline import fit_baselines
from swarm.tasks.qpcr.comparison import ModelComparison
from swarm.tasks.qpcr.explanations import Event
from swarm.tasks.qpcr.plate import AMPLIFIED, FEWEST_READINGS, INCONCLUSIVE, NOT_AMPLIFIED, Plates
from swarm.tasks.qpcr.settings import QpcrSettings

_SURE = 0.95  # The probability of amplification from which a curve is called amplified.
_DOUBTFUL = 0.75  # From here up to that, it is inconclusive.
_LEAST_SHARE_OF_TYPICAL = 0.05  # A rise this far below the plate's may be another dye's cross-talk.
# Real baselines bend by up to a fifth of their drift. A rise that the end of the run cuts off has
# shown too little of its shape to be told from such a bend, unless it is larger.
_LATE_SHARE_OF_DRIFT = 0.3
_STRAY_SHARE = 0.03  # Empty wells of a real plate caught about 0.2% of their neighbours' light.
# A curve that has risen about as the others do by a third of the run, and is then level, began too
# early to have a baseline.
_EARLY_SHARES_OF_TYPICAL = (0.4, 2)
_LEVEL_SHARE = 0.2  # Of that early rise.
_MOST_COMPARED = 384  # Curves that learn their priors together. It bounds the memory.
_MOST_READINGS = 100  # A longer curve is compared by the means of neighbouring readings.
_LONGEST_GAP = 2  # Up to so many missing readings in a row are interpolated.
_WHY_NOT = {
    **dict.fromkeys(Event, "no rise clear of the drift and noise"),
    Event.STEP: "a step, not a rise",
    Event.RISE: "a rise far below the other wells'",
    Event.LATE_RISE: "only a slight upturn in the last cycles",
}
_BELOW_LEAST_RISE = dict.fromkeys([Event.RISE, Event.LATE_RISE], "a rise below task.least_rise")


def call_amplification(plates: Plates, settings: QpcrSettings, *, settles: bool) -> pd.DataFrame:
    """Call each curve, and fit its baseline.

    Args:
        plates: The curves.
        settings: Those of the study, of which `baseline` and `least_rise` act here.
        settles: Whether a baseline may curve, or is a straight line.

    Returns:
        A row for each curve: whether it can be `fitted`, its `call`, whether that is `amplified`,
        the `probability` behind it and any `reason`, and the columns of `fit_baselines`.

    Raises:
        InputError: No curve can be fitted.
    """
    layout = plates.layout
    reasons = pd.Series(list(map(_why_not_fitted, plates.readings)), dtype="str")
    rows = np.flatnonzero(reasons == "")
    require(len(rows), "no well can be fitted: each is constant or nearly empty")
    events, shapes = _compare(plates, rows)
    calls = _calls(events, layout, settings.least_rise)
    readings, rises = plates.readings[rows], shapes[rows] * calls[["height"]].fillna(0).to_numpy()
    groups = np.asarray(calls.groupby([layout["plate"], layout["target"], "call"]).ngroup())
    baselines = fit_baselines(
        plates.cycles, readings, rises, groups, settings.baseline, settles=settles
    ).set_axis(rows)
    is_early = (calls["call"] == NOT_AMPLIFIED) & _rose_early(readings, calls.pop("typical"))
    calls.loc[is_early, ["call", "reason"]] = INCONCLUSIVE, "rises before any baseline: dilute it"
    # Any fitted baseline would hide such a rise.
    baselines.loc[is_early, ["slope", "settling"]] = 0.0
    baselines.loc[is_early, "level"] = np.nanmin(readings[is_early], axis=1)
    calls = calls.join(baselines).reindex(layout.index)
    calls = calls.fillna({"call": NOT_AMPLIFIED, "reason": reasons})
    return calls.assign(fitted=reasons == "", amplified=calls["call"] == AMPLIFIED)


def _why_not_fitted(y: Floats) -> str:
    known = y[np.isfinite(y)]
    if len(known) < FEWEST_READINGS:
        return "too few readings"
    return "" if np.ptp(known) else "constant readings"


def _compare(plates: Plates, rows: Ints) -> tuple[pd.DataFrame, Floats]:
    """A table with a row for each curve and form of event, and each curve's likeliest rise."""
    tables, shapes = [], np.zeros_like(plates.readings)
    for own, cycles, readings in _batches(plates, rows):
        time = (cycles - cycles[0]) / np.median(np.diff(cycles))
        posterior = ModelComparison.at(tuple(time)).posterior(readings)
        without_rise = readings[:, None] - posterior.height[:, :, None] * posterior.shapes[:, None]
        columns = {
            "curve": own[:, None],
            "event": posterior.events,
            "probability": posterior.probability,
            "height": posterior.height,
            "drift": np.ptp(without_rise, axis=2),
        }
        flat = map(np.ravel, np.broadcast_arrays(*columns.values()))
        tables.append(pd.DataFrame(dict(zip(columns, flat, strict=True))))
        shapes[own] = [np.interp(plates.cycles, cycles, shape) for shape in posterior.shapes]
    return pd.concat(tables, ignore_index=True), shapes


def _batches(plates: Plates, rows: Ints) -> Iterator[tuple[Ints, Floats, Floats]]:
    """The curves of one plate and dye that have the same cycles: rows, cycles and readings."""
    for _, channel in plates.layout.loc[rows].groupby(["plate", "dye"], sort=False):
        table = pd.DataFrame(plates.readings[channel.index], channel.index, plates.cycles)
        table = table.dropna(axis=1, how="all")
        gappy = table.isna().any(axis=1)
        table[gappy] = table[gappy].interpolate(
            "index", axis=1, limit=_LONGEST_GAP, limit_direction="both"
        )
        for _, alike in table.groupby([row.tobytes() for row in table.notna().to_numpy()]):
            alike = alike.dropna(axis=1)
            width = -(-alike.shape[1] // _MOST_READINGS)
            means = alike.T.reset_index().groupby(np.arange(alike.shape[1]) // width).mean()
            cycles, readings = means.to_numpy(float).T[0], means.to_numpy(float).T[1:]
            for part in np.array_split(np.arange(len(alike)), -(-len(alike) // _MOST_COMPARED)):
                yield alike.index.to_numpy()[part], cycles, readings[part]


def _calls(events: pd.DataFrame, layout: pd.DataFrame, least_rise: float | None) -> pd.DataFrame:
    """Add up the probability of the rises that are large enough to be amplification.

    Returns a row for each curve, with the `height` of any probable rise, however small, and the
    `typical` one of its plate and dye.
    """
    curve, is_rise = events["curve"], events["event"] >= Event.RISE
    likeliest, rise = _likeliest(events), _likeliest(events[is_rise])
    any_rise = events["probability"].where(is_rise).groupby(curve).sum()
    clear = rise["height"].where(any_rise > _SURE).mask(layout["omitted"])
    typical = clear.groupby([layout["plate"], layout["dye"]]).transform(_typical)
    if least_rise is None:
        bend = _LATE_SHARE_OF_DRIFT * events["drift"] * (events["event"] == Event.LATE_RISE)
        least = np.hypot(_LEAST_SHARE_OF_TYPICAL * curve.map(typical).fillna(0), bend)
        why_not = _WHY_NOT
    else:
        least, why_not = least_rise, _WHY_NOT | _BELOW_LEAST_RISE
    is_amplification = is_rise & (events["height"] >= least)
    probability = events["probability"].where(is_amplification).groupby(curve).sum().clip(upper=1)
    # A rise that is likelier than any one other event may still be improbable.
    event = likeliest["event"].mask(
        (likeliest["event"] >= Event.RISE) & (any_rise <= _DOUBTFUL), Event.NONE
    )
    cases = [probability > _SURE, probability > _DOUBTFUL]
    columns = {
        "call": np.select(cases, [AMPLIFIED, INCONCLUSIVE], NOT_AMPLIFIED),
        "reason": np.select(cases, ["", "a doubtful rise"], event.map(why_not)),
        "probability": probability.astype(float),
        "height": rise["height"].where(any_rise > _DOUBTFUL),
        "typical": typical,
    }
    return pd.DataFrame(columns)


def _rose_early(readings: Floats, typical: pd.Series) -> pd.Series:
    """Which curves are a plateau with no baseline, which the comparison takes for settling."""
    table = pd.DataFrame(readings, typical.index)
    later = table.iloc[:, table.shape[1] // 3 :]
    rise = later.median(axis=1) - table.iloc[:, :2].min(axis=1)
    is_level = later.max(axis=1) - later.min(axis=1) < _LEVEL_SHARE * rise
    return is_level & (rise / typical).between(*_EARLY_SHARES_OF_TYPICAL)


def _likeliest(events: pd.DataFrame) -> pd.DataFrame:
    return events.loc[events.groupby("curve")["probability"].idxmax()].set_index("curve")


def _typical(heights: pd.Series) -> float:
    """The median rise, without those of stray light, which on a sparse plate are the most.

    They are far below the second tallest rise. The tallest could be a wild well's.
    """
    return float(heights[heights >= _STRAY_SHARE * heights.nlargest(2).min()].median())
