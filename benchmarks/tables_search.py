"""Does the swarm find more for a blend than random search does? Needs SWARM_DATA.

Both start from the portfolio, and try eight more candidates, on the held-out tables or on those
that are named as arguments. Each loss is a ratio to that of the portfolio's own blend.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon
from threadpoolctl import threadpool_limits

from swarm.models.blend_search import BlendSearch
from swarm.models.blend_settings import BlendSettings
from swarm.optimize import execute
from swarm.workers import Workers

from .portfolio_pool import dataset_of
from .tables_data import BenchmarkTable, design_tables, held_out_tables

BUDGET = 16


def compare(table: BenchmarkTable, seed: int) -> list[dict]:
    dataset, rows = dataset_of(table), []
    with tempfile.TemporaryDirectory() as store:
        search = BlendSearch(dataset.training, BlendSettings(), Path(store))
        portfolio = search.fit_portfolio(Workers())
        objective, plan = search.objective(portfolio), search.plan(portfolio)

        def losses(candidates: list) -> np.ndarray:
            blend = search.blend(candidates)
            predicted = blend.fit(dataset.training).predict_encoded(dataset.test.features)
            validation = search.loss(search.loss.terms(blend.out_of_fold))
            return np.array([validation, table.loss(dataset.test.labels, predicted)])

        start = losses(portfolio)
        for algorithm in "auto", "random":
            started = time.process_time()
            own = replace(plan, algorithm=algorithm, budget=BUDGET, seed=seed)
            (result,) = execute(objective, own)
            seconds = time.process_time() - started
            validation, test = losses(search.candidates(portfolio, result.history)) / start
            best = result.best_value / objective.loss(objective.blend)
            about = {"table": table.name, "algorithm": algorithm, "cpu_seconds": seconds}
            rows.append(about | {"best value": best, "validation": validation, "test": test})
            print(rows[-1], file=sys.stderr)
    return rows


if __name__ == "__main__":
    named = [table for table in design_tables() + held_out_tables() if table.name in sys.argv[1:]]
    tables = named or held_out_tables()
    with threadpool_limits(1):
        # With one seed, random search would try the same candidates on every table.
        results = pd.DataFrame([row for n, table in enumerate(tables) for row in compare(table, n)])
    logs = np.log(results.set_index(["algorithm", "table"]))
    print(np.exp(logs.groupby("algorithm").mean()))
    leads = logs.loc["random"] - logs.loc["auto"]
    tests = {"swarm wins": (leads > 0).sum(), "Wilcoxon's p": wilcoxon(leads).pvalue}
    print(pd.DataFrame(tests))
