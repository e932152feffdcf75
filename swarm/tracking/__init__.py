"""Keeping searches and studies on record in MLflow, which loads only when a store is opened."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from swarm.errors import require, unknown

DATABASE = "mlflow.db"
# The tags that a study gives all its runs.
TASK = "swarm.task"
TITLE = "swarm.title"
SWEEP = "swarm.sweep."  # With a digest of the sweep's command.
Upload = Literal["scores", "model", "all"]
UPLOADS: tuple[Upload, ...] = get_args(Upload)  # Each includes those before it.


@dataclass(frozen=True)
class Tracking:
    """Where runs go, and what is stored with them.

    Args:
        uri: An MLflow URI, a `.db` file, or a folder to hold one. By default
            `MLFLOW_TRACKING_URI`, or else `mlflow.db` in the DVC project or the current folder.
        experiment: The MLflow experiment.
        config: Settings to store with each run.
        tags: Further MLflow tags.
        labels: What reports call the search: its `case`, `measure`, `algorithm` and `suffix`.
        patience: Seconds to wait, once a search is over, for a server that is down.
        upload: What a server is sent; a local store always gets everything. With `"scores"`,
            nothing from which rows, readings or images can be recovered. `"model"` adds a
            study's model. `"all"` adds its report and tables, the objective's notes and error
            messages, and fitted curves.
        evaluation_runs: How many of a search's evaluations get a run of their own, for MLflow's
            charts. A longer search is sampled evenly, and keeps its winner.

    Raises:
        InputError: If `upload` is none of those, or `evaluation_runs` is negative.
    """

    uri: str | os.PathLike[str] | None = None
    experiment: str = "swarm"
    config: Mapping[str, Any] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    patience: float = 120
    upload: Upload = "scores"
    evaluation_runs: int = 250

    def __post_init__(self) -> None:
        if self.upload not in UPLOADS:
            raise unknown("tracking upload", self.upload, UPLOADS)
        require(self.evaluation_runs >= 0, "evaluation_runs cannot be negative")

    @classmethod
    def of(cls, given: "str | os.PathLike[str] | bool | Tracking") -> "Tracking":
        """Return the settings that a `tracking=` argument stands for."""
        if isinstance(given, Tracking):
            return given
        return cls() if isinstance(given, bool) else cls(given)

    @property
    def is_of_study(self) -> bool:
        """Whether the search is one of a study, whose last stage completes the record."""
        return TASK in self.tags

    @property
    def address(self) -> str:
        """The full MLflow URI."""
        given = os.fspath(
            self.uri or os.environ.get("MLFLOW_TRACKING_URI") or os.environ.get("DVC_ROOT") or "."
        )
        if given.startswith("sqlite:///"):
            return f"sqlite:///{Path(given.removeprefix('sqlite:///')).resolve()}"
        if "://" in given or given.startswith(("databricks", "file:")):
            return given
        path = Path(given).expanduser().resolve()
        return f"sqlite:///{path if path.suffix in ('.db', '.sqlite') else path / DATABASE}"

    @property
    def shown(self) -> str:
        """The address without any password in it."""
        return without_password(self.address)

    @property
    def database(self) -> Path | None:
        """The SQLite file, unless the store is a server's."""
        address = self.address
        return Path(address.removeprefix("sqlite:///")) if address.startswith("sqlite:") else None


def without_password(text: str) -> str:
    """Return `text` without the user and password of any URI in it."""
    return re.sub(r"//[^/]*@", "//", text)


def keep_mlflow_offline() -> None:
    """Call before importing MLflow, which otherwise reports its use and fetches a catalogue."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    # MLflow's own seven retries would hold a search up for four minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
