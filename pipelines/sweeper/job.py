"""One job of a sweep, as it runs wherever the launcher has put it."""

import copy
import logging
import math
import reprlib
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobReturn, JobStatus
from hydra.experimental.callback import Callback
from hydra.types import TaskFunction
from omegaconf import DictConfig

from swarm.candidates.outcome import Detail, Outcome, Score, read_one
from swarm.search.failures import failure_from
from swarm.search.false_start import SetupError
from swarm.search.learning_curves import LearningCurve

from .inputs import OpenedFiles, application_modules, watching_files

_SAME_MEASURE = 0.1  # How far, as a share, a final score may lie from the nearest epoch's.
_log = logging.getLogger(__name__)


class JobReport(NamedTuple):
    """What a job sends back to the sweeper. `is_error` tells a crash from a score of NaN."""

    outcome: Outcome
    files: OpenedFiles
    is_error: bool


@dataclass
class JobRunner(Callback):
    """The function that the launcher runs, and the Hydra callback that sends its report back.

    The application's own callbacks see its true return value or exception. This one, which Hydra
    calls last, then puts a `JobReport` in its place.

    Attributes:
        curve: An empty learning curve, of which each job gets a copy. None for several objectives.
    """

    function: TaskFunction
    objectives: int
    curve: LearningCurve | None = None
    _report: JobReport | None = field(default=None, init=False)

    def __call__(self, config: DictConfig) -> Any:
        curve, started = copy.deepcopy(self.curve), time.perf_counter()
        self._report = returned = None
        with watching_files() as files:
            try:
                with curve.listening() if curve else nullcontext():
                    returned = self.function(config)
                self._note(self._outcome(returned, curve), files, started, is_error=False)
            except (Exception, SystemExit) as error:
                if curve and _was_pruned(outcome := curve.outcome()):  # It wrapped swarm.Pruned.
                    self._note(outcome, files, started, is_error=False)
                    return None
                self._note(failure_from(error, self.objectives), files, started, is_error=True)
                if not isinstance(error, SetupError):
                    _log.exception("The job failed")
                if isinstance(error, SystemExit):  # Hydra would let it end the whole sweep.
                    raise RuntimeError(f"the job called sys.exit({error.code!r})") from error
                raise
        return returned

    def on_job_end(self, config: DictConfig, job_return: JobReturn, **kwargs: Any) -> None:
        if self._report:
            job_return.status, job_return.return_value = JobStatus.COMPLETED, self._report

    def _note(
        self, outcome: Outcome, files: OpenedFiles, started: float, *, is_error: bool
    ) -> None:
        detail = outcome.detail or Detail()
        notes = {**detail.notes, "job_folder": HydraConfig.get().runtime.output_dir}
        seconds = time.perf_counter() - started
        files.read |= application_modules(self.function)
        outcome = outcome._replace(seconds=seconds, detail=detail._replace(notes=notes))
        self._report = JobReport(outcome, files, is_error)

    def _outcome(self, returned: Any, curve: LearningCurve | None) -> Outcome:
        """What the function returns counts, and failing that the epochs that it has reported."""
        if not (curve and curve.losses):
            return read_one(self._score(returned), self.objectives)
        outcome = curve.outcome(None if returned is None else self._score(returned))
        assert outcome.detail
        is_near = partial(math.isclose, outcome.values[0], rel_tol=_SAME_MEASURE)
        if outcome.detail.status != "ok" or any(map(is_near, curve.losses)):
            return outcome
        # To maximise an accuracy, but prune by a loss, would end the best jobs.
        _log.warning("The job returned another measure than it reported, so it prunes no other")
        return outcome._replace(detail=outcome.detail._replace(parts=()))

    def _score(self, returned: Any) -> Score:
        if isinstance(returned, Score):
            return returned
        with suppress(TypeError, ValueError):
            if self.objectives == 1:
                return Score(float(returned))
        with suppress(TypeError, ValueError):
            if isinstance(returned, Iterable) and not isinstance(
                returned, str | Mapping | Iterator
            ):
                values = [float(value) for value in returned]
                if len(values) == self.objectives:
                    return Score(values)
        due = "a number" if self.objectives == 1 else f"{self.objectives} numbers, one a direction"
        name = getattr(self.function, "__name__", "the application")
        raise SetupError(f"{name}() must return {due}, but returned {reprlib.repr(returned)}")


def _was_pruned(outcome: Outcome) -> bool:
    return bool(outcome.detail and outcome.detail.status == "raced")
