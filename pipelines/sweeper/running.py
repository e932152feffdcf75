"""Running a sweep: ask, launch and tell, until its campaign is done."""

from collections.abc import Iterator, Sequence

from filelock import FileLock, Timeout

from swarm.candidates.outcome import failure
from swarm.errors import InputError, SearchError
from swarm.formats import mark_as_output
from swarm.optimize.campaign import Campaign
from swarm.search.false_start import FalseStartGuard
from swarm.search.learning_curves import LearningCurve, rivals_in_archive
from swarm.search.trial_records import Trial

from .definition import SweepDefinition
from .inputs import OpenedFiles, application_modules, global_digests
from .job import JobReport
from .launching import JobLauncher, Jobs
from .results import log_start, log_trial, write_results
from .versions import Versions

_MOST_DEATHS = 2  # A job that was running both times that the sweep died has probably killed it.


def run_sweep(sweep: SweepDefinition) -> None:
    """Run the trials that a sweep still lacks, and write its results.

    Raises:
        InputError: The same sweep is running elsewhere, or its MLflow store does not open.
        SearchError: The application gives no score, or too many jobs fail.
    """
    mark_as_output(sweep.journal.parent)
    try:
        lock = FileLock(sweep.journal.with_suffix(".lock"), timeout=0).acquire()
    except Timeout:
        raise InputError(
            "this sweep is already running; for more jobs at once, raise hydra.sweeper.n_jobs"
        ) from None
    with lock:
        function = sweep.application.function
        versions = Versions(
            sweep.journal.with_suffix(".json"),
            sweep.config_digests | global_digests(function),
            application_modules(function),
            sweep.settings.resume,
        )
        launcher = JobLauncher(sweep.application, len(sweep.plan.value_names))
        with sweep.campaign(versions.current.id) as campaign:
            log_start(sweep, campaign)
            _TrialLoop(sweep, campaign, launcher, versions).run()
            write_results(sweep, campaign.result())


class _TrialLoop:
    """Runs a campaign's trials as Hydra jobs, `n_jobs` at a time."""

    def __init__(
        self, sweep: SweepDefinition, campaign: Campaign, launcher: JobLauncher, versions: Versions
    ) -> None:
        self._sweep, self._campaign = sweep, campaign
        self._launcher, self._versions = launcher, versions
        limit = sweep.settings.max_initial_failures
        self._guard = FalseStartGuard(limit, "hydra.sweeper.max_initial_failures")
        self._guard.has_success = versions.current.has_success
        self._errors: list[str] = []

    def run(self) -> None:
        """Run the trials that an earlier run left unfinished, and then new ones."""
        campaign, size = self._campaign, self._sweep.settings.n_jobs
        self._copy_to_storage(campaign.trials)
        due = campaign.pending
        if campaign.done:
            due = [t for t in campaign.trials if t.number in self._versions.current.to_retry]
        while batch := due[:size] or campaign.ask_many(size):
            due = due[size:]
            jobs = {trial.number: self._sweep.space.overrides(trial.params) for trial in batch}
            for number, report in self._reports(jobs):
                self._tell(number, report)
            self._check_failure_rate()

    def _reports(self, jobs: Jobs) -> Iterator[tuple[int, JobReport]]:
        # All of a batch are pruned against the same rivals, so every launcher gives one result.
        plan, curve = self._sweep.plan, None
        if plan.curve:
            rivals = rivals_in_archive(self._campaign.search.archive, 0, plan.curve)
            curve = LearningCurve(plan.curve, plan.pruner, rivals, sign=plan.signs.item(0))
        if not self._launcher.is_in_process:
            yield from self._launcher.run(jobs, curve)
            return
        for number, overrides in jobs.items():
            if self._versions.deaths_during(number) >= _MOST_DEATHS:
                reason = f"the sweep died {_MOST_DEATHS} times while it ran"
                outcome = failure(reason, len(plan.value_names))
                yield number, JobReport(outcome, OpenedFiles(), is_error=False)
                continue
            with self._versions.running(number):
                reports = list(self._launcher.run({number: overrides}, curve))
            yield from reports

    def _tell(self, number: int, report: JobReport) -> None:
        # What a score depends on is stored before the score is.
        self._versions.note(number, report)
        trial = self._campaign.tell(number, report.outcome, overwrite=True)
        log_trial(trial)
        self._copy_to_storage([trial])
        self._guard.check([report.outcome])
        self._errors += [trial.reason] if report.is_error else []

    def _check_failure_rate(self) -> None:
        settings, errors = self._sweep.settings, self._errors
        rate = settings.max_failure_rate
        if rate is not None and len(errors) > rate * settings.n_trials:
            raise SearchError(
                f"{len(errors)} of {settings.n_trials} jobs failed, above max_failure_rate={rate}"
                f" ({errors[-1]}); the same command carries on"
            )

    def _copy_to_storage(self, trials: Sequence[Trial]) -> None:
        if storage := self._sweep.storage:
            storage.add(self._versions.current.id, self._sweep.space, trials)
