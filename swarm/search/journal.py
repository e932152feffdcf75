"""The journal: an append-only file of evaluations, from which searches resume.

A search is a function of its settings and its outcomes. To resume, it is run again from the start
with the journal answering for the objective, so no optimiser state is ever stored.
"""

import json
import math
import os
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic_core import to_json

from swarm.arrays import Floats
from swarm.candidates.outcome import Detail, Outcome
from swarm.errors import InputError, SearchError, require
from swarm.fingerprint import plain
from swarm.formats import check_format, stamp

Record = dict[str, Any]
_KIND = "journal"
_OPENING = to_json(stamp(_KIND)).partition(b",")[0]
_FEWEST_PACKED_BITS = 1000


def read_journal(path: str | os.PathLike[str]) -> Iterator[Record]:
    """Read every whole record of a journal, as a dict.

    A header comes first. The `record` of each other is search, evaluation, objective or finished.

    Raises:
        InputError: The file is no journal, is damaged, or is of a newer release.
    """
    with Path(path).open("rb") as lines:
        for number, line in enumerate(lines, start=1):
            is_ours = number > 1 or line[: len(_OPENING)] == _OPENING[: len(line)]
            if is_ours and not line.endswith(b"\n"):
                return  # Cut short by a kill or a full disk.
            try:
                record = json.loads(line)
            except ValueError:
                require(number == 1, f"line {number} of the journal {path} is damaged")
                record = None
            yield check_format(record, _KIND, path) if number == 1 else record


class Journal:
    """One writer's hold on a journal, which may serve many searches. Use it in a `with`.

    Attributes:
        searches: The `search` records, oldest first. A search has one for each of its budgets.
        evaluations: By search, the stored evaluations that stand.
        results: By search and budget, a digest of each different result that it has ended with.
        objectives: The `objective` records, one for each version of an objective.
        checked: The version of each objective that was found to be current while this is open.
        failures_to_retry: How many failures no longer stand, since their search has finished.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.searches: list[Record] = []
        self.evaluations: dict[str, list[Record]] = defaultdict(list)
        self.results: dict[tuple[str, int], list[str]] = defaultdict(list)
        self.objectives: list[Record] = []
        self.checked: dict[str, int] = {}
        self.failures_to_retry = 0
        self._finished: list[Record] = []

    def __enter__(self) -> Self:
        from filelock import FileLock, Timeout

        require(not self.path.is_dir(), f"the journal {self.path} must be a file, not a folder")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(f"{self.path}.lock", timeout=0))
            except Timeout:
                raise InputError(f"another search is writing to {self.path}") from None
            self.path.touch()
            self._file = stack.enter_context(self.path.open("r+b"))
            self._load()
            self._resources = stack.pop_all()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._resources:
            # The searches of a study that was interrupted all count as interrupted.
            if kind is None or kind is SearchError:
                self.write(self._finished)

    def _load(self) -> None:
        records = read_journal(self.path)
        header = next(records, None)
        for record in records:
            self._remember(record)
        self._file.truncate(sum(len(line) for line in self._file if line.endswith(b"\n")))
        self.id = header["id"] if header else uuid.uuid4().hex
        if not header or header["version"] < stamp(_KIND)["version"]:
            self._file.seek(0)  # Later versions only add records, and their header is as long.
            self.write([stamp(_KIND) | {"id": self.id}])
        self._file.seek(0, os.SEEK_END)

    def _remember(self, record: Record) -> None:
        match record["record"]:
            case "evaluation":
                self.evaluations[record["search"]].append(record)
            case "search":
                self.searches.append(record)
            case "objective":
                self.objectives.append(record)
            case "finished":
                self._drop_failures_that_may_have_passed(record["search"])
                self.note_result(record)

    def _drop_failures_that_may_have_passed(self, search: str) -> None:
        """Those are the transient ones, and all of them where nothing succeeded."""
        stored = self.evaluations[search]
        has_success = any(record["status"] != "failed" for record in stored)
        self.evaluations[search] = [r for r in stored if has_success and not r.get("transient")]
        self.failures_to_retry += len(stored) - len(self.evaluations[search])

    def note_result(self, finished: Record) -> int:
        """Count which of the search's different results this is, from zero."""
        known = self.results[finished["search"], finished["budget"]]
        if finished["result"] not in known:
            known.append(finished["result"])
        return known.index(finished["result"])

    def add(self, record: Record) -> None:
        """Write a record that later searches on this hold must see too."""
        self.write([record])
        self._remember(record)

    def add_on_closing(self, finished: Record) -> None:
        self._finished.append(finished)

    def write(self, records: Iterable[Record]) -> None:
        # It is five times as fast as json, and writes NaN and infinity as null.
        for record in records:
            self._file.write(to_json(record, inf_nan_mode="null") + b"\n")
        self._file.flush()


def outcome_as_record(outcome: Outcome) -> Record:
    """The part of an evaluation's record that the objective gave."""
    values, violation, seconds, detail = outcome
    stored = _NO_DETAIL if detail is None else _detail_as_record(detail)
    return {"values": values, "violation": violation, "seconds": seconds, **stored}


def _detail_as_record(detail: Detail) -> Record:
    record = detail._asdict() | {"notes": plain(detail.notes)}
    rare = ("end", "transient", "constraints")
    return {name: part for name, part in record.items() if part or name not in rare}


_NO_DETAIL = _detail_as_record(Detail())


def outcome_of(record: Record) -> Outcome:
    values = [math.inf if value is None else value for value in record["values"]]
    detail = Detail(**{name: record[name] for name in Detail._fields if name in record})
    parts = np.array(detail.parts, dtype=float).tolist()
    # Only minus infinity can be among the constraints of a success, and it is stored as null.
    amounts = [-math.inf if amount is None else amount for amount in detail.constraints]
    detail = detail._replace(parts=parts, constraints=amounts)
    return Outcome(values, record["violation"], record["seconds"], detail)


def packed(codes: Floats) -> list[float] | str:
    """Codes as they are stored. Thousands of bits are one string, which is quick to handle."""
    if len(codes) < _FEWEST_PACKED_BITS or not np.isin(codes, (0, 1)).all():
        return codes.tolist()
    return (codes.astype(np.uint8) + ord("0")).tobytes().decode()


def unpacked(codes: list[float] | str) -> Floats:
    if isinstance(codes, str):
        return (np.frombuffer(codes.encode(), np.uint8) == ord("1")).astype(float)
    return np.array(codes, dtype=float)
