"""Telling whether the application is still the one whose scores a sweep's journal holds."""

import logging
import sys
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from stat import S_ISREG

from swarm.candidates.outcome import Detail
from swarm.errors import unknown
from swarm.fingerprint import file_digest
from swarm.formats import read_json, write_json

from .inputs import MAX_DATA_FILES, OpenedFiles
from .job import JobReport

_MAX_DIGESTED_BYTES = 2**26  # A larger file is known by its size and its time of change.
_log = logging.getLogger(__name__)


@dataclass
class Version:
    """One state of the application. Only trials of the same version are compared.

    Attributes:
        settings: Digests of its config, its environment variables and its global data.
        files: Digests of its code, and of the files that its jobs have read.
        outputs: Files that its jobs have written, which therefore do not count.
        deaths: How often the sweep has died during a trial, by its number.
        to_retry: The trials that failed for a reason that may pass.
        has_success: Whether any trial gave a score. If not, there is nothing to resume.
    """

    id: str = field(default_factory=lambda: f"v{uuid.uuid4().hex[:6]}")
    settings: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    deaths: dict[str, int] = field(default_factory=dict)
    to_retry: list[int] = field(default_factory=list)
    has_success: bool = False


class Versions:
    """The versions that a sweep has run on, kept in a file, and the `current` one among them.

    Args:
        path: The file.
        settings: The present digests of all that is no file.
        code: The user's modules that are loaded before any job.
        resume: True finds the version that matches, False starts a new one, and a version's id
            vouches that it still holds.
    """

    def __init__(
        self, path: Path, settings: Mapping[str, str], code: Iterable[str], resume: bool | str
    ) -> None:
        self._path, self._home, self._opened_at = path, Path.cwd(), time.time()
        stored = read_json(path, "sweep")["versions"] if path.exists() else []
        self._all = [
            Version(**entry) for entry in stored if entry["has_success"] or entry["deaths"]
        ]
        self._digests: dict[str, str] = {}
        now = Version(settings=dict(settings), files=self._digested(self._code(code)))
        if isinstance(resume, str):
            self.current = self._vouched_for(resume, now)
        else:
            self.current = (resume and self._matching(now)) or now
        others = [version for version in self._all if version is not self.current]
        self._all = [*others, self.current]

    def _matching(self, now: Version) -> Version | None:
        for version in reversed(self._all):
            if not self._changes(version, now):
                return version
        if self._all:
            _log.warning(
                "Starting afresh, since %s changed. If that alters no score, carry on with"
                " hydra.sweeper.resume=%s",
                ", ".join(self._changes(self._all[-1], now)[:3]),
                self._all[-1].id,
            )
        return None

    def _changes(self, version: Version, now: Version) -> list[str]:
        then = version.settings | version.files
        present = now.settings | self._digested(version.files) | now.files
        return [name for name in present if present[name] != then.get(name)]

    def _vouched_for(self, id_: str, now: Version) -> Version:
        versions = {version.id: version for version in self._all}
        if id_ not in versions:
            raise unknown("hydra.sweeper.resume", id_, ["true", "false", *versions])
        version = versions[id_]
        version.settings, version.files = now.settings, self._digested(version.files) | now.files
        return version

    def deaths_during(self, trial: int) -> int:
        """How often the sweep's process has died while it ran this trial's job."""
        return self.current.deaths.get(str(trial), 0)

    @contextmanager
    def running(self, trial: int) -> Iterator[None]:
        """Count a death beforehand, and take it back if this process lives to leave the block."""
        self.current.deaths[str(trial)] = self.deaths_during(trial) + 1
        self._save()
        try:
            yield
        finally:
            del self.current.deaths[str(trial)]
            self._save()

    def note(self, trial: int, report: JobReport) -> None:
        """Store how a trial has ended, and the files that its job depends on."""
        version, detail = self.current, report.outcome.detail or Detail()
        version.has_success |= detail.status != "failed"
        others = [number for number in version.to_retry if number != trial]
        version.to_retry = [*others, trial] if detail.transient else others
        self._note_files(report.files)
        self._save()

    def _note_files(self, opened: OpenedFiles) -> None:
        version = self.current
        read, written = set(map(self._name, opened.read)), set(map(self._name, opened.written))
        for name in sorted(written & (read | version.files.keys()) - {*version.outputs}):
            version.outputs.append(name)
            version.files.pop(name, None)
        new = sorted(read - version.files.keys() - {*version.outputs})
        code = self._code(name for name in new if name.endswith(".py"))
        data = [name for name in new if not name.endswith(".py") and self._is_data(name)]
        version.files |= self._digested(code + data[: max(MAX_DATA_FILES - len(version.files), 0)])

    def _save(self) -> None:
        write_json(self._path, {"versions": list(map(asdict, self._all))}, "sweep")

    def _name(self, file: str) -> str:
        """Relative where it can be, so that a copy of the project looks at its own files."""
        path = Path(file)
        return str(path.relative_to(self._home)) if path.is_relative_to(self._home) else file

    def _code(self, files: Iterable[str]) -> list[str]:
        """The names of these modules, but for those that a library made in a temporary folder."""
        own = {_temporary_folder(self._home), _temporary_folder(Path(sys.argv[0]).absolute()), None}
        paths = (self._home / file for file in files)
        return [self._name(str(p)) for p in paths if _temporary_folder(p) in own and p.is_file()]

    def _is_data(self, name: str) -> bool:
        """What is newer than this run is its output. Hidden files are caches, logins and Git's."""
        if any(part.startswith(".") for part in Path(name).parts):
            return False
        with suppress(OSError):
            status = (self._home / name).stat()
            return S_ISREG(status.st_mode) and status.st_mtime < self._opened_at
        return False

    def _digested(self, names: Iterable[str]) -> dict[str, str]:
        names = list(names)
        for name in set(names) - self._digests.keys():
            self._digests[name] = _digest(self._home / name)
        return {name: self._digests[name] for name in names}


def _temporary_folder(path: Path) -> str | None:
    """The entry of the system's temporary folder that a path lies in, if it does."""
    root, path = Path(tempfile.gettempdir()).resolve(), path.resolve()  # On macOS, it is a link.
    return next(iter(path.relative_to(root).parts), None) if path.is_relative_to(root) else None


def _digest(path: Path) -> str:
    try:
        if (stat := path.stat()).st_size > _MAX_DIGESTED_BYTES:
            return f"{stat.st_size} bytes at {stat.st_mtime_ns}"
        return file_digest(path)
    except OSError:
        return "unreadable"
