"""Dates and times: which columns hold them, and reading them however they are spelt."""

import re
import warnings
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from swarm.arrays import Floats, Ints
from swarm.data.cells import as_numbers, as_text, is_numeric, name_words
from swarm.data.options import OptionNeededError
from swarm.errors import InputError, require

# How a column of numbers spells dates: 20240131, 1706659200 or a spreadsheet's 45322.
DateNumbers = Literal["compact", "unix", "serial"]

_SAMPLE_ROWS = 1000
_UNIX_SECONDS = (6e8, 3e9)  # From 1989 to 2064. Finer units are powers of 1,000 larger.
_SERIAL_DAYS = (32_500, 60_000)  # The same years in a spreadsheet's days.
_EARLIEST_NAMED_SERIAL_DAY = 7_300  # 1920, for a column of birth dates.
_SERIAL_DAY_OF_1970 = 25_569
_MOST_CELLS = 0.8  # The share that must fit a pattern, which leaves room for strays.
_MOST_BANDS = 20  # Up to this many values such as 0-30 and 31-60 are bands, not dates.
_LAST_DAY = 31
_FEWEST_STEPS = 10  # Fewer rows than this may rise by chance.

_CLOCK = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]m)?"
# A timedelta is written with its days first: "-1 days +23:00:00" or "1 day, 2:00:00".
_DAYS = r"(-?\d+) days?(?:,? \+?|$)"
_DURATION = rf"^(?:{_DAYS})?(?:(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?$"
_SHORT_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_MONTH = rf"{_SHORT_MONTH}[a-z]*\.?"
_YEAR = r"(1[6-9]|2[01])\d\d"
_DATE = (
    rf"\d{{1,4}}[-/.]\s?\d{{1,2}}[-/.]\s?\d{{1,4}}|\d{{8}}[T ]\d[\d:]*"
    rf"|\d\d? \d\d? {_YEAR}|{_YEAR} \d\d? \d\d?"
    rf"|\d{{1,2}}[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} +\d{{1,2}},? ({_CLOCK})?\d{{4}}"
)
_MONTH_OF_YEAR = (
    rf"{_YEAR}([-/M](0?[1-9]|1[0-2])|[- ]{_MONTH}|[- ]?Q[1-4]|-?W\d\d)"
    rf"|((0?[1-9]|1[0-2])[-/]|{_MONTH}[- ]|Q[1-4][- ]){_YEAR}"
)
_COMPACT_TIME = r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d([0-2]\d([0-5]\d){0,2})?)?"
# Spellings of a time that pandas does not read.
_RESPELLINGS = [
    (r"(\d{4})年\s?(\d+)月\s?(\d+)[日号號]\s*", r"\1-\2-\3 "),
    (r"^(\d{4})年\s?(\d+)月$", r"\1-\2-1"),
    (r"(\d+)[时時点點](\d+)分(\d+)秒", r"\1:\2:\3"),
    (r"(\d+)[时時点點](\d+)分?", r"\1:\2"),
    (r"(\d+)[时時点點]", r"\1:00"),
    (r"上午\s?([\d:]+)", r"\1 AM"),
    (r"下午\s?([\d:]+)", r"\1 PM"),
    (r"^(\d{8})_", r"\1T"),
    (r"^(\d+[-/.]\d+[-/.]\d+)[ _T](\d\d)[-._](\d\d)[-._](\d\d)$", r"\1 \2:\3:\4"),
    (r"^(\d+[-/.]\d+[-/.]\d+)[ _T](\d\d)[-._](\d\d)$", r"\1 \2:\3"),
    (r"^(\d\d)([A-Za-z]{3})(\d{4}):?", r"\1 \2 \3 "),
    (r"(:\d\d),(\d+)$", r"\1.\2"),
    (r"^(\d{4})M(\d\d?)$", r"\1-\2"),
    (r"^(\d{4}) (Q[1-4])$", r"\1\2"),
    (r"^(Q[1-4])[- ](\d{4})$", r"\2\1"),
]

# Names only break ties. Each pattern is matched against `name_words`.
_DATE_WORD = r"(time ?)?stamp|date ?time|(?<!to )date|datum|fecha|unix ?time|dob"
_DATE_NAME = re.compile(rf"\b({_DATE_WORD})\b|时间戳|時間戳|日期")
_MOMENT_NAME = re.compile(
    r"\b(time|t|ts|at|(?<!per )(day|week|month)|period|when|epoch|created|updated|zeit)\b|时间|時間"
)
_ELAPSED_NAME = re.compile(
    rf"\b({_DATE_WORD}|time|t|ts|epoch|elapsed|seconds?|sample|step|record|zeit)\b"
    "|时间|時間|日期|^unnamed"
)
_DURATION_NAME = re.compile(r"\b(duration|dauer|length|lap|pace|wait(ing)?|spent|taken)\b|时长")
_PARTS = {
    "year": r"y|yr|yy(yy)?|year|jahr|年份?",
    "month": r"mo|mon|month|mnth|monat|月份?",
    "day": r"d|dd|da?y|day of month|tag|日",
    "hour": r"h|hh|hr|hour|stunde|时|時|小时",
    "minute": r"min|minute|分",
    "second": r"s|ss|sec|second|秒",
}


