"""What the studies of a table share: reading, splitting and cleaning it."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from swarm.data import sources
from swarm.data.dataset import Training
from swarm.data.settings import DataSettings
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
        """With the decimal mark of the study's files, by which it then reads new ones."""
        replace(model, decimal=self.data.decimal).save(folders.model)


class SplitTableTask(TableTask):
    """One that splits the rows, and cleans those that it learns from."""

    holds_out = True

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.data = validated(DataSettings, data, "data")

    def prepare(self, folders: Folders) -> TableFindings:
        from swarm.data.preparation import prepare

        dataset, account = prepare(self.data, hold_out=self.holds_out)
        self.check_against(dataset.training)
        dataset.save(folders.data)
        return TableFindings(
            notes=account.notes,
            warnings=account.warnings,
            target=dataset.training.target.name,
            data_fingerprint=fingerprint(dataset),
            **account.tables,
        )

    @abstractmethod
    def check_against(self, training: Training) -> None:
        """Refuse settings that do not suit this table."""
