"""From files to a dataset: read, split, then learn and clean on the training rows."""

from dataclasses import replace

import numpy as np

from swarm.arrays import Array, Flags, Floats
from swarm.data import cells, splitting
from swarm.data.checks import check_units
from swarm.data.cleaning import clean
from swarm.data.dataset import Dataset, Rows, Training
from swarm.data.dates import CalendarChooser
from swarm.data.features import learn_encoder
from swarm.data.grouping import Grouping, choose_groups, copies_of_test_rows
from swarm.data.leaks.giveaways import find_giveaways
from swarm.data.preparation_log import PreparationLog
from swarm.data.settings import DataSettings, listed
from swarm.data.sources import table_at
from swarm.data.table import Table, some
from swarm.data.target import Target, is_classes, learn_target
from swarm.errors import InputError, require

# Two rows to test on, and two for each of the three default folds.
FEWEST_ROWS = 8


def prepare(
    settings: DataSettings,
    *,
    hold_out: bool = True,
    calendar: bool = False,
    table: Table | None = None,
) -> tuple[Dataset, PreparationLog]:
    """Read a table, split it, and encode and clean its training rows.

    Args:
        settings: Where the table is, and how to treat it.
        hold_out: Whether to set test rows aside. If not, only a test file gives any.
        calendar: Whether dates become features even if `settings.calendar` does not ask for them.
        table: Rows that are already read, in place of those at `settings.path`.

    Returns:
        The dataset, and the log of what became of every row and column.

    Raises:
        InputError: The files cannot be read, the settings do not suit them, or no sound split
            exists.
    """
    return _Preparation(settings, calendar).run(table, hold_out)


