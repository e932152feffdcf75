"""Finding the images of one patient or lesion, so that a split can keep them together."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from swarm.data.cells import Names, label_keys, name_words
from swarm.data.files import TABLES
from swarm.data.table import read_table, some
from swarm.errors import InputError, require
from swarm.images.files import SUFFIXES, ImageEntry, name_with_folders

# A column named just "lesion" or "case" is as likely to hold a diagnosis.
_ID_COLUMN = re.compile(
    r"patient|subject|participant"
    r"|(patient|pat|subject|participant|person|case|lesion) ?(id|no|nr|number|code|#)"
)
# Tried in this order: a word that says whose number it is, then a name's first few numbers.
_NAMED_IDS = [
    re.compile(rf"(?i)(?<![a-z])(?:{words})[_\- ]?(\d+)")
    for words in ("patient|pat|pt|subject|subj|sub", "case|lesion")
]
_LEADING_NUMBERS = [re.compile(rf"^(?:\D*\d++){{{count}}}") for count in (1, 2, 3)]
_FEWEST_NAMED = 3  # One each to train, validate and test.
_FEWEST_UNNAMED = 8  # Fewer bare numbers are more likely to be years, sites or batches.


class Patients(NamedTuple):
    """Which images belong together.

    Attributes:
        ids: A row for each image and a column for each kind of ID, empty where it is unknown.
            Images that share any ID belong together.
        notes: Where the IDs came from, for the report.
    """

    ids: pd.DataFrame
    notes: list[str]


class ImageSet(NamedTuple):
    """The images that were found under one folder."""

    root: Path
    entries: Sequence[ImageEntry]

    @property
    def paths(self) -> list[str]:
        """Each image's path under the folder, with no suffix and no `images/`."""
        return [
            name_with_folders(entry.image.relative_to(self.root))
            if entry.image != self.root
            else entry.name
            for entry in self.entries
        ]


@dataclass(frozen=True)
class PatientFinder:
    """Finds the patient of each image, in a metadata table or in the images' names.

    Args:
        metadata: A table with a row for each image. By default, any in the images' folders that
            has "metadata" in its name.
        column: Its column of IDs. By default, all with names such as `patient_id` and `lesion_id`.
        pattern: A regular expression whose first group, or else whole match, is the ID in an
            image's path. By default, and if no table gives IDs, names such as `patient12_a` and
            `012_3` are recognised.

    Raises:
        InputError: `pattern` is no regular expression.
    """

    metadata: Path | None = None
    column: str | None = None
    pattern: str | None = None

    def __post_init__(self) -> None:
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise InputError(f"data.group_pattern is no regular expression: {error}") from None

    def __call__(self, own: ImageSet, *others: ImageSet) -> Patients:
        """The IDs of all the images, in order. A pattern is guessed from `own` alone.

        Raises:
            InputError: A table, column or pattern that was named does not fit the images.
        """
        listed = [self._from_tables(images) for images in (own, *others)]
        ids = pd.concat([found.ids for found in listed], ignore_index=True)
        notes = list(dict.fromkeys(note for found in listed for note in found.notes))
        require(
            ids.notna().any(axis=None) or not (self.metadata or self.column),
            f"no column of {self.metadata} holds the images' names"
            if self.metadata
            else "data.group names a column, but no table: set data.metadata_path",
        )
        paths = [path for images in (own, *others) for path in images.paths]
        if self.pattern:
            ids["name"] = _matches(re.compile(self.pattern), paths)
            unmatched = [path for path, no in zip(paths, ids["name"].isna(), strict=True) if no]
            require(not unmatched, f"data.group_pattern does not match {some(unmatched, 3)}")
        elif ids.empty and (guessed := _guessed_pattern(own.paths)):
            ids["name"] = _matches(guessed, paths)
        if "name" in ids:
            first = ids["name"].dropna()
            notes += [f"IDs were read from names: {first.iloc[0]} from {paths[first.index[0]]}."]
        return Patients(ids, notes)

    def _from_tables(self, images: ImageSet) -> Patients:
        ids, notes = pd.DataFrame(index=range(len(images.entries))), []
        for path in [self.metadata] if self.metadata else _metadata_files(images.root):
            frame = read_table(path, expected=[self.column] if self.column else ()).frame
            columns = self._id_columns(frame, path)
            rows = _rows_of(images, frame)
            if not columns or rows.isna().all():
                continue
            found = {_kind(name): label_keys(frame[name], match_case=False) for name in columns}
            ids = ids.combine_first(pd.DataFrame(found).reindex(rows).set_axis(ids.index))
            notes += [f"IDs were read from {path.name}: {', '.join(columns)}."]
        unknown = [images.entries[row].name for row in ids.index[ids.isna().all(axis=1)]]
        if unknown and (notes or self.metadata):
            notes += [f"Without an ID, so each stands alone: {some(unknown, 3)}."]
        return Patients(ids, notes)

    def _id_columns(self, frame: pd.DataFrame, path: Path) -> list[str]:
        if self.column:
            return [Names(frame).find(self.column)]
        columns = [name for name in map(str, frame) if _ID_COLUMN.fullmatch(name_words(name))]
        require(
            columns or not self.metadata,
            f"set data.group to the column of {path.name} that names the patient or lesion:"
            f" {some(frame)}",
        )
        return columns


