"""Where a study's rows come from: the user's files, a bundled set, or the frost simulator."""

from dataclasses import replace
from pathlib import Path

from swarm.data.files import digest_of_files
from swarm.data.frost import simulate_frost
from swarm.data.settings import DataSettings, listed
from swarm.data.table import Table, read_table
from swarm.errors import require
from swarm.fingerprint import fingerprint

_CMAPSS_COLUMNS = ["unit", "cycle", *(f"setting {n}" for n in range(1, 4))]
_CMAPSS_COLUMNS += [f"sensor {n}" for n in range(1, 22)]
_MOST_CYCLES_LEFT = 125


def source_key(settings: DataSettings) -> str:
    paths = filter(None, [settings.location, settings.test_path])
    return fingerprint([digest_of_files(Path(path).expanduser()) for path in paths])


def table_at(
    path: str | None, settings: DataSettings, apart_from: dict[str, str] | None = None
) -> Table:
    if path is None:
        assert settings.simulate
        logs = simulate_frost(settings.simulate.rows, settings.simulate.seed)
        return Table.of({name: log.astype(float) for name, log in logs.items()})
    if settings.layout == "cmapss":
        return _with_cycles_left(read_table(path))
    return read_table(
        path,
        expected=listed(settings.target),
        encoding=settings.encoding,
        decimal=settings.decimal,
        apart_from=apart_from,
        as_written=listed(settings.group) + listed(settings.target) * (settings.kind != "numbers"),
    )


def _with_cycles_left(table: Table) -> Table:
    """NASA's training files have no header, and each engine fails after its last row."""
    require(table.frame.shape[1] == len(_CMAPSS_COLUMNS), "a C-MAPSS file has 26 columns")
    frame = table.frame.set_axis(_CMAPSS_COLUMNS, axis=1)
    left = frame.groupby([table.file, "unit"])["cycle"].transform("max") - frame["cycle"]
    frame["cycles left"] = left.clip(upper=_MOST_CYCLES_LEFT)
    return replace(table, frame=frame, notes=[])
