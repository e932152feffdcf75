"""The qPCR study's sections."""

import pandas as pd

from swarm.data.table import some
from swarm.findings import Findings
from swarm.reporting.blocks import Block, Points, Section, Table, shown, with_spread
from swarm.reporting.data import data_section
from swarm.tasks.qpcr.figures import Figures

_METHODS = {
    "threshold": "where the fitted curve crosses the threshold",
    "sdm": "the maximum of the fitted curve's second derivative",
    "cy0": "where the tangent at the fitted curve's inflection meets the baseline",
}


def sections(findings: Findings) -> list[Section]:
    figures, tables = Figures(findings), findings.tables
    found = [
        Section("Result", [*_result(findings), figures.curves(), *figures.plate()], place=5),
        Section("Quantities", _quantities(findings, figures), place=10),
        Section("Wells", [_wells(tables["wells"]), *figures.fits(), _params(findings)], place=15),
        data_section(findings),
    ]
    if len(tables["scores"]) > 1:
        blocks: list[Block] = [_methods(tables["scores"])]
        blocks += [figures.failures_alone()] if "alone" in tables else []
        found.append(Section("Against the baselines", blocks, place=30))
    return found


def _result(findings: Findings) -> list[Block]:
    facts, wells = findings.facts, findings.tables["wells"]
    metrics = facts["metrics"]
    text = (
        f"{metrics['amplified']} of {metrics['curves']} curves amplified, and {metrics['with_cq']}"
        f" have a Cq: {_METHODS[facts['cq']]}. The model is {facts['model']}."
    )
    if metrics["amplified"]:
        text += f" Its median R² on the amplified curves is {metrics['median_r2']:.5f}."
    if "mean_cq_error" in metrics:
        text += (
            f" The simulated Cq is known, and the mean error is {shown(metrics['mean_cq_error'])}."
        )
    labels = wells["well"]
    for name in "target", "plate":
        labels = labels + " " + wells[name] if wells[name].nunique() > 1 else labels
    reasons = wells["reason"].str.split("; ").explode().str.replace(r": \d+$", "", regex=True)
    reasons = reasons[reasons != ""]
    flags = [
        f"{reason[0].upper()}{reason[1:]} ({len(rows)}): {some(labels[rows])}."
        for reason in reasons.unique()
        if len(rows := reasons.index[reasons == reason])
    ]
    return [text, *([Points(flags)] if flags else [])]


def _quantities(findings: Findings, figures: Figures) -> list[Block]:
    tables = findings.tables
    blocks: list[Block] = []
    if len(curves := tables["standard_curves"]):
        caption = "Cq regressed on log10 quantity. Efficiency is 10^(-1/slope) - 1."
        blocks += [figures.standard_curves(), Table("standard_curves", caption, curves)]
    if "expression" in tables:
        caption = "Expression against the references and the calibrator, ± one standard error."
        blocks.append(
            Table("expression", caption, tables["expression"], _telling(tables["expression"]))
        )
    caption = "Replicates: the mean Cq, and the geometric mean quantity."
    return [
        *blocks,
        Table("replicates", caption, tables["replicates"], _telling(tables["replicates"])),
    ]


def _wells(wells: pd.DataFrame) -> Table:
    caption = "Each well and target, with 95% intervals."
    return Table("wells", caption, wells, _telling(wells.loc[:, :"reason"]))


def _params(findings: Findings) -> Table:
    wells = findings.tables["wells"]
    params = wells.filter(regex="^fit_").rename(columns=lambda name: name.removeprefix("fit_"))
    table = wells[["well", "plate", "target"]].join([params, wells["r2"]])
    caption = "The fitted parameters, for the readings less their baseline."
    return Table("parameters", caption, table, _telling(table))


def _telling(table: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that are empty, or that name the one plate or target."""
    empty = (table.isna() | (table == "")).all()
    single = [name for name in ("plate", "target") if name in table and table[name].nunique() == 1]
    table = table.loc[:, ~empty].drop(columns=single)
    return table.assign(r2=table["r2"].map("{:.5f}".format, "ignore")) if "r2" in table else table


def _methods(scores: pd.DataFrame) -> Table:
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
    return Table("methods", caption, scores.drop(columns="search"), named)
