"""An objective that is a program: each candidate is a run of it, in a folder of its own."""

import itertools
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from swarm.arrays import Params
from swarm.candidates.outcome import Score
from swarm.errors import require
from swarm.fingerprint import file_digest, fingerprint
from swarm.formats import write_json
from swarm.search.false_start import SetupError
from swarm.tasks.function import supervisor
from swarm.tasks.function.command import Command, is_within_folder
from swarm.tasks.function.links import make_link
from swarm.tasks.function.placeholders import check_names, filled, filled_words, names_in
from swarm.tasks.function.scores import ScoreReader

_PARAMS, _STDOUT, _STDERR = "params.json", "stdout.log", "stderr.log"
# A Python program then writes its logs as they are read: at once, and in UTF-8 on Windows too.
_PYTHON_OUTPUT = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}
_POLL_SECONDS = 0.05  # How soon a reported epoch is seen.
_QUOTED_CHARACTERS = 160  # Of the program's last line, in a message.
_TAIL_BYTES = 4096
_MISSING_FILE = re.compile("No such file|not ?found|not exist|can(not|'t) open", re.IGNORECASE)
_MAY_PASS = re.compile(rf"{_MISSING_FILE.pattern}|No module|memory|connect|killed", re.IGNORECASE)


class ProgramError(Exception):
    """A run of the program failed."""


class ProgramUnavailableError(ProgramError):
    """A run failed for a reason that may pass, so a rerun of the search tries its point again."""


