"""The settings that decide a search's result. Workers, journals and tracking never do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from swarm.algorithms import Algorithm, algorithm_named
from swarm.arrays import Floats, Params
from swarm.candidates.constraints import amounts_of_each, constraint_amounts
from swarm.candidates.ranking import Penalty
from swarm.errors import InputError, one_line, require, unknown
from swarm.fingerprint import fingerprint
from swarm.parameters import Parameter
from swarm.search.earlier import Earlier, EarlierEvaluations
from swarm.search.learning_curves import CountedEpoch
from swarm.search.pruning import EpochPruner, FoldPruner, Pruner
from swarm.space import Space

MAX_BUDGET = 100_000_000
MAX_IN_FLIGHT = 100_000
MAX_TIMEOUT = 2_000_000  # In seconds. The system counts a wait in 32-bit milliseconds.
# What turns a value into a loss, of which lower is better.
SIGNS = {"minimize": 1.0, "maximize": -1.0}
# The history's own columns.
BOOKKEEPING = (
    *("search", "evaluation", "problem", "generation", "particle", "move", "candidate"),
    *("value", "violation", "status", "reason", "seconds", "parts"),
)


@dataclass(frozen=True, kw_only=True)
class Stop:
    """Rules that end a search before its budget is spent.

    Args:
        patience: End after this many generations that gain no more than `min_gain`. For a batch
            of problems it may be a function of the search's archive.
        min_gain: The improvement that a generation must exceed to count as a gain. For a batch of
            problems, it may have an entry for each.
        target: End once a feasible value is this low or, when maximising, this high.
        seconds: Start no generation after this time. Only this makes a result depend on a clock.
    """

    patience: int | Callable[[Any], Any] | None = None
    min_gain: float | tuple[float, ...] = 0.0
    target: float | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        least = 1 if self.patience is None or callable(self.patience) else self.patience
        require(least >= 1, "patience must be 1 or more")
        require(np.min(self.min_gain) >= 0, "min_gain cannot be negative")
        require(self.seconds is None or self.seconds > 0, "a time limit must be above zero")

    @property
    def watches_values(self) -> bool:
        """Whether any rule depends on the objective's values."""
        return self.patience is not None or self.target is not None


@dataclass(frozen=True, kw_only=True)
class Noise:
    """How to spend evaluations on a noisy objective.

    Args:
        repeats: How many times each candidate is evaluated and averaged. The count goes from the
            first entry to the last as the budget is spent.
        reserve: The share of the budget that is kept for picking a winner and measuring it afresh.
        seeded: If true, the objective's last argument is a random generator, made from the seed.
    """

    repeats: tuple[int, ...] = (1, 2, 3)
    reserve: float = 0.2
    seeded: bool = False

    def __post_init__(self) -> None:
        require(self.repeats and min(self.repeats) >= 1, "repeats must each be 1 or more")
        require(0 < self.reserve < 1, "reserve must lie between 0 and 1")


def check_pace(in_flight: int | None, timeout: float | None) -> None:
    """Raise an `InputError` if either setting is out of range."""
    require(
        in_flight is None
        or (isinstance(in_flight, Integral) and 1 <= int(in_flight) <= MAX_IN_FLIGHT),
        f"in_flight must be a whole number from 1 to {MAX_IN_FLIGHT:,}, not {in_flight!r}",
    )
    require(
        timeout is None or 0 < timeout <= MAX_TIMEOUT,
        f"timeout must be above zero, and at most {MAX_TIMEOUT:,} seconds",
    )


