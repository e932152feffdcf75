"""A table made ready for learning: split, encoded and cleaned."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swarm.arrays import Array, Floats, Ints
from swarm.data import splitting
from swarm.data.features import Encoder
from swarm.data.target import Target
from swarm.formats import read_arrays, read_json, write_json

# Folds for the second score of a random split: each leaves out a quarter, as a test split does.
_GROUPED_FOLDS = 4
_STRETCHES = 20  # About the fewest from which a standard error can be told.
# Parquet makes statistics and a dictionary for each column, which is slow for thousands.
_QUICK_PARQUET: dict[str, Any] = {"write_statistics": False, "use_dictionary": False}
# From encoded features to numbers, or to each class's probability.
Predictor = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Rows:
    """Encoded rows of a table, as arrays of one length. Indexing selects rows.

    Attributes:
        features: A column for each feature, with NaN for a missing value.
        labels: The target: a number, or the index of a class.
        weight: How much it counts in a fit, for itself and the copies that it stands for. It is
            zero for a row that cleaning removed, which still validates but is never fitted.
        group: The group that a split keeps it with, or -1 for a row of a test file.
        fold: The fold in which it validates, or -1 for none.
        sample_weight: How much it counts in a score, or None if all rows count alike.
    """

    features: Floats
    labels: Floats
    weight: Floats
    group: Ints
    fold: Ints
    sample_weight: Floats | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, which: Array | slice) -> "Rows":
        return Rows(**{name: array[which] for name, array in self.arrays.items()})

    @property
    def arrays(self) -> dict[str, Any]:
        """The fields that are set, by name."""
        return {name: array for name, array in vars(self).items() if array is not None}

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        """The rows of all the `parts`, in turn."""
        return cls(**{n: np.concatenate([own.arrays[n] for own in parts]) for n in parts[0].arrays})

    def columns(self, which: Sequence[int]) -> "Rows":
        """The same rows, with only the features at the positions `which`."""
        is_all = list(which) == list(range(self.features.shape[1]))  # Then no copy is needed.
        return self if is_all else replace(self, features=self.features[:, which])

    def in_stretches(self) -> "Rows":
        """The same rows, with groups that are in time order merged into stretches of time.

        A model's errors on neighbouring moments are alike, so those are not separate evidence.
        """
        place = np.unique(self.group, return_inverse=True)[1]
        return replace(self, group=place * _STRETCHES // (place.max() + 1))

    @property
    def cleaned(self) -> "Rows":
        """The rows that cleaning kept."""
        return self[self.weight > 0]


@dataclass(frozen=True)
class Training:
    """The training rows and their meaning: all that selection and search may see.

    Attributes:
        rows: The rows, with their groups and folds.
        encoder: The names and categories of their features.
        target: The name and classes of their labels.
        forward: Whether the folds are in time order, so that each is fitted on its past alone.
    """

    rows: Rows
    encoder: Encoder
    target: Target
    forward: bool

    @property
    def validated(self) -> Rows:
        """The rows that some fold holds out, to be scored: they have no features."""
        rows = self.rows.columns([])[self.rows.fold >= 0]
        return rows.in_stretches() if self.forward else rows

    def columns(self, which: Sequence[int]) -> "Training":
        """The same rows, with only the features at the positions `which`."""
        return replace(self, rows=self.rows.columns(which), encoder=self.encoder.subset(which))

    def only(self, which: Array | slice) -> "Training":
        """The rows that `which` selects, in the folds that they had."""
        return replace(self, rows=self.rows[which])

    def refolded(self, count: int, seed: int) -> "Training":
        """The same rows, with their groups shared anew among `count` folds, drawn from `seed`.

        Raises:
            InputError: The rows are all of one group.
        """
        rows = self.rows
        groups = splitting.Groups(
            rows.group, np.arange(rows.group.max() + 1), "groups", self.forward
        )
        strata, rng = self.target.strata(rows.labels), np.random.default_rng(seed)
        return replace(
            self, rows=replace(rows, fold=splitting.assign_folds(groups, strata, count, rng))
        )

    def folds(self) -> Iterator[tuple[Rows, Rows]]:
        """For each fold, the cleaned rows to fit and the uncleaned rows to validate on."""
        fold = self.rows.fold
        for index in range(fold.max() + 1):
            fitted = fold < index if self.forward else fold != index
            yield self.rows[fitted & (self.rows.weight > 0)], self.rows[fold == index]

    def cleaned_table(self) -> pd.DataFrame:
        """The rows that cleaning kept, with their own names and labels, and their weights."""
        rows = self.rows.cleaned
        table = pd.DataFrame(rows.features, columns=self.encoder.names)
        for feature in self.encoder.features:
            if feature.categories:
                table[feature.name] = table[feature.name].map(dict(enumerate(feature.categories)))
        weight = "weight" if "weight" not in (*table, self.target.name) else "weight of row"
        further = {self.target.name: self.target.decode(rows.labels), weight: rows.weight}
        return pd.concat([table, pd.DataFrame(further)], axis=1)


@dataclass(frozen=True)
class Dataset:
    """A table that is split into training and test rows.

    Attributes:
        training: The training rows and their meaning.
        test: The test rows, which are encoded like those but not cleaned.
        unseen_classes: Classes of the test rows alone. Their labels follow the target's own.
        group_unit: What the groups are, in the plural, such as "files".
    """

    training: Training
    test: Rows
    unseen_classes: list[str]
    group_unit: str

    def on_unseen_groups(self, fit: Callable[[Training], Predictor]) -> tuple[Rows, Floats]:
        """Predict each test row with a model that saw no row of its group.

        Args:
            fit: Trains a model on the rows that it is given.

        Returns:
            The test rows and their predictions, in one order that is not the rows' own.
        """
        rows, test = self.training.rows, self.test
        group = np.concatenate([rows.group, test.group])
        strata = self.training.target.strata(np.concatenate([rows.labels, test.labels]))
        groups = splitting.Groups(group, np.arange(group.max() + 1), self.group_unit)
        fold = splitting.assign_folds(groups, strata, _GROUPED_FOLDS, np.random.default_rng(0))
        train_fold, test_fold = np.split(fold, [len(rows)])
        tested, predicted = [], []
        for index in np.unique(test_fold):
            predict, held = fit(self.training.only(train_fold != index)), test[test_fold == index]
            tested.append(held)
            predicted.append(predict(held.features))
        return Rows.joined(tested), np.concatenate(predicted)

    def save(self, folder: Path) -> None:
        """Write the dataset into `folder`, with the cleaned table for the user to read."""
        about = {
            "encoder": self.training.encoder,
            "target": vars(self.training.target),
            "forward": self.training.forward,
            "unseen_classes": self.unseen_classes,
            "group_unit": self.group_unit,
        }
        write_json(folder / "dataset.json", about, "dataset")
        np.savez(folder / "train.npz", **self.training.rows.arrays)
        np.savez(folder / "test.npz", **self.test.arrays)
        self.training.cleaned_table().to_parquet(folder / "cleaned.parquet", **_QUICK_PARQUET)

    @classmethod
    def load(cls, folder: Path) -> "Dataset":
        """Read what `save` wrote into `folder`. Raises `InputError` if that is unreadable."""
        about = read_json(folder / "dataset.json", "dataset")
        test = Rows(**read_arrays(folder / "test.npz"))
        return cls(load_training(folder), test, about["unseen_classes"], about["group_unit"])


def load_training(folder: Path) -> Training:
    """Read the training rows of the dataset in `folder`, and leave its test rows unread."""
    about = read_json(folder / "dataset.json", "dataset")
    encoder, target = Encoder.from_json(about["encoder"]), Target(**about["target"])
    return Training(Rows(**read_arrays(folder / "train.npz")), encoder, target, about["forward"])
