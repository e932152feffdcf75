"""What an exception from the objective means: a failed candidate, or the end of the search."""

import errno
import re
import signal
import traceback
from typing import Any

from swarm.candidates.outcome import Outcome, failure, read_one
from swarm.errors import one_line

# Errors of the surroundings. Database and HTTP clients have their own classes, so names are used.
_TRANSIENT = re.compile(
    "OSError|ImportError|EOFError|MemoryError|SubprocessError"
    "|Connect|Timeout|Operational|Unavailable|RateLimit"
)


def failure_from(error: Exception | SystemExit, objectives: int, seconds: float = 0.0) -> Outcome:
    """The failed outcome for an error. One that is no fault of the candidate is raised again."""
    is_disk_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    if is_disk_full or (isinstance(error, SystemExit) and _came_from_signal_handler(error)):
        raise error
    return failure(one_line(error), objectives, seconds, transient=_is_transient(error))


def outcome_told(result: Any, objectives: int) -> Outcome:
    """Interpret a result that is told: what an objective would return, or an exception."""
    if isinstance(result, Outcome):
        return result
    if isinstance(result, Exception):
        return failure_from(result, objectives)
    return read_one(result, objectives)


def _is_transient(error: BaseException) -> bool:
    """Whether the error, or one that led to it, may pass: a missing file, a lost connection."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return any(_TRANSIENT.search(kind.__name__) for link in chain for kind in type(link).__mro__)


def _came_from_signal_handler(error: BaseException) -> bool:
    """Scripts on clusters often answer SIGTERM with `sys.exit`, wherever they happen to be."""
    handlers = {getattr(signal.getsignal(n), "__code__", None) for n in signal.valid_signals()}
    return any(frame.f_code in handlers for frame, _ in traceback.walk_tb(error.__traceback__))
