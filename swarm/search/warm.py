"""Start points, given outright or taken from an earlier search."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from swarm.arrays import Params
from swarm.errors import require
from swarm.formats import read_json
from swarm.parameters import Parameter
from swarm.search.plan import SIGNS
from swarm.search.result import Result
from swarm.space import Space

_MOST_POINTS = 5


def best_of_run(folder: str | os.PathLike[str]) -> list[Params]:
    """Return the best points of a run's best search."""
    searches = read_json(Path(folder) / "searches.json", "searches")["searches"]
    solved = [search for search in searches if search["feasible"]]
    require(solved, f"{folder} found nothing to start from")
    sign = SIGNS[solved[0]["settings"].get("direction", ["minimize"])[0]]
    return list(min(solved, key=lambda search: sign * (search["best_value"] or 0))["top"])


def start_points(
    source: Sequence[Params] | Result | str | os.PathLike[str], space: Mapping[str, Parameter]
) -> Sequence[Params]:
    """Return the points given, or those of an earlier search's best that lie in `space`.

    Raises:
        InputError: `source` is one point and not a list, or none of the best lies in `space`.
    """
    if not isinstance(source, Result | str | os.PathLike):
        require(not isinstance(source, Mapping), "start takes a list of points")
        return source
    best = source.top(_MOST_POINTS) if isinstance(source, Result) else best_of_run(source)
    domain = Space(space)
    points = ({name: point[name] for name in point if name in space} for point in best)
    fitting = [point for point in points if domain.holds(point)]
    require(
        fitting,
        "none of the earlier search's best points lies in this search space; pass it as earlier=",
    )
    return fitting
