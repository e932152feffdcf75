import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import swarm
from benchmarks import nist
from pipelines.composing import Request

DATA = Path(os.environ.get("SWARM_DATA", ""))
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not DATA.name, reason="needs SWARM_DATA")]


def named(data):
    return Request.typed(["task=qpcr", f"data={data}"]).settings()["data"]


@pytest.mark.parametrize("name", nist.MODELS)
def test_nist_problems_reach_their_certified_values(name):
    problem = nist.load(DATA / "nist", name)
    fit = swarm.fit_curve(nist.MODELS[name], problem.x, problem.y, nist.wide_bounds(problem.starts))
    assert nist.digits(problem, fit.params) >= 6
    if name not in ("Lanczos1", "ENSO"):  # Errors of rounding's size, and a period's aliases.
        assert np.sort(fit.standard_errors) == pytest.approx(np.sort(problem.errors), rel=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_convective_tubes_reach_the_best_known_fits(analyse, seed):
    wells = analyse(named("ccpcr"), seed)["wells"]
    wells = wells.assign(file=wells["plate"] + ".csv", column=wells.groupby("plate").cumcount() + 1)
    known = pd.read_csv(DATA / "ccpcr_best_known.csv")
    tubes = wells.merge(known, on=["file", "column"], suffixes=("", "_known"))
    flat = tubes["file"].str.match("cmv|Blue") & (tubes["column"] > 8)
    assert (len(tubes), flat.sum()) == (58, 6)
    assert tubes["amplified"].equals(~flat) and tubes["cq"].isna().equals(flat)
    assert ((1 - tubes["r2"]) / (1 - tubes["r2_known"]))[~flat].max() < 1.001


def test_dilution_series_give_straight_standard_curves(analyse):
    curves = analyse(named("qpcr_series"))["standard_curves"]
    assert curves["levels"].tolist() == [6, 7, 6] and (curves["r2"] > 0.99).all()


@pytest.mark.parametrize("name", ["quantstudio_drift.xls", "quantstudio_4plex.xlsx"])
def test_calls_follow_the_instruments_own(analyse, name):
    metrics = analyse({"path": str(DATA / "qpcr_instruments" / name)})["metrics"]
    assert metrics.same_calls >= 0.98 * metrics.instrument_calls > 170


def test_cq_follows_the_instruments_own(analyse):
    folder, tables = DATA / "qpcr_exports", analyse(named("qpcr_exports"))
    workbook = pd.read_excel(folder / "quantstudio.xlsx", header=24, engine="calamine")
    theirs = {"cfx_amplification": pd.read_csv(folder / "cfx_cq.csv"), "quantstudio": workbook}
    for plate, table in theirs.items():
        wells = tables["wells"][tables["wells"]["plate"] == plate]
        cq = pd.to_numeric(table["Cq"], errors="coerce")
        assert wells["instrument_cq"].tolist() == pytest.approx(cq.tolist(), nan_ok=True)
        assert set(wells["disagreement"]) == {""}
        for kind in "cq", "cq_threshold":
            difference = wells[kind].to_numpy() - cq
            assert (difference - difference.median()).abs().max() < 0.5
    assert tables["standard_curves"]["efficiency"].between(0.9, 1.05).tolist() == [True, True]