def holds_times(name: str, column: pd.Series, file: Ints | None = None) -> bool:
    """Whether a column says when each row was taken: by a date, a clock or the time elapsed.

    Args:
        name: The column's name, which decides only where the values could be either.
        column: Its floats or text, in the order of the rows.
        file: The file of each row, since elapsed time starts anew in each.
    """
    words = name_words(name)
    if not is_numeric(column):
        if holds_durations(name, column):
            return False
        could_be_dates = _share_matching(column, r"\D*\d+\D+\d+.*") > _MOST_CELLS
        is_named = _DATE_NAME.search(words) and column.nunique() > _MOST_BANDS
        return spells_times(column) or bool(could_be_dates and is_named)
    values = column.to_numpy()
    if date_numbers(name, values):
        return True
    if _DATE_NAME.fullmatch(words) and column.max() > _LAST_DAY and not (values % 1 > 0).any():
        return True
    if not _ELAPSED_NAME.search(words):
        return False
    steps = steps_if_sorted(values, file)
    return len(steps) > 0 and bool(np.mean(steps != 0) > 0.05)


def spells_times(column: pd.Series) -> bool:
    """Whether a column is text that spells dates or times of day."""
    if is_numeric(column):
        return False
    pattern = rf"(?i)([a-z]{{3,9}},? |{_CLOCK})?(({_DATE})([ T_,].*)?|{_CLOCK})|{_MONTH_OF_YEAR}"
    return _share_matching(_respelt(column.dropna().iloc[:_SAMPLE_ROWS]), pattern) > _MOST_CELLS


def spells_clock_times(column: pd.Series) -> bool:
    """Whether a column is text that spells times of day, without a date."""
    return not is_numeric(column) and _share_matching(column, rf"(?i){_CLOCK}") > _MOST_CELLS


def holds_durations(name: str, column: pd.Series) -> bool:
    """Whether text such as 00:40:57 is a length of time: it passes a day, or is named so."""
    if is_numeric(column) or _share_matching(column, _DURATION) <= _MOST_CELLS:
        return False
    if not column.str.contains(":").any():  # "3 days" is a number with a unit.
        return False
    if column.str.match(_DAYS).any():
        return True
    is_past_midnight = column.str.match(r"(2[5-9]|[3-9]\d|\d{3,}):").any()
    is_measured = is_past_midnight and not len(steps_if_sorted(as_seconds(column).to_numpy()))
    return bool(is_measured or _DURATION_NAME.search(name_words(name)))


def as_seconds(column: pd.Series) -> pd.Series:
    """Durations such as 1:30, 1:30:00 or 2 days 01:30:00 in seconds, and NaN for other cells."""
    days, hours, minutes, seconds = (
        part.astype(float) for _, part in as_text(column).str.extract(_DURATION).items()
    )
    return (86400 * days).add(3600 * hours + 60 * minutes + seconds.fillna(0), fill_value=0)


def _share_matching(column: pd.Series, pattern: str) -> float:
    return float(column.dropna().iloc[:_SAMPLE_ROWS].str.fullmatch(pattern).mean())


def steps_if_sorted(values: Floats, file: Ints | None = None) -> Floats:
    """The steps from row to row within each `file`, or none unless nearly all go one way."""
    steps = np.diff(values) if file is None else np.diff(values)[np.diff(file) == 0]
    steps = steps[~np.isnan(steps)]
    one_way = max(np.count_nonzero(steps >= 0), np.count_nonzero(steps <= 0))
    return steps if len(steps) >= _FEWEST_STEPS and one_way >= 0.98 * len(steps) else steps[:0]


