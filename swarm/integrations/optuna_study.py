"""A search that follows an Optuna study: it is told every trial, whoever ran it."""

import bisect
from collections.abc import Sequence
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from swarm.algorithms import Algorithm
from swarm.candidates.outcome import Outcome, Score, failure, read_one
from swarm.integrations.optuna_space import SpaceInference, StudySpace
from swarm.search.learning_curves import LearningCurve, rivals_from_curves
from swarm.search.plan import SIGNS, Plan
from swarm.search.pruning import MOST_RIVALS, EpochPruner, Rivals
from swarm.search.trial_search import FIRST_HORIZON, TrialSearch

# A fit of the surrogate costs what several of TPE's trials do, and more as points are added. So
# each fit proposes a few trials, and more once a single result changes it little.
_EARLY_BATCH = 3
_FEW_PARAMETERS = 4  # With no more, TPE is so quick that an early batch needs a further trial.
_LATE_BATCH = 8
_EARLY_TRIALS_A_PARAMETER = 20
_MOST_EARLY_TRIALS = 100

# For each parameter that a trial is expected to ask for, its distribution and its value.
Proposed = dict[str, tuple[BaseDistribution, Any]]


def _batch(parameters: int, trials: int) -> int:
    if trials >= min(_EARLY_TRIALS_A_PARAMETER * parameters, _MOST_EARLY_TRIALS):
        return _LATE_BATCH
    return _EARLY_BATCH + (parameters <= _FEW_PARAMETERS)


class StudySearch:
    """Proposes the parameters of a study's trials. All that it knows, it reads from the study.

    Args:
        directions: For each objective, "minimize" or "maximize".
        algorithm: As in `swarm.minimize`, like `seed`.

    Attributes:
        proposals: By the number of each running trial. One is empty while the space is not known,
            or once it is used up.
    """

    def __init__(self, directions: Sequence[str], algorithm: str | Algorithm, seed: int) -> None:
        self._settings: dict[str, Any] = {
            "direction": list(directions),
            "algorithm": algorithm,
            "seed": seed,
            "budget": FIRST_HORIZON,
        }
        self._inference, self._reader = SpaceInference(), _OutcomeReader(directions)
        self._space: StudySpace | None = None
        self._search: TrialSearch | None = None
        self._trials_read = 0
        self._unfinished: list[int] = []
        self._finished: list[tuple[dict[str, Any], Outcome]] = []
        self.proposals: dict[int, Proposed] = {}
        self._candidates: dict[int, int] = {}  # The search's id for each running trial.

    def propose(self, number: int, trials: Sequence[FrozenTrial]) -> None:
        """Add the proposal for a trial, in the light of all the study's `trials`."""
        self._follow(trials, number)
        self.proposals[number] = {}
        if not (self._search and self._space):
            return
        self._search.propose_in_batches_of(_batch(len(self._space.parameters), number))
        if (candidate := self._search.ask()) is not None:
            self._candidates[number] = candidate
            params = self._space.params(self._search.archive.codes[candidate])
            distributions = self._space.distributions
            self.proposals[number] = {name: (distributions[name], params[name]) for name in params}

    def _follow(self, trials: Sequence[FrozenTrial], current: int) -> None:
        """Take in what has happened since the last call."""
        changed = [*(trials[number] for number in self._unfinished), *trials[self._trials_read :]]
        finished = [trial for trial in changed if trial.state.is_finished()]
        self._unfinished = [trial.number for trial in changed if not trial.state.is_finished()]
        self._trials_read = len(trials)
        for trial in finished:
            self._inference.observe(trial)
            self._reader.observe(trial)
        suggestions = self._inference.suggestions()
        is_new_space = suggestions != (self._space.suggestions if self._space else {})
        untold = []
        for trial in finished:
            params = self._params_of(trial)
            self.proposals.pop(trial.number, None)
            self._finished.append((params, self._reader.outcome(trial)))
            if is_new_space or not self._tell(trial.number, *self._finished[-1]):
                untold.append(self._finished[-1])
        if is_new_space:
            self._space = StudySpace(suggestions) if suggestions else None
            self._candidates, self._search, untold = {}, None, self._finished
            if self._space:
                plan = Plan(self._space.parameters, **self._settings)
                # A trial's number is unique, so processes with one seed still differ.
                self._search = TrialSearch(plan, open_ended=True, trials_before=current)
        self._add(untold)
        for number in self._unfinished:
            if number != current and number not in self._candidates:
                self._reserve(number, self._params_of(trials[number]))

    def _params_of(self, trial: FrozenTrial) -> dict[str, Any]:
        """A trial that runs, or broke off, may not have asked for all that it was to get."""
        proposed = (
            {} if trial.state == TrialState.COMPLETE else self.proposals.get(trial.number, {})
        )
        return {name: value for name, (_, value) in proposed.items()} | trial.params

    def _tell(self, number: int, params: dict[str, Any], outcome: Outcome) -> bool:
        """Settle the candidate that a trial stood for, if there is one."""
        if not (self._search and self._space and number in self._candidates):
            return False
        if (codes := self._space.codes(params)) is None:
            self._search.abandon(self._candidates.pop(number))
        else:
            self._search.tell(self._candidates.pop(number), codes, outcome)
        return True

    def _add(self, finished: Sequence[tuple[dict[str, Any], Outcome]]) -> None:
        if self._search and self._space:
            placed = [(self._space.codes(params), outcome) for params, outcome in finished]
            if inside := [(codes, outcome) for codes, outcome in placed if codes is not None]:
                self._search.add(np.array([c for c, _ in inside]), [own for _, own in inside])

    def _reserve(self, number: int, params: dict[str, Any]) -> None:
        """Keep proposals away from a trial that runs elsewhere, once all its values are known."""
        if self._search and self._space:
            codes = self._space.codes(params)
            if codes is not None and self._space.is_whole(codes):
                self._candidates[number] = self._search.reserve(codes)


