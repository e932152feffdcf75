"""What the CNN study's evaluation finds."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from swarm.reporting.findings import ModelResult, Shared


@dataclass(frozen=True, kw_only=True)
class CnnResult(ModelResult):
    """The final networks on the test rows, and the `paths` of the particles through the `space`.

    `interval` has the ends of the test score's 95% interval.
    """

    space: Shared[dict[str, dict[str, Any]]]
    paths: Shared[pd.DataFrame]
    learning_curves: Shared[pd.DataFrame]
    interval: Shared[list[float] | None] = None
    predictions: pd.DataFrame
