"""How an objective is known again, in a journal and in MLflow."""

import sys
from typing import Any, NamedTuple

import numpy as np

from swarm.fingerprint import fingerprint, source_digest
from swarm.source_text import values_named_by


class ObjectiveIdentity(NamedTuple):
    """What is known of an objective without calling it.

    Attributes:
        key: Stored evaluations are used only under the same key.
        label: It also tells apart objectives that share their source, as those made in a loop do.
        is_vouched_for: The key is the user's or a task's own word, so nothing is scored again.
    """

    key: str = ""
    label: str = ""
    is_vouched_for: bool = True

    @classmethod
    def of(cls, objective: Any, key: Any = None) -> "ObjectiveIdentity":
        """From the `key` given, else the objective's own `swarm_key`, else its source text."""
        if key is not None or hasattr(type(objective), "swarm_key"):
            digest = fingerprint(objective if key is None else key)
            return cls(digest, digest, is_vouched_for=key is not None)
        values = list(values_named_by(objective))
        # Rescoring cannot see a small change of data through noise, but a digest can.
        digest = fingerprint([source_digest(objective), list(filter(_is_data, values))])
        settings = [
            value for value in values if isinstance(value, str | int | float | tuple | dict)
        ]
        return cls(digest, fingerprint([digest, settings]), is_vouched_for=False)


def _is_data(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return isinstance(value, (np.ndarray, *([pandas.DataFrame, pandas.Series] if pandas else [])))
