"""What task=table and task=boosting share: the choice of features, and the test of a model."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from swarm.extras import installed_packages
from swarm.models.model import LearnerModel
from swarm.tasks._supervised.baselines import BASELINES
from swarm.tasks._tables import SplitTableTask


class SupervisedTask(SplitTableTask):
    """A study that searches among learners, and hands over a `LearnerModel`."""

    own_baselines = tuple(BASELINES)
    baseline_extras: ClassVar = {"xgboost": "xgboost"}
    reads_dates = True
    weighs_rows = True

    @staticmethod
    def model_requirements(stored: Mapping[str, Any]) -> Iterable[str]:
        libraries = {part["library"] for part in stored.get("parts", [stored])}
        return installed_packages("xgboost") if "xgboost" in libraries else ()

    @staticmethod
    def load_model(folder: Path, stored: Mapping[str, Any]) -> LearnerModel:
        return LearnerModel.load(folder, stored)
