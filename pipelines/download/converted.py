"""Sets that the user gets from the publisher, in a form that must be converted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from tqdm import tqdm

from swarm.errors import InputError, require

from .shipped import checksum, opened, reading


@dataclass(frozen=True)
class Part:
    """`count` files whose paths end like `theirs`. A star in `ours` stands for a file's stem."""

    theirs: str
    ours: str
    convert: Callable[[bytes], bytes]
    count: int = 1
    sha256: str | None = None  # for plain text, in which damage would not show

    def name_for(self, path: PurePath) -> str:
        return self.ours.replace("*", path.stem)


@dataclass(frozen=True)
class Converted:
    directions: str
    parts: Sequence[Part]
    archives: Sequence[str]
    absent = "needs the publisher's files"

    def is_in(self, folder: Path) -> bool:
        return all(len(list(folder.glob(part.ours))) >= part.count for part in self.parts)

    def fetch(self, folder: Path, mirror: str | None) -> dict[str, bytes]:
        raise InputError(
            f"{folder.name} {self.absent}: {self.directions}, "
            f"then run `swarm download {folder.name} --from PATH`"
        )

    def take(self, folder: Path, paths: Sequence[Path]) -> dict[str, bytes]:
        contents, jobs = {}, []
        with opened(paths, self.archives) as shipped:
            for part in self.parts:
                found = {part.name_for(path): path for path in shipped if path.match(part.theirs)}
                require(
                    len(found) == part.count,
                    f"--from holds {len(found)} of {part.count} {part.theirs}; {self.directions}",
                )
                jobs += [(name, path, part) for name, path in found.items()]
            for name, path, part in tqdm(jobs, folder.name, leave=False, disable=None):
                content = shipped[path]()
                require(part.sha256 in (None, checksum(content)), f"{path} has the wrong checksum")
                with reading(path):
                    contents[name] = part.convert(content)
        return contents
