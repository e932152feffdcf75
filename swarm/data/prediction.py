"""Applying a model of encoded features to a user's table."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from swarm.arrays import Floats
from swarm.data import checks
from swarm.data.cells import Names, are_plain_numbers
from swarm.data.columns import NA
from swarm.data.features import Encoder
from swarm.data.options import advice_for
from swarm.data.table import Table, read_table, table_of_frame
from swarm.data.target import Target
from swarm.errors import InputError, require

Data = pd.DataFrame | str | os.PathLike[str]

_log = logging.getLogger(__name__)


def table_to_predict(
    data: Data,
    encoder: Encoder,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    keep: Sequence[str] = (),
) -> tuple[Table, Floats]:
    """Every row of a frame, file or folder, read by the `encoder`'s rules, and its features.

    The columns to `keep` are the table's `verbatim`. Raises InputError if the data cannot be read,
    lacks a column, or has a feature in another unit.
    """
    labels = [
        f.name for f in encoder.features if f.categories and not are_plain_numbers(f.categories)
    ]
    na_labels = [feature.name for feature in encoder.features if NA in (feature.categories or ())]
    if isinstance(data, pd.DataFrame):
        require(len(data), "there are no rows to predict")
        table = table_of_frame(data, decimal, labels, na_labels, encoder.rules)
        places = {name: list(table.frame).index(Names(table.frame).find(name)) for name in keep}
        kept = {name: data.iloc[:, place].array for name, place in places.items()}
        table = replace(table, verbatim=pd.DataFrame(kept) if keep else None)
    else:
        table = read_table(
            data,
            expected=encoder.columns,
            encoding=encoding,
            decimal=decimal,
            every_row=True,
            as_written=labels,
            na_labels=na_labels,
            rules=encoder.rules,
            verbatim=keep,
        )
    features, notes = encoder.encode(table.frame)
    checks.check_units(encoder, table, features)
    for note in [*table.notes, *notes]:
        _log.warning(note)
    return table, features


class TablePredictor(ABC):
    """A fitted model of a table, with the preprocessing that goes with it."""

    encoder: Encoder
    target: Target
    decimal: str | None

    @abstractmethod
    def predict_encoded(self, features: Floats) -> Floats:
        """For each row of encoded `features`, a number or each class's probability."""

    @advice_for("python")
    def predict(
        self,
        data: Data,
        *,
        encoding: str | None = None,
        decimal: str | None = None,
        day_first: bool | None = None,
        allow_empty: bool = False,
        keep: Sequence[str] | str = (),
    ) -> pd.DataFrame:
        """Predict every row of a table.

        Args:
            data: A frame, a file or a folder. Its columns may come in any order.
            encoding: Overrides the detected one.
            decimal: "." or ",", for files in which 1,234 could be either.
            day_first: For dates such as 03/04/2024. By default, as in the training files.
            allow_empty: Predict although columns that were full in training are empty.
            keep: Columns, such as IDs, to copy into the result as they are typed.

        Returns:
            `prediction` and each class's `probability_<class>`, with the rows in order. Several
            files are told apart by `file`. The columns to `keep` come last.

        Raises:
            InputError: If the data is unreadable, or a feature is absent, empty or in a new unit.
        """
        kept = [keep] if isinstance(keep, str) else list(keep)
        encoder = self.encoder if day_first is None else self.encoder.with_day_first(day_first)
        table, features = table_to_predict(
            data, encoder, encoding=encoding, decimal=decimal or self.decimal, keep=kept
        )
        if not allow_empty:
            checks.check_filled(self.encoder, table, features)
        for note in checks.notes_on_gaps(self.encoder, features):
            _log.warning(note)
        target, predicted = self.target, self.predict_encoded(features)
        columns = {
            "prediction": target.decode(target.choose(predicted) if target.classes else predicted)
        }
        for index, label in enumerate(target.classes or ()):
            columns[f"probability_{label}"] = pd.Series(predicted[:, index])
        if len(table.files) > 1:
            columns["file"] = pd.Series(np.array(table.files)[table.file])
        for name in columns.keys() & kept:
            raise InputError(f"cannot keep the column {name!r}: the predictions have one so named")
        result = pd.concat([pd.DataFrame(columns), table.verbatim], axis=1)
        return result.set_axis(data.index) if isinstance(data, pd.DataFrame) else result
