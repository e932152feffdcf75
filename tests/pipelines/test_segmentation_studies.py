import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from planted_encoder import write_encoder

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


def test_an_encoder_from_a_folder_is_tuned_and_saved_whole(study, swarm_command, project, images):
    write_encoder(project / "encoder")
    settings = ["task=unet", *SET, "task.encoder=resnet18", "task.encoder_path=encoder", "budget=9"]
    settings += ["task.width=48", "task.batch=4", "task.epochs=8", "task.members=2"]
    settings += ["task.search={width:40,epochs:4,inherited_epochs:1,radius:0.5}"]
    metrics = study(*settings)
    rates = {"encoder_rate", "decoder_rate"}
    assert set(metrics["best_params"]["network"]) == rates | {"augmentation", "jaccard_weight"}
    assert "threshold" in metrics["best_params"]["clean-up"]
    searched = pd.read_parquet("out/evaluations.parquet").dropna(subset="inherited")
    assert searched["augmentation"].iloc[0] == 1 and searched["inherited"].any()
    assert pd.read_csv("out/report/members.csv")["member"].tolist() == ["untuned", "network 1"]
    # Six test images reach p < 0.05 only if the searched network wins on every one.
    dice = pd.read_parquet("out/results/ablation.parquet").pivot_table("dice", "image", "method")
    is_shown = (dice["guided"] > dice["plain"]).all()
    page = (project / "out/report.html").read_text("utf-8")
    assert ("not shown to beat the untuned ones" in page) != is_shown
    for folder in "encoder", "out/data", "out/weights":
        shutil.rmtree(folder)
    assert predicted_dice(swarm_command, project) > 0.75
    assert not [file for file in project.glob("out/model/**/*") if file.suffix in (".pkl", ".pt")]
    members = json.loads((project / "out/model/model.json").read_text())["members"]
    assert [member["encoder"] for member in members] == ["resnet18"] * 2
    assert all(dict(np.load(f"out/model/{own['file']}", allow_pickle=False)) for own in members)
