"""The line of Cq against log10 quantity, and quantities read back from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from swarm.arrays import Floats

FACTS = ("standards", "levels", "slope", "slope_error", "intercept", "efficiency", "r2")
_FLATTEST = -0.01  # In cycles a decade. A perfect doubling has -3.32.


@dataclass(frozen=True)
class StandardCurve:
    """The least-squares line of Cq (`y`) on log10 quantity (`x`)."""

    x: Floats
    y: Floats
    slope: float
    intercept: float

    @classmethod
    def through(cls, quantities: Any, cq: Any) -> "StandardCurve":
        """Fit the line through standards of known quantity."""
        x, y = np.log10(np.asarray(quantities)), np.asarray(cq)
        return cls(x, y, *np.polyfit(x, y, 1))

    @property
    def falls(self) -> bool:
        """Whether Cq falls as the quantity rises, as it must to be read back."""
        return self.slope < _FLATTEST

    @property
    def _residuals(self) -> Floats:
        return self.y - self.intercept - self.slope * self.x

    @property
    def _variance(self) -> float:
        freedom = len(self.x) - 2
        return float(self._residuals @ self._residuals / freedom) if freedom else np.nan

    @property
    def facts(self) -> dict[str, float]:
        """The line's statistics, by the names in `FACTS`."""
        count, levels = len(self.x), len(np.unique(self.x))
        error = np.sqrt(self._variance / self.x.var() / count)
        efficiency = 10 ** (-1 / self.slope) - 1 if self.falls else np.nan
        r2 = 1 - self._residuals.var() / self.y.var()
        values = (count, levels, self.slope, error, self.intercept, efficiency, r2)
        return dict(zip(FACTS, values, strict=True))

    def quantities(self, cq: Any) -> Floats:
        """For each Cq, the quantity and its 95% interval, by inverse prediction."""
        x, found = self.x, (np.asarray(cq) - self.intercept) / self.slope
        leverage = 1 + (1 + (found - x.mean()) ** 2 / x.var()) / len(x)
        reach = stdtrit(len(x) - 2, 0.975) * np.sqrt(self._variance * leverage) / -self.slope
        return 10 ** np.transpose([found, found - reach, found + reach])
