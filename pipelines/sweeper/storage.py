"""`hydra.sweeper.storage`: a copy of a sweep's trials in an Optuna study, for Optuna's tools."""

import logging
import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import optuna
from hydra.utils import instantiate
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from swarm.errors import InputError, one_line, require
from swarm.parameters import Choice, Float, Int, Parameter
from swarm.search.trial_records import Trial
from swarm.tracking import without_password

from .space import SweepSpace

_ID, _SOURCE = "swarm.id", "swarm.trial"
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}
_log = logging.getLogger(__name__)


class OptunaCopy:
    """The Optuna study that `storage` and `study_name` name. What it holds is never changed.

    Attributes:
        id: It is another if the study or its database was deleted, which starts the sweep afresh.

    Raises:
        InputError: The storage does not open, or its study has other directions.
    """

    def __init__(
        self, storage: str | Mapping[str, Any], name: str, directions: Sequence[str]
    ) -> None:
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            self._study = optuna.create_study(
                storage=storage if isinstance(storage, str) else instantiate(storage),
                study_name=name,
                directions=list(directions),  # type: ignore[arg-type]
                load_if_exists=True,
            )
        except Exception as error:
            cause = without_password(one_line(error))
            raise InputError(f"hydra.sweeper.storage does not open ({cause})") from None
        finally:
            optuna.logging.set_verbosity(verbosity)
        theirs = [direction.name.lower() for direction in self._study.directions]
        require(
            theirs == list(directions),
            f"the stored study {name!r} is to {', '.join(theirs)}; choose another study_name",
        )
        if _ID not in self._study.user_attrs:
            self._study.set_user_attr(_ID, uuid.uuid4().hex)
        self.id: str = self._study.user_attrs[_ID]
        self._copied = {trial.user_attrs.get(_SOURCE) for trial in self._study.trials}

    def earlier(self, space: SweepSpace, value_names: Sequence[str]) -> list[dict[str, Any]]:
        """The finished trials that Optuna itself left there, as rows, if they set the same keys."""
        rows = []
        for trial in self._study.get_trials(states=[TrialState.COMPLETE]):
            params = {key.lstrip("+"): value for key, value in trial.params.items()}
            if _SOURCE not in trial.user_attrs and params.keys() == space.parameters.keys():
                rows.append(params | dict(zip(value_names, trial.values, strict=True)))
        return rows

    def add(self, sweep: str, space: SweepSpace, trials: Iterable[Trial]) -> None:
        """Copy those of a sweep's trials that have ended, and that the study lacks."""
        for trial in trials:
            source = f"{sweep} {trial.number} {trial.state}"
            if trial.state not in _STATES or source in self._copied:
                continue
            assignments = space.assignments(trial.params)
            try:
                copy = optuna.trial.create_trial(
                    state=_STATES[trial.state],
                    values=trial.values,
                    params={swept.key: value for swept, value in assignments},
                    distributions={own.key: _distribution(own.parameter) for own, _ in assignments},
                    user_attrs={_SOURCE: source},
                )
                self._study.add_trial(copy)
            except Exception as error:  # The journal has it, so the next run copies it.
                _log.warning("Trial %d is not in the storage: %s", trial.number, one_line(error))
            self._copied.add(source)


def _distribution(parameter: Parameter) -> BaseDistribution:
    if isinstance(parameter, Int):
        low, high = int(parameter.low), int(parameter.high)
        return IntDistribution(low, high, parameter.log, int(parameter.step or 1))
    if isinstance(parameter, Float):
        return FloatDistribution(parameter.low, parameter.high, parameter.log, parameter.step)
    assert isinstance(parameter, Choice)
    return CategoricalDistribution(parameter.options)
