"""Applying a model of encoded features to a user's table."""

import logging
import os
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from swarm.arrays import Floats
from swarm.data.columns import read_cells
from swarm.data.features import Encoder
from swarm.data.files import arrow_table
from swarm.data.table import Table, read_table
from swarm.data.target import Target
from swarm.errors import require

_log = logging.getLogger(__name__)


def table_to_predict(
    data: pd.DataFrame | str | os.PathLike[str],
    encoder: Encoder,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
) -> tuple[Table, Floats]:
    """Every row, and its encoded features."""
    labels = [feature.name for feature in encoder.features if feature.categories]
    if isinstance(data, pd.DataFrame):
        require(len(data), "there are no rows to predict")
        table = Table.of({"": read_cells(arrow_table(data), None, decimal, labels)})
    else:
        table = read_table(
            data,
            expected=encoder.names,
            encoding=encoding,
            decimal=decimal,
            every_row=True,
            as_written=labels,
        )
    features, notes = encoder.encode(table.frame)
    for note in [*table.notes, *notes]:
        _log.warning(note)
    return table, features


class TablePredictor(ABC):
    """A fitted model, with the preprocessing that goes with it."""

    encoder: Encoder
    target: Target
    decimal: str | None

    @abstractmethod
    def predict_encoded(self, features: Floats) -> Floats: ...

    def predict(self, data: pd.DataFrame | str | os.PathLike[str], **reading: Any) -> pd.DataFrame:
        """`prediction` for each row of a frame, file or folder, and each class's probability.

        Rows stay in order, and several files are told apart by `file`.
        """
        reading["decimal"] = reading.get("decimal") or self.decimal
        target, (table, features) = self.target, table_to_predict(data, self.encoder, **reading)
        predicted = self.predict_encoded(features)
        columns = {
            "prediction": target.decode(predicted.argmax(axis=1) if target.classes else predicted)
        }
        for index, label in enumerate(target.classes or ()):
            columns[f"probability_{label}"] = pd.Series(predicted[:, index])
        if len(table.files) > 1:
            columns["file"] = pd.Series(np.array(table.files)[table.file])
        result = pd.DataFrame(columns)
        return result.set_axis(data.index) if isinstance(data, pd.DataFrame) else result
