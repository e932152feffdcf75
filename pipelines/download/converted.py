"""Sets that the user gets from the publisher, in a form that must be converted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from tqdm import tqdm

from swarm.errors import InputError, require

from .shipped import checksum, opened, reading


@dataclass(frozen=True)
class Conversion:
    """How to convert some of a publisher's files.

    Attributes:
        source_pattern: How their paths end.
        target_pattern: Where each goes. A star stands for the file's stem.
        convert: From a file's bytes to the bytes to store.
        count: How many there must be.
    """

    source_pattern: str
    target_pattern: str
    convert: Callable[[bytes], bytes]
    count: int = 1
    sha256: str | None = None  # for plain text, in which damage would not show

    def name_for(self, path: PurePath) -> str:
        return self.target_pattern.replace("*", path.stem)


@dataclass(frozen=True)
class ConvertedSource:
    """A data set that the user must fetch, by `directions`, for us to convert."""

    directions: str
    conversions: Sequence[Conversion]
    archives: Sequence[str]
    absent = "needs the publisher's files"

    def is_in(self, folder: Path) -> bool:
        return all(
            len(list(folder.glob(conversion.target_pattern))) >= conversion.count
            for conversion in self.conversions
        )

    def fetch(self, folder: Path, mirror: str | None) -> dict[str, bytes]:
        """Raise an `InputError` that says how to get the publisher's files."""
        raise InputError(
            f"{folder.name} {self.absent}: {self.directions}, "
            f"then run `swarm download {folder.name} --from PATH`"
        )

    def take(self, folder: Path, paths: Sequence[Path]) -> dict[str, bytes]:
        """Convert the publisher's files, and return the contents by their new names."""
        contents, jobs = {}, []
        with opened(paths, self.archives) as shipped:
            for conversion in self.conversions:
                found = {
                    conversion.name_for(path): path
                    for path in shipped
                    if path.match(conversion.source_pattern)
                }
                require(
                    len(found) == conversion.count,
                    f"--from holds {len(found)} of {conversion.count} {conversion.source_pattern};"
                    f" {self.directions}",
                )
                jobs += [(name, path, conversion) for name, path in found.items()]
            for name, path, conversion in tqdm(jobs, folder.name, leave=False, disable=None):
                content = shipped[path]()
                require(
                    conversion.sha256 in (None, checksum(content)), f"{path} has the wrong checksum"
                )
                with reading(path):
                    contents[name] = conversion.convert(content)
        return contents
