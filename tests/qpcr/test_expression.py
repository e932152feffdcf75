import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

from swarm.tasks.qpcr.expression import expression
from swarm.tasks.qpcr.settings import QpcrSettings
from swarm.tasks.qpcr.standard_curve import FACTS, StandardCurve

NO_CURVES = pd.DataFrame(columns=["plate", "target", *FACTS])


def folds(cq, curves=NO_CURVES, references="ref", **settings):
    """The table of expression, from each (sample, target)'s replicates."""
    rows = [
        {"plate": "p", "sample": sample, "target": target, "role": "unknown"}
        | {"cq": np.mean(own), "cq_deviation": pd.Series(own).std(), "with_cq": len(own)}
        for (sample, target), own in cq.items()
    ]
    settings = QpcrSettings(references=references, calibrator="control", **settings)
    return expression(pd.DataFrame(rows), curves, settings).set_index("sample")


def test_pfaffls_ratio_against_the_geometric_mean_of_two_references():
    cq = {("control", "gene"): [25], ("control", "r1"): [20], ("control", "r2"): [18]}
    cq |= {("treated", "gene"): [21], ("treated", "r1"): [19], ("treated", "r2"): [20]}
    found = folds(cq, references=["r1", "r2"], efficiency={"gene": 0.9, "r1": 0.8}).loc["treated"]
    assert found["fold_change"] == pytest.approx(1.9**4 / np.sqrt(1.8**1 * 2.0**-2))
    assert found["delta_delta_cq"] == pytest.approx(-4.5)
    assert found["reason"] == "no interval without replicates"


def test_with_an_exact_reference_the_interval_is_welchs():
    control, treated = [25.0, 25.3, 24.9], [22.0, 22.1, 22.6, 21.8]
    cq = {("control", "gene"): control, ("treated", "gene"): treated}
    cq |= {(sample, "ref"): [20.0, 20.0] for sample in ("control", "treated")}
    interval = ttest_ind(control, treated, equal_var=False).confidence_interval()
    found = folds(cq).loc["treated", ["fold_low", "fold_high"]]
    assert found.tolist() == pytest.approx([2**interval.low, 2**interval.high])


@pytest.mark.slow
def test_intervals_cover_the_truth_with_an_estimated_efficiency():
    rng, covered = np.random.default_rng(0), []
    quantities = np.repeat([1e1, 1e2, 1e3], 2)

    def measured(copies):
        return 35 - np.log(copies) / np.log(1.9) + rng.normal(0, 0.15, len(copies))

    for _ in range(200):
        facts = StandardCurve.through(quantities, measured(quantities)).facts
        amounts = {("control", "gene"): 10, ("treated", "gene"): 2000}
        amounts |= {("control", "ref"): 500, ("treated", "ref"): 1000}
        cq = {key: measured([copies] * 3) for key, copies in amounts.items()}
        curves = pd.DataFrame([{"plate": "p", "target": "gene", **facts}])
        found = folds(cq, curves, efficiency={"ref": 0.9}).loc["treated"]
        covered.append(found["fold_low"] < 100 < found["fold_high"])
    assert 0.91 < np.mean(covered) < 0.995