def date_numbers(name: str, values: Floats) -> DateNumbers | None:
    """How the numbers of the column `name` spell dates, or None if they are no dates."""
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if not _EARLIEST_NAMED_SERIAL_DAY <= low <= high:
        return None
    given, words = values[~np.isnan(values)], name_words(name)
    is_named = _DATE_NAME.search(words) or _MOMENT_NAME.search(words)
    if (low > 1e7 or is_named) and all(
        re.fullmatch(_COMPACT_TIME, f"{value:.15g}") for value in given[:_SAMPLE_ROWS]
    ):
        return "compact"
    steps = steps_if_sorted(given)
    if any(_UNIX_SECONDS[0] < low / 1000**n <= high / 1000**n < _UNIX_SECONDS[1] for n in range(4)):
        is_narrow = high < 1.1 * low and 2 * len(np.unique(given)) > len(given)
        return "unix" if is_named or (is_narrow and (len(steps) or not any(given % 1))) else None
    if high > _SERIAL_DAYS[1]:
        return None
    # Even steps are a logger's, except that steps of one may as well count the rows.
    step = np.median(steps) if len(steps) else 0
    is_even = abs(step) not in (0, 1) and np.mean(np.isclose(steps, step, rtol=0.05)) > 0.5
    is_recent = low >= _SERIAL_DAYS[0]
    return "serial" if _DATE_NAME.search(words) or (is_recent and (is_named or is_even)) else None


def serial_dates(days: pd.Series) -> pd.Series:
    """A spreadsheet's serial numbers as ISO text, to the second."""
    seconds = ((days - _SERIAL_DAY_OF_1970) * 86_400).round()
    return _iso(pd.to_datetime(seconds, unit="s", errors="coerce"))


def compact_dates(numbers: pd.Series) -> pd.Series:
    """Numbers such as 202401 and 202401311700 as ISO text. Any others are returned as they are."""
    text = as_text(numbers)
    if not text.dropna().str.fullmatch(_COMPACT_TIME).all():
        return numbers
    text = text.str.replace(r"^(\d{8})(\d\d)$", r"\1\g<2>00", regex=True)
    text = text.str.replace(r"(\d{4})(\d\d)", r"\1-\2-", n=1, regex=True)
    text = text.str.replace(r"(-\d\d)(\d\d)(\d\d)", r"\1 \2:\3:", regex=True)
    return text.str.rstrip("-:")


