"""The largest table that is read. Each limit is checked before the work that it bounds."""

from collections.abc import Mapping

from swarm.errors import require

MAX_FILE_BYTES = 2**31  # What one Arrow array of text can hold.
MAX_BYTES = 2**33
MAX_ROWS = 50_000_000
MAX_COLUMNS = 250_000
MAX_CELLS = 500_000_000  # 4 GB as floats.


def check_bytes(sizes: Mapping[str, int]) -> None:
    """Raise InputError if a file, or all together, are too large. `sizes` are by file name."""
    for name, size in sizes.items():
        require(size <= MAX_FILE_BYTES, f"{name} is over the limit of 2 GiB a file: split it")
    require(sum(sizes.values()) <= MAX_BYTES, "the files are over the limit of 8 GiB in all")


def check_shape(rows: int, columns: int) -> None:
    """Raise InputError if a table has too many rows, columns or cells."""
    for count, most, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        require(count <= most, f"the table has {count:,} {what} or more; the limit is {most:,}")
