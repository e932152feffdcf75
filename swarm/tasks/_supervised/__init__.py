"""What task=table and task=boosting share: the choice of features, and the test of a model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from swarm.models.model import LearnerModel
from swarm.tasks._supervised.baselines import BASELINES
from swarm.tasks._tables import SplitTableTask


class SupervisedTask(SplitTableTask):
    """A study that searches among learners, and hands over a `LearnerModel`."""

    own_baselines = tuple(BASELINES)
    reads_dates = True
    weighs_rows = True

    @staticmethod
    def load_model(folder: Path, stored: Mapping[str, Any]) -> LearnerModel:
        return LearnerModel.load(folder, stored)
