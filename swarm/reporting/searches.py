"""The sections that every report has: its searches, compared."""

import inspect
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from swarm.algorithms import algorithm_named
from swarm.arrays import Params
from swarm.data.table import some
from swarm.plugins import built_in_names
from swarm.reporting import statistics
from swarm.reporting.blocks import Blocks, ListBlock, Section, TableBlock
from swarm.reporting.comparison import SearchComparison, StudySearches
from swarm.reporting.convergence import convergence_figure, convergence_table
from swarm.reporting.diagnostics import constraint_blocks, front_blocks, move_blocks
from swarm.reporting.importance import importance_blocks
from swarm.reporting.landscape import Landscape
from swarm.reporting.ranks import mean_losses, rank_blocks
from swarm.search.advice import NOTHING_TO_ADVISE, advice_on
from swarm.search.summary import Run


def search_sections(
    searches: StudySearches, settings: Mapping[str, Sequence[Params]]
) -> list[Section]:
    """Return the sections on these searches. `settings` are those of the study's `Verdict`."""
    if not searches.runs:
        return []
    return [
        Section("Advice", _advice(searches, settings), place=20),
        Section("Search", _compared(searches), place=40),
        Section("Inside the search", _details(searches, settings), place=45),
    ]


def _advice(searches: StudySearches, settings: Mapping[str, Sequence[Params]]) -> Blocks:
    """Where the result rests on some of the cases, the advice is on those alone."""
    cases_of = defaultdict(list)
    for case, comparison in searches.cases.items():
        is_relevant = case in settings or not settings
        if is_relevant and (own := comparison.by_algorithm.get(searches.method)):
            for sentence in advice_on(own, settings.get(case, ())):
                cases_of[sentence].append(case)
    is_one = len(searches.cases) == 1
    advice = [text if is_one else f"{some(cases)}: {text}" for text, cases in cases_of.items()]
    yield ListBlock(advice or [NOTHING_TO_ADVISE])


def _compared(searches: StudySearches) -> Blocks:
    comparisons = list(searches.cases.values())
    finals = pd.concat((comparison.finals for comparison in comparisons), ignore_index=True)
    measures = {comparison.measure for comparison in comparisons}
    measure = measures.pop() if len(measures) == 1 else "value of each case"
    yield ListBlock(list(explanations(searches.runs)))
    if any(comparison.has_front for comparison in comparisons):
        yield (
            "A search's hypervolume shortfall is the share by which its front covers less than all"
            " the fronts on this page do together."
        )
    yield convergence_figure(comparisons)
    yield convergence_table(comparisons)
    yield _ranking(finals, comparisons, measure)
    yield from statistics.comparison(finals, searches.method, measure, "algorithm_tests")
    losses = {case: mean_losses(comparison) for case, comparison in searches.cases.items()}
    if finals["method"].nunique() > 2:  # Of two, the table of tests has said all.
        yield from rank_blocks(pd.DataFrame(losses).T, "cases")


def explanations(runs: Sequence[Run]) -> Iterator[str]:
    """Say what each built-in algorithm is, by the opening of its docstring."""
    # A summary knows an algorithm by its class's name in lower case.
    names = {name.replace("_", ""): name for name in built_in_names("algorithm")}
    labels: dict[str, dict[str, None]] = defaultdict(dict)
    for run in runs:
        labels[run.summary.settings["algorithm"]["type"]][run.summary.algorithm] = None
    for kind, own in labels.items():
        if kind in names:
            opening = inspect.getdoc(algorithm_named(names[kind])) or kind
            yield f"{'; '.join(own)} — {opening.splitlines()[0]}"


def _ranking(
    finals: pd.DataFrame, comparisons: Sequence[SearchComparison], measure: str
) -> TableBlock:
    ranked = finals.assign(rank=finals.groupby(["case", "seed"])["loss"].rank())
    by_method = ranked.groupby(["case", "method"], sort=False)
    columns = {
        "seeds": ("seed", "count"),
        "solved": ("value", "count"),
        "mean": ("value", "mean"),
        "deviation": ("value", "std"),
        "best": ("value", "min"),
        "mean rank": ("rank", "mean"),
        "evaluations": ("evaluations", "mean"),
        "failed": ("failed", "mean"),
        "seconds in objective": ("seconds", "mean"),
    }
    table = by_method.agg(**columns).reset_index()
    is_maximised = table["case"].map(
        {own.summary.case: own.higher_is_better for own in comparisons}
    )
    table["best"] = table["best"].mask(is_maximised, by_method["value"].max().to_numpy())
    all_solved = table["solved"].equals(table["seeds"])
    dull = {"solved": all_solved, "failed": not table["failed"].any()}
    table = table.drop(columns=[name for name, is_dull in dull.items() if is_dull])
    caption, directions = f"The final {measure} over seeds.", {"mean rank": False}
    if is_maximised.nunique() == 1:
        higher = bool(is_maximised[0])
        caption += f" {'Higher' if higher else 'Lower'} is better."
        directions |= {"best": higher} | ({"mean": higher} if all_solved else {})
    if not all_solved:
        caption += " The mean is over the seeds that found a feasible point; the rest rank last."
    return TableBlock("algorithms", caption, table, higher_is_better=directions)


def _details(searches: StudySearches, settings: Mapping[str, Sequence[Params]]) -> Blocks:
    comparisons = list(searches.cases.values())
    yield from front_blocks(comparisons)
    yield from constraint_blocks(searches.runs)
    yield from importance_blocks(comparisons)
    own = searches.own(next(iter(settings), ""))
    if own and not own.summary.settings["problems"] and (landscape := Landscape([own])).parameters:
        yield landscape.parallel_coordinates()
    yield from move_blocks(comparisons)
