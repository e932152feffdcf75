"""The index of `swarm report`: a row for each study, and the algorithms ranked across them."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import quote

import pandas as pd

from swarm.reporting.blocks import Section, TableBlock
from swarm.reporting.drawing import house_style
from swarm.reporting.ranks import mean_losses, rank_blocks
from swarm.reporting.verdict import Verdict

from .study import StudyReport
from .writing import write_report

INDEX_FOLDER = "index"  # For its tables and figures, beside the page.


class IndexEntry(NamedTuple):
    """What the index keeps of a study: its page, its verdict, and each algorithm's mean rank."""

    page: Path
    verdict: Verdict
    ranks: pd.Series

    @classmethod
    def of(cls, report: StudyReport, page: Path) -> Self:
        """A study counts as one problem, since its cases share their data."""
        losses = pd.DataFrame(map(mean_losses, report.searches.cases.values()))
        contested = losses[losses.count(axis=1) > 1].dropna(axis=1)
        return cls(page, report.verdict, contested.rank(axis=1).mean())


def write_index(entries: Mapping[str, IndexEntry], page: Path) -> None:
    """Write the index of these studies, by their titles, as `page` and files beside it."""
    table = pd.DataFrame({"study": title} | own.verdict.brief() for title, own in entries.items())
    ranks = pd.DataFrame({title: own.ranks for title, own in entries.items()}).T.dropna(how="all")
    links = {t: quote(own.page.relative_to(page.parent).as_posix()) for t, own in entries.items()}
    sections = [
        Section("Studies", [TableBlock("studies", "Each study's verdict, in brief.", table)]),
        Section("The algorithms' searches across the studies", rank_blocks(ranks, "studies")),
    ]
    with house_style():
        write_report("swarmtune report", sections, page.parent / INDEX_FOLDER, page, links=links)
