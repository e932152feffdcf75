"""`swarm predict`."""

import argparse
import logging
import sys
from pathlib import Path

from swarm.errors import require
from swarm.tasks import ImageModel, TableModel, load_model

from .report.formats import write_csv

_log = logging.getLogger(__name__)


def main(arguments: argparse.Namespace) -> None:
    model = load_model(arguments.model, arguments.learner)
    if isinstance(model, ImageModel):
        output = arguments.output or Path("predictions")
        _log.info("%s: %d masks", output, model.write_masks(arguments.data, output))
    else:
        _predict_table(model, arguments)


def check_output(output: Path | None, start: bytes = b"prediction") -> None:
    """A file that exists must `start` with this header."""
    if not output:
        return
    require(output.suffix.lower() == ".csv", f"predictions are CSV; {output} should end in .csv")
    if output.exists():
        with output.open("rb") as existing:
            is_ours = existing.readline(len(start) + 1).rstrip(b",\r\n") in (start, b"")
        require(is_ours, f"{output} exists and does not hold such predictions; choose another name")


def _predict_table(model: TableModel, arguments: argparse.Namespace) -> None:
    check_output(output := arguments.output)
    predictions = model.predict(
        arguments.data, encoding=arguments.encoding, decimal=arguments.decimal
    )
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
    write_csv(predictions, output or sys.stdout)
    if output:
        _log.info("%s: %d predictions", output, len(predictions))
