import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import swarm
from swarm.images.scores import overlap
from swarm.images.simulation import write_simulated

SET = ["data.path=set", "workers=1", "task.cleanup.budget=5"]
FCM = ["task=fcm", *SET, "budget=3"]
UNET = ["task=unet", *SET, "budget=6", "repeats=1", "task.width=48", "task.channels=8"]
UNET += ["task.search={width:32,epochs:2,inherited_epochs:1,radius:0.5}", "task.batch=4"]
UNET += ["task.space.learning_rate.low=0.002", "task.epochs=12", "task.members=2"]


@pytest.fixture
def images(project):
    write_simulated(project / "set", 24, 0)
    write_simulated(project / "new", 3, 1)


def predicted_dice(swarm_command, project):
    """Of new images, one of which is large and stands upright."""
    for file in project.glob("new/*/lesion1.*"):
        Image.open(file).transpose(Image.Transpose.ROTATE_90).resize((900, 1300)).save(file)
    assert swarm_command("predict", "out/model", "new", "-o", "found")[0] == 0
    assert len(list(project.glob("found/overlays/*.jpg"))) == 3
    pairs = (
        [np.array(Image.open(project / f / f"lesion{n}.png")) > 127 for f in ("found", "new/masks")]
        for n in (1, 2, 3)
    )
    return np.mean([overlap(*pair)["dice"] for pair in pairs])


def test_fcm_from_images_to_masks(study, swarm_command, project, images):
    metrics = study(*FCM, figures=True)
    ablation = pd.read_csv("out/report/ablation.csv").set_index("method")["dice"]
    assert {"plain", "standard pso", "cascade", "majority vote"} < set(ablation.index)
    assert ablation["with clean-up"] == pytest.approx(metrics["test"]["dice"])
    assert metrics["test"]["dice"] > 0.9 > ablation["plain"]
    name = pd.read_csv("out/image_scores.csv")["image"][0]
    mask = swarm.load_model("out").predict(np.array(Image.open(f"set/images/{name}.jpg")))
    assert (mask == (np.array(Image.open(f"out/masks/{name}.png")) > 0)).all()
    assert predicted_dice(swarm_command, project) > 0.9
    assert swarm_command("report")[0] == 0
    assert (project / "swarm-report/fcm-on-set/gallery.png").exists()


@pytest.mark.smoke
def test_fcm_segments_without_masks(study, swarm_command, project, images):
    shutil.rmtree("set/masks")
    assert study(*FCM)["images"] == len(list(project.glob("out/masks/*.png"))) == 24
    assert predicted_dice(swarm_command, project) > 0.9
    assert "needs masks" in swarm_command("run", *UNET)[2]


def test_the_test_images_change_no_setting(study, project, images):
    first = study(*FCM, "baselines=[]", "data.test_path=new")
    write_simulated(project / "new", 5, 2)
    second = study(*FCM, "baselines=[]", "data.test_path=new", out="second")
    assert first.pop("test") != second.pop("test") and first == second


def test_the_sources_fcm_has_members_that_vote_alike(study, images):
    study("experiment=fcm_paper", *SET, "task.refinement.budget=60")
    ablation = pd.read_csv("out/report/ablation.csv").set_index("method")["dice"]
    assert ablation["majority vote"] == pytest.approx(ablation["untuned"], abs=0.01)


def test_predict_keeps_a_users_files_and_names_a_bad_image(study, swarm_command, project, images):
    study(*FCM, "baselines=[]")
    assert "not predicted masks" in swarm_command("predict", "out", "new", "-o", "new/masks")[2]
    (project / "new/images/broken.png").write_text("x")
    code, _, errors = swarm_command("predict", "out", "new", "-o", "found")
    assert code == 1 and "broken.png" in errors and len(list(project.glob("found/*.png"))) == 3


@pytest.mark.smoke
def test_unet_inherits_weights_and_resumes_without_them(study, swarm_command, project, images):
    metrics = study(*UNET, "baselines=[plain]")
    assert metrics["test"]["dice"] > 0.75 and predicted_dice(swarm_command, project) > 0.75
    first = pd.read_parquet("out/evaluations.parquet").dropna(subset="inherited")
    assert first["epochs"].tolist() == [2, 2, 2, 2, 1, 1]
    journal = (project / "out/journal.jsonl").read_text().splitlines(keepends=True)
    (project / "out/journal.jsonl").write_text("".join(journal[:6]))
    shutil.rmtree("out/weights")
    assert study(*UNET, "baselines=[plain]") == metrics
    again = pd.read_parquet("out/evaluations.parquet").dropna(subset="inherited")
    assert again["value"].tolist() == first["value"].tolist()
