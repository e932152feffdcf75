"""The settings of the U-Net study. conf/task/unet.yaml explains each."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from swarm.errors import require, unknown
from swarm.parameters import Float
from swarm.space import Space, free_entries
from swarm.tasks._segmentation.settings import SegmentationSettings
from swarm.tasks._torch import Device
from swarm.tasks.unet.encoders import ENCODERS
from swarm.validation import validated


class Hyperparameters(NamedTuple):
    """What a search may tune, with the untuned values. A `Recipe` says which apply."""

    learning_rate: float = 1e-3
    weight_decay: float = 1e-4
    encoder_rate: float = 1.5e-3
    decoder_rate: float = 3e-3
    augmentation: float = 1.0
    jaccard_weight: float = 1.0


class Augmentation(NamedTuple):
    """How much training images are changed.

    Attributes:
        geometry: Scales the zooms and shifts.
        colour: Scales the changes of brightness, tint and contrast.
        turned: The share that is turned by any angle. The others stay upright or upside down.
    """

    geometry: float = 1.0
    colour: float = 1.0
    turned: float = 1.0

    def scaled(self, strength: float) -> "Augmentation":
        return Augmentation(strength * self.geometry, strength * self.colour, self.turned)


@dataclass(frozen=True, kw_only=True)
class ShortTrainingSettings:
    """The settings of `task.search`: the short training of each candidate."""

    width: int
    images: int
    epochs: int
    inherited_epochs: int
    radius: float
    prune: bool

    def __post_init__(self) -> None:
        require(self.images >= 1, "task.search.images must be 1 or more")
        require(self.width >= 32, "task.search.width must be 32 or more")
        require(
            0 <= self.inherited_epochs < self.epochs,
            "task.search.inherited_epochs must be fewer than task.search.epochs",
        )


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a kind of network is tuned and trained, where the user's settings are silent.

    Attributes:
        tuned: The entries of `task.space` that apply to it.
        augmentation: That of a candidate whose `augmentation` is 1.
        images_seen: How many images a full training is shown, within the bounds on its epochs.
        cool_down: The share at the end of a training over which the rate falls to zero.
        keeps_best_epoch: Whether every epoch is validated. If not, the last is kept.
        keeps_untuned: Whether the search starts at the untuned settings, and their network votes.
    """

    tuned: tuple[str, ...]
    search: ShortTrainingSettings
    width: int
    channels: int
    members: int
    augmentation: Augmentation
    images_seen: int = 0
    fewest_epochs: int
    most_epochs: int
    cool_down: float
    keeps_best_epoch: bool
    keeps_untuned: bool


FROM_SCRATCH = Recipe(
    tuned=("learning_rate", "weight_decay"),
    search=ShortTrainingSettings(
        width=64, images=400, epochs=6, inherited_epochs=3, radius=0.1, prune=False
    ),
    width=128,
    channels=16,
    members=3,
    augmentation=Augmentation(),
    fewest_epochs=50,
    most_epochs=50,
    cool_down=0.4,
    keeps_best_epoch=True,
    keeps_untuned=False,
)
# Chosen on ISIC 2017's training images, for under 45 CPU-minutes with bfloat16. Whole runs of
# image numbers were held out: a random fold rewards a network for recognising the clinic.
FINE_TUNING = Recipe(
    tuned=("encoder_rate", "decoder_rate", "augmentation", "jaccard_weight"),
    search=ShortTrainingSettings(
        width=96, images=256, epochs=6, inherited_epochs=2, radius=0.25, prune=True
    ),
    width=192,
    channels=48,
    members=2,
    augmentation=Augmentation(geometry=0.75, colour=0.7, turned=0.5),
    images_seen=40_000,
    fewest_epochs=5,
    most_epochs=120,
    cool_down=0.6,
    keeps_best_epoch=False,
    keeps_untuned=True,
)


@dataclass(frozen=True, kw_only=True)
class UnetSettings(SegmentationSettings):
    """The `task` settings of `task=unet`. Those that are None come from the `recipe`."""

    space: dict[str, Any]
    search: dict[str, Any] = field(default_factory=dict)
    encoder: str | None = None
    encoder_path: str | None = None
    channels: int | None = None
    batch: int = 16
    members: int | None = None
    epochs: int | None = None
    patience: int | None = None
    device: Device = "auto"

    def __post_init__(self) -> None:
        if self.encoder is not None and self.encoder not in ENCODERS:
            raise unknown("encoder", self.encoder, ENCODERS)
        require(
            self.encoder or not self.encoder_path,
            f"task.encoder_path needs task.encoder too, such as {next(iter(ENCODERS))}",
        )
        counts = (self.channels, self.batch, self.members, self.epochs)
        require(
            all(count is None or count >= 1 for count in counts),
            "task.channels, batch, members and epochs must be 1 or more",
        )
        for name in self.space.keys() - Hyperparameters._fields:
            raise unknown("parameter", name, Hyperparameters._fields)
        for name, parameter in self.domain.parameters.items():
            require(
                isinstance(parameter, Float) and parameter.low >= 0,
                f"{name} takes a range of floats from zero up",
            )
        # A ResNet shrinks an image 32 times, and a batch of one pixel cannot be normalised.
        narrowest = min(self.working_width, self.short_training.width)
        require(
            narrowest > 32 or not self.encoder,
            "with an encoder, task.width and task.search.width must be above 32",
        )

    @property
    def recipe(self) -> Recipe:
        return FINE_TUNING if self.encoder else FROM_SCRATCH

    @property
    def usual_width(self) -> int:
        return self.recipe.width

    @cached_property
    def domain(self) -> Space:
        """The entries of `space` that apply to this kind of network."""
        own = {name: entry for name, entry in self.space.items() if name in self.recipe.tuned}
        return Space.from_settings(free_entries(own))

    @cached_property
    def short_training(self) -> ShortTrainingSettings:
        given = {name: value for name, value in self.search.items() if value is not None}
        return validated(ShortTrainingSettings, vars(self.recipe.search) | given, "task.search")

    def epochs_for(self, images: int) -> int:
        """The epochs of a full training on this many images."""
        recipe = self.recipe
        needed = math.ceil(recipe.images_seen / images)
        return self.epochs or min(max(needed, recipe.fewest_epochs), recipe.most_epochs)
