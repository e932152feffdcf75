"""Each task's sentences, checked against the files that its study stored.

The expected values are worked out here from those files, without the reports' code. The studies are
those of tests/stored: as release 0.3.0 ran them, and run anew.
"""

import html
import json
import re
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import skip_drawing
from typesetting import compiled

from pipelines.report.study import StudyReport
from pipelines.searching import load_runs
from swarm.images.simulation import write_simulated
from swarm.reporting.comparison import StudySearches
from swarm.reporting.findings import StoredFindings, StudyInfo
from swarm.tasks import Folders
from swarm.tracking import Tracking
from swarm.tracking.store import Store

NUMBER = r"(-?\d[\d.]*(?:e[-+]\d+)?)(?<!\.)"
GAINS = {"macro_f1", "accuracy", "auc", "r2", "dice"}
TASKS = {
    **dict.fromkeys(["xgboost", "lightgbm", "lightgbm_classes"], "boosting"),
    **dict.fromkeys(["function", "drains", "spray_cooling"], "function"),
    **{name: name for name in ("features", "cnn", "rolling", "fcm", "unet", "qpcr")},
}
TABLE = ["task=table", "data.path=table.csv", "data.target=load", "data.drop=[state]"]
TABLE += ["budget=5", "task.portfolio=3", "task.families=[lightgbm,linear]", "workers=1"]


def unpack(folder):
    with tarfile.open(Path(__file__).parents[1] / "stored/0.3.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(autouse=True)
def wide_terminal(monkeypatch):
    """Each statement is then one line, whatever runs the tests."""
    monkeypatch.setenv("COLUMNS", "10000")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("release"))


def found(pattern, text):
    """The groups of a match, with each # read as a number."""
    match = re.search(pattern.replace("#", NUMBER), text)
    assert match, f"{pattern!r} is not in {text!r}"
    return [float(part) if re.fullmatch(NUMBER, part) else part for part in match.groups()]


def printed(value):
    return pytest.approx(value, rel=6e-4, abs=1e-12)


class StoredStudy:
    """A run's folder, beside the verdict that was printed for it."""

    def __init__(self, folder, task, console):
        self.folder, self.task = folder, task
        self.metrics = json.loads((folder / "metrics.json").read_text())
        self.searches = json.loads((folder / "searches.json").read_text())["searches"]
        self.facts = json.loads((folder / "results/findings.json").read_text())["facts"]
        self.metric = self.facts.get("metric", "dice" if task in ("fcm", "unet") else "value")
        self.sign = -1 if self.metric in GAINS else 1
        self.score, *lines = console.splitlines()
        self.said = dict(line.split(maxsplit=1) for line in lines)
        self.own = self.searches[0]["algorithm"]

    def table(self, name):
        return pd.read_parquet(self.folder / f"results/{name}.parquet")

    def evaluations(self, search):
        return pd.read_parquet(self.folder / "evaluations.parquet").query("search == @search")

    def reported_search(self):
        own = [search for search in self.searches if search["algorithm"] == self.own]
        if self.task == "function":
            return next(s for s in own if s["best_value"] == self.metrics["best_value"])
        cases = {"features": "all rows", "boosting": f"{self.metrics.get('features')} features"}
        return next((s for s in own if s["case"] == cases.get(self.task)), own[0])

    def means(self):
        """The study's own score, and each baseline's."""
        if self.task == "function":
            means = pd.DataFrame(self.searches).groupby("algorithm")["best_value"].mean()
            return means[self.own], means.drop(self.own)
        scores = self.table("ablation" if self.metric == "dice" else "scores")
        scores = scores[~scores["method"].str.contains(f"^{self.own}$|vote|clean-up|warm starts")]
        return self.metrics["test"][self.metric], scores.groupby("method")[self.metric].mean()


