"""What the studies of a table share: reading, splitting and cleaning it."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from swarm.data import sources
from swarm.data.dataset import Training
from swarm.data.settings import DataSettings
from swarm.errors import require
from swarm.fingerprint import fingerprint
from swarm.reporting.findings import TableFindings
from swarm.tasks import Folders, Task
from swarm.validation import validated


class TableTask(Task):
    """A study that reads a table."""

    data: DataSettings

    @property
    def subject(self) -> str:
        return self.data.title

    def source_key(self) -> str:
        return sources.source_key(self.data)

    def save_model(self, model: Any, folders: Folders) -> None:
        """Save `model` in `folders`, with the decimal mark by which it is to read new files."""
        replace(model, decimal=self.data.decimal).save(folders.model)


class SplitTableTask(TableTask):
    """A study that splits a table, and cleans the rows that it learns from.

    Args:
        data: The `data` settings, as `DataSettings` has them.

    Attributes:
        holds_out: Whether test rows are set aside. A study with outer folds needs none.
        reads_dates: Whether dates become calendar features by default.
        weighs_rows: Whether its fits and scores obey `data.weight`.
    """

    holds_out = True
    reads_dates = False
    weighs_rows = False
    prepare_uses_settings = False

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.data = validated(DataSettings, data, "data")
        is_ignored = self.data.weight and not self.weighs_rows
        require(not is_ignored, "data.weight is for task=table and task=boosting")

    def prepare(self, folders: Folders) -> TableFindings:
        """Save the split and cleaned table in `folders`, and return what was done to it."""
        from swarm.data.preparation import prepare

        dataset, log = prepare(self.data, hold_out=self.holds_out, calendar=self.reads_dates)
        self.check_against(dataset.training)
        dataset.save(folders.data)
        return TableFindings(
            notes=log.notes,
            warnings=log.warnings,
            target=dataset.training.target.name,
            data_fingerprint=fingerprint(dataset),
            **log.tables,
        )

    @abstractmethod
    def check_against(self, training: Training) -> None:
        """Raise `InputError` for settings that do not suit the rows of `training`."""
