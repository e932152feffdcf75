"""Choosing the groups of rows that a split keeps together. docs/splits.md states the rules."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import scipy

from swarm.arrays import Flags, Floats, Ints
from swarm.data import cells, splitting, times
from swarm.data.leaks.chronology import WEAKEST_DEPENDENCE, Chronology, find_chronology
from swarm.data.leaks.copies import find_originals
from swarm.data.leaks.survey import Survey
from swarm.data.leaks.units import Unit, find_unit
from swarm.data.settings import DataSettings, listed
from swarm.data.splitting import Groups
from swarm.data.table import Table, some
from swarm.data.target import Target
from swarm.errors import require

# With fewer files, a quarter of them would be one file.
FEWEST_FILES = 8
# Enough to stratify, and few enough that most rows lie far from a block's edge.
BLOCKS = 50
# Up to this share of copies barely unbalances a draw that was made without regard to them.
_SMALL_SHARE_OF_COPIES = 0.1
# Units that share copied rows are merged, unless one group would then outgrow this share.
_LARGEST_MERGED_SHARE = 0.25
_HOW_TO_CHOOSE = "To split otherwise, set data.group, data.time or data.split=blocks."


@dataclass(frozen=True)
class Grouping:
    """The groups of a table's rows, and why they were chosen.

    Attributes:
        groups: The rows that stay together, in the test split and in the folds.
        notes: What was found and chosen, in sentences for the user.
        unit_column: A column that was found to name the groups, and so is no feature.
        before_copies: Where a few copies were moved into their originals' groups, the groups
            before that. The test rows are drawn from these and the copies follow, so that a few
            copies change the side of no other row.
    """

    groups: Groups
    notes: list[str] = field(default_factory=list)
    unit_column: str | None = None
    before_copies: Groups | None = None


def choose_groups(table: Table, target: Target, labels: Floats, settings: DataSettings) -> Grouping:
    """Group the rows as the settings say, or else so that no row has a near copy in another group.

    Args:
        table: All rows that have a target.
        target: The column to predict.
        labels: That column, encoded.
        settings: The study's, with each column named as the table spells it.

    Raises:
        InputError: A group or time column that the settings name has cells that cannot be used.
    """
    groups = _by_column(table, settings.group) if settings.group else _by_file_or_block(table)
    if settings.time:
        return Grouping(_by_time(table, groups, settings))
    if settings.group or settings.split == "blocks":
        return Grouping(groups)
    survey = Survey.of(table, target.name, labels, has_classes=target.classes is not None)
    grouping = _by_findings(table, survey, target, settings)
    if settings.split == "random":  # The groups then serve only for the second score.
        return Grouping(grouping.groups)
    return replace(grouping, notes=[*grouping.notes, _HOW_TO_CHOOSE])


def copies_of_test_rows(table: Table, test: Table, target: Target, settings: DataSettings) -> Flags:
    """Flag the rows of `table` of which `test`, a test file, holds a copy.

    The arguments are as for `choose_groups`.
    """
    both = Table.of({"test": test.frame, "training": table.frame})
    labels = target.encode(both.frame[target.name])
    survey = Survey.of(both, target.name, labels, has_classes=target.classes is not None)
    unshared = [c.name for c in survey.columns if c.cells.iloc[: len(test)].isna().all()]
    return find_originals(survey, [*listed(settings.drop), *unshared])[len(test) :] < len(test)


def _by_findings(table: Table, survey: Survey, target: Target, settings: DataSettings) -> Grouping:
    """A repeating unit comes first, then files, then time, then blocks."""
    original = find_originals(survey, listed(settings.drop))
    is_original = original == np.arange(len(table))
    unit = find_unit(survey, is_original, listed(settings.keep))
    has_files = _has_enough_files(table)
    if unit and has_files and _lies_within_files(unit, table.file):
        unit = None
    chronology = None if has_files else find_chronology(survey, is_original, settings.day_first)
    # Where the target ignores the unit but follows the time, only the time can leak.
    if unit and not (chronology and unit.correlation < WEAKEST_DEPENDENCE):
        return _by_unit(unit, original, target, chronology)
    notes = []
    place = np.arange(len(table))
    if chronology and settings.split != "random":
        by_moment = _by_moment(chronology)
        found = (
            f"In order of {chronology.name}, neighbouring rows have like targets"
            f" (correlation {chronology.correlation:.2f})"
        )
        if not (loss := _loss_in_time(by_moment, survey.labels, target, settings)):
            return Grouping(
                by_moment, [f"{found}, so models are scored on rows later than theirs."]
            )
        notes.append(
            f"{found}, but a split in time would {loss}."
            " Stretches of time are kept together instead."
        )
    if chronology:
        moments = chronology.moments
        # A log repeats its readings at other times, and those are no copies.
        original = np.where(moments == moments[original], original, place)
        place = np.argsort(np.argsort(moments, kind="stable"))
    return _with_copies_joined(table, place, original, notes)


def _has_enough_files(table: Table) -> bool:
    return bool(np.count_nonzero(np.bincount(table.file)) >= FEWEST_FILES)


def _by_file_or_block(table: Table, place: Ints | None = None) -> Groups:
    """Files if there are enough, or else blocks of the rows, which are in order of `place`."""
    if _has_enough_files(table):
        return Groups(table.file, np.array(table.files), "files")
    place = np.arange(len(table)) if place is None else place
    count = place.max() + 1
    names = np.array([f"block {index + 1}" for index in range(BLOCKS)])
    return Groups(place * min(BLOCKS, count) // count, names, "blocks of rows")


def _by_column(table: Table, name: str) -> Groups:
    column = table.frame[name]
    require(column.notna().all(), f"the group column {name!r} has empty cells")
    of_row, values = pd.factorize(cells.label_keys(column, match_case=False))
    return Groups(of_row, np.asarray(values), f"values of {name}")


def _by_time(table: Table, groups: Groups, settings: DataSettings) -> Groups:
    """The moments of `data.time`, or the groups of `data.group` in order of their first rows."""
    columns, group = listed(settings.time), settings.group
    stamps = times.joined_times(table.frame[columns])
    moments = times.as_times(stamps, " ".join(columns), settings.day_first)
    if group:
        moments = moments.groupby(groups.of_row).transform("min")
    keys = np.column_stack([moments, groups.of_row if group else np.zeros(len(table))])
    _, first_row, of_row = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    names = groups.names[groups.of_row[first_row]] if group else stamps.to_numpy()[first_row]
    return Groups(of_row, names, groups.kind if group else "moments", in_time_order=True)


def _by_moment(chronology: Chronology) -> Groups:
    names = np.arange(1, chronology.moments.max() + 2)
    return Groups(chronology.moments, names, "moments", in_time_order=True)


def _loss_in_time(
    moments: Groups, labels: Floats, target: Target, settings: DataSettings
) -> str | None:
    """What a split in time would do to the target, as a phrase, or None if it does no harm."""
    strata, rng = target.strata(labels), np.random.default_rng(0)  # Nothing is drawn from it.
    is_late = np.zeros(len(labels), dtype=bool)
    if not settings.test_path:
        is_late = splitting.hold_out(moments, strata, settings.test_share, rng)
        late, early = (np.bincount(strata, side) for side in (is_late, ~is_late))
        # A class of one row is on one side under any split.
        lost = np.flatnonzero((late * early == 0) & (late + early > 1))
        if target.classes and len(lost):
            return f"lose class {some(repr(target.classes[index]) for index in lost)}"
    earlier = moments.rows(~is_late)
    if earlier.count > 1:
        folds = settings.fold_count(len(earlier.of_row))
        fold = splitting.assign_folds(earlier, strata[~is_late], folds, rng)
        if all(np.ptp(labels[~is_late][fold == part]) for part in np.unique(fold)):
            return None
    return "leave a fold with one value of the target"


def _lies_within_files(unit: Unit, file: Ints) -> bool:
    """Whether each unit has one file, so that keeping files whole keeps units whole."""
    codes = unit.column.codes
    return bool((pd.Series(file).groupby(codes).nunique().drop(-1, errors="ignore") == 1).all())


def _by_unit(unit: Unit, original: Ints, target: Target, chronology: Chronology | None) -> Grouping:
    """A group for each value of the unit's column. A row without a value is a unit of its own."""
    column = unit.column
    of_row = column.codes.copy()
    is_unnamed = of_row < 0
    of_row[is_unnamed] = column.distinct + np.arange(is_unnamed.sum())
    if (of_row != of_row[original]).any():
        links = scipy.sparse.coo_array(
            (np.ones(len(of_row)), (of_row, of_row[original])), (len(of_row),) * 2
        )
        merged = scipy.sparse.csgraph.connected_components(links, directed=False)[1][of_row]
        if np.bincount(merged).max() <= _LARGEST_MERGED_SHARE * len(merged):
            of_row = merged
    _, first_row, of_row = np.unique(of_row, return_index=True, return_inverse=True)
    names = column.cells.iloc[first_row].astype("str").str.removesuffix(".0").to_numpy()
    constants = [*[target.name] * unit.fixes_target, *unit.constants]
    notes = [
        f"Column {column.name!r} names a unit that repeats, since these are constant within it:"
        f" {some(constants)}. Each unit's rows stay together, and the column is no feature."
        " Name it in data.keep if it is a category like any other."
    ]
    if chronology:
        notes.append(
            f"To predict later rows of the same units, name {chronology.name} in data.time."
        )
    return Grouping(Groups(of_row, names, f"values of {column.name}"), notes, column.name)


def _with_copies_joined(table: Table, place: Ints, original: Ints, notes: list[str]) -> Grouping:
    """Files or blocks, with each copy of a row moved into the group of its `original`."""
    groups = _by_file_or_block(table, place)
    is_copy = original != np.arange(len(table))
    if (groups.of_row == groups.of_row[original]).all():
        return Grouping(groups, notes)
    notes = [*notes, f"Copies of a row stay with it: {is_copy.sum():,} of {len(table):,} rows."]
    before_copies: Groups | None = groups
    if is_copy.mean() > _SMALL_SHARE_OF_COPIES:
        place_among_originals = np.searchsorted(np.sort(place[~is_copy]), place[original])
        groups, before_copies = _by_file_or_block(table, place_among_originals), None
    joined = replace(groups, of_row=groups.of_row[original])
    return Grouping(joined, notes, before_copies=before_copies)
