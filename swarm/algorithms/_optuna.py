"""Optuna's samplers inside our loop, so that they share its budget, journal and tracking."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from swarm.algorithms import Algorithm
from swarm.algorithms._context import Proposal, Proposals, SearchContext
from swarm.arrays import Floats
from swarm.candidates.archive import State
from swarm.candidates.ranking import Ranking
from swarm.errors import require
from swarm.extras import require_extra
from swarm.space import Space

if TYPE_CHECKING:
    import optuna

_MOST_AXES = 20_000  # Optuna handles each axis on its own, in Python.
_MOST_EARLIER = 1000  # The best so many earlier evaluations; each slows every later trial.


@dataclass(frozen=True, kw_only=True)
class OptunaAlgorithm(Algorithm):
    """An algorithm that one of Optuna's samplers drives, with `batch` candidates in flight."""

    batch: int | None = None
    # Otherwise the sampler is told the merit, which folds constraints and objectives into one.
    takes_raw_values: ClassVar[bool]
    extras: ClassVar[tuple[str, ...]] = ("optuna",)

    def __post_init__(self) -> None:
        require_extra(*self.extras, needed_by=f"the algorithm {self.name}")
        require(self.batch is None or self.batch >= 1, "batch must be 1 or more")

    def check_size(self, space: Space) -> None:
        require(
            space.dimensions <= _MOST_AXES,
            f"{self.name} searches up to {_MOST_AXES:,} dimensions; use cuckoo, cascade or pso",
        )

    @abstractmethod
    def sampler(self, seed: int) -> "optuna.samplers.BaseSampler": ...

    def _studies(self, context: SearchContext) -> list["optuna.Study"]:
        import optuna

        studies, verbosity = [], optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        for seed in context.rng.integers(2**31, size=context.problems).tolist():
            directions: Any = ["minimize"] * (context.objectives if self.takes_raw_values else 1)
            studies.append(optuna.create_study(sampler=self.sampler(seed), directions=directions))
        optuna.logging.set_verbosity(verbosity)
        return studies

    def propose(self, context: SearchContext) -> Proposals:
        import optuna

        space, studies = context.space, context.shared(self._studies)
        while True:
            trials = [[study.ask() for _ in range(self.batch or 1)] for study in studies]
            codes = np.array([[_suggested(trial, space) for trial in own] for own in trials])
            scored = yield Proposal(space.locate(codes), self.name)
            for at in np.ndindex(scored.ids.shape):
                study, trial = studies[at[0]], trials[at[0]][at[1]]
                if scored.replaced is not None and scored.replaced[at]:
                    study.tell(trial, state=optuna.trial.TrialState.FAIL)
                    trial = _trial_at(study, space.snap(scored.points[at][None])[0], space)
                self._tell(study, trial, context.ranking, scored.ids.item(at))
            context.shared(self._tell_earlier)

    def _tell(
        self, study: "optuna.Study", trial: "optuna.Trial", ranking: Ranking, candidate: int
    ) -> None:
        ids = np.array([candidate])
        if self.takes_raw_values:
            trial.set_constraint("violation", ranking.violation(ids).item())
        values = ranking.values(ids)[0] if self.takes_raw_values else ranking.merit(ids)
        study.tell(trial, values.tolist())

    def _tell_earlier(self, context: SearchContext) -> None:
        """Pass on earlier evaluations, once the first generation has put them to the test."""
        study, archive = context.shared(self._studies)[0], context.ranking.archive
        for candidate in archive.in_state(State.EARLIER, State.DOUBTED)[:_MOST_EARLIER]:
            trial = _trial_at(study, archive.codes[candidate], context.space)
            self._tell(study, trial, context.ranking, candidate)


def _trial_at(study: "optuna.Study", codes: Floats, space: Space) -> "optuna.Trial":
    study.enqueue_trial(_as_params(codes, space))
    trial = study.ask()
    _suggested(trial, space)
    return trial


def _suggested(trial: "optuna.Trial", space: Space) -> Floats:
    """A parameter an axis, asked for only if it exists under the choices made so far."""
    codes = space.low.copy()
    for name, axes in space.axes.items():
        if space.parameters[name].when and not space.exists(codes, name):
            continue
        for axis in axes:
            key, low, high, log = (
                str(axis),
                space.low[axis],
                space.high[axis],
                bool(space.log[axis]),
            )
            if space.unordered[axis]:
                codes[axis] = trial.suggest_categorical(key, list(range(int(high) + 1)))
            elif space.whole[axis]:
                codes[axis] = trial.suggest_int(key, int(low), int(high), log=log)
            else:
                codes[axis] = trial.suggest_float(key, low, high, log=log)
    return codes


def _as_params(codes: Floats, space: Space) -> dict[str, float]:
    return {
        str(axis): int(code) if space.whole[axis] else code
        for axis, code in enumerate(codes.tolist())
        if not np.isnan(code)
    }
