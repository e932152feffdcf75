"""Recognisable values to plant in data, and a search of an MLflow store's files for them."""

import re
import sqlite3
from contextlib import closing

import pandas as pd

SECRET = "zq_secret"
LEVEL = 777_500  # Planted readings lie within 500 of this, as no score, count or setting does.
_PLANTED = re.compile(rf"{SECRET}|(?<![\w.])777\d\d\d(\.\d+)?(?!\w)|7\.77\d*e\+?0?5\b", re.I)


def texts_in(folder):
    """Everything in the files under `folder`, as text: databases and Parquet tables are decoded."""
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        yield path.name, str(path.relative_to(folder))
        if path.suffix == ".db":
            with closing(sqlite3.connect(path)) as connection:
                yield path.name, "\n".join(connection.iterdump())
        elif path.suffix == ".parquet":
            table = pd.read_parquet(path)
            yield path.name, repr([table.attrs, table.to_dict("list")])
        elif not path.name.endswith(("-wal", "-shm")):
            yield path.name, path.read_bytes().decode(errors="replace")


def leaks_in(folder):
    """By file name, the first planted value that it holds."""
    return {name: found[0] for name, text in texts_in(folder) if (found := _PLANTED.search(text))}
