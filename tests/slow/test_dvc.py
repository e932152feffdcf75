import json
import re
import shutil
from pathlib import Path

import pytest
import yaml
from samples import class_log

from swarm.tracking import Tracking
from swarm.tracking.store import Store

pytestmark = pytest.mark.slow
STAGES = ["prepare", "select", "search", "evaluate", "report"]
OTHER_TABLES = ["table", "cnn", "features", "rolling"]
AUTHOR = {"GIT_AUTHOR_NAME": "test", "GIT_AUTHOR_EMAIL": "t@example.org"}
AUTHOR |= {name.replace("AUTHOR", "COMMITTER"): value for name, value in AUTHOR.items()}


def edit(path, change):
    content = yaml.safe_load(path.read_text())
    change(content)
    path.write_text(yaml.safe_dump(content, sort_keys=False))


def leave_boosting_alone_to_run(pipeline):
    for name in "function", "study":
        pipeline["stages"][name]["do"]["frozen"] = True
    for name in STAGES:
        pipeline["stages"][name]["foreach"] = ["boosting"]
    publish = pipeline["stages"]["publish"]
    publish["deps"] = [path for path in publish["deps"] if Path(path).name not in OTHER_TABLES]


def drop_the_other_table_studies(studies):
    """An experiment deletes the outputs of stages that are gone, so they cannot be published."""
    groups = tuple(f"{group}@{name}." for group in ("task", "data") for name in OTHER_TABLES)
    studies["defaults"] = [d for d in studies["defaults"] if not next(iter(d)).startswith(groups)]
    for name in OTHER_TABLES:
        studies.pop(name, None)


def test_the_pipeline_reruns_only_what_changed(shell, checkout):
    def dvc(*words):
        return shell("dvc", *words, cwd=checkout)

    def ran(*words):
        return re.findall(r"Running stage '(\w+)@boosting'", dvc(*words))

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
    assert ran("repro") == STAGES
    assert ran("repro") == []
    assert dvc("metrics", "show").split()[:3] == ["Path", "measure", "score"]
    dvc("plots", "show")
    assert "convergence" in (checkout / "dvc_plots/index.html").read_text()

    stages = yaml.safe_load((checkout / "dvc.yaml").read_text())["stages"]
    with (checkout / "swarm/curves/models.py").open("a") as source:
        source.write("# An edit.\n")
    assert re.findall(r"Running stage '(\w+@\w+)'", dvc("repro")) == ["study@qpcr"]
    for name in (
        name for kind in ("report", "function", "study") for name in stages[kind]["foreach"]
    ):
        assert (checkout / f"runs/dvc/{name}/report.html").exists()
    # The other studies would only repeat what follows, at length.
    edit(checkout / "dvc.yaml", leave_boosting_alone_to_run)
    edit(checkout / "conf/studies.yaml", drop_the_other_table_studies)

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
        return round(metrics["best_params"]["x"]), "Running stage 'search'" in printed

    for centre, best in ("-3", -3), ("4", 2):
        (tmp_path / "centre").write_text(centre)
        assert best_after("repro") == (best, True)
    (tmp_path / "licence").touch()
    assert [best_after("repro") for _ in range(2)] == [(4, True), (4, False)]

    shell("git", "add", "-A")
    shell("git", "commit", "-m", "Baseline", **AUTHOR)
    mine = ["-S", "algorithm=my_pso.py:BareBones", "-S", "algorithm.particles=5"]
    assert "barebones, seed 0" in shell("dvc", "exp", "run", *mine, **AUTHOR)


def test_experiments_in_a_copy_read_outside_data_with_a_learner_of_ones_own(shell, tmp_path):
    def dvc(*words):
        return shell("dvc", *words, cwd=project, **AUTHOR)

    def ran(*words):
        return re.findall(rf"Running stage '({'|'.join(STAGES)})'", dvc(*words))

    (project := tmp_path / "mine").mkdir()
    class_log().to_csv(tmp_path / "log.csv", index=False)
    manual = (Path(__file__).parents[2] / "docs/learners.md").read_text(encoding="utf-8")
    (project / "my_learner.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    settings = ["task.library=mine/my_learner.py:KernelSmoother", "data.feature_counts=[all]"]
    settings += ["data.path=log.csv", "data.target=state", "baselines=[]", "repeats=1", "workers=1"]
    shell("swarm", "init", "mine", "budget=5", *settings)
    assert ran("repro") == STAGES
    assert dvc("metrics", "show").split()[:4] == ["Path", "measure", "score", "test.accuracy"]
    assert {"model", "metrics.json", "report.html"} < {
        path.name for path in (project / "runs/dvc/study").iterdir()
    }
    shell("git", "add", "-A", cwd=project)
    shell("git", "commit", "-m", "Baseline", cwd=project, **AUTHOR)

    assert ran("exp", "run", "--temp", "-n", "longer", "-S", "budget=7") == STAGES[2:]
    dvc("exp", "run", "--queue", "-n", "longest", "-S", "budget=9")
    dvc("exp", "run", "--run-all")
    plots = json.loads(dvc("plots", "diff", "HEAD", "longer", "longest", "--json"))
    ((plot,),) = plots["data"].values()
    points = plot["content"]["data"]["values"]
    ends = {point["rev"]: int(point["evaluations"]) for point in points}
    assert ends == {"HEAD": 5, "longer": 7, "longest": 9}
    assert "test.accuracy" in dvc("exp", "show", "--csv")
    tracked = Store(Tracking(project)).finished("study")
    assert [run.data.params["budget"] for run in tracked] == ["5", "7", "9"]
