"""The parts of a verdict that come from the searches, and the verdict on a bare search."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from swarm.reporting import statistics
from swarm.reporting.blocks import ValueRange, counted, shown, told_apart
from swarm.reporting.comparison import SearchComparison, StudySearches
from swarm.reporting.solutions import joint_front, own_runs, reported_run
from swarm.reporting.verdict import BestBaseline, ReportedScore, SearchGain, Verdict, standing
from swarm.search.advice import looks_noisy
from swarm.search.noise import ESTIMATE
from swarm.search.summary import Run

_COMPLEMENT = re.compile(r"(\w+ )?1 - (\w+ )?\w+")  # A loss such as "validation 1 - auc".
_SHORTFALL = "That is the share by which its front covers less than all the fronts found together."
_SUCCESS = "A seed succeeds if it finds a feasible point."


def search_gain(searches: StudySearches, case: str, problem: str = "problem") -> SearchGain | None:
    """Return what the study's own search of `case` added, unless the store has lost it.

    `problem` is what each problem of a batch is called, such as "curve".
    """
    run = searches.own(case)
    return _gain(searches.cases[case], run, problem) if run else None


def _gain(comparison: SearchComparison, run: Run, noun: str = "problem") -> SearchGain | None:
    """A search starts from the points that it was given, or else from its first generation."""
    table, about = run.table, run.summary
    if not math.isfinite(end := comparison.final_loss(run)):
        return None
    problem = table["problem"] if comparison.is_batch else pd.Series(0, table.index)
    is_given = table["move"] == "start"
    is_first = table["generation"] == table["generation"].min()
    rows = table[is_given.where(is_given.groupby(problem).transform("any"), is_first)]
    usable = rows[(rows["status"] == "ok") & (rows["violation"] == 0)]
    losses = usable[about.value_names] * about.signs
    origin = "its first generation"
    if is_given.any() and not comparison.is_batch:
        origin = f"its {len(rows)} start points" if len(rows) > 1 else "its start point"
    if comparison.joint_front:
        start = comparison.joint_front.shortfall(losses.to_numpy())
    elif comparison.is_noisy:
        start, origin = losses["value"].median(), f"the median draw of {origin}"
    else:
        bests = losses["value"].groupby(problem).min()
        if comparison.is_batch and len(bests) < problem.nunique():
            return None  # The two means would be over different problems.
        start, origin = bests.mean(), f"the best of {origin}" if len(rows) > 1 else origin
    effort = counted(len(table), "evaluation")
    if problem.nunique() > 1:
        effort += f" over {counted(problem.nunique(), noun)}"
    elif not comparison.is_batch and about.stopped_by not in ("budget", ""):
        effort += f" of {about.budget:,} (stopped by {about.stopped_by})"
    gain = SearchGain(
        method=about.algorithm,
        effort=effort,
        measure=comparison.measure,
        start_name=origin,
        start=float(start * comparison.sign),
        end=end * comparison.sign,
        higher_is_better=comparison.higher_is_better,
        remark=_SHORTFALL * comparison.has_front,
    )
    if not _COMPLEMENT.fullmatch(gain.measure):
        return gain
    score = gain.measure.replace("1 - ", "")
    return replace(
        gain, measure=score, start=1 - gain.start, end=1 - gain.end, higher_is_better=True
    )


def search_doubts(searches: StudySearches) -> Iterator[str]:
    """Yield what is amiss with any study's searches: lost ones, and failed evaluations."""
    if missing := searches.missing:
        yield (
            f"The tracking store no longer has {missing} of the study's searches, so the sections"
            " on searches leave them out."
        )
    own = [run.table["status"] for run in searches.runs if run.summary.algorithm == searches.method]
    if failed := sum((status == "failed").sum() for status in own):
        yield f"{failed:,} of the {sum(map(len, own)):,} evaluations by {searches.method} failed."


