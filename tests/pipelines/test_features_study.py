import json

import numpy as np
import pandas as pd
import pytest
from samples import QUICK as QUICK_BOOSTING
from samples import skip_drawing

WIDE = ["task=features", "data.path=wide.csv", "data.target=label", "workers=1"]
QUICK = [*WIDE, "algorithm=cascade", "budget=150"]


def wide(rows=120, columns=300, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, columns)).round(3)).add_prefix("g")
    frame["kind"] = rng.choice(list("abc"), rows)
    signal = frame["g7"] - frame["g42"] + 2 * (frame["kind"] == "b") + 0.3 * rng.normal(size=rows)
    frame["g7"] = frame["g7"].mask(rng.random(rows) < 0.03)
    return frame.assign(label=np.where(signal > 0.6, "ill", "well")).sort_values("label")


@pytest.mark.smoke
def test_from_a_wide_table_to_features_and_predictions(study, swarm_command, project, monkeypatch):
    wide().to_csv("wide.csv", index=False)
    metrics = study(*QUICK, "task.cost=0.02", figures=True)
    assert sorted(metrics["best_params"]["features"]) == ["g42", "g7", "kind"]
    assert pd.read_csv("out/chosen.csv")["share"][:3].tolist() == [1, 1, 1]
    scores = pd.read_csv("out/report/baselines.csv").groupby("method")[["features", "auc"]].mean()
    assert scores.at["cascade", "auc"] == pytest.approx(metrics["test"]["auc"])
    assert metrics["test"]["auc"] > 0.88 > scores.at["all features", "auc"]
    assert scores["features"][["cascade", "F-test", "L1", "SVM-RFE"]].nunique() == 1
    new = wide(seed=1)
    new[["kind", "g7", "g42"]].to_csv("new.csv", index=False)
    assert swarm_command("predict", "out/model", "new.csv", "-o", "p.csv")[0] == 0
    assert (pd.read_csv("p.csv")["prediction"] == new["label"].to_numpy()).mean() > 0.85
    skip_drawing(monkeypatch)  # The study has drawn the same figures.
    assert swarm_command("report")[0] == 0


def test_shuffled_labels_score_at_chance_outside_though_not_inside(study, project):
    frame = wide(columns=1000)
    frame["label"] = np.random.default_rng(0).permutation(frame["label"])
    frame.to_csv("wide.csv", index=False)
    assert abs(study(*QUICK, "baselines=[]", "task.metric=auc")["test"]["auc"] - 0.5) < 0.12
    searches = json.loads((project / "out/searches.json").read_text())["searches"]
    for best in (search["best_notes"] for search in searches):
        assert best["inner_loss"] + 0.002 * best["features"] < 0.2


@pytest.mark.parametrize(
    "overrides",
    [
        ["task.front=true"],
        ["task.estimator=sklearn.svm.LinearSVC", "budget=8", "data.test_path=wide2.csv"],
        ["data.target=g42", "task.rounds=2", "budget=20"],
    ],
    ids=["front", "estimator", "numbers"],
)
def test_other_kinds_of_study(study, project, overrides):
    for seed, name in enumerate(["wide", "wide2"]):
        wide(columns=50, seed=seed).to_csv(f"{name}.csv", index=False)
    metrics = study(*QUICK, "baselines=[l1]", "data.folds=2", "task.max_features=4", *overrides)
    assert {"g7", "label"} & set(metrics["best_params"]["features"])
    assert (project / "out/report/score_by_size.csv").exists() == ("task.front=true" in overrides)


def test_the_sources_form_keeps_about_half_of_the_features(study):
    wide().to_csv("wide.csv", index=False)
    assert (
        100
        < study("experiment=cuckoo_features", *WIDE[1:], "budget=60", "data.folds=2")["features"]
        < 200
    )


@pytest.mark.parametrize("counts", ["auto", "[3]"])
def test_the_swarm_can_select_for_the_boosting_study(study, project, counts):
    wide(400, 43).sample(frac=1, random_state=0).to_csv("wide.csv", index=False)
    study(*WIDE[1:], *QUICK_BOOSTING, "data.selection=swarm", f"data.feature_counts={counts}")
    stored = json.loads((project / "out/model/model.json").read_text())
    names = {feature["name"] for feature in stored["encoder"]["features"]}
    assert {"g7", "g42", "kind"} <= names and (counts == "auto" or len(names) == 3)
