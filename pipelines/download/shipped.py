"""The files that `--from` names, whether loose, in folders or in archives. Nothing is unpacked."""

import hashlib
import io
import tarfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import IO

from swarm.errors import InputError, one_line

Readers = dict[PurePath, Callable[[], bytes]]


@contextmanager
def opened(paths: Sequence[Path], archives: Sequence[str] = ()) -> Iterator[Readers]:
    """Give a reader for each file under `paths`, by its path.

    An archive is entered if it is one of `paths`, or if its name is like one of `archives`.
    """
    files: Readers = {}
    given = [path.resolve() for path in paths]

    def add(path: PurePath, stream: Callable[[], IO[bytes]]) -> None:
        def read() -> bytes:
            with reading(path), stream() as source:
                return source.read()

        files[path] = read
        if path in given or any(map(path.match, archives)):
            with reading(path):
                members = _members(path.name, lambda: stack.enter_context(stream()))
            for name, member in members.items():
                add(path / name, member)

    with ExitStack() as stack:
        for top in given:
            for file in filter(Path.is_file, [top, *sorted(top.rglob("*"))]):
                add(file, partial(_binary, file))
        yield files


def _binary(file: Path) -> IO[bytes]:
    return file.open("rb")


def _members(name: str, stream: Callable[[], IO[bytes]]) -> dict[str, Callable[[], IO[bytes]]]:
    if name.endswith((".zip", ".whl")):
        zipped = zipfile.ZipFile(stream())
        return {member: partial(zipped.open, member) for member in zipped.namelist()}
    if name.endswith((".tar", ".tar.gz", ".tgz")):
        tar = tarfile.open(fileobj=stream())  # noqa: SIM115  The caller closes the stream.
        return {
            member.name: partial(lambda one: tar.extractfile(one) or io.BytesIO(), member)
            for member in tar
            if member.isfile()
        }
    return {}


def checksum(content: bytes) -> str:
    """The SHA-256 of the content, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


@contextmanager
def reading(path: PurePath) -> Iterator[None]:
    """Turn whatever a damaged archive, R file or image raises into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path} is not as the publisher ships it ({one_line(error)})") from error
