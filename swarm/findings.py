"""What the stages of a study leave for its report."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from swarm.formats import read_json, write_json


@dataclass(frozen=True)
class Findings:
    """`facts` are plain values. A table named `scores` has a row for each method, case and seed,
    and is pooled when several runs are reported together."""

    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def __or__(self, other: "Findings") -> "Findings":
        return Findings(self.facts | other.facts, self.tables | other.tables)

    def save(self, folder: Path) -> None:
        write_json(
            folder / "findings.json", {"facts": self.facts, "tables": [*self.tables]}, "study"
        )
        for name, table in self.tables.items():
            table.to_parquet(folder / f"{name}.parquet", index=False)

    @classmethod
    def load(cls, folder: Path) -> "Findings":
        stored = read_json(folder / "findings.json", "study")
        tables = {name: pd.read_parquet(folder / f"{name}.parquet") for name in stored["tables"]}
        return cls(stored["facts"], tables)
