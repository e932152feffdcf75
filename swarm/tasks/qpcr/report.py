"""The qPCR study's verdict and sections."""

from contextlib import suppress
from itertools import starmap

import pandas as pd

from swarm.data.table import some
from swarm.reporting.blocks import (
    Blocks,
    Section,
    TableBlock,
    ValueRange,
    counted,
    shown,
    with_spread,
)
from swarm.reporting.comparison import StudySearches
from swarm.reporting.data import data_section
from swarm.reporting.findings import StoredFindings, WithheldError
from swarm.reporting.search_verdict import search_gain
from swarm.reporting.verdict import BestBaseline, Verdict
from swarm.tasks.qpcr.figures import PlateFigures
from swarm.tasks.qpcr.findings import PlateFindings, QpcrMetrics, QpcrResult
from swarm.tasks.qpcr.plate import NEGATIVE, POSITIVE

_METHODS = {
    "normalised": "where the fitted curve crosses the threshold, allowing for a well's brightness",
    "threshold": "where the fitted curve crosses the threshold",
    "sdm": "the maximum of the fitted curve's second derivative",
    "cy0": "where the tangent at the fitted curve's inflection meets the baseline",
}
# Reasons that explain a result without casting doubt on it.
_ROUTINE = "no rise clear|omitted|no plateau|spikes|only a slight upturn|a rise (far )?below"
_USUAL_EFFICIENCY = (0.8, 1.2)  # Most laboratories accept 90 to 110%, so this is plainly off.
_R2_TIE = 1e-5  # The fifth decimal, which is the last that is shown.


def verdict(findings: StoredFindings, searches: StudySearches) -> Verdict:
    """Return what the study came to."""
    result = findings.read(QpcrResult)
    metrics, doubts = result.metrics, []
    score = f"{metrics.amplified} of {metrics.curves} curves amplified"
    if metrics.inconclusive:
        score += f", {metrics.inconclusive} inconclusive"
    text = f"{metrics.with_cq} have a Cq: {_METHODS[result.cq]}. The model is {result.model}."
    if metrics.amplified:
        text += f" Its median R² on the amplified curves is {metrics.median_r2:.5f}."
    if metrics.mean_cq_error is not None:
        text += f" The simulated Cq is known, and the mean error is {shown(metrics.mean_cq_error)}."
    if metrics.instrument_calls:
        text += f" {_agreement(metrics)}"
    with suppress(WithheldError):
        text += _of_controls(result.wells)
        doubts = _doubts(result.wells) + _of_efficiencies(result.standard_curves)
    return Verdict(
        score=score,
        subject=text,
        baseline=_best_baseline(result.scores),
        gain=search_gain(searches, result.scores["case"].iloc[0]),
        doubts=doubts,
        picture="curves",
    )


def _agreement(metrics: QpcrMetrics) -> str:
    return (
        f"{metrics.same_calls} of the instrument's {metrics.instrument_calls} calls are the same."
    )


def _of_controls(wells: pd.DataFrame) -> str:
    controls = wells[wells["role"].isin([NEGATIVE, POSITIVE]) & ~wells["omitted"]]
    failed = controls["reason"].str.contains("control that|a doubtful rise").sum()
    passed = f" {len(controls) - failed} of {counted(len(controls), 'control')} behaved."
    return passed * bool(len(controls))


def _doubts(wells: pd.DataFrame) -> list[str]:
    """A sentence for each reason for doubt, which names its wells. Controls come first."""
    labels = wells["well"]
    for name in "target", "plate":
        labels = labels + " " + wells[name] if wells[name].nunique() > 1 else labels
    reasons = wells["reason"].str.split("; ").explode().str.replace(r": \d+$", "", regex=True)
    if "disagreement" in wells:
        differs = wells["disagreement"][wells["disagreement"] != ""]
        reasons = pd.concat([reasons, "a " + differs + " that differs from the instrument's"])
    reasons = reasons[(reasons != "") & ~reasons.str.match(_ROUTINE)]
    return [
        f"{reason[0].upper()}{reason[1:]} ({len(rows)}): {some(labels[rows])}."
        for reason in sorted(reasons.unique(), key=lambda reason: "control" not in reason)
        if len(rows := reasons.index[reasons == reason])
    ]


def _of_efficiencies(curves: pd.DataFrame) -> list[str]:
    odd = curves[~curves["efficiency"].between(*_USUAL_EFFICIENCY)]
    sentence = "The standards of {target} on {plate} give an efficiency outside {:.0%} to {:.0%}."
    return [sentence.format(*_USUAL_EFFICIENCY, **row) for _, row in odd.iterrows()]


def _best_baseline(scores: pd.DataFrame) -> BestBaseline | None:
    first_case = scores[scores["case"] == scores["case"].iloc[0]]
    means = first_case.groupby("method", sort=False)["mean_r2"].mean()
    if len(others := means[1:]) == 0:
        return None
    return BestBaseline(
        name=str(others.idxmax()),
        count=len(others),
        measure="mean R²",
        value=others.max(),
        own=means.iloc[0],
        higher_is_better=True,
        tolerance=_R2_TIE,
    )


