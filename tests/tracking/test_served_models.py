"""MLflow's scoring server must answer as `swarm predict` does. tests/slow starts a real one."""

import base64
import json
import tarfile
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from mlflow.pyfunc.scoring_server import invocations
from pandas.testing import assert_frame_equal

import swarm
from pipelines import cli
from swarm.serving.mlmodel import _own_requirement, write_mlmodel


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A model of each task, from the files of release 0.3.0."""
    folder = tmp_path_factory.mktemp("models")
    with tarfile.open(Path(__file__).parents[1] / "stored/0.3.0.tar.xz") as archive:
        wanted = [m for m in archive if "/model" in m.name or "/" not in m.name]
        archive.extractall(folder, wanted, filter="data")
    return folder


def served(folder):
    write_mlmodel(folder, swarm.load_model(folder))
    model = mlflow.pyfunc.load_model(folder)

    def answer(body, kind="application/json"):
        body = body if isinstance(body, str) else json.dumps(body)
        reply = invocations(body, kind, model, model.metadata.get_input_schema())
        return pd.DataFrame(json.loads(reply.response)["predictions"])

    return model, answer


@pytest.mark.parametrize(
    "name",
    ["lightgbm_classes", "features", "rolling", pytest.param("cnn", marks=pytest.mark.slow)],
)
def test_a_table_model_answers_as_its_signature_says(models, name):
    folder = models / f"runs/{name}/model"
    rows = models / ("later.csv" if name == "rolling" else "new.csv")
    model, answer = served(folder)
    expected, frame = swarm.load_model(folder).predict(rows), pd.read_csv(rows)
    assert model.metadata.get_output_schema().input_names() == list(expected)
    assert_frame_equal(model.predict(frame), expected)
    assert_frame_equal(answer(rows.read_text(), "text/csv"), expected, check_dtype=False)
    records = json.loads(frame.to_json(orient="records"))
    assert_frame_equal(answer({"dataframe_records": records}), expected, check_dtype=False)
    requirements = Path(mlflow.pyfunc.get_model_dependencies(folder)).read_text()
    assert requirements.startswith("swarmtune") and f"pandas=={pd.__version__}\n" in requirements
    assert ("torch==" in requirements) == (name == "cnn")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fcm", "unet"])
def test_an_image_model_answers_with_the_mask_file(models, name, tmp_path):
    folder, image = models / f"runs/{name}/model", models / "lesion1.jpg"
    cli.main(["predict", str(folder), str(image), "-o", str(tmp_path)])
    _, answer = served(folder)
    sent = [{"image": base64.b64encode(image.read_bytes()).decode()}]
    (mask,) = answer({"dataframe_records": sent})["mask"]
    assert base64.b64decode(mask) == (tmp_path / "lesion1.png").read_bytes()
    with pytest.raises(MlflowException, match="cannot read"):
        answer({"dataframe_records": [{"image": base64.b64encode(b"no image").decode()}]})


def test_swarmtune_is_required_from_where_it_came_without_a_password():
    origin = {"url": "https://me:secret@host/s.git", "vcs_info": {"vcs": "git", "commit_id": "1a"}}
    assert _own_requirement(origin) == "swarmtune @ git+https://host/s.git@1a"
    assert _own_requirement({}) == f"swarmtune=={swarm.__version__}"
