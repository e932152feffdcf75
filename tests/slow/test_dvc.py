import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from swarm.tracking import Tracking
from swarm.tracking.store import Store

pytestmark = pytest.mark.slow


def edit(path, change):
    content = yaml.safe_load(path.read_text())
    change(content)
    path.write_text(yaml.safe_dump(content, sort_keys=False))


def freeze_whole_studies(pipeline):
    for name in "function", "study":
        pipeline["stages"][name]["do"]["frozen"] = True


def test_the_pipeline_reruns_only_what_changed(shell, checkout):
    def dvc(*words):
        return shell("dvc", *words, cwd=checkout)

    def ran(*words):
        stages = re.findall(r"Running stage '([\w-]+)'", dvc(*words))
        return [stage.removeprefix("boosting-") for stage in stages if stage.startswith("boosting")]

    def shrink(studies):
        for name, study in studies.items():
            if isinstance(study, dict) and name != "hydra":
                study.update(budget=40, repeats=1)
        for name in "cnn", "fcm", "unet", "features", "rolling":
            studies.setdefault(name, {}).update(budget=4, repeats=1, baselines=[], workers=1)
        studies["table"] = {"budget": 3, "baselines": [], "workers": 1, "task": {"portfolio": 2}}
        studies["fcm"]["task"] = {"images": 5, "cleanup": {"budget": 3}}
        studies["unet"]["task"] = {"epochs": 1, "width": 64, "cleanup": {"budget": 3}}
        studies["boosting"].update(
            budget=3, baselines=["xgboost"], data={"simulate": {"rows": 6000}}
        )

    edit(checkout / "conf/studies.yaml", shrink)
    assert ran("repro") == ["prepare", "select", "search", "evaluate", "report"]
    assert ran("repro") == []
    assert "test.macro_f1" in dvc("metrics", "show")
    dvc("plots", "show")
    assert "convergence" in (checkout / "dvc_plots/index.html").read_text()

    stages = yaml.safe_load((checkout / "dvc.yaml").read_text())["stages"]
    with (checkout / "swarm/curves/models.py").open("a") as source:
        source.write("# An edit.\n")
    assert re.findall(r"Running stage '(\w+@\w+)'", dvc("repro")) == ["study@qpcr"]
    for name in [*stages["function"]["foreach"], *stages["study"]["foreach"]]:
        assert (checkout / f"runs/dvc/{name}/report.html").exists()
    # The other studies would only repeat what follows, at length.
    edit(checkout / "dvc.yaml", freeze_whole_studies)

    edit(
        checkout / "conf/common.yaml", lambda common: common["defaults"][1].update(algorithm="grid")
    )
    assert ran("repro") == ["search", "evaluate", "report"]
    with (checkout / "swarm/algorithms/grid.py").open("a") as source:
        source.write("# An edit.\n")
    assert set(ran("repro")) & {"prepare", "select", "search"} == {"search"}

    shell("git", "add", "-A", cwd=checkout)
    shell("git", "commit", "-m", "Baseline", cwd=checkout)
    assert ran("exp", "run", "-S", "algorithm=random", "-S", "boosting.budget=4")[0] == "search"
    searches = json.loads((checkout / "runs/dvc/boosting/searches.json").read_text())["searches"]
    assert {(search["algorithm"], search["budget"]) for search in searches} == {("random", 4)}

    assert ran("repro") == []  # Back to conf/, from DVC's cache.
    for path in checkout.glob("mlflow.db*"):
        path.unlink()
    shutil.rmtree(checkout / "mlartifacts")
    assert ran("repro") == []
    refilled = Store(Tracking(checkout)).runs(task="boosting")
    assert sorted(run.data.tags["swarm.kind"] for run in refilled) == ["search"] * 3 + ["study"]
    shell("swarm", "report", cwd=checkout)
    assert (checkout / "swarm-report/boosting-on-simulated-frost-logs/confusion.png").exists()


def test_a_project_follows_what_its_function_reads_and_takes_an_outside_algorithm(shell, tmp_path):
    (tmp_path / "bowl.py").write_text(
        "def bowl(p):\n"
        "    if p['x'] > 2: open('licence')\n"
        "    return (p['x'] - float(open('centre').read())) ** 2\n"
    )
    space = "{x: {type: float, low: -5, high: 5}}"
    (tmp_path / "bowl.yaml").write_text(f"objective: bowl.py:bowl\nbudget: 40\nspace: {space}\n")
    shutil.copy(Path(__file__).parents[1] / "outside/my_pso.py", tmp_path)
    settings = ["task=function", "task.problem=bowl.yaml", "baselines=[]", "repeats=1", "workers=1"]
    shell("swarm", "init", ".", *settings)

    def best_after(*words):
        printed = shell("dvc", *words)
        metrics = json.loads((tmp_path / "runs/dvc/study/metrics.json").read_text())
        return round(metrics["best_params"]["x"]), "Running stage 'study'" in printed

    for centre, best in ("-3", -3), ("4", 2):
        (tmp_path / "centre").write_text(centre)
        assert best_after("repro") == (best, True)
    (tmp_path / "licence").touch()
    assert [best_after("repro") for _ in range(2)] == [(4, True), (4, False)]

    shell("git", "add", "-A")
    author = {"GIT_AUTHOR_NAME": "test", "GIT_AUTHOR_EMAIL": "t@example.org"}
    author |= {name.replace("AUTHOR", "COMMITTER"): value for name, value in author.items()}
    shell("git", "commit", "-m", "Baseline", **author)
    mine = ["-S", "algorithm=my_pso.py:BareBones", "-S", "algorithm.particles=5"]
    assert "barebones, seed 0" in shell("dvc", "exp", "run", *mine, **author)
