"""Regression by a small 1-D convolutional network, with a generation trained as one batch."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from swarm.data.dataset import Dataset, Training, load_training
from swarm.errors import require
from swarm.extras import installed_packages, require_extra
from swarm.fingerprint import fingerprint
from swarm.search.plan import Plan
from swarm.search.summary import Summary
from swarm.tasks import Case, Folders, Model
from swarm.tasks._tables import SplitTableTask
from swarm.tasks._torch import device_for
from swarm.tasks.cnn.findings import CnnResult
from swarm.tasks.cnn.inputs import NetworkInputs
from swarm.tasks.cnn.settings import SCORES, CnnSettings
from swarm.validation import validated
from swarm.workers import Workers

if TYPE_CHECKING:
    from swarm.tasks.cnn.objective import CnnObjective

MAX_WEIGHTS = 50_000_000


class Cnn(SplitTableTask):
    """`task=cnn`: a search over a small network's training, and then the winner's full training."""

    usual_budget = 40
    usual_baselines = ("manual", "grid", "random", "tpe", "mlp", "linear", "trees")
    own_baselines = ("manual", "he", "mlp", "linear", "trees")
    baseline_extras: ClassVar = {"tpe": "optuna"}

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        require_extra("torch", needed_by="task=cnn")
        super().__init__(data)
        self.settings = validated(CnnSettings, settings, "task")
        require(self.data.kind != "classes", "task=cnn predicts numbers; for classes, use boosting")
        self.data = replace(self.data, kind="numbers")

    def check_against(self, training: Training) -> None:
        device_for(self.settings.device)
        size = self._objective(training).architecture.size(self.settings.widest)
        require(
            size <= MAX_WEIGHTS,
            f"the widest network would have {size:,} weights, and the limit is {MAX_WEIGHTS:,}:"
            " lower task.space.hidden.high or task.channels",
        )

    def _objective(self, training: Training) -> "CnnObjective":
        from swarm.tasks.cnn.objective import CnnObjective

        return CnnObjective(NetworkInputs.of(training), self.settings)

    def cases(self, folders: Folders) -> list[Case]:
        objective, metric = self._objective(load_training(folders.data)), self.settings.metric
        plan = Plan(self.settings.searched, vectorized=True, race=objective.pruner)
        measure = f"validation {SCORES[metric].loss_name}"
        return [Case("network", objective, plan, fingerprint(objective), measure)]

    def evaluate(
        self,
        folders: Folders,
        searches: Sequence[Summary],
        baselines: Sequence[str],
        workers: Workers,
    ) -> CnnResult:
        from swarm.tasks.cnn.evaluation import CnnEvaluator

        dataset = Dataset.load(folders.data)
        model, findings = CnnEvaluator(dataset, self._objective(dataset.training)).evaluate(
            searches, baselines, folders.evaluations(), random_split=self.data.split == "random"
        )
        self.save_model(model, folders)
        return findings

    @staticmethod
    def model_requirements(stored: Mapping[str, Any]) -> Iterable[str]:
        return installed_packages("torch")

    @staticmethod
    def load_model(folder: Path, stored: Mapping[str, Any]) -> Model:
        require_extra("torch", needed_by="task=cnn")
        from swarm.tasks.cnn.model import NetworkModel

        return NetworkModel.load(folder, stored)
