"""Telling an outage of an MLflow store, which may pass, from a refusal, which has a cure."""

import errno
import re
import sqlite3
import textwrap
from collections.abc import Iterator

import requests
from sqlalchemy.exc import OperationalError

from swarm.errors import TrackingError
from swarm.tracking import Tracking, without_password

_MAX_CAUSE_LENGTH = 1000  # Longer than MLflow's own advice, and shorter than a proxy's error page.
_PASSING_STATUSES = (408, 429)  # A timeout and a rate limit; every 5xx may pass too.
_CURES = {
    401: "set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN",
    403: "ask the server's owner for access, or choose another experiment",
    404: "check that the address is that of an MLflow server",
}


class OutageError(TrackingError):
    """The store is down, busy or full, and may work again with no change of settings."""


def explained(error: Exception, tracking: Tracking) -> TrackingError:
    """Return an `OutageError`, or else a `TrackingError` with the cure, for a store's `error`."""
    causes = list(_causes(error))
    status = next(filter(None, map(_http_status, causes)), None)
    text = without_password(f"{type(error).__name__}: {error}")
    cause = textwrap.shorten(text, _MAX_CAUSE_LENGTH, placeholder=" ...")
    message = f"cannot use the MLflow store at {tracking.shown} ({cause})"
    if status in _PASSING_STATUSES or (status or 0) >= 500 or any(map(_may_pass, causes)):
        return OutageError(message)
    if isinstance(error, ImportError):
        cure = "install that package, which this kind of store needs"
    elif any(isinstance(cause, requests.exceptions.SSLError) for cause in causes):
        cure = "check the address, or name its certificate in MLFLOW_TRACKING_SERVER_CERT_PATH"
    elif "mlflow db upgrade" in text:
        cure = "if a newer MLflow made the store, upgrade MLflow instead"
    else:
        cure = _CURES.get(status or 0, "mend that, or choose another store")
    return TrackingError(f"{message}; {cure}")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        # What lies behind an error of `requests` would make a bad certificate look like an outage.
        is_last = isinstance(error, requests.RequestException)
        error = None if is_last else error.__cause__ or error.__context__


def _may_pass(error: BaseException) -> bool:
    errors = requests.exceptions
    lost = errors.ConnectionError | errors.Timeout | errors.RetryError | errors.ChunkedEncodingError
    if isinstance(error, lost):
        return not isinstance(error, errors.SSLError) or "CERTIFICATE" not in str(error)
    is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG)
    return is_full or isinstance(error, OperationalError | sqlite3.OperationalError)


def _http_status(error: BaseException) -> int | None:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code
    # MLflow keeps a status that it has no name for in its message alone.
    if quoted := re.search(r"failed with error code (\d+)", str(error)):
        return int(quoted[1])
    # It also gives 500 for any error of its own, such as a store of another version.
    status = getattr(error, "get_http_status_code", lambda: 500)()
    return None if status == 500 else int(status)
