"""Our search as a sampler for Optuna."""

import secrets
import threading
import zlib
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.samplers._base import _process_constraints_after_trial
from optuna.trial import FrozenTrial, TrialState

from swarm.algorithms import Algorithm, algorithm_named
from swarm.errors import require
from swarm.integrations.optuna_space import value_within
from swarm.integrations.optuna_study import Proposed, StudySearch


class SwarmSampler(BaseSampler):
    """An Optuna sampler. It works out the space from the trials, and learns from all of them.

    >>> import optuna, swarm
    >>> study = optuna.create_study(sampler=swarm.SwarmSampler(seed=0))
    >>> study.optimize(lambda trial: (trial.suggest_float("x", -10, 10) - 2) ** 2, n_trials=20)
    >>> round(study.best_params["x"], 1)
    2.0

    Args:
        seed: The source of all randomness. By default, each sampler has another.
        algorithm: As in `swarm.minimize`.
        constraints_func: Gives a finished trial's constraints, each at most zero when it is met,
            as for Optuna's samplers. `trial.set_constraint` needs no setting.

    Raises:
        InputError: The seed or the algorithm cannot be used.
    """

    def __init__(
        self,
        *,
        seed: int | None = None,
        algorithm: str | Algorithm = "auto",
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
    ) -> None:
        self._seed = secrets.randbits(63) if seed is None else seed
        require(
            isinstance(self._seed, Integral) and int(self._seed) >= 0,
            f"seed must be a whole number from 0 up, not {seed!r}",
        )
        if not isinstance(algorithm, Algorithm):
            algorithm_named(algorithm)
        self._algorithm, self._constraints_func = algorithm, constraints_func
        self._forget_study()

    def _forget_study(self) -> None:
        self._lock = threading.Lock()  # With n_jobs, threads share the sampler.
        self._followed: tuple[Any, StudySearch] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: self.__dict__[name] for name in ("_seed", "_algorithm", "_constraints_func")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._forget_study()

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """The parameters that the trial is expected to ask for."""
        return {name: own for name, (own, _) in self._proposal(study, trial).items()}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        """The values of those parameters, which the search proposes together."""
        return {
            name: self.sample_independent(study, trial, name, distribution)
            for name, distribution in search_space.items()
        }

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """The proposed value, moved into the range if that has changed, or else a random one."""
        expected, value = self._proposal(study, trial).get(param_name, (None, None))
        if expected == param_distribution:
            return value
        rng = np.random.default_rng([self._seed, trial.number, zlib.crc32(param_name.encode())])
        is_alike = type(expected) is type(param_distribution)
        return value_within(param_distribution, value if is_alike else None, rng)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        """Store what `constraints_func` gives."""
        if self._constraints_func:
            _process_constraints_after_trial(self._constraints_func, study, trial, state)

    def _proposal(self, study: Study, trial: FrozenTrial) -> Proposed:
        with self._lock:
            identity = (study._storage, study._study_id, study.study_name)
            if not self._followed or self._followed[0] != identity:
                directions = [direction.name.lower() for direction in study.directions]
                self._followed = identity, StudySearch(directions, self._algorithm, self._seed)
            search = self._followed[1]
            if trial.number not in search.proposals:
                # Under Hyperband, `study.get_trials` would show one bracket only.
                trials = study._storage.get_all_trials(study._study_id, deepcopy=False)
                search.propose(trial.number, trials)
            return search.proposals[trial.number]