class _Preparation:
    """The steps of `prepare`, and what they pass to one another."""

    def __init__(self, settings: DataSettings, calendar: bool) -> None:
        self.settings = settings
        self.reads_dates = calendar or bool(settings.calendar)
        self.log = PreparationLog()
        # Separate streams, so that the folds do not depend on how the test rows were drawn.
        streams = np.random.default_rng(settings.seed).spawn(3)
        self.split_rng, self.clean_rng, self.fold_rng = streams

    def run(self, table: Table | None, hold_out: bool) -> tuple[Dataset, PreparationLog]:
        settings, log = self.settings, self.log
        test = self._read(settings.test_path) if settings.test_path else None
        if table is None:  # A test file may lie in the folder of the training files.
            apart_from = dict.fromkeys(test.digests, "the test rows") if test else None
            table = self._read(settings.location, apart_from)
        log.step("Read", len(table))
        self._resolve_columns(table)
        table = self._without_short_files(table)
        self.classes = is_classes(table.frame[self.target], settings)
        table = self._labelled(table)
        log.step("Rows without a target", len(table))
        if self.weight:
            table = self._weighted(table)
            log.step("Rows of weight zero", len(table))
            varies = table.frame[self.target].nunique() > 1
            require(varies, "the rows of a weight above zero have one class or value only")
        require(len(table) >= FEWEST_ROWS, f"{len(table)} rows are too few to split and validate")
        uncleaned = table
        if settings.clean_first:
            table = table.rows(self._cleaned(self._encoded(table, None)[0]).rows.weight > 0)
        column = table.frame[self.target]
        target, _ = learn_target(column, settings, classes=self.classes)
        labels = target.encode(column)
        if test is not None:
            test = self._as_test_rows(test)
            self._warn_of_copies(table, test, target)
        grouping = choose_groups(table, target, labels, self.resolved_settings)
        log.note(*grouping.notes)
        self.excluded |= {*listed(grouping.unit_column)}
        groups = grouping.groups
        if settings.split == "random":
            grouping = Grouping(splitting.single_rows(len(table)))
        if test is not None:
            held = np.zeros(len(table), dtype=bool)
            self._warn_of_shared_units(table, test, grouping.unit_column)
            log.note(f"Test rows: {len(test):,} from {settings.test_path}.")
        elif not hold_out:
            held = np.zeros(len(table), dtype=bool)
            test = table.rows(held)
        else:
            held = self._hold_out(grouping, target, labels)
            test = table.rows(held)
            log.step("Held out for the test", int((~held).sum()))
        train = table.rows(~held)
        training, notes = self._encoded(train, groups.rows(~held))
        log.note(*notes)
        strata = training.target.strata(training.rows.labels)
        fold = splitting.assign_folds(
            grouping.groups.rows(~held), strata, settings.fold_count(len(train)), self.fold_rng
        )
        rows = replace(training.rows, group=groups.of_row[~held], fold=fold)
        training = replace(training, rows=rows, forward=groups.in_time_order)
        training = training if settings.clean_first else self._cleaned(training)
        self._check_folds(training)
        self._warn_of_giveaways(training)
        test_rows, unseen = self._encode_test(test, groups.of_row[held], training)
        log.tabulate(uncleaned if settings.clean_first else train, training, test_rows, unseen)
        return Dataset(training, test_rows, unseen, groups.kind), log

    def _read(self, path: str | None, apart_from: dict[str, str] | None = None) -> Table:
        table = table_at(path, self.settings, apart_from)
        self.log.note(*table.notes)
        return table

    def _resolve_columns(self, table: Table) -> None:
        """Find the columns that the settings name, as the table spells them."""

        def named(setting: str) -> list[str]:
            return [
                cells.Names(table.frame).find(name, f"column in data.{setting}")
                for name in listed(getattr(self.settings, setting))
            ]

        (self.target,), self.kept = named("target"), named("keep")
        drop, group, time = named("drop"), named("group"), named("time")
        self.weight = next(iter(named("weight")), None)
        drop += listed(self.weight)
        self.resolved_settings = replace(
            self.settings,
            categorical=named("categorical"),
            drop=drop,
            keep=self.kept,
            group=next(iter(group), None),
            time=time,
        )
        dropped = [*drop, *group, *time]
        require(self.target not in dropped, f"the target {self.target!r} has a second role")
        self.excluded = {self.target, *dropped} - (set(self.kept) - {self.target})
        # The note on calendar features speaks for the time columns.
        unused = [*drop, *group] if self.reads_dates else dropped
        if dropped := [name for name in unused if name in self.excluded]:
            self.log.note(f"Not features (by the settings): {some(dropped, 20)}.")

    def _without_short_files(self, table: Table) -> Table:
        least = self.settings.min_rows
        short = np.bincount(table.file) < least
        require(not short.all(), f"every file has fewer rows than data.min_rows={least}")
        if short.any():
            names = np.array(table.files)[short]
            self.log.note(f"{len(names)} files have under {least} rows: {some(names, 20)}.")
            table = table.rows(~short[table.file])
        if least:
            self.log.step(f"Files under {least} rows", len(table))
        return table

    def _labelled(self, table: Table) -> Table:
        """The rows that have a usable target."""
        column = table.frame[self.target]
        require(column.notna().any(), f"the target {self.target!r} is empty")
        usable = (column if self.classes else cells.as_numbers(column)).notna().to_numpy()
        require(usable.any(), f"the target {self.target!r} holds no numbers")
        if not usable.all():
            self.log.note(f"{(~usable).sum():,} rows have no usable target and are left out.")
        return table if usable.all() else table.rows(usable)

    def _weights(self, table: Table) -> Floats:
        """The weight of each row, as the table gives it. Raises InputError if one is unusable."""
        column = table.frame[cells.Names(table.frame).find(self.weight or "", "weight column")]
        weights = cells.as_numbers(column).to_numpy()
        unusable = cells.as_text(column[~(weights >= 0)]).fillna("an empty cell")
        require(
            unusable.empty,
            f"the weights in {self.weight!r} must be numbers from zero up, not"
            f" {some(unusable.unique(), 3)}",
        )
        return weights

    def _weighted(self, table: Table) -> Table:
        """The rows that count for something."""
        counts = self._weights(table) > 0
        require(counts.any(), f"the weights in {self.weight!r} are all zero")
        return table if counts.all() else table.rows(counts)

    def _rows(self, table: Table, features: Floats, labels: Floats, group: Array) -> Rows:
        """Encoded rows with their weights, in no fold."""
        weights = self._weights(table) / self.mean_weight if self.weight else None
        fitted = np.ones(len(table)) if weights is None else weights
        return Rows(features, labels, fitted, group, np.full(len(table), -1), weights)

    def _as_test_rows(self, test: Table) -> Table:
        spelt = cells.Names(test.frame).find(self.target)
        test = self._labelled(replace(test, frame=test.frame.rename(columns={spelt: self.target})))
        return self._weighted(test) if self.weight else test

    def _hold_out(self, grouping: Grouping, target: Target, labels: Floats) -> Flags:
        """Flag the test rows, and note or refuse a class that is missing from one side."""
        groups, strata = grouping.groups, target.strata(labels)
        share, classes = self.settings.test_share, len(target.classes or ())
        drawn_from = grouping.before_copies or groups
        held = splitting.hold_out(drawn_from, strata, share, self.split_rng, classes)
        held = np.isin(groups.of_row, drawn_from.of_row[held])
        how = "the last" if groups.in_time_order else "a stratified draw of"
        self.log.note(
            f"Test rows: {held.sum():,}, from {how} {groups.rows(held).count:,}"
            f" of {groups.count:,} {groups.kind}."
        )
        if not target.classes:
            return held
        causes = splitting.lone_classes(groups, strata, target.classes)
        unsound = False
        for side, rows in ("training", ~held), ("test", held):
            present = np.unique(strata[rows])
            unsound |= len(present) < 2
            absent = [repr(c) for index, c in enumerate(target.classes) if index not in present]
            causes += [f"the {side} rows have no class {some(absent)}"] if absent else []
        if unsound:
            cause = f"no sound split exists: {'; '.join(causes)}"
            raise InputError(". ".join([cause, " ".join(grouping.notes)]).removesuffix(". "))
        self.log.note(*(f"{cause[0].upper()}{cause[1:]}." for cause in causes))
        return held

    def _encoded(self, table: Table, groups: splitting.Groups | None) -> tuple[Training, list[str]]:
        """These rows as numbers, all in one group, and notes on how they were read.

        Dates can become features only once the `groups` of the rows are known.
        """
        column = table.frame[self.target]
        target, target_notes = learn_target(column, self.settings, classes=self.classes)
        labels, calendar = target.encode(column), None
        if groups and self.reads_dates:
            calendar = CalendarChooser(self.resolved_settings, target, labels, groups)
        encoder, notes = learn_encoder(
            table, self.excluded, self.kept, self.resolved_settings, calendar
        )
        features, cell_notes = encoder.encode(table.frame)
        # Learners weigh their penalties against the rows, so the weights' unit must not matter.
        self.mean_weight = self._weights(table).mean() if self.weight else 1.0
        rows = self._rows(table, features, labels, np.zeros(len(table), dtype=np.int64))
        return Training(rows, encoder, target, forward=False), target_notes + notes + cell_notes

    def _cleaned(self, training: Training) -> Training:
        for name, weight in clean(training, self.settings, self.clean_rng).items():
            self.log.step(name, int(np.count_nonzero(weight)))
            training = replace(training, rows=replace(training.rows, weight=weight))
        return training

    def _check_folds(self, training: Training) -> None:
        for fitted, _ in training.folds():
            require(
                len(np.unique(fitted.labels)) > 1,
                f"a validation fold would be fitted on one value of {self.target!r} alone:"
                " the others occur in too few groups of rows",
            )

    def _warn_of_copies(self, table: Table, test: Table, target: Target) -> None:
        """Warn of rows that a test file shares. They stay: its split may be a published one."""
        if copies := copies_of_test_rows(table, test, target, self.resolved_settings).sum():
            self.log.warnings.append(
                f"{copies:,} training rows are copies of rows in data.test_path, so the scores are"
                " better than they will be on new rows."
            )

    def _warn_of_shared_units(self, table: Table, test: Table, unit: str | None) -> None:
        """Warn of units that a test file shares. They stay: the user may mean to predict those."""
        if unit and (in_test := cells.Names(test.frame).get(unit)):
            known, tested = (
                cells.label_keys(column.dropna(), match_case=False)
                for column in (table.frame[unit], test.frame[in_test])
            )
            if shared := tested.isin(known).sum():
                self.log.warnings.append(
                    f"{shared:,} test rows have a value of {unit!r} that the training rows have"
                    " too, so the scores do not hold for new ones."
                )

    def _warn_of_giveaways(self, training: Training) -> None:
        if names := find_giveaways(training):
            verb = "gives" if len(names) == 1 else "each give"
            self.log.warnings.append(
                f"{some(map(repr, names))} {verb} the target {self.target!r} away. Put any column"
                " that is not known before the target in data.drop, or the scores mean nothing."
            )

    def _encode_test(self, test: Table, group: Array, training: Training) -> tuple[Rows, list[str]]:
        encoder, target = training.encoder, training.target
        column = test.frame[self.target]
        unseen = []
        if target.classes:
            unknown_labels = column[np.isnan(target.encode(column))]
            unseen = [
                usual
                for usual, *_ in cells.spellings_of(unknown_labels, target.match_case).values()
            ]
            target = replace(target, classes=target.classes + unseen)
        if unseen:
            self.log.note(f"Test classes that training never saw count as errors: {some(unseen)}.")
        try:
            features, notes = encoder.encode(test.frame)
            check_units(encoder, test, features)
        except InputError as error:
            raise InputError(f"the test rows: {error}") from None
        self.log.note(*(f"Test rows, c{note[1:]}" for note in notes))
        group = group if len(group) else np.full(len(test), -1)
        return self._rows(test, features, target.encode(column), group), unseen
