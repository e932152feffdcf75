"""What is known of the families before any search: the candidates to begin with, and their cost.

`python -m benchmarks.portfolio` learns the candidates, and writes them to portfolio.yaml.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import yaml

from swarm.arrays import Array, Floats
from swarm.models.pool import FAMILY, Candidate, Family
from swarm.models.priors import good_starts
from swarm.space import Space

PORTFOLIO_FILE = Path(__file__).with_name("portfolio.yaml")
# Mean CPU seconds of a cross-validation on the design tables, at the settings in `modelled_cost`.
_USUAL_SECONDS = {"linear": 0.2, "kernel": 0.7, "forest": 0.9, "network": 1.3}
_BOOSTER_SECONDS = 0.9


def portfolio_for(families: Mapping[str, Family]) -> list[Candidate]:
    """Return the portfolio, most useful first, as the nearest points of these families' spaces.

    A family that the portfolio lacks begins with the middle of its space.
    """
    learnt = [Candidate(**entry) for entry in yaml.safe_load(PORTFOLIO_FILE.read_bytes())]
    spaces = {name: Space(family.searched) for name, family in families.items()}
    for name, space in spaces.items():
        if all(candidate.family != name for candidate in learnt):
            learnt.append(Candidate(name, next(iter(good_starts(space)), {})))
    portfolio: list[Candidate] = []
    for name, params in learnt:
        if name in spaces:
            wishes = {key: value for key, value in params.items() if key in spaces[name].parameters}
            if (candidate := Candidate(name, spaces[name].nearest(wishes))) not in portfolio:
                portfolio.append(candidate)
    return portfolio


def modelled_cost(points: Mapping[str, Array], classes: int) -> Floats:
    """Return what is roughly proportional to the time of each point of a pool's space."""
    costs = np.ones(len(points[FAMILY]))
    for family in np.unique(points[FAMILY]):

        def setting(name: str, usual: float, family: str = family) -> Floats:
            """Its ratio to the usual value."""
            values = points.get(f"{family}.{name}", np.array(usual))
            return np.asarray(values if values.dtype.kind in "iuf" else usual, dtype=float) / usual

        if family in _USUAL_SECONDS:
            own = (
                _USUAL_SECONDS[family]
                * (setting("layers", 2) * setting("max_features", 0.5)) ** 0.5
            )
        else:  # A booster, which grows a tree for each of three or more classes.
            work = setting("num_leaves", 24) * setting("colsample_bytree", 0.5)
            trees = (classes if classes > 2 else 1) / np.maximum(
                setting("learning_rate", 0.06), 0.1
            )
            own = _BOOSTER_SECONDS * work**0.5 * trees
        costs = np.where(points[FAMILY] == family, own, costs)
    return costs
