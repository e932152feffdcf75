"""Reading the evaluations of a result, a journal, a run or a file as one DataFrame."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swarm.data.table import read_table
from swarm.errors import InputError, require, unknown
from swarm.fingerprint import file_digest, plain
from swarm.formats import OUTPUT_MARKER, read_json
from swarm.parameters import Choice
from swarm.search.earlier.tables import column_of
from swarm.search.journal import Record, is_journal, read_journal, unpacked
from swarm.space import Space


def frame_of(source: Any, space: Space, case: str | None) -> pd.DataFrame:
    """A row for each evaluation of any source that `swarm.Earlier` lists.

    Raises:
        InputError: It is none of those, or cannot be read.
    """
    if isinstance(source, str | os.PathLike):
        return _frame_at(_existing(source), space, case)
    if isinstance(source, pd.DataFrame):
        is_index_named = any(name in space.parameters for name in source.index.names)
        return source.reset_index() if is_index_named else source
    if isinstance(source, Sequence):
        return pd.DataFrame(source)
    if hasattr(source, "trials_dataframe"):  # An Optuna study, or a campaign.
        return pd.DataFrame(source.trials_dataframe())
    require(
        hasattr(source, "history"),
        f"earlier evaluations come from a result, a table or a path, not {source!r:.60}",
    )
    return pd.DataFrame(source.history)


def _frame_at(path: Path, space: Space, case: str | None) -> pd.DataFrame:
    if _is_run(path):
        return _frame_of_run(path, case)
    if is_journal(path):
        return _frame_of_journal(path, space)
    frame = read_table(path).frame
    # An option such as "none", "007" or "(8,)" must not be read as missing, or as a number.
    labels = [
        column
        for name, parameter in space.parameters.items()
        if isinstance(parameter, Choice) and not set(map(type, parameter.options)) <= {int, float}
        if (column := column_of(name, frame))
    ]
    as_typed = read_table(path, verbatim=labels).verbatim if labels else None
    return frame if as_typed is None else frame.assign(**{name: as_typed[name] for name in labels})


def digest_of(path: str | os.PathLike[str]) -> str:
    """A digest that changes when the evaluations at this path do."""
    path = _existing(path)
    source = path / "evaluations.parquet" if _is_run(path) else path
    return file_digest(source) if source.exists() else ""


def _existing(location: str | os.PathLike[str]) -> Path:
    path = Path(location).expanduser()
    require(path.exists(), f"there are no earlier evaluations at {path}: it does not exist")
    return path


def _is_run(path: Path) -> bool:
    return (path / "searches.json").exists() or (path / OUTPUT_MARKER).exists()


def _frame_of_run(folder: Path, case: str | None) -> pd.DataFrame:
    searches = read_json(folder / "searches.json", "searches")["searches"]
    cases = list(dict.fromkeys(search["case"] for search in searches))
    if len(cases) > 1:
        require(case, f"{folder} searched several problems; name one as case: {', '.join(cases)}")
        if case not in cases:
            raise unknown(f"problem in {folder}", case, cases)
        searches = [search for search in searches if search["case"] == case]
    table = pd.read_parquet(folder / "evaluations.parquet")
    own = table[table["search"].isin([search["name"] for search in searches])]
    return own.dropna(axis="columns", how="all")


def _frame_of_journal(path: Path, space: Space) -> pd.DataFrame:
    """The evaluations of the latest objective that has any. Those of two are never mixed."""
    openings: dict[str, Record] = {}
    by_objective: dict[str, dict[Any, Record]] = {}
    own_space = plain(list(space.parameters.items()))
    for line, record in enumerate(read_journal(path)):
        kind = record.get("record")
        if kind in ("search", "campaign"):
            if "earlier" in record["settings"] and record["settings"]["space"] == own_space:
                break  # The search that is asking, which must find what it found the first time.
            openings[record[kind]] = record
        elif kind in ("evaluation", "trial"):
            opening = openings[record.get("search") or record["campaign"]]
            names = [name for name, _ in opening["settings"]["space"]]
            if any(name in space.parameters for name in names):
                objective = opening.get("objective") or opening[opening["record"]]
                # Taking it out and putting it back keeps the latest objective last.
                records = by_objective[objective] = by_objective.pop(objective, {})
                records[record["number"] if kind == "trial" else line] = record
    for records in reversed(by_objective.values()):
        if succeeded := [record for record in records.values() if record.get("status") == "ok"]:
            return _frame_of_records(succeeded, openings)
    raise InputError(f"the journal {path} holds no successful evaluation of these parameters")


def _frame_of_records(records: Sequence[Record], openings: dict[str, Record]) -> pd.DataFrame:
    settings = openings[records[0].get("search") or records[0]["campaign"]]["settings"]
    require(not settings["problems"], "a batch of problems cannot guide another search")
    if "params" in records[0]:
        rows = [record["params"] for record in records]
    else:
        codes = np.array([unpacked(record.get("end") or record["codes"]) for record in records])
        # The codes show where a parameter was absent, so its stored condition is not needed.
        stored = Space.from_settings({n: own | {"when": None} for n, own in settings["space"]})
        rows = stored.rows(np.where(np.isnan(codes), stored.low, codes))
        for name in stored.parameters:
            for row in np.flatnonzero(~stored.present(codes, name)):
                del rows[row][name]
    values = np.array([record["values"] for record in records])
    names = [f"value_{index}" for index in range(values.shape[1])]
    scores = dict(zip(names if len(names) > 1 else ["value"], values.T, strict=True))
    violation = [record["violation"] for record in records]
    return (
        pd.DataFrame(rows, dtype=object).add_prefix("param_").assign(**scores, violation=violation)
    )
