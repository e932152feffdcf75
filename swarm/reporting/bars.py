"""Named values as horizontal bars, the first on top."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from swarm.reporting import drawing


def named_bars(axes: Axes, names: Iterable[str], values: pd.Series, **style: Any) -> None:
    """Draw a bar for each name on `axes`. `style` goes to Matplotlib's `barh`."""
    axes.barh(range(len(values)), values, tick_label=list(map(drawing.short, names)), **style)
    axes.set(ylim=(len(values) - 0.4, -0.6))
