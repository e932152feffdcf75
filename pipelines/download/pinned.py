"""Sets whose files each have a fixed address and a checksum."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import requests
from tqdm import tqdm

from swarm.errors import InputError

from .shipped import checksum, opened
from .storing import require_free


@dataclass(frozen=True)
class PinnedFile:
    """A file to download: its name here, its checksum and its address."""

    name: str
    sha256: str
    url: str

    def matches(self, content: bytes) -> bool:
        return checksum(content) == self.sha256

    def is_in(self, folder: Path) -> bool:
        return (folder / self.name).is_file() and self.matches((folder / self.name).read_bytes())


@dataclass(frozen=True)
class PinnedSource:
    """A data set that can be downloaded file by file."""

    files: Sequence[PinnedFile]
    absent = "not downloaded"

    def is_in(self, folder: Path) -> bool:
        return all(file.is_in(folder) for file in self.files)

    def fetch(self, folder: Path, mirror: str | None) -> dict[str, bytes]:
        """Download the files that the folder lacks, and return their contents by name."""
        contents = {}
        for file in tqdm(self._lacking(folder), folder.name, leave=False, disable=None):
            url = f"{mirror.rstrip('/')}/{folder.name}/{file.name}" if mirror else file.url
            contents[file.name] = _download(url, file.sha256)
        return contents

    def take(self, folder: Path, paths: Sequence[Path]) -> dict[str, bytes]:
        """Do the same from copies on disk, under the publisher's names or ours."""
        contents = {}
        with opened(paths) as shipped:
            for file in self._lacking(folder):
                names = {PurePosixPath(name).name for name in (file.name, unquote(file.url))}
                copies = (read() for path, read in shipped.items() if path.name in names)
                content = next(filter(file.matches, copies), None)
                if content is None:
                    raise InputError(f"--from holds no exact copy of {file.url}")
                contents[file.name] = content
        return contents

    def _lacking(self, folder: Path) -> list[PinnedFile]:
        lacking = [file for file in self.files if not file.is_in(folder)]
        require_free(folder / file.name for file in lacking)
        return lacking


def _download(url: str, sha256: str) -> bytes:
    import pooch  # An extra, without which the sets can still be listed.

    pooch.get_logger().setLevel("WARNING")
    try:
        with TemporaryDirectory() as scratch:
            saved = pooch.retrieve(url, sha256, "file", scratch, downloader=pooch.HTTPDownloader())
            return Path(saved).read_bytes()
    except requests.RequestException as error:
        if error.response is not None:
            cause = f"the server answered {error.response.status_code}"
        elif isinstance(error, ValueError):
            cause = "that is no http or https address"
        else:
            cause = "the connection failed; check the network, or use --mirror or --from"
        raise InputError(f"cannot download {url}: {cause}") from error
    except ValueError as error:
        raise InputError(f"{url} has the wrong checksum, so nothing was kept") from error
