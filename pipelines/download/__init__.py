"""`swarm download`: put public data sets where conf/data looks for them."""

import logging
import os
from argparse import Namespace
from pathlib import Path

from swarm.errors import require, unknown
from swarm.extras import require_extra

from .registry import SETS
from .storing import store

log = logging.getLogger(__name__)


def main(arguments: Namespace) -> None:
    """Fetch or convert the named data sets, or list them all if none is named."""
    root = Path(os.environ.get("SWARM_DATA", "data"))
    shipped = [Path(path) for path in arguments.shipped or []]
    for name in arguments.names:
        if name not in SETS:
            raise unknown("data set", name, SETS)
    for path in shipped:
        require(path.exists(), f"{path} does not exist")
    if not arguments.names:
        require(not shipped, "name the set first: swarm download NAME --from PATH")
        _list(root)
        return
    require_extra("download", needed_by="swarm download")
    for name in arguments.names:
        source, folder = SETS[name].source, root / name
        if shipped:
            store(source.take(folder, shipped), folder)
        elif not source.is_in(folder):
            store(source.fetch(folder, arguments.mirror), folder)
        log.info("%s is in %s. Credit: %s", name, folder, SETS[name].terms)


def _list(root: Path) -> None:
    for name, entry in SETS.items():
        state = f"in {root / name}" if entry.source.is_in(root / name) else entry.source.absent
        print(f"{name} ({state})\n    {entry.contents}\n    {entry.terms}")
