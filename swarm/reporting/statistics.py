"""Paired comparisons of methods over seeds, and intervals of means."""

import itertools
import math

import numpy as np
import pandas as pd
import scipy  # Its modules load on first use, and scipy.stats takes half a second.

from swarm.arrays import Floats
from swarm.reporting.blocks import Block, TableBlock, ValueRange, counted
from swarm.reporting.verdict import RELATIVE_TIE, standing

LEVEL = 0.05
FEWEST_SEEDS = 6  # With five, the smallest two-sided p is 2 / 2**5.


def mean_interval(values: pd.Series, widening: float = 1.0) -> ValueRange | None:
    """Return Student's 95% interval for the mean of `values`, or None if there are under two.

    `widening` multiplies the standard error, for values that are not independent.
    """
    if values.count() < 2:
        return None
    reach = widening * scipy.special.stdtrit(values.count() - 1, 1 - LEVEL / 2) * values.sem()
    return ValueRange(float(values.mean() - reach), float(values.mean() + reach))


def levelled(losses: Floats, tolerance: float) -> Floats:
    """Return `losses`, with those that are level within `tolerance` set to the lowest of them."""
    order, result = np.argsort(losses), np.array(losses, dtype=float)
    for lower, higher in itertools.pairwise(order):
        if math.isclose(result[lower], result[higher], rel_tol=RELATIVE_TIE, abs_tol=tolerance):
            result[higher] = result[lower]
    return result


def holm(p_values: Floats) -> Floats:
    """Return `p_values` adjusted for multiple comparisons by Holm's step-down method."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def paired_tests(losses: pd.DataFrame, method: str) -> pd.DataFrame:
    """Test `method` against each other method, and return a row for each case and opponent.

    `losses` has the columns `case`, `method`, `seed` and `loss`. A method with no seed gives one
    result whatever the seed. An infinite loss is a run that found nothing. The test is Wilcoxon's
    signed-rank, with Holm's correction over the whole table.
    """
    rows = []
    for case, of_case in losses.groupby("case", sort=False):
        own = of_case[of_case["method"] == method].set_index("seed")["loss"]
        for rival, theirs in of_case[of_case["method"] != method].groupby("method", sort=False):
            seeded = theirs["seed"].notna().all()
            other = theirs.set_index("seed")["loss"] if seeded else own * 0 + theirs["loss"].iloc[0]
            ours, other = own.align(other, join="inner")
            if ours.empty:
                continue
            gains = (other - ours).fillna(0).to_numpy()
            counts = {"wins": gains > 0, "ties": gains == 0, "losses": gains < 0}
            rows.append(
                {"case": case, "against": rival, "mean gain": gains.mean()}
                | {name: int(flags.sum()) for name, flags in counts.items()}
                | {"p": _signed_rank_p(gains)}
            )
    tests = pd.DataFrame(
        rows, columns=["case", "against", "mean gain", "wins", "ties", "losses", "p"]
    )
    tests["p (Holm)"] = holm(tests["p"].to_numpy(float))
    ahead = np.sign(tests["wins"] - tests["losses"])
    verdicts = np.where(ahead > 0, "better", "worse")
    tests["verdict"] = np.where(tests["p (Holm)"] < LEVEL, verdicts, "not shown to differ")
    return tests


def _signed_rank_p(gains: Floats) -> float:
    gains = np.nan_to_num(gains[gains != 0])
    return float(scipy.stats.wilcoxon(gains).pvalue) if len(gains) else 1.0


def evidence(tests: pd.DataFrame, rival: str, unit: str = "seed") -> str:
    """Say whether the difference from `rival` could be chance, by one case's `paired_tests`."""
    if (rows := tests[tests["against"] == rival]).empty:
        return ""
    wins, ties, losses, p = rows[["wins", "ties", "losses", "p (Holm)"]].iloc[0]
    if not wins + losses:
        return ""
    if (pairs := int(wins + ties + losses)) == 1:
        return f"One {unit} cannot show whether that is chance."
    record = f"Over {counted(pairs, unit)}, the study wins {wins:.0f} and loses {losses:.0f}"
    if pairs < FEWEST_SEEDS:
        return f"{record}: too few to rule out chance."
    return f"{record}, which {'is unlikely to' if p < LEVEL else 'could'} be chance (p = {p:.2g})."


def comparison(
    losses: pd.DataFrame,
    method: str,
    measure: str,
    name: str,
    unit: str = "seed",
    overall: pd.Series | None = None,
) -> list[Block]:
    """Return a sentence that names every method that beats `method`, and the table of tests.

    Args:
        losses: As for `paired_tests`. Its column `seed` holds whichever `unit` pairs the rows.
        method: The study's own. Without another, there is no block.
        measure: What the losses stand for.
        name: The table's.
        unit: What the pairs are.
        overall: Each method's loss in the only case, where that is not the mean of its rows.
    """
    tests = paired_tests(losses, method)
    if tests.empty:
        return []
    means = losses.groupby(["case", "method"])["loss"].mean()
    means = means if overall is None else pd.concat({tests["case"][0]: overall})
    behind = tests[
        [
            standing(means[case, method], means[case, rival], higher_is_better=False) == "behind"
            for case, rival in zip(tests["case"], tests["against"], strict=True)
        ]
    ]
    lost = "; ".join(
        f"{rival} ({', '.join(rows['case'])})" if tests["case"].nunique() > 1 else str(rival)
        for rival, rows in behind.groupby("against", sort=False)
    )
    proven = int((tests["verdict"] != "not shown to differ").sum())
    pairs = int(tests[["wins", "ties", "losses"]].sum(axis=1).max())
    text = f"By the {measure} over {counted(pairs, unit)}, {method} loses to"
    text += f" {lost or 'no other method'}. "
    if pairs < FEWEST_SEEDS:
        text += f"With so few, no difference can reach p < {LEVEL}"
        text += ": use ten seeds (repeats=10)." if unit == "seed" else "."
    else:
        text += (
            f"After correction, p < {LEVEL} for {proven} of {counted(len(tests), 'difference')}."
        )
    caption = (
        f"{method} against each other method on the {measure}, paired by {unit} (Wilcoxon"
        f" signed-rank, with Holm's correction). A positive gain favours {method}."
    )
    return [text, TableBlock(name, caption, tests)]
