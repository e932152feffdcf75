"""Matching a table of evaluations, as people and other tools save them, to a search space."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from swarm.arrays import Flags, Floats
from swarm.data.cells import Names, as_numbers, name_key, name_words
from swarm.data.table import some, table_of_frame
from swarm.errors import InputError, require
from swarm.fingerprint import plain
from swarm.parameters import Choice, Parameter
from swarm.space import Space

_log = logging.getLogger(__name__)
# What our history, Optuna, scikit-learn, MLflow and Ray Tune put before a parameter's name.
_PREFIXES = ("param_", "params_", "params.", "config/")
_UNIT = re.compile(r"\s*[(\[（【].*[)\]）】]\s*$")
_UNFINISHED = r"fail(ed)?|raced|pruned|killed"
# Columns of numbers that count rows or time them, and are nobody's objective.
_BOOKKEEPING = re.compile(
    r"(trial|run|row|experiment|sample)? ?(number|no|id|index|#)?|unnamed.*|evaluation|generation"
    r"|particle|candidate|violation|seconds"
)
_NOT_AN_OPTION = np.inf


class EvaluationTable(NamedTuple):
    """The successful evaluations of a table.

    Attributes:
        codes: NaN where the table gives no value, and infinite for one that is no choice or no
            number. They may lie outside the space's ranges, or between its steps.
        trial_numbers: Those in its column `trial`, or NaN.
        was_pending: Flags the rows whose value was filled in after the table was saved.
    """

    codes: Floats
    values: Floats
    violation: Floats
    trial_numbers: Floats
    was_pending: Flags

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        space: Space,
        value_names: Sequence[str],
        value: str | Sequence[str] | None,
        assume: Mapping[str, Any],
    ) -> "EvaluationTable":
        """Read a frame. `value` and `assume` are as in `swarm.Earlier`.

        Raises:
            InputError: It has no parameter of the space, no clear column of values, or no value.
        """
        require(len(frame), "the table of earlier evaluations is empty")
        is_by_trial = frame.index.name == "trial" and "trial" not in frame
        frame = frame.rename(columns=str).reset_index(drop=not is_by_trial)
        require(frame.columns.is_unique, "two columns of the earlier evaluations share a name")
        columns = {name: own for name in space.parameters if (own := column_of(name, frame))}
        require(
            columns,
            f"no column of the earlier evaluations is named after a parameter"
            f" ({some(space.parameters)}); they have {some(frame.columns)}",
        )
        others = frame.drop(columns=list(set(columns.values())))
        scored = _value_columns(others, value_names, value)
        values = np.column_stack([_checked_numbers(frame[column]) for column in scored])
        is_sound = np.isfinite(values).all(axis=1)
        for column in others.columns.intersection(["status", "state"]):
            is_sound &= ~frame[column].map(str).str.fullmatch(_UNFINISHED, case=False).to_numpy()
        require(is_sound.any(), f"no earlier evaluation has a number in {some(scored)}")
        frame = frame.iloc[np.flatnonzero(is_sound)]
        codes = np.full((len(frame), space.dimensions), np.nan)
        for name, column in columns.items():
            codes[:, space.axes[name]] = codes_of(frame[column], space.parameters[name])
        for name, assumed in assume.items():
            code, given = space.code(name, assumed), codes[:, space.axes[name]]
            codes[:, space.axes[name]] = np.where(np.isnan(given), code, given)
        about = others.reindex(columns=["violation", "trial", "status"]).loc[frame.index]
        violation = np.nan_to_num(_numbers(about["violation"]))
        was_pending = (about["status"].map(str) == "pending").to_numpy()
        return cls(codes, values[is_sound], violation, _numbers(about["trial"]), was_pending)

    def points_in(self, space: Space) -> Floats:
        """The codes, once it is known that each row is a whole point of the space.

        Raises:
            InputError: One is not. The message names the parameter.
        """
        codes = space.blank_absent(self.codes + 0.0)
        due = space.blank_absent(np.where(np.isnan(codes), space.low, codes))
        for name, axes in space.axes.items():
            own = np.full_like(codes, np.nan)
            own[:, axes] = codes[:, axes]
            lacking = int((np.isnan(codes) & ~np.isnan(due))[:, axes].any(axis=1).sum())
            outside = int(np.sum(~space.contains(own)))
            require(not lacking, f"{lacking} rows give no {name}; name it in Earlier(assume=...)")
            require(
                not outside,
                f"in {outside} rows, {name} lies outside the search space;"
                " mend them, widen that, or pass the table as earlier=",
            )
        return codes


def column_of(name: str, frame: pd.DataFrame) -> str | None:
    """The column for `name`, whatever its case and spacing, or a unit in brackets after it."""
    for exact in (*(prefix + name for prefix in _PREFIXES), name):
        if exact in frame:
            return exact
    alike = [
        column
        for column in map(str, frame)
        if name_words(_UNIT.sub("", column)) == name_words(name)
    ]
    require(len(alike) < 2, f"{name} could be any of the columns {some(alike)}")
    return alike[0] if alike else None


def _value_columns(
    others: pd.DataFrame, value_names: Sequence[str], given: str | Sequence[str] | None
) -> list[str]:
    count = len(value_names)
    if given is not None:
        names = [given] if isinstance(given, str) else list(given)
        require(len(names) == count, f"value names {len(names)} columns for {count} objectives")
        return [column_of(name, others) or Names(others).find(name) for name in names]
    numbered = [[f"{word}_{index}" for index in range(count)] for word in ("value", "values")]
    for usual in (value_names, *numbered):
        found = [column for name in usual if (column := column_of(name, others))]
        if len(found) == count and f"{usual[0].removesuffix('0')}{count}" not in others:
            return found
    numeric = [
        column
        for column in map(str, others)
        if not _BOOKKEEPING.fullmatch(name_words(column))
        and np.isfinite(_numbers(others[column])).any()
    ]
    if count > 1 or len(numeric) != 1:
        raise InputError(
            f"say which column of the earlier evaluations holds {some(value_names)}, as in"
            f" Earlier(..., value=NAME) or earlier_value=NAME; those with numbers: "
            + (some(numeric) or "none")
        )
    return numeric


def _cells(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """The column with its text read as a file's would be: numbers, and words for missing."""
    column = column.infer_objects()
    if column.dtype.kind in "fiub":
        return column.astype(float)
    text = column.map(str, na_action="ignore").astype("str").to_frame("cells")
    return table_of_frame(text).frame["cells"]


