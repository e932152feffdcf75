"""A rare class, row weights and a date, through a whole study and `swarm predict`."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

import swarm

DATA = [
    *("data.path=loans.csv", "data.test_path=test.csv", "data.target=y", "data.weight=amount"),
    *("data.folds=2", "data.feature_counts=[all]", "baselines=[]", "repeats=1", "workers=1"),
]
TASKS = {
    "boosting": ["task.library=lightgbm", "budget=2", "+task.fixed.n_estimators=20"],
    "table": ["task.families=[linear]", "budget=2", "task.portfolio=1"],
}


def loans(rows, seed):
    """One in twelve goes bad, more often if it was granted at a weekend."""
    rng = np.random.default_rng(seed)
    granted = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 120, rows), "D")
    debt = rng.normal(size=rows)
    is_bad = rng.logistic(size=rows) < debt + 1.5 * (granted.day_of_week > 4) - 3.4
    amount = rng.choice([100, 300], rows)
    y = np.where(is_bad, "bad", "good")
    return pd.DataFrame({"granted": granted, "debt": debt, "amount": amount, "y": y})


@pytest.mark.parametrize("task", TASKS)
def test_the_saved_model_earns_the_weighted_scores_and_thresholds_gain(study, task):
    loans(3000, 0).to_csv("loans.csv", index=False)
    (test := loans(2000, 1)).to_csv("test.csv", index=False)
    metrics = study(f"task={task}", *DATA, *TASKS[task])
    predicted = swarm.load_model("out").predict(test[["granted", "debt"]])
    chance, by_row = predicted["probability_bad"], {"sample_weight": test["amount"]}

    def macro_f1(labels):
        return reference.f1_score(test["y"], labels, average="macro", **by_row)

    expected = {
        "macro_f1": macro_f1(predicted["prediction"]),
        "average_precision": reference.average_precision_score(
            test["y"] == "bad", chance, **by_row
        ),
        "log_loss": reference.log_loss(test["y"] == "bad", chance, **by_row),
    }
    assert {name: metrics["test"][name] for name in expected} == pytest.approx(expected, rel=1e-5)
    likeliest = macro_f1(np.where(chance > 0.5, "bad", "good"))
    assert expected["macro_f1"] > likeliest + 0.04
    finalists = pd.read_csv("out/report/finalists.csv")
    assert finalists["model"][1].endswith("without thresholds")
    assert finalists["macro_f1"][1] == pytest.approx(likeliest)

    curves = pd.read_parquet("out/results/curves.parquet")
    line, ((_, dot),) = curves[~curves["chosen"]], curves[curves["chosen"]].iterrows()
    area = reference.auc([0, *line["false positive rate"]], [0, *line["recall"]])
    assert area == pytest.approx(metrics["test"]["auc"], abs=0.005)
    scores = reference.precision_recall_fscore_support(test["y"], predicted["prediction"], **by_row)
    assert [dot["precision"], dot["recall"]] == pytest.approx([scores[0][0], scores[1][0]])


def test_a_task_that_would_ignore_weights_refuses_them(swarm_command, project):
    loans(50, 0).to_csv("loans.csv", index=False)
    settings = "data.path=loans.csv", "data.target=y", "data.weight=amount"
    code, _, errors = swarm_command("run", "task=features", *settings)
    assert code == 1 and "data.weight is for task=table" in errors