def check_score(study):
    if study.task == "qpcr":
        wells = study.table("wells")
        assert f"{wells['amplified'].sum()} of {len(wells)} curves amplified" in study.score
    elif "front_size" in study.metrics:
        assert found("a front of # points", study.score) == [study.metrics["front_size"]]
        for name, lowest in study.metrics["lowest"].items():
            assert found(f"{name} from #", study.said["Result"]) == [printed(lowest)]
    else:
        score = study.metrics.get("best_value") or study.metrics["test"][study.metric]
        pattern = rf"(?i){study.metric} # \(.*(higher|lower) is better"
        assert found(pattern, study.score) == [printed(score), ["lower", "higher"][study.sign < 0]]
        if "interval" in study.score:
            low, high = found("interval # to #", study.score)
            assert low < score <= high + 1e-4
        if "interval" in study.score and (study.folder / "results/finalists.parquet").exists():
            assert [low, high] == printed(list(study.table("finalists").loc[0, ["low", "high"]]))


def check_baseline(study):
    own, rivals = study.means()
    said, best = study.said["Baseline"], (rivals * study.sign).min() * study.sign
    name, value = found(r"baselines?: (.*?) has .*? #, ", said)
    assert value == printed(best) and rivals[name] == pytest.approx(best)
    assert (f"of {len(rivals)} baselines" if len(rivals) > 1 else "the only baseline") in said
    if "that ran no search" in said:
        untuned, score = found("that ran no search is (.*?), at #", said)
        unseeded = rivals[study.table("scores").query("seed != seed")["method"].unique()]
        assert (unseeded * study.sign).idxmin() == untuned and score == printed(rivals[untuned])
    if own == pytest.approx(best, rel=1e-5):
        assert said.startswith("Level with")
        return
    assert said.startswith("Behind" if (own - best) * study.sign > 0 else "Ahead of")
    assert found("against # for", said) == [printed(own)]
    if "score's interval" in said:
        low, high = found("interval # to #", study.score)
        assert ("lies within" in said) == (low <= best <= high)


def check_gain(study):
    search, said = study.reported_search(), study.said["Search"]
    rows = study.evaluations(search["name"])
    assert said.startswith(f"In {len(rows):,} evaluation") and study.own in said
    start_rows = rows[rows["move"] == "start"] if "start" in set(rows["move"]) else None
    start_rows = rows[rows["generation"] == 0] if start_rows is None else start_rows
    values = start_rows.query("violation == 0")["value"]
    start, end = (
        values.median() if search["settings"]["noisy"] else values.min(),
        search["best_value"],
    )
    if study.task == "rolling":
        firsts = (
            own[own["move"] == "start"]
            if "start" in set(own["move"])
            else own.query("generation == 0")
            for _, own in rows.groupby("problem")
        )
        start = np.mean([own["value"].min() for own in firsts])
    elif "start_validation" in study.metrics:
        start, end = study.metrics["start_validation"], study.metrics["validation"][study.metric]
    elif "1 - " in search["measure"]:
        start, end = 1 - start, 1 - end
    if start == pytest.approx(end, rel=1e-5):
        assert found(r"added nothing to .*?: .*? #\.", said) == [printed(end)]
    else:
        verb = "raised" if end > start else "lowered"
        assert found(rf"{verb} .* from # \(.*\) to #", said) == printed([start, end])
    if study.task == "boosting":
        is_start = study.metrics.get("is_start") or start == end
        assert ("settings that suit most tables" in study.said["Result"]) == bool(is_start)


def check_verdict(study):
    check_score(study)
    if study.task != "qpcr" and "front_size" not in study.metrics:
        check_baseline(study)
        check_gain(study)


