import numpy as np
import pandas as pd
import pytest

from swarm.curves.models import double_sigmoid

X = np.arange(1, 91)


@pytest.fixture
def tubes(project):
    rng = np.random.default_rng(0)
    curves = [
        double_sigmoid(X, 50, 4, c, 0.4, e, 0.1, e + 8) for c, e in [(3e4, 35), (2e4, 45), (0, 1)]
    ]
    frame = pd.DataFrame(
        np.transpose(curves) + rng.normal(0, 60, (90, 3)), columns=["=a", "b", "c"]
    )
    frame.to_csv("tubes.csv", index=False)


@pytest.mark.smoke
def test_from_a_file_to_wells_and_back_from_mlflow(study, swarm_command, project, tubes):
    metrics = study("task=qpcr", "data.path=tubes.csv", figures=True)
    wells = pd.read_csv("out/wells.csv")
    assert (metrics["amplified"], wells["well"].tolist()) == (2, ["'=a", "b", "c"])
    assert wells["amplified"].tolist() == wells["cq"].notna().tolist() == [True, True, False]
    assert (wells["r2"][:2] > 0.9999).all()
    assert swarm_command("report")[0] == 0
    rebuilt = project / "swarm-report/qpcr-on-tubes"
    assert (rebuilt / "README.md").read_text() == (project / "out/report/README.md").read_text()


def test_the_papers_comparisons_run_on_any_file(study, tubes):
    study("experiment=ccpcr_paper", "data.path=tubes.csv", "repeats=1", "budget=100")
    methods = pd.read_csv("out/report/methods.csv")
    assert methods.groupby("case", sort=False).size().tolist() == [9, 1, 1, 1]
    r2 = methods.query("case == 'SSE'").set_index("method")["mean_r2"]
    assert r2["pso + lm"] > r2["pso"]


def test_a_trial_gives_advice(swarm_command, tubes):
    code, advice, _ = swarm_command("trial", "task=qpcr", "data.path=tubes.csv")
    assert code == 0 and advice.startswith("pso_plus on SSE")
