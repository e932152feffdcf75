"""What a sweep is: its settings, its space and plan, and the journal that these lead to."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from hydra.utils import get_method

from swarm.errors import InputError, TrackingError, one_line, require
from swarm.extras import require_extra
from swarm.fingerprint import fingerprint, plain
from swarm.optimize.campaign import Campaign
from swarm.parameters import Choice
from swarm.search.plan import Plan
from swarm.tracking import Tracking

from ..folder import slug
from .application import Application
from .custom_space import CustomSpace
from .settings import SweepSettings
from .space import SweepSpace

_JOURNALS = "swarm-journals"


class SweepDefinition:
    """A sweep, checked before any job runs.

    Args:
        application: What is tuned.
        given: The settings under `hydra.sweeper`.
        arguments: The command line's overrides, both searched and fixed.

    Attributes:
        config_digests: They change if the application's config does.
        storage: The Optuna study that gets a copy of each trial, if one is named.

    Raises:
        InputError: A setting or an override cannot be used.
    """

    def __init__(
        self, application: Application, given: Mapping[str, Any], arguments: Sequence[str]
    ) -> None:
        self.application = application
        self.settings = settings = SweepSettings.of(given)
        self.name = settings.study_name or application.name
        self.space = self._read_space(arguments)
        self._search: dict[str, Any] = {
            "algorithm": settings.chosen_algorithm(application.config),
            "budget": settings.n_trials,
            "seed": settings.seed,
            "direction": settings.directions,
            "repair": self.space.canonical if isinstance(self.space, CustomSpace) else None,
        }
        if len(settings.directions) == 1:
            self._search |= {"curve": settings.curve, "race": settings.race}
        self.plan = Plan(self.space.parameters, **self._search)
        self.config_digests = application.config_digests(self._sample_jobs())
        self.storage = None
        if settings.storage:
            require_extra("optuna", needed_by="hydra.sweeper.storage")
            from .storage import OptunaCopy  # Optuna loads slowly.

            self.storage = OptunaCopy(settings.storage, self.name, self.plan.directions)
        self.journal = self._journal_path()

    def _read_space(self, arguments: Sequence[str]) -> SweepSpace:
        settings, loader = self.settings, self.application.context.config_loader
        space = SweepSpace.parse(
            settings.search_space or {}, settings.params or {}, arguments, loader
        )
        if settings.custom_search_space:
            try:
                function = get_method(settings.custom_search_space)
            except (ImportError, ValueError) as error:
                raise InputError(f"custom_search_space does not load ({one_line(error)})") from None
            space = CustomSpace(space, partial(function, self.application.config))
        require(
            space.parameters,
            "nothing to search: set hydra.sweeper.params, or add a sweep such as 'x=interval(0,1)'",
        )
        return space

    def _sample_jobs(self) -> list[list[str]]:
        """The overrides of a few jobs that between them use each option of each config group."""
        options = [
            {name: option}
            for name, parameter in self.space.parameters.items()
            if isinstance(parameter, Choice) and self.application.is_group(name)
            for option in parameter.options
        ]
        return [self.space.overrides(self.plan.domain.nearest(own)) for own in options or [{}]]

    def _journal_path(self) -> Path:
        """Sweeps that differ in more than their size or pace have journals of their own."""
        # With a storage, users expect a study to go on wherever its jobs are put.
        usual = Path("multirun") if self.storage else self.application.lasting_folder
        folder = Path(self.settings.journals or usual / _JOURNALS).expanduser().resolve()
        names = [self.application.name, self.name, self.storage and self.storage.id]
        overrides = [sorted(self.space.parameters.items()), sorted(self.space.fixed.values())]
        search = [self.plan.algorithm, self.plan.seed, self.plan.directions, self.plan.curve]
        digest = fingerprint(plain([names, overrides, search]))
        return folder / f"{slug(self.name)}-{digest[:8]}.jsonl"

    def campaign(self, version: str) -> Campaign:
        """Open the trials of one version of the application."""
        stored = self.storage and self.storage.earlier(self.space, self.plan.value_names)
        try:
            return Campaign(
                self.space.parameters,
                journal=self.journal,
                tracking=self._tracking() if self.settings.tracking else None,
                name=self.name,
                key=version,
                earlier=self.settings.earlier or stored or None,
                **self._search,
            )
        except TrackingError as error:
            raise TrackingError(f"{error}; hydra.sweeper.tracking=false does without") from None

    def _tracking(self) -> Tracking:
        given = self.settings.tracking
        tracking = Tracking(**({} if isinstance(given, bool | None) else asdict(given)))
        # A job may change MLFLOW_TRACKING_URI, so the address is settled now.
        return replace(tracking, uri=tracking.address, labels={"case": self.name})
