"""How `x` reaches a model: as an array, by column or as it came, with dates turned into numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from swarm.arrays import Array, Flags, Floats
from swarm.curves.probing import BatchedModel, Function, quietly, samples_within
from swarm.errors import InputError, one_line, require

Form = Literal["array", "columns", "given"]  # The quickest first.

_SAMPLES = 6  # Sets of parameters at which two forms of x must give equal values.
_DATES = ("datetime64", "datetime", "date")
_DURATIONS = ("timedelta64", "timedelta")


class ColumnArrays(dict[Any, Array]):
    """A DataFrame's columns as arrays, with which a model is a hundred times as quick."""

    def __getattr__(self, name: str) -> Array:
        if name not in self:
            raise AttributeError(name)
        return self[name]


@dataclass(frozen=True)
class PredictorReader:
    """Turns any `x` into what a model is given, in one way for a fit and for its predictions.

    Attributes:
        time_unit: The duration that counts as 1, if `x` holds dates or durations.
        origin: The date that counts as 0: the earliest of the fit.
        columns: Those of a DataFrame, in the order of the fit.
        form: An array of numbers, a dict of such `columns`, or `x` as it was `given`.
    """

    time_unit: pd.Timedelta | None = None
    origin: pd.Timestamp | None = None
    columns: tuple[Any, ...] = ()
    form: Form = "array"

    @classmethod
    def of(cls, x: Any, time_unit: str) -> "PredictorReader":
        """Return the reader that makes an array of `x`. `time_unit` is as pandas writes it."""
        try:
            unit = pd.to_timedelta(1, time_unit)  # type: ignore[call-overload]
        except ValueError:
            raise InputError(f"time_unit is one such as D, h or s, not {time_unit!r}") from None
        times = [own for own in map(_times, _predictors(x)) if own is not None]
        starts = [own.min() for own in times if isinstance(own, pd.DatetimeIndex)]
        columns = tuple(x.columns) if isinstance(x, pd.DataFrame) else ()
        return cls(unit if times else None, starts[0] if starts else None, columns)

    def suited_to(
        self, function: Function, x: Any, length: int, box: tuple[Floats, Floats]
    ) -> "PredictorReader":
        """Return the quickest form of `x` that gives the values that SciPy would get."""
        if isinstance(x, list | tuple | np.ndarray) and self.time_unit is None:
            return self
        samples, values = samples_within(*box, _SAMPLES)[0], {}
        for form in get_args(Form):
            try:
                with quietly():
                    own = BatchedModel(function, replace(self, form=form)(x), length)(samples)
            except Exception:  # If no form works, the fit reports the cause.
                continue
            if np.isfinite(own).any():
                values[form] = own
        if not values:
            return replace(self, form="given") if self.columns else self
        expected = values.get("given", next(iter(values.values())))
        alike = (f for f in values if np.allclose(values[f], expected, 1e-12, 0, equal_nan=True))
        return replace(self, form=next(alike))

    def __call__(self, x: Any) -> Any:
        if self.form == "given":
            return x
        if self.form == "columns":
            return ColumnArrays({name: self._column(x[name]) for name in x})
        if isinstance(x, pd.DataFrame):
            return np.column_stack([self.numbers(x[name]) for name in self.columns or x.columns])
        predictors = _predictors(x)
        if predictors[0] is x:
            return self.numbers(x)
        return as_numbers([self.numbers(predictor) for predictor in predictors], "x")

    def _column(self, values: Any) -> Array:
        try:
            return self.numbers(values)
        except InputError:  # Such as labels, which the model may compare or never read.
            return np.asarray(values)

    def numbers(self, values: Any) -> Array:
        """Return one predictor as numbers, with NaN for a missing value."""
        times = _times(values)
        if times is None:
            return as_numbers(values, "x")
        if isinstance(times, pd.DatetimeIndex):
            if self.origin is None:
                raise InputError("x holds dates, but the curve was fitted to none")
            require(self.origin.tz or not times.tz, "x has a time zone, but the fit had none")
            times = (times if times.tz else times.tz_localize(self.origin.tz)) - self.origin
        require(self.time_unit, "x holds durations, but the curve was fitted to none")
        return np.reshape(np.asarray(times / self.time_unit), np.shape(values))


def as_numbers(values: Any, name: str) -> Array:
    """Return real or complex numbers as an array of their own, with NaN for a masked one."""
    try:
        require(np.asarray(values).dtype.kind not in "mM", "it holds dates or durations")
        kind = complex if np.iscomplexobj(values) else float
        return np.array(np.ma.array(values, dtype=kind).filled(np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers ({one_line(error)})") from None


def missing_points(x: Any, length: int) -> Flags:
    """Flag the points at which some predictor is missing."""
    missing = np.zeros(length, dtype=bool)
    for predictor in _predictors(x):
        flags = np.asarray(pd.isna(predictor))
        if length in flags.shape:
            points_last = flags if flags.shape[-1] == length else flags.T
            missing |= points_last.reshape(-1, length).any(axis=0)
    return missing


def _predictors(x: Any) -> list[Any]:
    """The columns of a table, the arrays in a list, or else `x` alone."""
    if isinstance(x, pd.DataFrame | Mapping):
        return [column for _, column in x.items()]
    return list(x) if isinstance(x, list | tuple) and len(x) and np.ndim(x[0]) else [x]


def _times(values: Any) -> Any:
    """Dates or durations of any type as a pandas index, and None for anything else."""
    flat = values if isinstance(values, pd.Series | pd.Index) else np.ravel(values)
    kind = pd.api.types.infer_dtype(flat)
    if kind == "string" and pd.Series(flat).dropna().str.match(r"\d{4}-\d\d-\d\d").all():
        flat, kind = np.array([pd.Timestamp(text) for text in flat]), "datetime"
    if kind in _DURATIONS:
        return pd.TimedeltaIndex(flat)
    if kind == "period":
        return pd.PeriodIndex(flat).to_timestamp()
    if kind not in _DATES:
        return None
    zone = next((getattr(date, "tzinfo", None) for date in flat if not pd.isna(date)), None)
    dates = pd.DatetimeIndex(pd.to_datetime(flat, utc=zone is not None))
    return dates.tz_convert(zone) if zone else dates
