"""The qPCR study's verdict and sections."""

from contextlib import suppress

import pandas as pd

from swarm.data.table import some
from swarm.reporting.blocks import Blocks, Section, TableBlock, shown, with_spread
from swarm.reporting.comparison import StudySearches
from swarm.reporting.data import data_section
from swarm.reporting.findings import StoredFindings, WithheldError
from swarm.reporting.verdict import Verdict
from swarm.tasks.qpcr.figures import PlateFigures
from swarm.tasks.qpcr.findings import PlateFindings, QpcrResult

_METHODS = {
    "threshold": "where the fitted curve crosses the threshold",
    "sdm": "the maximum of the fitted curve's second derivative",
    "cy0": "where the tangent at the fitted curve's inflection meets the baseline",
}


def verdict(findings: StoredFindings, searches: StudySearches) -> Verdict:
    """Return what the study came to."""
    result = findings.read(QpcrResult)
    metrics, doubts = result.metrics, []
    text = f"{metrics.with_cq} have a Cq: {_METHODS[result.cq]}. The model is {result.model}."
    if metrics.amplified:
        text += f" Its median R² on the amplified curves is {metrics.median_r2:.5f}."
    if metrics.mean_cq_error is not None:
        text += f" The simulated Cq is known, and the mean error is {shown(metrics.mean_cq_error)}."
    with suppress(WithheldError):
        doubts = _flags(result.wells)
    score = f"{metrics.amplified} of {metrics.curves} curves amplified"
    return Verdict(score=score, subject=text, doubts=doubts, picture="curves")


def sections(findings: StoredFindings) -> list[Section]:
    """Return the sections of a report that are this task's own."""
    data, result = findings.read(PlateFindings), findings.read(QpcrResult)
    return [
        Section("Result", _result(data, result), place=5),
        Section("Quantities", _quantities(data, result), place=10),
        Section("Wells", _wells(data, result), place=15),
        Section("Against the baselines", _baselines(data, result), place=30),
        data_section(findings),
    ]


def _result(data: PlateFindings, result: QpcrResult) -> Blocks:
    figures = PlateFigures(data, result)
    yield figures.curves()
    yield from figures.plate()


def _flags(wells: pd.DataFrame) -> list[str]:
    """A sentence for each reason for doubt, which names its wells."""
    labels = wells["well"]
    for name in "target", "plate":
        labels = labels + " " + wells[name] if wells[name].nunique() > 1 else labels
    reasons = wells["reason"].str.split("; ").explode().str.replace(r": \d+$", "", regex=True)
    reasons = reasons[reasons != ""]
    return [
        f"{reason[0].upper()}{reason[1:]} ({len(rows)}): {some(labels[rows])}."
        for reason in reasons.unique()
        if len(rows := reasons.index[reasons == reason])
    ]


def _quantities(data: PlateFindings, result: QpcrResult) -> Blocks:
    if len(curves := result.standard_curves):
        caption = "Cq regressed on log10 quantity. Efficiency is 10^(-1/slope) - 1."
        yield PlateFigures(data, result).standard_curves(curves)
        yield TableBlock("standard_curves", caption, curves)
    if result.expression is not None:
        caption = "Expression against the references and the calibrator, ± one standard error."
        yield TableBlock("expression", caption, result.expression, _telling(result.expression))
    caption = "Replicates: the mean Cq, and the geometric mean quantity."
    yield TableBlock("replicates", caption, result.replicates, _telling(result.replicates))


def _baselines(data: PlateFindings, result: QpcrResult) -> Blocks:
    if len(result.scores) > 1:
        yield _methods(result.scores)
    if result.alone is not None:
        yield PlateFigures(data, result).failures_alone(result.alone)


def _wells(data: PlateFindings, result: QpcrResult) -> Blocks:
    wells, caption = result.wells, "Each well and target, with 95% intervals."
    table, pictures = _telling(wells.loc[:, :"reason"]), PlateFigures(data, result).pictures()
    yield TableBlock("wells", caption, wells, table, pictures=pictures)
    params = wells.filter(regex="^fit_").rename(columns=lambda name: name.removeprefix("fit_"))
    table = wells[["well", "plate", "target"]].join([params, wells["r2"]])
    caption = "The fitted parameters, for the readings less their baseline."
    yield TableBlock("parameters", caption, table, _telling(table))


def _telling(table: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that are empty, or that name the one plate or target."""
    empty = (table.isna() | (table == "")).all()
    single = [name for name in ("plate", "target") if name in table and table[name].nunique() == 1]
    table = table.loc[:, ~empty].drop(columns=single)
    return table.assign(r2=table["r2"].map("{:.5f}".format, "ignore")) if "r2" in table else table


def _methods(scores: pd.DataFrame) -> TableBlock:
    by_method = scores.groupby(["case", "method"], sort=False)
    table = by_method.agg(
        **{
            "mean R²": ("mean_r2", lambda values: f"{values.mean():.5f}"),
            "worst R²": ("worst_r2", lambda values: f"{values.min():.5f}"),
            "share at the best fit": ("share_at_best", with_spread),
        }
    )
    caption = (
        "Each method's own fits of the amplified curves, over seeds, and the share within 0.1% of"
        " the least SSE found. The wells' results take each curve's best fit."
    )
    named = table.reset_index().rename(columns={"case": "fitness"})
    return TableBlock("methods", caption, scores.drop(columns="search"), named)
