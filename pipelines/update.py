"""`swarm update`, which writes each forecast once wherever it is killed.

The forecasts go to a file beside the model first, then the model is saved, and only then are they
appended to the output. The next call finds that file if the last was cut short. It finishes the
append if the model had been saved, and otherwise makes the forecasts again.
"""

import argparse
import io
import logging
import os
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd
from filelock import FileLock

from swarm.data.options import advice_for
from swarm.errors import InputError
from swarm.forecasting.forecaster import Forecaster
from swarm.formats import read_json, write_json
from swarm.tasks import load_model, model_folder
from swarm.tracking import Tracking

from .predict import check_output, reading_options
from .report.formats import write_csv

_log = logging.getLogger(__name__)
_HEADER = "made at,prediction"  # Its own header keeps swarm predict from overwriting this log.
_PENDING = "pending.json"


@dataclass(frozen=True)
class PendingForecasts:
    """Forecasts on their way to the output.

    Attributes:
        rows: Lines of CSV, without a header.
        model_end: The step that the model has reached once it is saved with them.
        output: The file to append to, or None for standard output.
        offset: The size of that file before them.
    """

    rows: str
    model_end: int
    output: str | None
    offset: int

    def deliver(self, *, header: bool = True) -> None:
        """Write the rows that the output lacks. Standard output may do without a `header`."""
        if self.output is None:
            sys.stdout.write(f"{_HEADER}\n" * header + self.rows)
            sys.stdout.flush()
            return
        Path(self.output).parent.mkdir(parents=True, exist_ok=True)
        with Path(self.output).open("a+b") as file:
            offset = min(self.offset, file.seek(0, os.SEEK_END))  # It may have been moved away.
            file.seek(max(offset - 1, 0))
            is_line_open = file.read(1) not in b"\r\n"
            start = "\n" * is_line_open if offset else f"{_HEADER}\n"
            due = (start + self.rows).replace("\n", os.linesep).encode()
            file.seek(offset)
            written = file.read(len(due))
            file.write(due[len(written) :] if due.startswith(written) else due)


@advice_for("command")
def main(arguments: argparse.Namespace) -> None:
    """Update a forecaster in place, and write its forecasts. Raises InputError on bad input."""
    folder, output = model_folder(arguments.model), arguments.output
    _load(folder)  # Before the lock leaves its file in a folder of something else.
    with FileLock(folder / ".lock"):  # A scheduler's calls may overlap.
        model = _load(folder)
        has_printed = _finish_last_call(folder, model)
        check_output(output, _HEADER.encode())
        made = model.update(
            arguments.data,
            tracking=Tracking(arguments.tracking),
            long_gap=arguments.long_gap,
            **reading_options(arguments),
        )
        rows = _as_lines(made[["time", "prediction"]])
        if output:  # One that cannot be written stops the call while nothing has changed.
            output.parent.mkdir(parents=True, exist_ok=True)
            output.open("ab").close()
        place = (str(output.resolve()), output.stat().st_size) if output else (None, 0)
        pending = PendingForecasts(rows, model.series.end, *place)
        write_json(folder / _PENDING, {"forecasts": asdict(pending)}, "update")
        model.save(folder)
        pending.deliver(header=not has_printed)
        (folder / _PENDING).unlink()
    _log.info("%d new rows; tuned %d times so far", len(made), model.walk_forward.turn)


def _load(folder: Path) -> Forecaster:
    model = load_model(folder)
    if not isinstance(model, Forecaster):
        raise InputError("only a model of task=rolling can be updated")
    return model


def _finish_last_call(folder: Path, model: Forecaster) -> bool:
    """Deliver the forecasts of a call that was cut short after it had saved the `model`.

    Returns whether they went to standard output.
    """
    if not (folder / _PENDING).exists():
        return False
    pending = PendingForecasts(**read_json(folder / _PENDING, "update")["forecasts"])
    if was_saved := pending.model_end <= model.series.end:
        pending.deliver()
    (folder / _PENDING).unlink()
    return was_saved and pending.output is None


def _as_lines(forecasts: pd.DataFrame) -> str:
    text = io.StringIO()
    write_csv(forecasts, text, header=False)
    return text.getvalue()