def as_date_text(column: pd.Series) -> pd.Series:
    """A column that is known to hold dates or times of day as text, however numbers spell them."""
    if not is_numeric(column):
        return column
    if column.between(0, 1, inclusive="left").all():
        return _time_text("", column)
    match date_numbers("date", column.to_numpy()):
        case "compact":
            return compact_dates(column).astype("str")
        case "serial":
            return serial_dates(column)
        case "unix":
            finer = 1000 ** int(np.log10(column.min() / _UNIX_SECONDS[0]) // 3)
            return _iso(pd.to_datetime(column // finer, unit="s"))
    return pd.Series(index=column.index, dtype="str")


def _iso(moments: pd.Series) -> pd.Series:
    return moments.dt.strftime("%Y-%m-%d %H:%M:%S").astype("str")


def date_part(name: str) -> str | None:
    """The part of a date that a column's name means, from "year" to "second", or None."""
    return next((p for p, names in _PARTS.items() if re.fullmatch(names, name_words(name))), None)


def joined_times(columns: pd.DataFrame) -> pd.Series:
    """One column of times from several: a date and a time of day, or a year, a month and so on.

    A single column is returned as it is. Raises InputError if the parts make no date.
    """
    names = list(map(str, columns))
    if len(names) == 1:
        return columns[names[0]]
    parts = {date_part(name): columns[name] for name in names}
    if len(parts) < len(names) or None in parts:
        # Unless they are named, three or more numbers run from the year down.
        is_positional = len(names) > 2 and all(is_numeric(columns[name]) for name in names)
        in_order = zip(_PARTS, names, strict=False)
        parts = {part: columns[name] for part, name in in_order} if is_positional else {}
    if {"year", "month"} <= parts.keys() and is_numeric(parts["month"]):
        numbers = pd.DataFrame({"day": 1.0} | {str(p): as_numbers(c) for p, c in parts.items()})
        numbers = numbers.dropna()
        moments = pd.to_datetime(numbers, errors="coerce")
        for row in moments.index[moments.isna()][:1]:
            wrong = " ".join(as_text(columns.loc[row]))
            raise InputError(f"{wrong} in the time columns {', '.join(names)} is no date")
        return _iso(moments).reindex(columns.index)
    first, *further = (_time_text(name, columns[name]) for name in names)
    return first.str.cat(pd.concat(further, axis=1), sep=" ")


def _time_text(name: str, column: pd.Series) -> pd.Series:
    """A date or a time of day as text, also where a spreadsheet has made a number of it."""
    if is_numeric(column):
        if date_part(name) == "hour":
            return as_text(column).str.zfill(2) + ":00"
        if column.dropna().between(0, 1, inclusive="left").all():
            return serial_dates(column + _SERIAL_DAY_OF_1970).str[11:]
        if date_numbers(name, column.to_numpy()) == "serial":
            return serial_dates(column).str[:10]
    return as_text(column)


def as_times(column: pd.Series, name: str, day_first: bool | None) -> pd.Series:
    """Numbers that put the rows of the column `name` in order of time.

    Raises InputError if a cell is empty or no time, or if the order depends on `day_first`.
    """
    require(column.notna().all(), f"the time column {name!r} has {column.isna().sum()} empty cells")
    if is_numeric(column):
        return column
    ranks = [reading.rank(method="dense") for reading in readings_as_times(column, name, day_first)]
    return sole_reading(ranks, column, name)


def sole_reading(readings: Sequence[pd.Series], column: pd.Series, name: str) -> pd.Series:
    """The one reading of a column's dates. Raises InputError if the `readings` differ."""
    if not all(other.equals(readings[0]) for other in readings):
        doubt = f"{column.iloc[0]!r} in column {name!r} may have the day or the month first"
        raise OptionNeededError(doubt, "day_first")
    return readings[0]


def day_orders(column: pd.Series) -> list[bool]:
    """The values of `day_first` that no cell rules out."""
    leading = column.str.extract(r"(?:^|\s)(\d\d?)[-/. ]+(\d\d?)[-/. ]").astype(float).max()
    return [order for order in (False, True) if not leading[int(order)] > 12]


def readings_as_times(column: pd.Series, name: str, day_first: bool | None) -> list[pd.Series]:
    """Each way to read every cell of a text column as a time: month first, day first or both.

    A time without an offset is taken as UTC. Raises InputError if some cell is no time.
    """
    readings = partial_readings(column, day_first)
    whole = [reading for reading in readings if reading.notna().all()]
    if not whole:
        unread = column[min(readings, key=lambda r: r.isna().sum()).isna()].iloc[0]
        raise InputError(f"cannot read {unread!r} in the time column {name!r} as a time")
    return whole


def partial_readings(column: pd.Series, day_first: bool | None) -> list[pd.Series]:
    """As `readings_as_times`, but with NaT for each cell that a reading cannot take."""
    text = _respelt(column)
    is_day_end = text.str.contains(r"[ T]24:00(?::00)?$")
    text = text.mask(is_day_end, text[is_day_end].str.replace("24:00", "00:00"))
    year_first = text.str.match(r"\d{4}")
    possible = [False] if year_first.all() else day_orders(text[~year_first])
    orders = possible or [False] if day_first is None or year_first.all() else [day_first]
    readings = [
        pd.concat(
            [
                _moments(text[year_first], False, True),
                _moments(text[~year_first], order, order in possible),
            ]
        ).reindex(text.index)
        for order in orders
    ]
    return [reading + pd.to_timedelta(is_day_end.astype(int), "D") for reading in readings]


def _respelt(column: pd.Series) -> pd.Series:
    for pattern, replacement in _RESPELLINGS:
        if column.iloc[:_SAMPLE_ROWS].str.count(pattern).any():
            column = column.str.replace(pattern, replacement, regex=True).str.strip()
    start = column.iloc[:_SAMPLE_ROWS].drop_duplicates().iloc[:3]
    if start.str.fullmatch(rf"(?i){_SHORT_MONTH}-\d\d").all() and start.str[:3].is_unique:
        return "1-" + column  # Excel's Jan-24, Feb-24 are months, unlike Jan-24, Jan-25.
    if len(start) and start.str.fullmatch(r"\d{4}-?W\d\d").all():
        mondays = column.str.replace("-", "") + "1"
        return _iso(pd.to_datetime(mondays, format="%GW%V%u", errors="coerce")).fillna(column)
    return column


def _moments(text: pd.Series, day_first: bool, may_vary: bool) -> pd.Series:
    """Times in the first cell's layout. If that `may_vary`, other dates are read one by one."""
    with warnings.catch_warnings(action="ignore"):
        layout = guess_datetime_format(text.iloc[0], dayfirst=day_first) if len(text) else None
        moments = pd.to_datetime(
            text, format=layout or "mixed", dayfirst=day_first, errors="coerce", utc=True
        ).dt.as_unit("us")
        rest = text[moments.isna() & may_vary]
        rest = rest[rest.str.match(rf"(?i){_DATE}")]
        moments = moments.fillna(
            pd.to_datetime(
                rest, format="mixed", dayfirst=day_first, errors="coerce", utc=True
            ).dt.as_unit("us")
        )
    return moments.where(moments.dt.year > 1)  # The year of a date that has none.
