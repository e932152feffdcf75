"""What the CNN study's evaluation finds."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from swarm.reporting.findings import ModelResult, Shared


@dataclass(frozen=True, kw_only=True)
class CnnResult(ModelResult):
    """The final networks on the test rows, and the `paths` of the particles through the `space`."""

    space: Shared[dict[str, dict[str, Any]]]
    paths: Shared[pd.DataFrame]
    learning_curves: Shared[pd.DataFrame]
    predictions: pd.DataFrame