def _kind(column: str) -> str:
    """One spelling of a column's name, so that two tables' IDs meet. It is never "name"."""
    return "column " + name_words(column).replace(" ", "")


def _metadata_files(root: Path) -> list[Path]:
    """Tables such as the ISIC archive's metadata.csv, in a folder or one level down."""
    return sorted(
        path
        for path in [*root.glob("*"), *root.glob("*/*")]
        if path.suffix.lower() in TABLES and re.match(r"(?i)(?![.~]).*meta[_\- ]?data", path.stem)
    )


def _rows_of(images: ImageSet, frame: pd.DataFrame) -> pd.Series:
    """Each image's row in a table, or NaN, by the column that names the most images."""
    paths = pd.Series(map(_image_key, images.paths))
    stems = paths.map(posixpath.basename)
    stems = stems.mask(stems.duplicated(keep=False))  # A shared stem tells no images apart.
    candidates = []
    for name in frame:
        cells = label_keys(frame[name], match_case=False).dropna().map(_image_key).astype("str")
        by_path, by_stem = _row_by_key(cells), _row_by_key(cells.map(posixpath.basename))
        candidates.append(paths.map(by_path).fillna(stems.map(by_stem)))
    return max(candidates, key=pd.Series.count)


def _row_by_key(keys: pd.Series) -> pd.Series:
    return pd.Series(keys.index, keys.to_numpy())[~keys.duplicated().to_numpy()]


def _image_key(text: str) -> str:
    """One spelling of an image's name or path. A spreadsheet drops the zeros of 007."""
    path = Path(text.replace("\\", "/"))
    with_suffix = path if path.suffix.lower() in SUFFIXES else Path(f"{path}.png")
    return re.sub(r"^0+(?=\d+$)", "", name_with_folders(with_suffix).casefold())


def _matches(pattern: re.Pattern[str], paths: Sequence[str]) -> pd.Series:
    """The ID in each path, or NaN."""
    found = (pattern.search(path) for path in paths)
    ids = pd.Series([match and match[min(pattern.groups, 1)] for match in found], dtype="str")
    return ids.str.casefold().str.replace(r"^0+(?=\d+$)", "", regex=True)


def _guessed_pattern(paths: Sequence[str]) -> re.Pattern[str] | None:
    """The first usual pattern that finds enough IDs. If none of them repeats, they only count."""
    for patterns, fewest in (_NAMED_IDS, _FEWEST_NAMED), (_LEADING_NUMBERS, _FEWEST_UNNAMED):
        for pattern in patterns:
            ids = _matches(pattern, paths).dropna()
            if fewest <= ids.nunique() < len(ids):
                return pattern
    return None
