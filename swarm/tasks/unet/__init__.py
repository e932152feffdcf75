"""Lesion segmentation by an ensemble of small U-Nets, with their training tuned by a swarm."""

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
from swarm.search.summary import Summary
from swarm.tasks import Case, Folders
from swarm.tasks._segmentation import PLAIN, STANDARD_PSO, Segmentation, by_algorithm
from swarm.tasks._torch import device_for, thread_map
from swarm.tasks.unet.settings import UnetSettings
from swarm.validation import validated

if TYPE_CHECKING:
    from swarm.tasks.unet.training import UNetTrainer

_log = logging.getLogger(__name__)


class Unet(Segmentation):
    """`task=unet`: a search by short trainings, then full trainings of its winners."""

    name = "unet"
    claims = ((3, 8), (1, 3), (1, 3))
    usual_budget = 12
    usual_baselines = (PLAIN, STANDARD_PSO, "cascade", "grid")
    settings: UnetSettings

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        require_extra("images", "torch", needed_by="task=unet")
        self.settings = validated(UnetSettings, settings, "task")
        super().__init__(data)

    def prepare(self, folders: Folders) -> DataFindings:
        device_for(self.settings.device)
        own, _ = self.data.entries()
        require(
            not own or own[0].mask, "task=unet needs masks to learn from; task=fcm does without"
        )
        return super().prepare(folders)

    def _trainer(self, folders: Folders) -> tuple["UNetTrainer", ModelStore]:
        from swarm.tasks.unet.training import UNetTrainer

        settings, collection = self.settings, ImageCollection(folders.data)
        trainer = UNetTrainer(
            training=collection.subset(TRAINING),
            validation=collection.subset(VALIDATION),
            size=self.size,
            channels=settings.channels,
            batch=settings.batch,
            epochs=settings.epochs,
            device=device_for(settings.device),
        )
        return trainer, ModelStore(folders.root / "weights", collection.key)

    def cases(self, folders: Folders) -> list[Case]:
        from swarm.tasks.unet.objective import ShortTraining

        trainer, store = self._trainer(folders)
        short, space = self.settings.search, self.settings.domain
        trainer = replace(
            trainer,
            training=trainer.training.first(short.images),
            validation=trainer.validation.first(short.images),
            size=Size.working(short.width),
            epochs=short.epochs,
        )
        objective = ShortTraining(trainer, store, space, short.radius, short.inherited_epochs)
        plan = Plan(space.parameters, vectorized=True)
        return [Case("network", objective, plan, fingerprint(objective), "1 - validation Dice")]

    def _trained(
        self, folders: Folders, choices: Sequence[tuple[Params, int]]
    ) -> list[EnsembleMember]:
        """A network trained in full, from scratch, for each choice of settings and seed."""
        from swarm.tasks.unet.network import NetworkMember
        from swarm.tasks.unet.training import Hyperparameters

        trainer, store = self._trainer(folders)
        patience = self.settings.patience

        def member(choice: tuple[Params, int]) -> EnsembleMember:
            hyperparameters = Hyperparameters(**choice[0], seed=choice[1])
            if not (weights := store.get(label := [trainer, hyperparameters, patience])):
                about = "rate {:.2g}, decay {:.2g}".format(*hyperparameters)
                _log.info("  Training a network in full: %s", about)
                best, curve = trainer.best(hyperparameters, patience)
                if not best:
                    raise SearchError(f"the training diverged at {about}")
                _log.info("  %s: Dice %.4f in %d epochs", about, np.nanmax(curve), len(curve))
                store.put(label, weights := dict(best))
            return NetworkMember(trainer.channels, weights, trainer.device)

        with thread_map(trainer.device, spare=1) as parallel_map:
            return parallel_map(member, choices)

    def members(self, folders: Folders, searches: Sequence[Summary]) -> dict[str, EnsembleMember]:
        """The winner of each seed. With too few seeds, their next best follow."""
        own = by_algorithm(searches)[searches[0].algorithm]
        ranked = [s.top[place] for place in range(5) for s in own if place < len(s.top)]
        choices = [(ranked[n % len(ranked)], n) for n in range(self.settings.members)]
        return {f"network {n}": m for n, m in enumerate(self._trained(folders, choices), 1)}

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
        from swarm.tasks.unet.network import NetworkMember

        members = [
            NetworkMember(
                own["channels"], read_arrays(folder / Path(own["file"]).name), device_for("auto")
            )
            for own in stored["members"]
        ]
        return Ensemble.of(stored, members)
