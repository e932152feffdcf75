"""NASA's C-MAPSS training files. They have no header, and each engine fails after its last row."""

from dataclasses import replace

from swarm.data.table import Table, read_table
from swarm.errors import require

_COLUMNS = ["unit", "cycle", *(f"setting {n}" for n in range(1, 4))]
_COLUMNS += [f"sensor {n}" for n in range(1, 22)]
_MOST_CYCLES_LEFT = 125


def read_cmapss(path: str) -> Table:
    """The engine logs at `path` with their columns named, and the target `cycles left` added.

    Raises InputError if they do not have 26 columns.
    """
    table = read_table(path)
    require(table.frame.shape[1] == len(_COLUMNS), "a C-MAPSS file has 26 columns")
    frame = table.frame.set_axis(_COLUMNS, axis=1)
    left = frame.groupby([table.file, "unit"])["cycle"].transform("max") - frame["cycle"]
    frame["cycles left"] = left.clip(upper=_MOST_CYCLES_LEFT)
    return replace(table, frame=frame, notes=[])
