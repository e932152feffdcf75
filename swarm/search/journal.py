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

    A header comes first. The `record` of each other is search, evaluation, objective or finished,
    or for asking and telling, campaign, trial or campaign_end.

    Raises:
        InputError: The file is no journal, is damaged, or is of a newer release.
    """
    with Path(path).open("rb") as lines:
        yield from _records(lines, path, 1)


def _records(lines: Iterable[bytes], path: str | os.PathLike[str], first: int) -> Iterator[Record]:
    for number, line in enumerate(lines, start=first):
        is_ours = number > 1 or line[: len(_OPENING)] == _OPENING[: len(line)]
        if is_ours and not line.endswith(b"\n"):
            return  # Cut short by a kill or a full disk.
        try:
            record = json.loads(line)
        except ValueError:
            require(number == 1, f"line {number} of the journal {path} is damaged")
            record = None
        yield check_format(record, _KIND, path) if number == 1 else record


def is_journal(path: Path) -> bool:
    """Whether this is a file that begins as a journal does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_OPENING)) == _OPENING


class Journal:
    """One writer's hold on a journal, which may serve many searches. Use it in a `with`.

    It may be held again and again, and then reads only what others have added in between.

    Args:
        path: The file, which is made if there is none.
        patience: Seconds to wait for another writer to let go.

    Attributes:
        searches: The `search` records, oldest first. A search has one for each of its budgets.
        evaluations: By search, the stored evaluations that stand.
        results: By search and budget, a digest of each different result that it has ended with.
        objectives: The `objective` records, one for each version of an objective.
        campaigns: By campaign, all its records in order.
        checked: The version of each objective that was found to be current while this is open.
        failures_to_retry: How many failures no longer stand, since their search has finished.
    """

    def __init__(self, path: str | os.PathLike[str], patience: float = 0) -> None:
        self.path, self._patience = Path(path), patience
        self._bytes_known = self._lines_known = 0
        self.campaigns: dict[str, list[Record]] = defaultdict(list)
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
                stack.enter_context(FileLock(f"{self.path}.lock", timeout=self._patience))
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
            self._finished = []

    def _load(self) -> None:
        """Read what has been written since the last hold, or all of it."""
        file, start, lines_before = self._file, self._bytes_known, self._lines_known
        require(
            start <= os.fstat(file.fileno()).st_size,
            f"{self.path} has lost records since it was opened",
        )
        file.seek(start)
        records = _records(file, self.path, lines_before + 1)
        header = None if start else next(records, None)
        for record in records:
            self._remember(record)
        file.seek(start)
        lengths = [len(line) for line in file if line.endswith(b"\n")]
        file.truncate(start + sum(lengths))
        if not start:
            self.id = header["id"] if header else uuid.uuid4().hex
            if not header or header["version"] < stamp(_KIND)["version"]:
                file.seek(0)  # Later versions only add records, and their header is as long.
                self.write([stamp(_KIND) | {"id": self.id}])
        self._lines_known = max(lines_before + len(lengths), 1)
        self._bytes_known = file.seek(0, os.SEEK_END)

    def _remember(self, record: Record) -> None:
        match record["record"]:
            case "evaluation":
                self.evaluations[record["search"]].append(record)
            case "search":
                self.searches.append(record)
            case "objective":
                self.objectives.append(record)
            case "campaign" | "trial" | "campaign_end":
                self.campaigns[record["campaign"]].append(record)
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
        """Write a `finished` record when this hold ends, unless it is interrupted."""
        self._finished.append(finished)

    def write(self, records: Iterable[Record]) -> None:
        """Append records to the file."""
        # It is five times as fast as json, and writes NaN and infinity as null.
        for record in records:
            self._file.write(to_json(record, inf_nan_mode="null") + b"\n")
            self._lines_known += 1
        self._file.flush()
        self._bytes_known = self._file.tell()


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
    """The outcome that an evaluation's or a trial's record holds."""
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
    """The codes that `packed` has stored."""
    if isinstance(codes, str):
        return (np.frombuffer(codes.encode(), np.uint8) == ord("1")).astype(float)
    return np.array(codes, dtype=float)
