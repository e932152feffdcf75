"""The `swarm` command. Each subcommand imports what it needs, so that help is instant."""

import argparse
import atexit
import gc
import importlib
import io
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import swarm
from swarm.errors import SwarmError

from .choices import overview

_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # Python's own is 700. More than this gains nothing.
_EXAMPLES = """\
examples:
  swarm run task=boosting data.path=logs/ data.target=level out=runs/a
  swarm run -m task=boosting algorithm=pso,random seed=0,1,2
  swarm run task=function task.problem=my_design.yaml algorithm=cuckoo
  swarm run task=qpcr data.path=run.xlsx
  swarm run experiment=frost_paper
  swarm run task=cnn --help      its settings, and what they mean
"""


def _parser() -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="swarm",
        description="Tune models with swarm algorithms, on record and against fair baselines.",
        epilog=f"choices for swarm run:\n{overview()}\n\n{_EXAMPLES}",
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"swarmtune {swarm.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, module: str, summary: str, **options: Any) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary, **options)
        subparser.set_defaults(module=module)
        return subparser

    run = command("run", "run", "run a study, or resume it", add_help=False)
    run.add_argument("-m", "--multirun", action="store_true", help="sweep over a,b,c values")
    brief = "try a study briefly and get advice; nothing is stored"
    trial = command("trial", "run", brief, add_help=False)
    trial.set_defaults(multirun=False)
    for study in run, trial:
        quoting = 'quote one that has brackets or braces, as in "baselines=[]"'
        study.add_argument("overrides", nargs="*", metavar="setting=value", help=quoting)
        study.add_argument("-h", "--help", action="store_true", help="explain the task's settings")
        study.add_argument("--config-dir", metavar="DIR", help="a folder with more config groups")
        study.add_argument("--cfg", choices=["job"], help="print the settings' values and stop")
        study.set_defaults(usage=study.format_help)

    predict = command("predict", "predict", "apply a saved model to new data")
    predict.add_argument(
        "--learner", metavar="FILE.py:CLASS", help="your own, if it made the model"
    )
    copied = "copy this column, such as an ID, into the output; give it once for each"
    predict.add_argument("--keep", action="append", metavar="COLUMN", help=copied)
    update = command("update", "update", "give a forecaster new rows; it re-tunes when that is due")
    update.add_argument("--tracking", metavar="URI", help="default: as for swarm run")
    update.add_argument("--long-gap", action="store_true", help="accept a jump in time")
    for applier in predict, update:
        _add_model_arguments(applier)

    report = command("report", "report.rebuild", "rebuild tables and figures from MLflow alone")
    report.add_argument("-o", "--output", type=Path, default=Path("swarm-report"), metavar="DIR")
    report.add_argument("--only", metavar="TEXT", help="only the studies with this in their title")

    ui = command("ui", "ui", "browse the tracked runs, on this machine only")
    ui.add_argument("--port", type=int, default=5000)
    more = "first give up to N evaluations of each search a run, for MLflow's charts"
    ui.add_argument("--evaluation-runs", type=int, default=0, metavar="N", help=more)
    for reader in report, ui:
        reader.add_argument("--tracking", metavar="URI", help="default: as for swarm run")
        reader.add_argument("--experiment", default="swarm", help="the MLflow experiment")

    init = command("init", "project", "write conf/ and dvc.yaml for a study of your own")
    init.add_argument("folder", type=Path, help="a new folder, or your repository")
    init.add_argument("overrides", nargs="*", metavar="setting=value", help="as for swarm run")

    download = command("download", "download", "get public data sets into SWARM_DATA")
    download.add_argument("names", nargs="*", metavar="NAME", help="none lists the sets")
    shipped = "the publisher's own files, or their folder, to convert"
    download.add_argument(
        "--from", dest="shipped", nargs="+", type=Path, metavar="PATH", help=shipped
    )
    download.add_argument("--mirror", metavar="URL", help="a server that holds NAME/FILE")

    stage = command("stage", "dvc_stages", "run one stage of dvc.yaml")
    stage.add_argument("stage")
    stage.add_argument("study", nargs="?", help="a key of params.yaml")
    return parser


def _add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a run's model folder")
    parser.add_argument("data", type=Path, help="a table or an image, or a folder of them")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        help="a CSV file (default: standard output), or a folder for masks",
    )
    parser.add_argument("--encoding", help="overrides the detected one")
    parser.add_argument("--decimal", choices=[".", ","], metavar="MARK", help=". or ,")
    parser.add_argument(
        "--day-first", action=argparse.BooleanOptionalAction, help="for dates such as 03/04/2024"
    )
    parser.add_argument(
        "--allow-empty", action="store_true", help="accept empty columns that were full in training"
    )


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command in `argv`, by default the process's own. An error exits with status 1."""
    log_to_terminal()
    parser = _parser()
    # argparse ends a list of positionals at the first flag, but settings may stand on both sides.
    arguments, rest = parser.parse_known_args(argv)
    if rest and ("overrides" not in arguments or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.overrides = getattr(arguments, "overrides", []) + rest
    # On exit Python would search the objects of every library for garbage, for half a second.
    atexit.register(gc.freeze)
    with one_line_errors(), _rare_garbage_collection():
        importlib.import_module(f".{arguments.module}", __package__).main(arguments)


@contextmanager
def _rare_garbage_collection() -> Iterator[None]:
    """Libraries make a million objects as they load. Searching those for garbage again and again,
    as Python would, takes a sixth of a small study's time."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def log_to_terminal(prefix: str = "") -> None:
    """Print swarmtune's messages on standard error, each after `prefix`, and results in UTF-8."""
    # Windows would write to a file or a pipe in a code page that lacks most characters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(f"{prefix}%(message)s"))
    for name in {"swarm", __name__.partition(".")[0]}:
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Turn expected errors and Ctrl-C into one line on standard error, and an exit status."""
    try:
        yield
    except (SwarmError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print("interrupted; the same command carries on from here", file=sys.stderr)
        sys.exit(130)
