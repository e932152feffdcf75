"""An append-only file of evaluations, from which searches resume.

A search is a function of its settings and its outcomes. To resume, it is run again from the start
with the journal answering for the objective, so no optimiser state is ever stored.
"""

import json
import logging
import math
import os
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic_core import to_json

from swarm.arrays import Floats
from swarm.candidates.archive import Batch
from swarm.candidates.outcome import Detail, Outcome
from swarm.errors import InputError, require
from swarm.fingerprint import fingerprint, plain
from swarm.formats import check_format, stamp
from swarm.search.plan import Plan

Record = dict[str, Any]
_KIND, _FEWEST_PACKED_BITS = "journal", 1000
_OPENING = to_json(stamp(_KIND)).partition(b",")[0]
_log = logging.getLogger(__name__)


def read_journal(path: str | os.PathLike[str]) -> Iterator[Record]:
    """Every whole record: a header, then searches and their evaluations."""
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
    """One writer's hold on a journal, which may serve many searches."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._budgets: dict[str, list[int]] = defaultdict(list)
        self._names: set[str] = set()
        self._evaluations: dict[str, list[Record]] = defaultdict(list)

    def __enter__(self) -> Self:
        from filelock import FileLock, Timeout

        require(not self.path.is_dir(), f"the journal {self.path} must be a file, not a folder")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(f"{self.path}.lock", timeout=0))
            except Timeout:
                raise InputError(f"another search is writing to {self.path}") from None
            self._file = stack.enter_context(self.path.open("a+b"))
            self._load()
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def _load(self) -> None:
        records = read_journal(self.path)
        header = next(records, None)
        for record in records:
            self._remember(record)
        self._file.seek(0)
        whole = sum(len(line) for line in self._file if line.endswith(b"\n"))
        self._file.truncate(whole)
        self.id = header["id"] if header else uuid.uuid4().hex
        if not whole:
            self.write([stamp(_KIND) | {"id": self.id}])

    def _remember(self, record: Record) -> None:
        if record["record"] == "search":
            self._budgets[record["search"]].append(record["budget"])
            self._names.add(record["name"])
        else:
            self._evaluations[record["search"]].append(record)

    def write(self, records: Iterable[Record]) -> None:
        # It is five times as fast as json, and writes NaN and infinity as null.
        lines = (to_json(record, inf_nan_mode="null") + b"\n" for record in records)
        self._file.writelines(lines)
        self._file.flush()

    def section(self, plan: Plan, objective_key: str, name: str) -> "JournalSection":
        """The part of the journal for this search: one to carry on, or a new one."""
        settings = plan.settings()
        del settings["budget"]
        family = fingerprint([objective_key, settings])
        kin = {key: legs for key, legs in self._budgets.items() if key.startswith(family)}
        same = [key for key, legs in kin.items() if plan.budget in legs]
        smaller = sorted((legs[-1], key) for key, legs in kin.items() if legs[-1] < plan.budget)
        key = same[0] if same else smaller[-1][1] if smaller else f"{family}-{plan.budget}"
        if not kin and name in self._names:
            _log.warning("%s holds other settings or data for %r: starting anew", self.path, name)
        if not same:
            about = {"name": name, "budget": int(plan.budget), "settings": plain(settings)}
            record = {"record": "search", "search": key, **about}
            self.write([record])
            self._remember(record)
        earlier = [budget for budget in self._budgets[key] if budget < plan.budget]
        return JournalSection(self, key, plan, earlier, self._evaluations[key])


class JournalSection:
    """One search's evaluations, looked up by problem, codes and repeat."""

    def __init__(
        self, journal: Journal, key: str, plan: Plan, earlier: list[int], records: list[Record]
    ) -> None:
        self.earlier_budgets = earlier
        # An edited algorithm may reuse outcomes, but what it makes of them is another search.
        code = type(plan.suited_algorithm()).propose
        self.identity = fingerprint([journal.id, key, plan.budget, code])
        self._journal, self._key, self._plan = journal, key, plan
        self._stored = {
            (r["problem"], _unpacked(r["codes"]).tobytes(), r["repeat"]): r for r in records
        }
        self._asked: Counter[tuple[int, bytes]] = Counter()

    def recall(self, batch: Batch) -> tuple[list[Outcome | None], list[int]]:
        """The stored outcome of each row, and how often its candidate has come up before."""
        outcomes, repeats = [], []
        for problem, codes in zip(batch.problem.tolist(), batch.codes, strict=True):
            candidate = (problem, codes.tobytes())
            repeats.append(self._asked[candidate])
            self._asked[candidate] += 1
            record = self._stored.pop((*candidate, repeats[-1]), None)
            outcomes.append(_outcome(record) if record else None)
        return outcomes, repeats

    def append(self, batch: Batch, repeats: Sequence[int], outcomes: Mapping[int, Outcome]) -> None:
        """`outcomes` are by row of the batch."""
        records = (
            {
                "record": "evaluation",
                "search": self._key,
                "problem": batch.problem.item(row),
                "generation": batch.generation,
                "particle": batch.particle.item(row),
                "repeat": repeats[row],
                "codes": _packed(batch.codes[row]),
                "values": outcome.values,
                "violation": outcome.violation,
                "seconds": outcome.seconds,
                **(_NO_DETAIL if outcome.detail is None else _stored(outcome.detail)),
            }
            for row, outcome in outcomes.items()
        )
        self._journal.write(records)


def _stored(detail: Detail) -> Record:
    record = detail._asdict() | {"notes": plain(detail.notes)}
    return {name: part for name, part in record.items() if name != "end" or part}


_NO_DETAIL = _stored(Detail())


def _packed(codes: Floats) -> list[float] | str:
    """Thousands of bits are one string of 0s and 1s, which is quick to write and to read."""
    if len(codes) < _FEWEST_PACKED_BITS or not np.isin(codes, (0, 1)).all():
        return codes.tolist()
    return (codes.astype(np.uint8) + ord("0")).tobytes().decode()


def _unpacked(codes: list[float] | str) -> Floats:
    if isinstance(codes, str):
        return (np.frombuffer(codes.encode(), np.uint8) == ord("1")).astype(float)
    return np.array(codes, dtype=float)


def _outcome(record: Record) -> Outcome:
    values = [math.inf if value is None else value for value in record["values"]]
    parts = np.array(record["parts"], dtype=float).tolist()
    detail = Detail(
        record["status"], record["reason"], parts, record["notes"], record.get("end", ())
    )
    return Outcome(values, record["violation"], record["seconds"], detail)
