"""`swarm predict`."""

import argparse
import logging
import sys
from pathlib import Path
from typing import Any

from swarm.data.options import advice_for
from swarm.data.prediction import TablePredictor
from swarm.errors import require
from swarm.tasks import ImageModel, TableModel, load_model

from .report.formats import write_csv

_log = logging.getLogger(__name__)
_READING_FLAGS = ("encoding", "decimal", "day_first", "allow_empty")


@advice_for("command")
def main(arguments: argparse.Namespace) -> None:
    """Write a saved model's predictions or masks. Raises InputError on unusable input."""
    model = load_model(arguments.model, arguments.learner)
    has_rows = isinstance(model, TablePredictor)
    require(
        has_rows or not arguments.keep, "--keep is for a model that predicts each row of a table"
    )
    if isinstance(model, ImageModel):
        output = arguments.output or Path("predictions")
        _log.info("%s: %d masks", output, model.write_masks(arguments.data, output))
    else:
        _predict_table(model, arguments)


def check_output(output: Path | None, start: bytes = b"prediction") -> None:
    """Raise InputError unless `output` is a CSV file that is new or has the header `start`."""
    if not output:
        return
    require(output.suffix.lower() == ".csv", f"predictions are CSV; {output} should end in .csv")
    if output.exists():
        with output.open("rb") as existing:
            is_ours = existing.readline(len(start) + 1).rstrip(b",\r\n") in (start, b"")
        require(is_ours, f"{output} exists and does not hold such predictions; choose another name")


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags about the input that were given, as arguments of `predict` and `update`."""
    options = {name: getattr(arguments, name) for name in _READING_FLAGS}
    return {name: value for name, value in options.items() if value is not None}


def _predict_table(model: TableModel, arguments: argparse.Namespace) -> None:
    check_output(output := arguments.output)
    kept = {"keep": arguments.keep} if arguments.keep else {}
    predictions = model.predict(arguments.data, **reading_options(arguments), **kept)
    if not output:
        write_csv(predictions, sys.stdout)
        return
    output.parent.mkdir(parents=True, exist_ok=True)
    # A kill or a full disk must not leave half of the rows looking like all of them.
    draft = output.resolve().with_name(f".{output.name}.part")
    write_csv(predictions, draft)
    draft.replace(output.resolve())
    _log.info("%s: %d predictions", output, len(predictions))
