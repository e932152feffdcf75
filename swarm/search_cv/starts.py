"""The candidates that a `SwarmSearchCV` tries first."""

import itertools
from collections.abc import Mapping

from scipy.stats import qmc

from swarm.arrays import Params
from swarm.models.learner import ROUNDS
from swarm.models.priors import bare
from swarm.parameters import Choice, Parameter
from swarm.search_cv.spaces import BRANCH
from swarm.space import Space

_STARTS_AN_AXIS = 3  # In a branch: enough for its best try to say something of it.
_NAMES = (
    *("learning_rate", "max_depth", "num_leaves", "min_child_weight", "min_child_samples"),
    *("subsample", "colsample_bytree", "reg_lambda"),
)
# Between them they suit the design tables of benchmarks/tuning_tasks.py: slow and shallow for noisy
# targets, quick and deep for smooth ones.
_BOOSTER_STARTS = (
    (0.04, 5, 24, 2, 20, 0.7, 0.7, 1),
    (0.03, 2, 4, 3, 20, 0.6, 0.5, 1),
    (0.15, 8, 96, 1, 10, 0.9, 0.9, 10),
    (0.03, 9, 128, 1, 10, 0.8, 0.5, 1),
    (0.1, 3, 8, 1, 10, 0.7, 0.9, 5),
    (0.025, 4, 12, 10, 40, 0.6, 0.4, 5),
    (0.03, 8, 64, 5, 20, 0.65, 0.85, 3),
    (0.25, 5, 32, 5, 20, 1.0, 0.7, 3),
)
_TREES_OF_STARTS = 400  # With fewer allowed, their learning rates rise in proportion.


def booster_starts(space: Space, most_trees: int, seed: int) -> list[Params]:
    """Return the points nearest to settings that suit most tables; other parameters vary."""
    starts: list[Params] = []
    scattered = _scattered(space, len(_BOOSTER_STARTS), seed)
    for values, others in zip(_BOOSTER_STARTS, scattered, strict=True):
        good: Params = dict(zip(_NAMES, values, strict=True))
        good |= {ROUNDS: min(most_trees, _TREES_OF_STARTS), "gamma": 0, "reg_alpha": 0}
        good["learning_rate"] *= _TREES_OF_STARTS / good[ROUNDS]
        wishes = {name: good[bare(name)] for name in space.parameters if bare(name) in good}
        if repr(point := space.nearest(others | wishes)) not in map(repr, starts):
            starts.append(point)
    return starts


def branch_starts(parameters: Mapping[str, Parameter], budget: int, seed: int) -> list[Params]:
    """Return points that share up to half the budget evenly among a list of spaces.

    A search would otherwise follow whichever branch did best at its first try.
    """
    options = getattr(parameters.get(BRANCH), "options", ())
    designs = []
    for option in options:
        own = {name: p for name, p in parameters.items() if name.startswith(f"{option}:")}
        space = Space({BRANCH: Choice([option]), **own})
        count = min(budget // (2 * len(options)), _STARTS_AN_AXIS * space.dimensions)
        designs.append(_scattered(space, max(count, 1), seed))
    return [point for turn in itertools.zip_longest(*designs) for point in turn if point][:budget]


def _scattered(space: Space, count: int, seed: int) -> list[Params]:
    return space.rows(space.snap(qmc.LatinHypercube(space.dimensions, rng=seed).random(count)))
