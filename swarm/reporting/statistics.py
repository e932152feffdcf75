"""Paired comparisons of methods over seeds."""

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from swarm.arrays import Floats
from swarm.reporting.blocks import Block, TableBlock

LEVEL = 0.05
FEWEST_SEEDS = 6  # With five, the smallest two-sided p is 2 / 2**5.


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
    return float(wilcoxon(gains).pvalue) if len(gains) else 1.0


def comparison(
    losses: pd.DataFrame, method: str, measure: str, name: str, unit: str = "seed"
) -> list[Block]:
    """Return a sentence that names every method that beats `method`, and the table of tests.

    `losses` is as for `paired_tests`, and its column `seed` holds whichever `unit` pairs them.
    `measure` says what the loss is, and `name` is the table's. A lone method gives no block.
    """
    tests = paired_tests(losses, method)
    if tests.empty:
        return []
    behind = tests[tests["mean gain"] < 0]
    lost = "; ".join(
        f"{rival} ({', '.join(rows['case'])})" if tests["case"].nunique() > 1 else str(rival)
        for rival, rows in behind.groupby("against", sort=False)
    )
    proven = int((tests["verdict"] != "not shown to differ").sum())
    seeds = int(tests[["wins", "ties", "losses"]].sum(axis=1).max())
    text = f"On mean {measure}, {method} " + (
        f"loses to {lost}." if lost else "loses to nothing here."
    )
    if seeds < FEWEST_SEEDS:
        text += f" With {seeds} {unit}{'s' * (seeds > 1)}, no difference can reach p < {LEVEL}"
        text += ": use repeats=10." if unit == "seed" else "."
    else:
        text += f" {proven} of {len(tests)} differences reach p < {LEVEL} after correction."
    caption = (
        f"{method} against each other method on {measure}, paired by {unit} (Wilcoxon signed-rank)."
        f" A positive gain favours {method}."
    )
    return [text, TableBlock(name, caption, tests)]