def check_sections(study, text):
    """The sentences below the verdict: who won, and what lies on a bound."""
    if study.task in ("cnn", "rolling", "features", "boosting", "table"):
        scores = study.table("scores")
        means = scores.groupby("method")[study.metric].mean() * study.sign
        own = means["warm starts" if study.task == "rolling" else study.own]
        (lost,) = found(
            rf"By the (?:test|outer|forecast) {study.metric} .*? loses to (.*?)\.", text
        )
        winners = set(means.index[means < own - 1e-5 * abs(own)])
        assert set(lost.split("; ")) == (winners or {"no other method"})
    if study.task in ("cnn", "rolling", "boosting"):
        search = study.reported_search()
        points = [own["params"] for own in search["solutions"]] or [study.metrics["best_params"]]
        for name, entry in search["space"].items():
            scale = np.log if entry["log"] else np.asarray
            low, high, at = (
                scale(v) for v in (entry["low"], entry["high"], [p[name] for p in points])
            )
            for end, gaps in ("lower", at - low), ("upper", high - at):
                count = np.sum(gaps <= 0.01 * (high - low))
                claim = f"best {name} is at the {end} end"
                claim = (
                    f"In {count} of {len(points)} searches, the {claim}"
                    if count and len(points) > 1
                    else claim
                )
                assert (claim in text) == bool(count), claim
    assert not re.search(r"\bnan\b|\bNone\b|mean mean|Sensor readings| 1 [a-z]{3,}s\b", text)


@pytest.mark.parametrize("name", TASKS)
def test_the_verdict_on_a_study_of_an_earlier_release(name, release):
    folders = Folders(release / "runs" / name)
    findings = StudyInfo(title=name, task=TASKS[name]).stored()
    for stage in folders.data, folders.selection, folders.results:
        findings |= StoredFindings.load(stage)
    report = StudyReport(findings, StudySearches.led_by_first(load_runs(folders)))
    check_verdict(StoredStudy(folders.root, TASKS[name], report.for_console(Path("report.html"))))


@pytest.fixture
def run_anew(swarm_command, project, release, monkeypatch):
    """Run one of the studies, and give the console's last lines."""
    skip_drawing(monkeypatch)
    for name in "table.csv", "series.csv":
        (project / name).symlink_to(release / name)

    def run(name, *changes):
        settings = (json.loads((release / "studies.json").read_text()) | {"table": TABLE})[name]
        if name in ("fcm", "unet"):
            write_simulated(project / "images", 16, 0)
        code, output, errors = swarm_command("run", *settings, *changes, "out=out")
        assert code == 0, errors
        return output[re.search(rf"(?m)^{TASKS.get(name, name)} on .*: ", output).start() :]

    return run


@pytest.mark.slow
@pytest.mark.parametrize("name", [*sorted(TASKS.keys() - {"lightgbm_classes"}), "table"])
def test_console_page_and_index_give_one_true_verdict(name, run_anew, swarm_command, project):
    console = run_anew(name)
    study = StoredStudy(project / "out", TASKS.get(name, name), console)
    check_verdict(study)
    has_none = name in ("qpcr", "drains", "function") or "perfect score" in console
    assert "interval" in study.score or has_none

    markdown = (project / "out/report/README.md").read_text(encoding="utf-8").replace("\\", "")
    check_sections(study, re.sub(r"(?m)^\|.*", "", markdown))
    page = html.unescape((project / "out/report.html").read_text(encoding="utf-8"))
    first_screen = page[page.index("<body>") : page.index("<nav>")]
    score = study.score.partition(": ")[2]
    assert score[1:] in first_screen and first_screen.count("<img") == 1
    assert all(text in first_screen for label, text in study.said.items() if label != "Report")

    assert swarm_command("report")[0] == 0
    assert list(pd.read_csv("swarm-report/index/studies.csv")["result"]) == [score]
    assert compiled(project.glob("out/report/*.tex"), project / "paper") == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["xgboost", "function"])
def test_deleted_searches_pass_no_credit_to_a_baseline(name, run_anew, swarm_command, project):
    run_anew(name)
    store = Store(Tracking())
    own, *_ = searches = store.finished("search")
    method = own.data.params["algorithm"]
    for search in searches:
        if search.data.params["algorithm"] == method:
            store.client.delete_run(search.info.run_id)
    assert swarm_command("report")[0] == 0
    (report,) = project.glob("swarm-report/*-on-*/README.md")
    verdict = report.read_text(encoding="utf-8").partition("\n## ")[0]
    assert "no longer has 2 of the study's searches" in verdict
    assert not re.search("(by|that) random|random's", verdict)
    assert (f"that {method} tried" in verdict or "suit most tables" in verdict) == (
        name == "xgboost"
    )
