"""The largest table that is read. Each limit is checked before the work that it bounds."""

from collections.abc import Mapping

from swarm.errors import require

MAX_FILE_BYTES, MAX_BYTES = 2**31, 2**33
MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 50_000_000, 250_000, 500_000_000


def check_bytes(sizes: Mapping[str, int]) -> None:
    for name, size in sizes.items():
        require(size <= MAX_FILE_BYTES, f"{name} is over the limit of 2 GiB a file: split it")
    require(sum(sizes.values()) <= MAX_BYTES, "the files are over the limit of 8 GiB in all")


def check_shape(rows: int, columns: int) -> None:
    for count, most, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        require(count <= most, f"the table has {count:,} {what} or more; the limit is {most:,}")