def search_verdict(searches: StudySearches) -> Verdict:
    """Return the verdict on a study whose result is what its searches of the first case found."""
    if not (own := own_runs(searches)):
        return Verdict(score="no search by the study's own algorithm is on record")
    run, comparison = reported_run(own), searches.cases[own[0].summary.case]
    run = min(own, key=comparison.final_loss) if comparison.has_front else run
    about, solved = run.summary, [other for other in own if other.summary.feasible]
    subject = f"Found by {about.algorithm} with seed {about.seed}"
    if len(own) > 1:
        which = "the first" if comparison.is_noisy else "the best"
        subject += f", {which} of its {counted(len(own), 'search', 'searches')}"
    score: ReportedScore | str
    if not math.isfinite(comparison.final_loss(run)):
        score, subject = about.outcome, ""
    elif comparison.has_front:
        front = joint_front(solved)
        score = f"a front of {counted(len(front), 'point')}"
        reach = (ValueRange(front[n].min(), front[n].max()) for n in about.value_names)
        spans = "; ".join(f"{n} from {r}" for n, r in zip(about.value_names, reach, strict=True))
        source = counted(len(solved), "search", "searches")
        subject = f"The points that no other beats, from {source}. They span {spans}."
    else:
        score = _score(comparison, run, solved)
        subject += ", and measured by draws made after it was chosen" * comparison.is_noisy + "."
    if len(searches.cases) > 1:
        subject += f" This is {about.case}, the first of {len(searches.cases)} cases."
    return Verdict(
        score=score,
        subject=subject.strip(),
        baseline=_best_baseline(searches, comparison, run, own),
        gain=_gain(comparison, run),
        doubts=list(_doubts(comparison, run, own)),
        picture="fronts",
        settings={about.case: [about.best_params]} if about.best_params else {},
    )


def _score(comparison: SearchComparison, run: Run, solved: Sequence[Run]) -> ReportedScore:
    value, interval, name = comparison.final_loss(run) * comparison.sign, None, "95% interval"
    measure = f"{run.summary.algorithm}'s best {comparison.measure}"
    if comparison.is_noisy:
        interval = statistics.mean_interval(run.table.loc[run.table["move"] == ESTIMATE, "value"])
    elif len(solved) > 1:
        values = [comparison.final_loss(other) * comparison.sign for other in solved]
        interval, name = ValueRange(min(values), max(values)), f"its {len(solved)} searches span"
    return ReportedScore(measure, value, comparison.higher_is_better, interval, name)


def _best_baseline(
    searches: StudySearches, comparison: SearchComparison, run: Run, own: Sequence[Run]
) -> BestBaseline | None:
    """Methods are ranked by how often they found a feasible point, and then by their mean."""
    method, finals = run.summary.algorithm, comparison.finals
    by_method = finals.groupby("method", sort=False)["value"]
    records = pd.DataFrame(
        {"solved": by_method.count() / by_method.size(), "mean": by_method.mean()}
    )
    rivals = records.drop(list({other.summary.algorithm for other in own}))
    if rivals.empty or not records["solved"].any():
        return None
    ascending = [False, not comparison.higher_is_better]
    name = str(rivals.sort_values(["solved", "mean"], ascending=ascending, kind="stable").index[0])
    solved, means = records.loc[[method, name]].to_numpy().T.tolist()
    tests = statistics.paired_tests(pd.concat(c.finals for c in searches.cases.values()), method)
    evidence = statistics.evidence(tests[tests["case"] == run.summary.case], name)
    has_seeds = by_method.size()[[method, name]].max() > 1
    by_share = solved[0] != solved[1] or not solved[0]
    measure = "average " * bool(has_seeds) + comparison.measure
    return BestBaseline(
        name=name,
        count=len(rivals),
        own_name=method,
        measure="success rate" if by_share else measure,
        own=(solved if by_share else means)[0],
        value=(solved if by_share else means)[1],
        higher_is_better=by_share or comparison.higher_is_better,
        tolerance=comparison.tolerance,
        evidence=" ".join(filter(None, [_SUCCESS * by_share, evidence])),
    )


def _doubts(comparison: SearchComparison, run: Run, own: Sequence[Run]) -> Iterator[str]:
    if 0 < (unsolved := sum(not other.summary.feasible for other in own)) < len(own):
        yield f"{unsolved} of the study's own {len(own)} searches found no feasible point."
    if run.summary.feasible and looks_noisy(run):
        yield (
            "Nearby points differ as much as distant ones. If the objective is noisy, the best"
            " value is the luckiest draw."
        )
    if comparison.has_front or comparison.is_noisy:
        return
    best = min(comparison.runs, key=comparison.final_loss)
    ours, theirs = comparison.final_loss(run), comparison.final_loss(best)
    if standing(ours, theirs, False, comparison.tolerance) == "behind":
        values = np.array([theirs, ours]) * comparison.sign
        value = told_apart(*values)[0] if math.isfinite(ours) else shown(values[0])
        yield (
            f"A baseline did better: {best.summary.algorithm} reached {value} with seed"
            f" {best.summary.seed}."
        )
