"""Scoring each search's subset and each baseline's on the outer folds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from swarm.arrays import Ints
from swarm.data.dataset import Rows
from swarm.data.selection import rank_features
from swarm.models.metrics import METRICS
from swarm.reporting.findings import FinalModel
from swarm.search.summary import Summary
from swarm.subsets import rankings
from swarm.subsets.search import SubsetSearch
from swarm.tasks.features.findings import SubsetMetrics, SubsetResult
from swarm.tasks.features.model import LinearModel
from swarm.tasks.features.nesting import FINAL, Nesting
from swarm.workers import Workers

BASELINES = {
    "all": "all features",
    "filter": "F-test",
    "l1": "L1",
    "rfe": "SVM-RFE",
    "start": "the start",
}
SAVED, _FRONT = "a linear model, as saved", "front"
# The labels of a row of scores, and the subset to score.
Entry = tuple[dict[str, Any], Ints]


def evaluate(
    nesting: Nesting,
    test: Rows,
    searches: Sequence[Summary],
    baselines: Sequence[str],
    workers: Workers,
) -> tuple[LinearModel, SubsetResult]:
    """Return the model of the subset that was chosen on all the rows, and the findings."""
    whole, settings, first = nesting.whole, nesting.settings, searches[0]
    jobs = [(place, searches, baselines) for place in range(len(nesting.names()))]
    folds = workers.map(partial(_scores_on_fold, nesting), jobs)
    table = pd.DataFrame(row for rows in folds for row in rows)
    final = next(search for search in searches if search.case == FINAL)
    subset = nesting.search(FINAL, whole).chosen(final.best_params, final.front)
    model = LinearModel.fit(whole.columns(subset.tolist()))
    own = table[table["method"] == first.algorithm]
    of_first_seed = own[own["seed"] == first.seed]
    scores = {name: of_first_seed[name].mean() for name in METRICS if name in table}
    metrics = SubsetMetrics(
        best_params={"features": model.encoder.names},
        test=scores,
        features=len(subset),
        features_in_outer_folds=own["features"].mean(),
        test_file=nesting.scores(whole, subset, test) if len(test) else None,
    )
    metric = settings.reported_metric(whole.target)
    chosen = _how_often(whole.encoder.names, own["subset"].tolist(), subset)
    table, is_front = table.drop(columns="subset"), table["method"] == _FRONT
    return model, SubsetResult(
        metrics=metrics,
        metric=metric,
        exports=["chosen"],
        final=FinalModel(method=first.algorithm, seed=first.seed),
        scores=table[~is_front],
        front=table[is_front],
        chosen=chosen,
    )


def _how_often(names: Sequence[str], subsets: Sequence[Ints], final: Ints) -> pd.DataFrame:
    """Each feature that was ever chosen, with its share of the `subsets`."""
    counts = np.bincount(np.concatenate(subsets), minlength=len(names))
    chosen = pd.DataFrame({"feature": names, "share": counts / len(subsets)})
    chosen["final"] = chosen.index.isin(final)
    return chosen[(counts > 0) | chosen["final"]].sort_values(["share", "final"], ascending=False)


def _scores_on_fold(
    nesting: Nesting, place: int, searches: Sequence[Summary], baselines: Sequence[str]
) -> list[dict[str, Any]]:
    """A row for each method. The first search's size is the baselines'."""
    name, training, held = nesting.fold(place)
    search, settings = nesting.search(name, training), nesting.settings
    here = [s for s in searches if s.case == name]
    entries: list[Entry] = [
        (
            {"method": s.algorithm, "seed": s.seed, "search": s.identity},
            search.chosen(s.best_params, s.front),
        )
        for s in here
    ]
    own = entries[0][1]
    entries += _baselines(search, baselines, len(own), settings.compare_at)
    entries += [({"method": _FRONT}, search.subset(point)) for point in here[0].front]
    rows = [
        labels
        | {"case": name, "features": len(subset), "subset": subset}
        | nesting.scores(training, subset, held)
        for labels, subset in entries
    ]
    if settings.estimator:
        linear = replace(nesting, settings=replace(settings, estimator=None))
        scores = linear.scores(training, own, held)
        rows.append(rows[0] | {"method": SAVED, "search": None} | scores)
    return rows


def _baselines(
    search: SubsetSearch, names: Sequence[str], size: int, further_sizes: Sequence[int]
) -> Iterator[Entry]:
    design = search.design
    orders: dict[str, Callable[[], Ints]] = {
        "start": lambda: search.ranking,
        "filter": lambda: rankings.by_filter(design),
        "rfe": lambda: np.array(rank_features(design.training)),
    }
    for name in names:
        if name == "all":
            yield {"method": BASELINES[name]}, np.arange(design.features)
            continue
        order = orders[name]() if name in orders else None  # The lasso's depends on the count.
        for count, label in [(size, ""), *((n, f" at {n}") for n in further_sizes)]:
            ranked = rankings.by_lasso(design, count) if order is None else order
            yield {"method": BASELINES[name] + label}, np.sort(ranked[:count])
