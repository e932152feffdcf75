"""`swarm update`."""

import argparse
import logging
import sys

from filelock import FileLock

from swarm.errors import InputError
from swarm.forecasting.forecaster import Forecaster
from swarm.tasks import load_model, model_folder
from swarm.tracking import Tracking

from .predict import check_output
from .report.formats import write_csv

_log = logging.getLogger(__name__)


def main(arguments: argparse.Namespace) -> None:
    """Forecasts are written before the state, so a kill may repeat some but never loses any."""
    folder, output = model_folder(arguments.model), arguments.output
    if not isinstance(load_model(folder), Forecaster):
        raise InputError("only a model of task=rolling can be updated")
    check_output(output, b"made at,prediction")
    with FileLock(folder / ".lock"):  # A scheduler's calls may overlap.
        model = load_model(folder)
        assert isinstance(model, Forecaster)
        reading = {"encoding": arguments.encoding, "decimal": arguments.decimal}
        tracking, long_gap = Tracking(arguments.tracking), arguments.long_gap
        made = model.update(arguments.data, tracking=tracking, long_gap=long_gap, **reading)
        # Its own header keeps swarm predict from overwriting this log.
        forecasts = made[["time", "prediction"]].rename(columns={"time": "made at"})
        if output:
            output.parent.mkdir(parents=True, exist_ok=True)
            with output.open("a", encoding="utf-8", newline="") as file:
                write_csv(forecasts, file, header=not file.tell())
        else:
            write_csv(forecasts, sys.stdout)
        model.save(folder)
    _log.info("%d new rows; tuned %d times so far", len(forecasts), model.walk_forward.turn)
