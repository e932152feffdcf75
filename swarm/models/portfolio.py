"""The portfolio: the candidates with which every search for a blend begins.

`python -m benchmarks.portfolio` learns the candidates, and writes them to portfolio.yaml.
"""

from collections.abc import Mapping
from pathlib import Path

import yaml

from swarm.models.pool import Candidate, Family
from swarm.models.priors import good_starts
from swarm.space import Space

PORTFOLIO_FILE = Path(__file__).with_name("portfolio.yaml")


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
