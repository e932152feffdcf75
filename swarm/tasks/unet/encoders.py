"""The pretrained encoders, and getting their weights from Hugging Face or from a folder."""

import logging
from pathlib import Path
from typing import NamedTuple

from swarm.errors import InputError, require

_FILE = "model.safetensors"
_log = logging.getLogger(__name__)


class PretrainedEncoder(NamedTuple):
    """A ResNet on Hugging Face, at one commit, with the number of `blocks` in each stage."""

    repository: str
    revision: str
    blocks: tuple[int, ...]

    @property
    def address(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{_FILE}"

    def download(self) -> Path:
        """The file of weights in Hugging Face's cache. The network is used only if it is absent.

        Raises:
            InputError: It cannot be fetched.
        """
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if not try_to_load_from_cache(self.repository, _FILE, revision=self.revision):
            _log.info("  Downloading %s from Hugging Face", self.repository)
        try:
            # The weights are public, so the user's token stays at home.
            file = hf_hub_download(self.repository, _FILE, revision=self.revision, token=False)
        except Exception as error:  # Its HTTP client has errors of its own.
            raise InputError(
                f"cannot download the encoder ({type(error).__name__}). Save {self.address}"
                " in a folder, and set task.encoder_path to that folder"
            ) from error
        return Path(file)


ENCODERS = {
    "resnet18": PretrainedEncoder(
        "timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf", (2, 2, 2, 2)
    ),
}


def weights_file(path: str, encoder: PretrainedEncoder) -> Path:
    """The file that `task.encoder_path` means: itself, or the one safetensors file in it.

    Raises:
        InputError: There is none, or several.
    """
    given = Path(path).expanduser()
    files = [given] if given.is_file() else [*given.glob(_FILE)] or [*given.glob("*.safetensors")]
    require(len(files) == 1, f"{path} holds no {_FILE}; save {encoder.address} there")
    return files[0]
