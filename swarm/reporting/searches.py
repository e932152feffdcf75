"""The sections that every report has: its searches, compared."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from swarm.data.table import some
from swarm.reporting import statistics
from swarm.reporting.blocks import Block, ListBlock, Section, TableBlock
from swarm.reporting.convergence import SearchComparison, convergence_figure, convergence_table
from swarm.reporting.diagnostics import constraint_blocks, front_blocks, move_blocks
from swarm.reporting.importance import importance_blocks
from swarm.search.advice import NOTHING_TO_ADVISE, advice_on
from swarm.search.summary import Run


def search_sections(runs: Sequence[Run]) -> list[Section]:
    """Return the sections on these searches. The first's algorithm is tested against the rest."""
    cases = dict.fromkeys(run.summary.case for run in runs)
    comparisons = [
        SearchComparison([run for run in runs if run.summary.case == case]) for case in cases
    ]
    finals = _final_losses(comparisons)
    measures = {comparison.measure for comparison in comparisons}
    measure = measures.pop() if len(measures) == 1 else "best value"
    blocks: list[Block] = [
        convergence_figure(comparisons),
        convergence_table(comparisons),
        TableBlock(
            "algorithms", f"The final {measure} over seeds; lower is better.", _ranking(finals)
        ),
        *statistics.comparison(finals, runs[0].summary.algorithm, measure, "algorithm_tests"),
    ]
    own = [next(iter(comparison.by_algorithm.values())) for comparison in comparisons]
    cases_of = defaultdict(list)
    for group in own:
        for sentence in advice_on(group):
            cases_of[sentence].append(group[0].summary.case)
    advice = [f"{some(names)}: " * (len(own) > 1) + text for text, names in cases_of.items()]
    details = [
        *front_blocks(comparisons),
        *constraint_blocks(runs),
        *importance_blocks(comparisons),
        *move_blocks(comparisons),
    ]
    return [
        Section("Advice", [ListBlock(advice or [NOTHING_TO_ADVISE])], place=20),
        Section("Search", blocks, place=40),
        *([Section("Inside the search", details, place=45)] if details else []),
    ]


def _final_losses(comparisons: Sequence[SearchComparison]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "case": run.summary.case,
            "method": run.summary.algorithm,
            "seed": run.summary.seed,
            "loss": comparison.final_loss(run),
            "evaluations": len(run.table) / (run.summary.settings["problems"] or 1),
            "failed": int((run.table["status"] == "failed").sum()),
            "seconds": run.table["seconds"].sum(),
        }
        for comparison in comparisons
        for run in comparison.runs
    )


def _ranking(finals: pd.DataFrame) -> pd.DataFrame:
    ranked = finals.assign(
        rank=finals.groupby(["case", "seed"])["loss"].rank(),
        loss=finals["loss"].replace(np.inf, np.nan),
    )
    columns = {
        "seeds": ("seed", "count"),
        "solved": ("loss", "count"),
        "mean": ("loss", "mean"),
        "deviation": ("loss", "std"),
        "best": ("loss", "min"),
        "mean rank": ("rank", "mean"),
        "evaluations": ("evaluations", "mean"),
        "failed": ("failed", "mean"),
        "seconds in objective": ("seconds", "mean"),
    }
    table = ranked.groupby(["case", "method"], sort=False).agg(**columns).reset_index()
    dull = {"solved": table["solved"].equals(table["seeds"]), "failed": not table["failed"].any()}
    return table.drop(columns=[name for name, is_dull in dull.items() if is_dull])
