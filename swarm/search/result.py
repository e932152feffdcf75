"""What a search found."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from swarm.algorithms import Algorithm
from swarm.arrays import Array, Floats, Ints, Params
from swarm.candidates import pareto
from swarm.candidates.archive import Archive, State
from swarm.candidates.outcome import Detail
from swarm.candidates.peaks import distinct_optima, shortlist
from swarm.errors import SearchError
from swarm.search.history import history_table, parameter_columns
from swarm.search.noise import ESTIMATE
from swarm.search.plan import Plan

if TYPE_CHECKING:
    import pandas as pd

    from swarm.reporting.plots import Plots


class Origin(NamedTuple):
    """Where a search comes from. Only a search in a journal has an `identity`.

    `earlier_budgets` are those of the runs that it carries on from. Their schedules are followed
    first, so that the same points come up again. `replayed` counts what the journal answered.
    """

    name: str = "search"
    objective_key: str = ""
    identity: str | None = None
    earlier_budgets: Sequence[int] = ()
    replayed: int = 0


class Closest(NamedTuple):
    """The point that came closest to meeting the constraints."""

    params: Params
    violation: float


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """The outcome of a search: its best point, its history and why it stopped.

    Attributes:
        plan: The search's settings.
        algorithm: The algorithm that ran, with every setting filled in.
        origin: The search's name, and how many evaluations were `replayed` from a journal.
        stopped_by: Why it ended: "budget", "target", "patience", "seconds", "exhausted" (no new
            point is left) or "rejections" (the cheap constraints turned down a hundred times the
            budget). It is empty while the search runs.
        problem: The index of this problem, where a plan has several.
    """

    plan: Plan
    algorithm: Algorithm
    origin: Origin
    stopped_by: str
    _archive: Archive
    _eligible: Ints
    _table: Callable[[], "pd.DataFrame"]
    problem: int = 0

    @classmethod
    def of_each_problem(
        cls,
        plan: Plan,
        algorithm: Algorithm,
        origin: Origin,
        archive: Archive,
        reasons: Array,
        finalists: Mapping[int, Ints],
    ) -> list["Result"]:
        """Split a search's archive into results, which share one table of evaluations."""
        entries, owner = list(archive.entries), archive.problem[: archive.count]
        owned = np.split(
            np.argsort(owner, kind="stable"), np.bincount(owner, minlength=len(reasons)).cumsum()
        )
        whole = cache(lambda: history_table(plan, archive, entries))
        return [
            cls(plan, algorithm, origin, reason, archive, finalists.get(p, owned[p]), whole, p)
            for p, reason in enumerate(reasons)
        ]

    def __getstate__(self) -> dict[str, Any]:
        # The table's closure cannot cross to another process, but the table can.
        return {**self.__dict__, "history_of_all": self.history_of_all, "_table": None}

    @cached_property
    def history(self) -> "pd.DataFrame":
        """A DataFrame with a row for every evaluation, in order."""
        table = self.history_of_all
        return table[table["problem"] == self.problem] if self.plan.problems else table

    @cached_property
    def history_of_all(self) -> "pd.DataFrame":
        """The history of all problems together, where a plan has several."""
        return self._table().copy(deep=False)  # Writing to it then copies, and spares the archive.

    def evaluations(self) -> list[tuple[Params, Detail]]:
        """Return each evaluation's parameters, in order, paired with its status and notes."""
        evaluations = []
        for entry in self._archive.entries:
            details = entry.outcomes.times(self.plan.signs).details
            rows = enumerate(self._params(entry.ids))
            evaluations += [(params, details.get(row, Detail())) for row, params in rows]
        return evaluations

    @cached_property
    def _feasible(self) -> Ints:
        scored = self._archive.complete(self._eligible)
        return scored[self._archive.violation[scored] == 0]

    @cached_property
    def _solutions(self) -> Ints:
        """The feasible and fully scored candidates, best first."""
        return self._archive.best_first(self._feasible)

    @property
    def feasible(self) -> bool:
        """Whether there is a solution. If not, `summary` says why."""
        return len(self._feasible) > 0

    @property
    def closest(self) -> Closest | None:
        """The point of least violation when none was feasible. It is not a solution."""
        own = self._eligible[np.isin(self._archive.state[self._eligible], State.OWN)]
        violation = self._archive.violation[own]
        if self.feasible or not violation.any():
            return None
        least = own[violation > 0][violation[violation > 0].argmin()]
        return Closest(self._params([least])[0], float(self._archive.violation[least]))

    @property
    def _best(self) -> int:
        if not self.feasible:
            raise SearchError(self.summary)
        if len(self.plan.value_names) > 1:
            raise SearchError("several objectives have no single best; use result.front")
        return int(self._feasible[self._archive.values[self._feasible, 0].argmin()])

    @property
    def best_params(self) -> Params:
        """The best feasible point. Raises `SearchError` if there is none, or several objectives."""
        return self._params([self._best])[0]

    @property
    def best_value(self) -> float:
        """The value at `best_params`. Under noise, the mean of draws made after it was chosen."""
        return float(self._values(self._best)[0])

    @property
    def best_notes(self) -> dict[str, Any]:
        """The notes that the objective gave with the best point."""
        return dict(self._archive.details.get(self._best, Detail()).notes)

    @property
    def standard_error(self) -> float:
        """The standard error of `best_value`; zero unless the objective is noisy."""
        if not self.plan.noise:
            return 0.0
        draws = self.history.loc[self.history["move"] == ESTIMATE, "value"].dropna()
        return float(np.std(draws, ddof=1)) / math.sqrt(len(draws)) if len(draws) > 1 else math.nan

    @cached_property
    def _front(self) -> Ints:
        if len(self.plan.value_names) == 1:
            return self._solutions[:1]
        return self._solutions[pareto.non_dominated(self._archive.values[self._solutions])]

    @property
    def front(self) -> "pd.DataFrame":
        """The Pareto front: a row for each feasible candidate that no other dominates."""
        import pandas as pd

        values = zip(self.plan.value_names, self._values(self._front).T, strict=True)
        codes = self._archive.codes[self._front]
        return pd.DataFrame(parameter_columns(self.plan, codes) | dict(values))

    def top(self, count: int = 5) -> list[Params]:
        """Return `count` good start points: distinct optima, or an even sample of the front."""
        if len(self.plan.value_names) == 1:
            return [params for params, _ in self.optima(count)]
        picks = np.linspace(0, len(self._front) - 1, min(count, len(self._front))).astype(int)
        return self._params(self._front[picks])

    def optima(self, count: int = 5, *, radius: float = 0.1) -> list[tuple[Params, float]]:
        """Return up to `count` distinct optima as (params, value), best first.

        An optimum has no better candidate within `radius`.
        Distance is the root mean square over the axes, each scaled to a range of one.
        """
        ids = shortlist(self._solutions)
        ids = ids[distinct_optima(self.plan.domain.locate(self._archive.codes[ids]), count, radius)]
        return list(zip(self._params(ids), self._values(ids)[:, 0].tolist(), strict=True))

    @property
    def plot(self) -> "Plots":
        """Its figures, such as `result.plot.convergence()`. See `swarm.Plots` for the others."""
        from swarm.reporting.plots import Plots  # Matplotlib loads only when it is asked for.

        return Plots(self)

    def _params(self, ids: Any) -> list[Params]:
        return self.plan.domain.rows(self._archive.codes[ids])

    def _values(self, ids: Any) -> Floats:
        """As the objective gave them. The archive holds losses."""
        return np.asarray(self._archive.values[ids] * self.plan.signs)

    @property
    def summary(self) -> str:
        """The outcome in one line."""
        if closest := self.closest:
            return f"no feasible point was found; the least violation is {closest.violation:.6g}"
        if not self.feasible:
            reasons = self.history.get("reason", ["nothing has been evaluated"])
            return f"no evaluation succeeded; the first cause: {next(iter(reasons))}"
        if len(self.plan.value_names) > 1:
            return f"a front of {len(self._front)} points"
        return f"best value {self.best_value:.6g} at {self.best_params}"

    def __repr__(self) -> str:
        return f"<Result: {self.summary}; stopped by {self.stopped_by or 'nothing yet'}>"
