"""Running a batch of jobs on any of Hydra's launchers, so that one job's crash fails no other."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool

from hydra.errors import HydraException

from swarm.candidates.outcome import failure
from swarm.errors import one_line
from swarm.search.learning_curves import LearningCurve
from swarm.tracking import keep_mlflow_offline

from .application import Application
from .inputs import OpenedFiles
from .job import JobReport, JobRunner

# The overrides of each job, by its number.
Jobs = Mapping[int, Sequence[str]]


class JobLauncher:
    """The application's own launcher, giving a `JobReport` for each job."""

    def __init__(self, application: Application, objectives: int) -> None:
        self._runner = JobRunner(application.function, objectives)
        application.context.callbacks.callbacks.insert(0, self._runner)  # Ends run last to first.
        self._launcher = application.launcher(self._runner)
        self._our_variables = _set_mlflow_variables()

    @property
    def is_in_process(self) -> bool:
        """Whether jobs run in this process, one after another."""
        return type(self._launcher).__name__ == "BasicLauncher"

    def run(self, jobs: Jobs, curve: LearningCurve | None) -> Iterator[tuple[int, JobReport]]:
        """Run jobs, and yield each one's number and report, in order and as early as possible."""
        self._runner.curve = curve
        singly = [{number: overrides} for number, overrides in jobs.items()]
        is_numbered_in_a_row = list(jobs) == list(range(min(jobs), max(jobs) + 1))
        if "submitit" in type(self._launcher).__module__:
            # In an array, the first job to die would make it abandon those still running.
            with self._users_environment(), ThreadPool(len(jobs)) as threads:
                for reports in threads.imap(self._launch, singly):
                    yield from reports
            return
        for batch in [jobs] if is_numbered_in_a_row else singly:
            with self._users_environment():
                reports = self._launch(batch)
            yield from reports

    def _launch(self, jobs: Jobs) -> list[tuple[int, JobReport]]:
        try:
            returns = self._launcher.launch(list(jobs.values()), min(jobs))
        except Exception as error:  # A process died, or a job's config does not compose.
            if len(jobs) > 1:
                return [report for job in jobs.items() for report in self._launch(dict([job]))]
            may_pass = not isinstance(error, HydraException)
            outcome = failure(one_line(error), self._runner.objectives, transient=may_pass)
            return [(min(jobs), JobReport(outcome, OpenedFiles(), is_error=True))]
        return [(number, own.return_value) for number, own in zip(jobs, returns, strict=True)]

    @contextmanager
    def _users_environment(self) -> Iterator[None]:
        """Hide from the application's MLflow the variables that are set only for ours."""
        for name in self._our_variables:
            os.environ.pop(name, None)
        try:
            yield
        finally:
            os.environ |= self._our_variables | dict(os.environ)


def _set_mlflow_variables() -> dict[str, str]:
    """Set MLflow up as tracking would. Return what that adds, but for the ban on calling out."""
    before = {*os.environ, "MLFLOW_DISABLE_TELEMETRY", "MLFLOW_MODEL_CATALOG_URI"}
    keep_mlflow_offline()
    return {name: value for name, value in os.environ.items() if name not in before}
