import numpy as np
import pytest
import torch
from planted_encoder import encoder_weights, write_encoder
from safetensors.numpy import load_file
from torch.nn import functional

from swarm.errors import InputError
from swarm.images.collection import ImageCollection, ImageSettings, SimulatedImages, prepare_images
from swarm.images.pixels import Size
from swarm.models.store import ModelStore
from swarm.parameters import Float
from swarm.search.objectives import SearchSoFar
from swarm.search.pruning import EpochPruner, Rivals
from swarm.space import Space
from swarm.tasks.unet.encoders import ENCODERS, weights_file
from swarm.tasks.unet.network import UNetArchitecture, read_encoder, weights_of
from swarm.tasks.unet.objective import ShortTraining
from swarm.tasks.unet.settings import Augmentation, Hyperparameters, UnetSettings
from swarm.tasks.unet.training import UNetTrainer

RESNET = UNetArchitecture(8, "resnet18")
WEIGHTS = encoder_weights((2, 2, 2, 2))


def plain_resnet(images, weights):
    """The features after the last stage, as He et al. define them."""
    weights = {name: torch.tensor(array) for name, array in weights.items()}

    def layer(x, convolution, normalisation, stride=1):
        kernel = weights[f"{convolution}.weight"]
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        names = "running_mean", "running_var", "weight", "bias"
        return functional.batch_norm(x, *(weights[f"{normalisation}.{name}"] for name in names))

    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    x = functional.max_pool2d(layer((images - mean) / deviation, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{number}" for stage in (1, 2, 3, 4) for number in (0, 1)):
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        y = layer(x, f"{block}.conv1", f"{block}.bn1", stride).relu()
        x = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if stride == 2 else x
        x = (x + layer(y, f"{block}.conv2", f"{block}.bn2")).relu()
    return x


@torch.no_grad()
def test_the_encoder_computes_what_a_resnet_does(tmp_path):
    network = RESNET.untrained(0, read_encoder(write_encoder(tmp_path, WEIGHTS), "resnet18")).eval()
    images = torch.rand(2, 3, 37, 50, generator=torch.Generator().manual_seed(0))
    expected = plain_resnet(images, WEIGHTS)
    torch.testing.assert_close(network.encoder(images)[-1], expected, rtol=1e-3, atol=1e-3)
    assert network(images).shape == (2, 1, 19, 25)


@pytest.mark.slow
def test_the_pinned_weights_download_and_fit():
    try:
        file = ENCODERS["resnet18"].download()
    except InputError:
        pytest.skip("Hugging Face is out of reach")
    stored, read = load_file(file), read_encoder(file, "resnet18")
    network = RESNET.untrained(0, read).eval()
    images = torch.rand(1, 3, 48, 64, generator=torch.Generator().manual_seed(0))
    expected = plain_resnet(images, stored)
    torch.testing.assert_close(network.encoder(images)[-1], expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    "change",
    [
        {"conv1.weight": np.zeros((64, 1, 7, 7), np.float32)},
        {"layer1.2.conv1.weight": np.zeros(1, np.float32)},
    ],
)
def test_another_networks_weights_are_refused(tmp_path, change):
    with pytest.raises(InputError, match=f"holds no resnet18: .*{next(iter(change))}"):
        read_encoder(write_encoder(tmp_path, WEIGHTS | change), "resnet18")


def test_a_damaged_or_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"holds no model\.safetensors; save https://"):
        weights_file(str(tmp_path), ENCODERS["resnet18"])
    (tmp_path / "renamed.safetensors").write_text("<html>")
    with pytest.raises(InputError, match=r"cannot read .*renamed"):
        read_encoder(weights_file(str(tmp_path), ENCODERS["resnet18"]), "resnet18")


def test_without_a_network_the_error_says_what_to_fetch(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    encoder = ENCODERS["resnet18"]
    with pytest.raises(InputError, match=f"{encoder.revision}/model.safetensors .*encoder_path"):
        encoder.download()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoder": "resnet81"}, "resnet18"),
        ({"encoder_path": "a"}, "needs task.encoder"),
        ({"encoder": "resnet18", "search": {"width": 32}}, "must be above 32"),
        ({"search": {"epochs": 2}}, "inherited_epochs must be fewer"),
        ({"search": {"epoch": 2}}, "task.search.epoch"),
    ],
)
def test_bad_settings(settings, message):
    rate = {"type": "float", "low": 0, "high": 1}
    with pytest.raises(InputError, match=message):
        UnetSettings(space={"learning_rate": rate, "decoder_rate": rate}, **settings)


@pytest.fixture
def trainer(tmp_path):
    prepare_images(ImageSettings(simulate=SimulatedImages(images=8)), Size.working(32), tmp_path)
    np.savez(tmp_path / "encoder.npz", **read_encoder(write_encoder(tmp_path, WEIGHTS), "resnet18"))
    subsets = map(ImageCollection(tmp_path).subset, ("training", "validation"))
    file, device = tmp_path / "encoder.npz", torch.device("cpu")
    return UNetTrainer(*subsets, Size.working(32), RESNET, file, 8, 4, 0.5, device, Augmentation())


def test_each_rate_moves_its_own_part_and_none_the_first_stage(trainer):
    before = weights_of(trainer.network(0))

    def moved(**rates):
        next(trainer.train(network := trainer.network(0), Hyperparameters(**rates), 0))
        after = {name: weight.detach() for name, weight in network.named_parameters()}
        return {".".join(n.split(".")[:2]) for n in after if (after[n].numpy() != before[n]).any()}

    assert moved(decoder_rate=0) == {"encoder.layer2", "encoder.layer3", "encoder.layer4"}
    assert {name.split(".")[0] for name in moved(encoder_rate=0)} == {"decoder", "head"}


def test_a_candidate_far_behind_is_pruned_and_an_heir_starts_at_its_parents_loss(trainer, tmp_path):
    space = Space({"decoder_rate": Float(1e-4, 1e-3)})
    objective = ShortTraining(trainer, ModelStore(tmp_path / "weights", ""), space, 0.2, 1)
    first = objective({"decoder_rate": np.array([1e-4])}, SearchSoFar(pruner=EpochPruner(warmup=2)))
    assert first.notes["epochs"] == [4] and first.value == first.parts[3]
    perfect = Rivals(np.zeros(1), np.zeros((1, 4)))
    so_far = SearchSoFar(
        [{"decoder_rate": 1e-4}], [{"inherited": False}], EpochPruner(warmup=2), perfect
    )
    later = objective({"decoder_rate": np.array([2e-4, 1e-3])}, so_far)
    assert later.notes["inherited"].tolist() == [True, False]
    assert later.notes["epochs"].tolist() == [1, 2] and np.isnan(later.parts[2]).all()
    assert later.parts[0][0] == first.parts[0][0]