class _OutcomeReader:
    """Reads a trial as an outcome. That of a pruned one is where its curve was heading."""

    def __init__(self, directions: Sequence[str]) -> None:
        self._objectives, self._sign = len(directions), SIGNS[directions[0]]
        self._best_curves: list[tuple[float, list[float]]] = []
        self._rivals: Rivals | None = None

    def observe(self, trial: FrozenTrial) -> None:
        """Keep a complete trial's curve, if it is among the best."""
        if trial.state == TrialState.COMPLETE and trial.intermediate_values:
            losses = [self._sign * value for value in _curve(trial)]
            bisect.insort(self._best_curves, (self._sign * trial.values[0], losses))
            self._best_curves, self._rivals = self._best_curves[:MOST_RIVALS], None

    def outcome(self, trial: FrozenTrial) -> Outcome:
        """A finished trial's outcome. One that failed, or was pruned without a report, fails."""
        constraints = [amount for _, amount in sorted(trial.constraints.items())]
        if trial.state == TrialState.COMPLETE:
            return read_one(Score(trial.values, constraints=constraints), self._objectives)
        if trial.state != TrialState.PRUNED or self._objectives > 1:
            return failure(f"the trial's state is {trial.state.name}", self._objectives)
        if self._rivals is None:
            finals, curves = zip(*self._best_curves, strict=True) if self._best_curves else ((), ())
            self._rivals = rivals_from_curves(curves, "last", finals)
        curve = LearningCurve("last", EpochPruner(), self._rivals, _curve(trial), self._sign)
        outcome = curve.outcome(pruned=True)
        if len(self._rivals.values) and self._sign * outcome.values[0] < self._rivals.values[0]:
            # Its reports may be in another unit than final values, but a pruner found it wanting.
            return outcome._replace(values=[self._sign * self._rivals.values[-1]])
        return outcome


def _curve(trial: FrozenTrial) -> list[float]:
    return [value for _, value in sorted(trial.intermediate_values.items())]
