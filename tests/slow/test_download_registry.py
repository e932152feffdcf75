from argparse import Namespace

import pytest
from file_server import served

from pipelines import download
from pipelines.download.pinned import PinnedSource
from pipelines.download.registry import SETS

pytestmark = pytest.mark.slow


def test_every_checksum_is_that_of_the_real_file(real_data, tmp_path, monkeypatch):
    monkeypatch.setenv("SWARM_DATA", str(tmp_path))
    names = [name for name, entry in SETS.items() if isinstance(entry.source, PinnedSource)]
    with served(real_data) as server:
        download.main(Namespace(names=names, shipped=None, mirror=server.url))
    wanted = {file.relative_to(real_data) for n in names for file in (real_data / n).rglob("*.*")}
    assert {file.relative_to(tmp_path) for file in tmp_path.rglob("*.*")} == wanted
    assert all((tmp_path / file).read_bytes() == (real_data / file).read_bytes() for file in wanted)
