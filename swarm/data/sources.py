"""Where a study's rows come from: the user's files, a bundled set, or the frost simulator."""

from pathlib import Path

from swarm.data.cmapss import read_cmapss
from swarm.data.files import digest_of_files
from swarm.data.frost import simulate_frost
from swarm.data.settings import DataSettings, listed
from swarm.data.table import Table, read_table
from swarm.data.target import with_target_read
from swarm.fingerprint import fingerprint

# Readers of files that do not say what their columns are.
_LAYOUTS = {"cmapss": read_cmapss}


def source_key(settings: DataSettings) -> str:
    """A digest of the content of the study's files."""
    paths = filter(None, [settings.location, settings.test_path])
    return fingerprint([digest_of_files(Path(path).expanduser()) for path in paths])


def table_at(
    path: str | None, settings: DataSettings, apart_from: dict[str, str] | None = None
) -> Table:
    """The table of `read_source`, with its target read by `with_target_read`."""
    return with_target_read(read_source(path, settings, apart_from), settings)


def read_source(
    path: str | None, settings: DataSettings, apart_from: dict[str, str] | None = None
) -> Table:
    """The table at `path`, or the simulated one for None, but for the files `apart_from`.

    Raises InputError if it cannot be read, or lacks the target.
    """
    if path is None:
        assert settings.simulate
        logs = simulate_frost(settings.simulate.rows, settings.simulate.seed)
        return Table.of({name: log.astype(float) for name, log in logs.items()})
    if settings.layout:
        return _LAYOUTS[settings.layout](path)
    return read_table(
        path,
        expected=listed(settings.target),
        encoding=settings.encoding,
        decimal=settings.decimal,
        apart_from=apart_from,
        as_written=[*listed(settings.group), *listed(settings.categorical)]
        + listed(settings.target) * (settings.kind != "numbers"),
    )