def _numbers(column: "pd.Series[Any]") -> Floats:
    """Cells as floats, and NaN where there is no number."""
    return as_numbers(_cells(column)).to_numpy(dtype=float, na_value=np.nan)


def _checked_numbers(column: "pd.Series[Any]") -> Floats:
    """Cells as floats: NaN where empty, and with a warning infinite where they hold text."""
    cells = _cells(column)
    numbers = _numbers(cells)
    is_text = np.isnan(numbers) & cells.notna().to_numpy()
    if is_text.any():
        words = some(map(repr, cells[is_text].unique()))
        _log.warning("Rows whose %s is no number cannot be used: %s", column.name, words)
    return np.where(is_text, np.inf, numbers)


def codes_of(column: "pd.Series[Any]", parameter: Parameter) -> Floats:
    """A row of codes for each cell, as `EvaluationTable.codes` has them."""
    width = parameter.size or 1
    if parameter.size:
        items = [item for cell in column for item in _items(cell, width)]
        column = pd.Series(items, dtype=object, name=column.name)
    if isinstance(parameter, Choice):
        codes = _option_indexes(column, parameter.options)
    elif parameter.axis.ordered:
        with np.errstate(invalid="ignore"):
            codes = parameter.encode(_checked_numbers(column))
    else:
        codes = _option_indexes(column, (False, True))
    return codes.reshape(-1, width)


def _items(cell: Any, size: int) -> list[Any]:
    """The entries of an array, which a file holds as text. One of another size says nothing."""
    items = re.findall(r"[^\s,\[\]()'\"]+", cell) if isinstance(cell, str) else plain(cell)
    return items if isinstance(items, list) and len(items) == size else [None] * size


def _option_indexes(column: "pd.Series[Any]", options: Sequence[Any]) -> Floats:
    """An option that is spelt exactly comes before one that is only much the same."""
    spellings: dict[str, float] = {}
    for index, option in enumerate(options):
        spellings.setdefault(json.dumps(plain(option)), index)
    for index, option in enumerate(options):
        for alike in (option, str(option), *([int(option)] if isinstance(option, bool) else [])):
            spellings.setdefault(_label(alike), index)
    spellings.setdefault("null", np.nan)
    cells = [None if cell is pd.NA else plain(cell) for cell in column]
    cells = [None if isinstance(cell, str) and not cell.strip() else cell for cell in cells]
    return np.array(
        [spellings.get(json.dumps(c), spellings.get(_label(c), _NOT_AN_OPTION)) for c in cells],
        dtype=float,
    )


def _label(value: Any) -> str:
    """Text that is equal for 1 and "1.0", for True and "TRUE", and for "ReLU " and "relu"."""
    value = plain(value)
    text = name_key(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    try:
        return f"~{float(text)}"
    except ValueError:
        return f"~{text}"