def sections(findings: StoredFindings) -> list[Section]:
    """Return the sections of a report that are this task's own."""
    data, result = findings.read(PlateFindings), findings.read(QpcrResult)
    return [
        Section("Result", _result(data, result), place=5),
        Section("Against the instrument", _instrument(data, result), place=8),
        Section("Quantities", _quantities(data, result), place=10),
        Section("Wells", _wells(data, result), place=15),
        Section("Against the baselines", _baselines(data, result), place=30),
        data_section(findings),
    ]


def _result(data: PlateFindings, result: QpcrResult) -> Blocks:
    figures = PlateFigures(data, result)
    yield figures.curves()
    yield from figures.plate()


def _instrument(data: PlateFindings, result: QpcrResult) -> Blocks:
    if not result.metrics.instrument_calls:
        return
    yield (
        f"{_agreement(result.metrics)} Where it states no call, a Cq counts as amplified and none"
        " as not. Curves that it calls inconclusive are not counted."
    )
    wells, figures = result.wells, PlateFigures(data, result)
    if len(rows := wells[wells["disagreement"] != ""]):
        names = ["well", "plate", "target", "sample", "disagreement", "call", "instrument_call"]
        table = rows[[*names, "cq", "instrument_cq", "cq_difference", "probability", "reason"]]
        caption = "The wells whose call is not the instrument's, or whose Cq is over a cycle off."
        pictures = figures.pictures(rows.index)
        yield TableBlock("disagreements", caption, table, _telling(table, wells), pictures=pictures)
    if wells["cq_difference"].count():
        yield figures.against_the_instrument()


def _quantities(data: PlateFindings, result: QpcrResult) -> Blocks:
    if len(curves := result.standard_curves):
        caption = "Cq regressed on log10 quantity. Efficiency is 10^(-1/slope) - 1."
        yield PlateFigures(data, result).standard_curves(curves)
        yield TableBlock("standard_curves", caption, curves)
    if (table := result.expression) is not None:
        caption = "Expression against the references and the calibrator, "
        is_corrected = "efficiency" in table  # Stored studies may have plain ΔΔCq.
        caption += "with 95% intervals." if is_corrected else "± one standard error."
        yield TableBlock("expression", caption, table, _telling(table, result.wells))
    caption = "Replicates: the mean Cq, and the geometric mean quantity."
    table = result.replicates
    yield TableBlock("replicates", caption, table, _telling(table, result.wells))


def _baselines(data: PlateFindings, result: QpcrResult) -> Blocks:
    if len(result.scores) > 1:
        yield _methods(result.scores)
    if result.alone is not None:
        yield PlateFigures(data, result).failures_alone(result.alone)


def _wells(data: PlateFindings, result: QpcrResult) -> Blocks:
    wells, caption = result.wells, "Each well and target, with 95% intervals."
    names = ["well", "plate", "target", "sample", "role", "call", "reason", "cq", "cq_low"]
    names += ["cq_high", "instrument_cq", "quantity", "quantity_low", "quantity_high", "r2"]
    table = result.called_wells.filter(names).assign(r2=wells["r2"].where(wells["amplified"]))
    pictures = PlateFigures(data, result).pictures(wells.index)
    yield TableBlock("wells", caption, wells, _telling(table, wells), pictures=pictures)
    params = wells.filter(regex="^fit_").rename(columns=lambda name: name.removeprefix("fit_"))
    table = wells[["well", "plate", "target"]].join([params, wells["r2"]])
    caption = "The fitted parameters, for the readings less their baseline."
    yield TableBlock("parameters", caption, table, _telling(table, wells))


def _telling(table: pd.DataFrame, wells: pd.DataFrame) -> pd.DataFrame:
    """With each interval in one cell, and no column that is empty or the same for all `wells`."""
    for low in table.filter(regex="_low$"):
        name = str(low).removesuffix("_low")
        ends = table[[low, f"{name}_high"]].dropna()
        ranges = pd.Series(list(starmap(ValueRange, ends.to_numpy())), ends.index, object)
        table = table.assign(**{str(low): ranges}).drop(columns=f"{name}_high")
        table = table.rename(columns={low: f"{name} interval"})
    empty = (table.isna() | (table == "")).all()
    single = [name for name in ("plate", "target", "role") if wells[name].nunique() == 1]
    return table.loc[:, ~empty].drop(columns=single, errors="ignore")


def _methods(scores: pd.DataFrame) -> TableBlock:
    by_method = scores.groupby(["case", "method"], sort=False)
    table = by_method.agg(
        **{
            "mean R²": ("mean_r2", "mean"),
            "worst R²": ("worst_r2", "min"),
            "share at the best fit": ("share_at_best", with_spread),
        }
    )
    caption = (
        "Each method's own fits of the amplified curves, over seeds, and the share within 0.1% of"
        " the least SSE found. The wells' results take each curve's best fit."
    )
    named = table.reset_index()
    best = dict.fromkeys(table.columns, True)
    return TableBlock(
        "methods", caption, scores.drop(columns="search"), named, higher_is_better=best
    )
