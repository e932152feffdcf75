"""Lesion segmentation by an ensemble of U-Nets, with their training tuned by a swarm."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from swarm.arrays import Params
from swarm.errors import SearchError, require
from swarm.extras import installed_packages, require_extra
from swarm.fingerprint import fingerprint
from swarm.formats import read_arrays
from swarm.images.collection import ImageCollection
from swarm.images.ensemble import Ensemble, EnsembleMember, Segmenter
from swarm.images.pixels import Size
from swarm.images.splitting import TRAINING, VALIDATION
from swarm.models.store import ModelStore
from swarm.reporting.findings import DataFindings
from swarm.search.plan import Plan
from swarm.search.pruning import EpochPruner
from swarm.search.summary import Summary
from swarm.tasks import Case, Folders
from swarm.tasks._segmentation import PLAIN, STANDARD_PSO, UNTUNED, Segmentation, by_algorithm
from swarm.tasks._torch import device_for, thread_map
from swarm.tasks.unet.encoders import ENCODERS, weights_file
from swarm.tasks.unet.settings import Hyperparameters, UnetSettings
from swarm.validation import validated

if TYPE_CHECKING:
    from swarm.tasks.unet.training import UNetTrainer

_ENCODER_FILE = "encoder.npz"  # Among the prepared data, so that no later stage downloads.
_SCORES_BEFORE_PRUNING = 2  # An heir's first score is its parent's.
_log = logging.getLogger(__name__)


class Unet(Segmentation):
    """`task=unet`: a search by short trainings, then full trainings of its winners."""

    name = "unet"
    claims = ((3, 8), (1, 3), (1, 3))
    usual_budget = 12
    usual_baselines: Sequence[str | Mapping[str, Any]] = (PLAIN, STANDARD_PSO, "cascade", "grid")
    settings: UnetSettings

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        require_extra("images", "torch", needed_by="task=unet")
        self.settings = validated(UnetSettings, settings, "task")
        super().__init__(data)
        if self.settings.encoder:
            require_extra("pretrained", needed_by="task.encoder")
            # Each further search, and its winner's training, would cost half as much again.
            self.usual_repeats, self.usual_baselines = 1, (PLAIN,)

    def _given_encoder_file(self) -> Path | None:
        encoder, path = self.settings.encoder, self.settings.encoder_path
        return weights_file(path, ENCODERS[encoder]) if encoder and path else None

    def source_key(self) -> str:
        file = self._given_encoder_file()
        images = super().source_key()
        return fingerprint([images, file.read_bytes()]) if file else images

    def prepare(self, folders: Folders) -> DataFindings:
        device_for(self.settings.device)
        own, _ = self.data.entries()
        require(
            not own or own[0].mask, "task=unet needs masks to learn from; task=fcm does without"
        )
        if name := self.settings.encoder:
            from swarm.tasks.unet.network import read_encoder

            weights = read_encoder(self._given_encoder_file() or ENCODERS[name].download(), name)
            folders.data.mkdir(parents=True, exist_ok=True)
            np.savez(folders.data / _ENCODER_FILE, allow_pickle=False, **weights)
        return super().prepare(folders)

    def _trainer(self, folders: Folders) -> tuple["UNetTrainer", ModelStore]:
        from swarm.tasks.unet.network import UNetArchitecture
        from swarm.tasks.unet.training import UNetTrainer

        settings, collection = self.settings, ImageCollection(folders.data)
        training, recipe = collection.subset(TRAINING), settings.recipe
        trainer = UNetTrainer(
            training=training,
            validation=collection.subset(VALIDATION),
            size=self.size,
            architecture=UNetArchitecture(settings.channels or recipe.channels, settings.encoder),
            encoder_file=folders.data / _ENCODER_FILE if settings.encoder else None,
            batch=settings.batch,
            epochs=settings.epochs_for(len(training)),
            cool_down=recipe.cool_down,
            device=device_for(settings.device),
            augmentation=recipe.augmentation,
        )
        return trainer, ModelStore(folders.root / "weights", collection.key)

    def cases(self, folders: Folders) -> list[Case]:
        from swarm.tasks.unet.objective import ShortTraining

        trainer, store = self._trainer(folders)
        short, space = self.settings.short_training, self.settings.domain
        trainer = replace(
            trainer,
            training=trainer.training.first(short.images),
            validation=trainer.validation.first(short.images),
            size=Size.working(short.width),
            epochs=short.epochs,
        )
        objective = ShortTraining(trainer, store, space, short.radius, short.inherited_epochs)
        untuned = {name: getattr(Hyperparameters(), name) for name in space.parameters}
        plan = Plan(
            space.parameters,
            vectorized=True,
            start=[space.nearest(untuned)] * self.settings.recipe.keeps_untuned,
            race=short.prune and EpochPruner(warmup=_SCORES_BEFORE_PRUNING),
        )
        return [Case("network", objective, plan, fingerprint(objective), "1 - validation Dice")]

    def _trained(
        self, folders: Folders, choices: Sequence[tuple[Params, int]]
    ) -> list[EnsembleMember]:
        """A network trained in full for each choice of settings and seed."""
        from swarm.tasks.unet.network import NetworkMember

        trainer, store = self._trainer(folders)
        recipe = self.settings.recipe
        stopping = recipe.keeps_best_epoch, self.settings.patience

        def member(choice: tuple[Params, int]) -> EnsembleMember:
            params, seed = choice
            hyperparameters = Hyperparameters(**params)
            if not (weights := store.get(label := [trainer, hyperparameters, seed, stopping])):
                about = ", ".join(f"{n} {getattr(hyperparameters, n):.2g}" for n in recipe.tuned)
                _log.info("  Training a network for %d epochs: %s", trainer.epochs, about)
                if not (fitted := trainer.fit(hyperparameters, seed, *stopping)):
                    raise SearchError(f"the training diverged at {about}")
                _log.info("  Validation Dice %.4f at epoch %d: %s", *fitted[1:], about)
                store.put(label, weights := dict(fitted.weights))
            return NetworkMember(trainer.architecture, weights, trainer.device)

        with thread_map(trainer.device, spare=1) as parallel_map:
            return parallel_map(member, choices)

    def members(self, folders: Folders, searches: Sequence[Summary]) -> dict[str, EnsembleMember]:
        """The winner of each seed. With too few seeds, their next best follow."""
        own = by_algorithm(searches)[searches[0].algorithm]
        ranked = [s.top[place] for place in range(5) for s in own if place < len(s.top)]
        count = self.settings.members or self.settings.recipe.members
        choices: dict[str, Params] = {}
        if self.settings.recipe.keeps_untuned and count > 1:
            choices[UNTUNED] = {}  # With seed 0, it is the plain baseline as well.
        for place in range(count - len(choices)):
            choices[f"network {place + 1}"] = ranked[place % len(ranked)]
        seeded = [(params, seed) for seed, params in enumerate(choices.values())]
        return dict(zip(choices, self._trained(folders, seeded), strict=True))

    def baseline_segmenters(
        self, folders: Folders, searches: Sequence[Summary], baselines: Sequence[str]
    ) -> dict[str, list[Segmenter]]:
        """One network each: a baseline's is the best that any of its seeds found."""
        choices: dict[str, Params] = {PLAIN: {}} if PLAIN in baselines else {}
        for label, theirs in list(by_algorithm(searches).items())[1:]:
            choices[label] = min(theirs, key=lambda search: search.best_value or 0).top[0]
        trained = self._trained(folders, [(params, 0) for params in choices.values()])
        return {label: [member] for label, member in zip(choices, trained, strict=True)}

    @staticmethod
    def model_requirements(stored: Mapping[str, Any]) -> Iterable[str]:
        return installed_packages("images", "torch")

    @staticmethod
    def load_model(folder: Path, stored: Mapping[str, Any]) -> Ensemble:
        require_extra("images", "torch", needed_by="task=unet")
        from swarm.tasks.unet.network import NetworkMember, UNetArchitecture

        members = [
            NetworkMember(
                UNetArchitecture(own["channels"], own.get("encoder")),
                read_arrays(folder / Path(own["file"]).name),
                device_for("auto"),
            )
            for own in stored["members"]
        ]
        return Ensemble.of(stored, members)
