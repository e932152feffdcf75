"""When the forecaster is re-tuned, and on which rows.

    ... training | validation | probation | forecasts until the next origin
                                          ^ origin

The search sees the validation rows. Its winner then meets the model in use on the probation rows,
which the search never saw.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from swarm.arrays import Params
from swarm.fingerprint import fingerprint
from swarm.forecasting.learning import Frame, Lagged
from swarm.forecasting.series import Series

_BLOCKS = 10  # Of the probation rows, for the standard error of a gain (batch means).


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The timetable of re-tunings, in steps.

    A new setting must gain `margin` standard errors on the probation rows to replace the old.
    """

    warm_up: int
    interval: int
    validation: int
    probation: int
    margin: float

    def origin(self, turn: int) -> int:
        """The step at which this re-tuning happens. Turns count from zero."""
        return self.warm_up + turn * self.interval

    def turns(self, end: int) -> int:
        """How many origins a series of this length has passed."""
        return max(-(-(end - self.warm_up) // self.interval), 0)

    def retuning(self, series: Series, frame: Frame, turn: int) -> "Retuning":
        """The rows of one re-tuning. Early on, its two spans are shares of what there is."""
        origin = self.origin(turn)
        probation = origin - min(self.probation, origin // 6)
        validation = probation - min(self.validation, origin // 4)
        past = series.between(validation - frame.reach, origin)
        return Retuning(past, frame, validation, probation, origin)

    def kept(self, frame: Frame) -> int:
        """The steps before its end that a forecaster must remember."""
        return frame.reach + self.validation + self.probation


@dataclass(frozen=True)
class Retuning:
    """The objective of one re-tuning. It holds no row from its origin on."""

    past: Series
    frame: Frame
    validation: int
    probation: int
    origin: int

    @cached_property
    def lagged(self) -> Lagged:
        return Lagged(self.past, self.frame)

    @property
    def key(self) -> str:
        return fingerprint([self.past, self.frame, self.validation, self.probation])

    def __call__(self, params: Params) -> float:
        """The validation loss. In a gap there is none, and every candidate ties."""
        errors = self.lagged.errors(params, self.validation, self.probation)
        return self.frame.score(errors) if len(errors) else 0.0

    def should_replace(self, challenger: Params, incumbent: Params, margin: float) -> bool:
        """Whether the challenger beats the incumbent on the probation rows.

        Neighbouring errors are alike, so the standard error comes from blocks of them.
        """
        if challenger == incumbent:
            return False
        theirs, ours = (
            self.frame.losses(self.lagged.errors(params, self.probation, self.origin))
            for params in (incumbent, challenger)
        )
        if len(ours) < _BLOCKS:
            return False
        gains = np.array([block.mean() for block in np.array_split(theirs - ours, _BLOCKS)])
        return bool(gains.mean() > margin * gains.std(ddof=1) / np.sqrt(_BLOCKS))