@dataclass(frozen=True, repr=False)
class Program:
    """A program as an objective. conf/task/function.yaml explains most of the attributes.

    Attributes:
        folder: Where the command's, the inputs' and the templates' relative paths start.
        by_epoch: Yield each score as it is printed, in place of returning the last.
        trials: Where the runs' folders are made and kept. Without it they are temporary.
    """

    command: Command
    folder: Path
    reader: ScoreReader
    score_file: str | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    inputs: Sequence[str] = ()
    templates: Sequence[str] = ()
    by_epoch: bool = False
    trials: Path | None = None

    def check(self, parameters: Collection[str], *, seeded: bool) -> None:
        """Raise an `InputError` if a file is missing, or the program is not told a parameter."""
        for name in (*self.inputs, *self.templates):
            require((self.folder / name).exists(), f"no such file: {self.folder / name}")
        require(
            not self.score_file or is_within_folder(self.score_file),
            "task.score_file must be a path within a run's own folder, or runs would share it",
        )
        texts = [*self.command.words, *self.env.values()]
        for text in [*texts, self.score_file or ""]:
            check_names(text, [*parameters, *self.arguments, "params", *["seed"] * seeded])
        used = {name for text in (*texts, *self._templates.values()) for name in names_in(text)}
        for name in parameters:
            require(
                name in used or ("params" in used and "params" not in parameters),
                f"the program is never told {name}: write {{{name}}} or {{params}} in task.command",
            )

    @cached_property
    def swarm_key(self) -> str:
        """A digest of the command, its code and its inputs, wherever they lie."""
        files = [*self.command.code, *(self.folder / name for name in self.inputs)]
        words = [word.replace(str(self.folder), "") for word in self.command.words[1:]]
        settings = [self.reader, self.score_file, self.arguments, self.env, self.by_epoch]
        return fingerprint([words, settings, self._templates, list(map(file_digest, files))])

    @cached_property
    def _templates(self) -> dict[str, str]:
        """Each template's text, with its bytes and line ends intact."""
        files = {name: (self.folder / name).read_bytes() for name in self.templates}
        return {name: text.decode(errors="surrogateescape") for name, text in files.items()}

    def __call__(
        self, params: Params, rng: np.random.Generator | None = None
    ) -> Score | Iterator[Score]:
        values = {**self.arguments, **({"seed": rng.integers(2**31)} if rng else {}), **params}
        scores = self._run(values)
        return scores if self.by_epoch else list(scores)[-1]

    def _run(self, values: Params) -> Iterator[Score]:
        """Each score of one run. Closing the generator ends the program."""
        with self._own_folder(values) as folder, ExitStack() as stack:
            write_json(folder / _PARAMS, values)
            values = {"params": folder / _PARAMS, **values}
            self._furnish(folder, values)
            shared = {path: path.stat().st_mtime_ns for path in self.command.files}
            process = stack.enter_context(self._started(folder, values))
            logs = [
                stack.enter_context((folder / name).open(encoding="utf-8", errors="replace"))
                for name in (_STDOUT, _STDERR)
            ]
            has_score = False
            for numbers in self._scores(process, logs, folder, values):
                has_score = True
                yield Score(
                    numbers if len(numbers) > 1 else numbers[0], notes={"trial_folder": folder.name}
                )
            if process.returncode:
                raise self._failure(process.returncode, folder)
            for path in (path for path, then in shared.items() if path.stat().st_mtime_ns != then):
                raise SetupError(
                    f"{path} changed during a run, and all runs share it; if the program writes"
                    " it, move it away, and each run will write its own"
                )
            if not has_score:
                raise self._no_score(folder)

    @contextmanager
    def _own_folder(self, values: Params) -> Iterator[Path]:
        """A new folder, named after the values so that workers need not agree on numbers."""
        if not self.trials:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                yield Path(scratch)
            return
        name = fingerprint([self.swarm_key, values])[:8]
        for repeat in itertools.count(1):
            folder = self.trials / (name if repeat == 1 else f"{name}-{repeat}")
            with suppress(FileExistsError):
                folder.mkdir(parents=True)
                break
        yield folder

    def _furnish(self, folder: Path, values: Params) -> None:
        """Write the templates, and link to what the program reads by a relative path."""
        for name, text in self._templates.items():
            content = filled(text, values).encode(errors="surrogateescape")
            (folder / Path(name).name).write_bytes(content)
        # Through a link to the score's folder, every run would read the same score.
        output = Path(self.score_file).parts[0] if self.score_file else None
        if self.score_file:
            (folder / filled(self.score_file, values)).parent.mkdir(parents=True, exist_ok=True)
        links = [name for name in self.command.links if Path(name).parts[0] != output]
        for name in sorted([*links, *self.inputs]):
            link = folder / (name if is_within_folder(name) else Path(name).name)
            if not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                make_link(link, self.folder / name)

    @contextmanager
    def _started(self, folder: Path, values: Params) -> Iterator["subprocess.Popen[bytes]"]:
        """The running program. Leaving closes the supervisor's input, and waits for it."""
        # A template in the command means the run's own, filled-in copy.
        copies = {str(self.folder / name): Path(name).name for name in self.templates}
        words = filled_words([_swapped(word, copies) for word in self.command.words], values)
        (folder / "command.txt").write_text(f"{shlex.join(words)}\n", encoding="utf-8")
        own = {
            name: filled(text, values)
            for name, text in self.env.items()
            if set(names_in(text)) <= values.keys()
        }
        with (
            (folder / _STDOUT).open("wb") as stdout,
            (folder / _STDERR).open("wb") as stderr,
            subprocess.Popen(
                [sys.executable, "-P", "-S", supervisor.__file__, *words],
                cwd=folder,
                env={**_PYTHON_OUTPUT, **os.environ, "PWD": str(folder), **own},
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                # It must outlive this process and Ctrl-C, to tidy up. The second is for Windows.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            ) as process,
        ):
            yield process

    def _scores(
        self,
        process: "subprocess.Popen[bytes]",
        logs: Sequence[TextIO],
        folder: Path,
        values: Params,
    ) -> Iterator[Sequence[float]]:
        """Every score, as soon as it is needed. It returns once the program has exited."""
        if self.by_epoch and not self.score_file:
            yield from self._as_printed(process, logs)
            return
        if process.wait():
            return
        if self.score_file:
            path = folder / filled(self.score_file, values)
            found = self.reader.in_file(path) if path.is_file() else [[]]
        else:
            printed = [self.reader.in_lines(line.rstrip("\n") for line in log) for log in logs]
            found = [on_stdout or on_stderr for on_stdout, on_stderr in zip(*printed, strict=True)]
        if all(found):
            yield from zip(*found, strict=True) if self.by_epoch else [[own[-1] for own in found]]

    def _as_printed(
        self, process: "subprocess.Popen[bytes]", logs: Sequence[TextIO]
    ) -> Iterator[Sequence[float]]:
        """Follow both logs, and from the first score on only that one's: a logger may fill both."""
        unfinished = dict.fromkeys(logs, "")
        has_exited = False
        while not has_exited:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            has_exited = process.returncode is not None
            for log in list(unfinished):
                text = unfinished[log] + log.read() + "\n" * has_exited
                *lines, unfinished[log] = text.split("\n")
                if found := self.reader.in_lines(lines)[0]:
                    unfinished = {log: unfinished[log]}
                    yield from zip(found, strict=True)
                    break

    def _failure(self, code: int, folder: Path) -> Exception:
        """The error for a run that ended with this exit code."""
        said = _last_line(folder / _STDERR) or _last_line(folder / _STDOUT)
        if code in (supervisor.CANNOT_START, supervisor.NOT_FOUND):
            return SetupError(f"the command cannot run ({said}); see {folder}")
        for name in re.findall(r"[\w./-]+", said) if _MISSING_FILE.search(said) else ():
            own = self.folder / name
            if own.is_file() and own not in self.command.code and not (folder / name).exists():
                return SetupError(
                    f"the program runs in a folder of its own, where it cannot find {name};"
                    " list that in task.inputs"
                )
        is_signal = (number := code - supervisor.SIGNALLED) in signal.valid_signals()
        cause = signal.strsignal(number) if is_signal else f"exit code {code}"
        message = f"{cause} ({said})" if said else str(cause)
        kind = ProgramUnavailableError if _MAY_PASS.search(message) else ProgramError
        return kind(f"{message}; see {folder}")

    def _no_score(self, folder: Path) -> SetupError:
        if self.score_file:
            return SetupError(
                f"the program wrote no {self.reader.sought} to {self.score_file}; see {folder}"
            )
        last = _last_line(folder / _STDOUT) or _last_line(folder / _STDERR)
        ending = f"its last line is {last!r}" if last else "it printed nothing at all"
        advice = "" if self.reader.names or self.reader.pattern else "; task.score can name one"
        return SetupError(
            f"the program printed no {self.reader.sought} ({ending}){advice}; see {folder}"
        )


def _swapped(word: str, replacements: Mapping[str, str]) -> str:
    option, equals, path = word.rpartition("=")
    return f"{option}{equals}{replacements.get(path, path)}"


def _last_line(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - _TAIL_BYTES, 0))
        lines = file.read().decode(errors="replace").strip().splitlines()
    return lines[-1].strip()[:_QUOTED_CHARACTERS] if lines else ""