@dataclass(frozen=True)
class Plan:
    """The settings of a search, for `swarm.execute` and `swarm.Search`.

    Args:
        space: A parameter for each name. This and most others are as in `swarm.minimize`.
        problems: How many independent searches advance as one array, each with its own budget.
        adapt: A function that replaces the chosen algorithm by one specialised to the objective.

    Raises:
        InputError: A setting is out of range, or the algorithm cannot take this problem.
    """

    space: Mapping[str, Parameter]
    _: KW_ONLY
    algorithm: str | Algorithm = "auto"
    budget: int = 200
    seed: int = 0
    stop: Stop | None = None
    objectives: int | Sequence[str] = 1
    direction: str | Sequence[str] = "minimize"
    constraints: Callable[[Params], Any] | None = None
    penalty: Penalty | None = None
    repair: Callable[[Params], Params] | None = None
    noisy: bool | Noise = False
    start: Sequence[Params] = ()
    earlier: Any = None
    curve: CountedEpoch | None = None
    race: bool | float | Pruner = False
    cost: Callable[[dict[str, Any]], Any] | None = None
    vectorized: bool = False
    problems: int | None = None
    in_flight: int | None = None
    timeout: float | None = None
    adapt: Callable[[Algorithm], Algorithm] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        require(
            isinstance(self.budget, Integral) and 1 <= self.budget <= MAX_BUDGET,
            f"budget must be a whole number from 1 to {MAX_BUDGET:,}, not {self.budget!r}",
        )
        require(
            isinstance(self.seed, Integral) and int(self.seed) >= 0,
            f"seed must be a whole number from 0 up, not {self.seed!r}",
        )
        require(self.problems is None or self.problems >= 1, "problems must be 1 or more")
        check_pace(self.in_flight, self.timeout)
        require(self.value_names, "objectives must be 1 or more")
        require(
            len(self.directions) == len(self.value_names),
            f"there are {len(self.value_names)} objectives but {len(self.directions)} directions",
        )
        if len(self.value_names) > 1:
            require(
                not (self.stop and self.stop.watches_values),
                "only a time limit can stop several objectives",
            )
            require(not self.pruner, "racing needs a single objective")
            require(self.problems is None, "a batch of problems needs a single objective")
        require(not (self.pruner and self.noisy), "a noisy objective cannot be raced")
        if self.curve is not None:
            self._check_curve()
        self.suited_algorithm()
        for point in self.start:
            self.domain.encode(point)
        if self.earlier is not None:
            require(self.problems is None, "a batch of problems takes no earlier evaluations")
            # Copies of the plan share this, and so read the source once.
            object.__setattr__(self, "earlier", Earlier.of(self.earlier))
            self.earlier.read(self.domain, self.value_names)

    @property
    def earlier_evaluations(self) -> EarlierEvaluations | None:
        """What `earlier` holds, as codes of this space."""
        return self.earlier.read(self.domain, self.value_names) if self.earlier else None

    def _check_curve(self) -> None:
        require(self.curve in ("last", "best"), f'curve is "last" or "best", not {self.curve!r}')
        require(len(self.value_names) == 1, "a learning curve needs a single objective")
        require(not self.vectorized, "a vectorized objective cannot yield a learning curve")
        require(
            isinstance(self.race, bool | Pruner),
            "for a learning curve, race is True, False or a pruner such as swarm.EpochPruner",
        )

    @cached_property
    def domain(self) -> Space:
        """The space, laid out as axes."""
        return Space(self.space)

    @cached_property
    def optimiser(self) -> Algorithm:
        """The algorithm as it was given, before it is suited to the problem."""
        given = self.algorithm
        return given if isinstance(given, Algorithm) else algorithm_named(given)()

    def suited_algorithm(self, budget: int | None = None) -> Algorithm:
        """The algorithm with every setting filled in."""
        algorithm = self.adapt(self.optimiser) if self.adapt else self.optimiser
        suited = algorithm.suited_to(self.domain, budget or self.budget, len(self.value_names))
        return suited.with_in_flight(self.in_flight) if self.in_flight else suited

    def cheap_amounts(self, codes: Floats) -> Floats:
        """What `constraints` gives for each row of codes, with a column a constraint."""
        assert self.constraints
        try:
            if self.vectorized:
                given = self.constraints(self.domain.columns(codes.copy()))
                return constraint_amounts(given, len(codes))
            return amounts_of_each(list(map(self.constraints, self.domain.rows(codes))))
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the constraints failed with {one_line(error)}") from error

    @cached_property
    def pruner(self) -> Pruner | None:
        """The rule that `race` stands for, if any."""
        if isinstance(self.race, Pruner):
            return self.race
        if self.race is True:
            return EpochPruner() if self.curve else FoldPruner()
        return FoldPruner(self.race) if self.race else None

    @cached_property
    def noise(self) -> Noise | None:
        """The settings that `noisy` stands for, if any."""
        return self.noisy if isinstance(self.noisy, Noise) else Noise() if self.noisy else None

    @cached_property
    def value_names(self) -> list[str]:
        """The history's column for each objective."""
        if not isinstance(self.objectives, int):
            require(not isinstance(self.objectives, str), "objectives is a count or a list")
            require(
                len(set(self.objectives)) == len(self.objectives), "two objectives share a name"
            )
            names = [f"value_{name}" if name in BOOKKEEPING else name for name in self.objectives]
            return names if len(names) != 1 else ["value"]
        count = self.objectives
        if count == 1 and isinstance(self.direction, list | tuple):
            count = len(self.direction)
        return ["value"] if count == 1 else [f"value_{index}" for index in range(count)]

    @cached_property
    def directions(self) -> list[str]:
        """For each objective, "minimize" or "maximize"."""
        given = self.direction
        words = given if isinstance(given, list | tuple) else [given] * len(self.value_names)
        directions = [str(word).lower().replace("mise", "mize") for word in words]
        for word, direction in zip(words, directions, strict=True):
            if direction not in SIGNS:
                raise unknown("direction", word, SIGNS)
        return directions

    @cached_property
    def signs(self) -> Floats:
        """For each objective, 1 if minimised and -1 if maximised. Value times sign is loss."""
        return np.array([SIGNS[direction] for direction in self.directions])

    @cached_property
    def maximises(self) -> bool:
        """Whether any objective is maximised."""
        return "maximize" in self.directions

    def settings(self) -> dict[str, Any]:
        """Every field, spelt one way, so that equal searches compare equal."""
        given = {own.name: getattr(self, own.name) for own in fields(self) if own.compare}
        # A stored search names these two only if it uses them.
        del given["direction"], given["earlier"]
        given |= {"earlier": fingerprint(self.earlier_evaluations)} if self.earlier else {}
        given |= {"direction": self.directions} if self.maximises else {}
        space = list(self.space.items())  # The order of the axes changes the result.
        return given | {"space": space, "algorithm": self.optimiser, "noisy": self.noise}
