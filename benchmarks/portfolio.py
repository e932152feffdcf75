"""Learn task=table's portfolio on the design tables, and write swarm/models/portfolio.yaml.

Needs SWARM_DATA. Each candidate of the pool is fitted once on each table, which takes about twenty
minutes, and is cached. Then the candidate that lowers the blend's test loss most for its cost is
added, until the portfolio is full.
"""

import numpy as np
import yaml
from threadpoolctl import threadpool_limits

from swarm.models.blend_search import REFIT_SHARE
from swarm.models.blend_settings import USUAL_FAMILIES
from swarm.models.blending import BlendLoss, best_stretch, blend_weights
from swarm.models.metrics import metric_for
from swarm.models.portfolio import PORTFOLIO_FILE

from .portfolio_pool import POOL, dataset_of, predictions_of
from .tables_data import BenchmarkTable, design_tables

SIZE = 8
PRICE_OF_A_SECOND = 0.0007  # The share of the loss that a mean CPU second must save.
# On a table that is nearly solved, a few rows move the loss by a large ratio. No table may
# count for more than this log ratio to the blend of the whole pool.
MOST_GAIN = 0.03
# First a plain booster, which suits any table if a time limit leaves room for nothing else; and a
# linear model, which costs next to nothing and alone can follow a trend out of the training range.
ALWAYS = [0, next(place for place, candidate in enumerate(POOL) if candidate.family == "linear")]


class CachedTable:
    """The pool's predictions on one table, from which any portfolio's blend can be scored."""

    def __init__(self, table: BenchmarkTable) -> None:
        dataset = dataset_of(table)
        cached = [predictions_of(candidate, table, dataset) for candidate in POOL]
        training = dataset.training
        self.table, self.truth = table, dataset.test.labels
        self.loss = BlendLoss(metric_for("auto", training.target).smooth, training.rows.labels)
        self.terms = np.array([self.loss.terms(own["out_of_fold"]) for own in cached])
        self.test = np.array(
            [REFIT_SHARE * own["refit"] + (1 - REFIT_SHARE) * own["folds"] for own in cached]
        )
        self.seconds = np.array([own["seconds"] for own in cached])
        self.of_whole_pool = self.log_loss(list(range(len(POOL))))

    def log_loss(self, chosen: list[int]) -> float:
        weights = blend_weights(self.loss, self.terms[chosen])
        factor, offset = best_stretch(self.loss, weights @ self.terms[chosen])
        predicted = factor * np.tensordot(weights, self.test[chosen], 1) + offset
        return np.log(self.table.loss(self.truth, predicted))

    def regret(self, chosen: list[int]) -> float:
        return max(self.log_loss(chosen) - self.of_whole_pool, -MOST_GAIN)


def main() -> None:
    tables = [CachedTable(table) for table in design_tables()]
    seconds = np.mean([table.seconds for table in tables], axis=0)
    chosen = list(ALWAYS)
    while len(chosen) < SIZE:
        others = [place for place in range(len(POOL)) if place not in chosen]
        # A search needs a start in each family, so the last places go to those that have none.
        lacking = set(USUAL_FAMILIES) - {POOL[place].family for place in chosen}
        if len(lacking) == SIZE - len(chosen):
            others = [place for place in others if POOL[place].family in lacking]
        regrets = np.mean(
            [[t.regret([*chosen, place]) for place in others] for t in tables], axis=0
        )
        best = (regrets + PRICE_OF_A_SECOND * seconds[others]).argmin()
        chosen.append(others[best])
        cost, ratio = seconds[chosen].sum(), np.exp(regrets[best])
        print(f"{cost:5.1f} s, {ratio:.4f} of the whole pool's loss, with {POOL[chosen[-1]]}")
    entries = [POOL[place]._asdict() for place in chosen]
    text = yaml.safe_dump(entries, sort_keys=False, default_flow_style=None)
    PORTFOLIO_FILE.write_text(f"# Written by python -m benchmarks.portfolio.\n{text}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
