"""A command's words and the files that they name, made fit to run in any folder."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from swarm.errors import InputError, require
from swarm.source_text import with_imported_files

_SHELL_OPERATOR = re.compile(r"\|\|?|&&?|;|<|[12&]?>.*")
_SCRIPT = re.compile(r"[\w.][\w./-]*\.(py|sh|R|jl)")
# Any other file in a command may as well be one that the program writes.
_CODE_SUFFIXES = {
    *(".py", ".ipynb", ".sh", ".ps1", ".r", ".jl", ".m", ".js", ".ts", ".rb", ".pl", ".lua"),
    *(".jar", ".yaml", ".yml", ".toml", ".ini", ".cfg"),
}


@dataclass(frozen=True)
class Command:
    """A command that was written for one folder, and will run in others.

    Attributes:
        words: The program and its arguments, with placeholders, and files named by full paths.
        files: Those files, where the user gave a relative path. No run may write to them.
        links: The folders and modules that the words name. Their names stay as they are, since
            `train` may be both a folder and a subcommand, so each run needs links to them.
        code: The program, its scripts and its config files, and what Python scripts import.
    """

    words: list[str]
    files: list[Path]
    links: list[str]
    code: list[Path]

    @property
    def script(self) -> Path:
        """The first script or config file in the command, or else the program."""
        return self.code[:2][-1]

    @classmethod
    def parse(cls, command: str | Sequence[str], folder: Path) -> "Command":
        """Read a line or a list of words, whose relative paths start from `folder`.

        Raises:
            InputError: The line needs a shell, or the program or its script is not found.
        """
        typed = _split(command) if isinstance(command, str) else list(command)
        require(typed, "task.command is empty")
        program = _program(typed[0], folder)
        words, files, links, code = [str(program)], [], [], [program]
        for before, word in pairwise(typed):
            option, equals, name = word.rpartition("=")
            path = folder / (os.path.expanduser(name) if name.startswith("~/") else name)  # noqa: PTH111
            if before == "-m" and (module := _module_file(word, folder)):
                links.append(module.relative_to(folder).parts[0])
                code.append(module)
            elif not (name and os.path.exists(path)):  # noqa: PTH110  (Long text is no error.)
                is_script = len(code) == 1 and _SCRIPT.fullmatch(word)
                require(not is_script, f"task.command: no such file: {path}")
            elif path.is_dir() and is_within_folder(name):
                links.append(name)
            else:
                word = f"{option}{equals}{path}"
                files += [path] if path.is_file() and not Path(name).is_absolute() else []
                code += [path] if _is_code(path) else []
            words.append(word)
        imported = [
            found
            for file in code
            for found in (with_imported_files(file, folder) if file.suffix == ".py" else [file])
        ]
        return cls(words, files, links, list(dict.fromkeys(imported)))


def is_within_folder(name: str) -> bool:
    """Whether a path leads down from the folder that it starts in."""
    path = Path(name)
    return bool(path.parts) and not path.anchor and path.parts[0] not in ("..", "~")


def _split(line: str) -> list[str]:
    """Split at spaces outside quotes. A backslash is text, as Windows paths need."""
    lexer = shlex.shlex(line.replace("\\\n", " "), posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        words = list(lexer)
    except ValueError:
        raise InputError("task.command opens a quote that it does not close") from None
    for word in words:
        require(
            not (_SHELL_OPERATOR.fullmatch(word) and word in line.split()),
            f"task.command runs without a shell, so {word} cannot work; put it in a script",
        )
    return words


def _program(name: str, folder: Path) -> Path:
    require("=" not in name, f"task.command runs without a shell; put {name} in task.env")
    own = folder / os.path.expanduser(name)  # noqa: PTH111
    if found := (Path(name).name == name and shutil.which(name)) or shutil.which(str(own)):
        return Path(found).absolute()  # A virtual environment's link must stay a link.
    require(
        not own.is_file(),
        f"task.command: {name} is not executable; name its interpreter, as in python {name}",
    )
    raise InputError(f"task.command: the program {name!r} is not found")


def _module_file(name: str, folder: Path) -> Path | None:
    """The user's file that `python -m name` runs."""
    path = name.replace(".", "/")
    files = (folder / f"{path}.py", folder / path / "__main__.py")
    return next(filter(Path.is_file, files), None) if is_within_folder(path) else None


def _is_code(path: Path) -> bool:
    is_executable = not path.suffix and os.access(path, os.X_OK)
    return path.is_file() and (path.suffix.lower() in _CODE_SUFFIXES or is_executable)
