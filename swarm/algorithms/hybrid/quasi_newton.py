"""BFGS with finite differences, within bounds (Nocedal and Wright, Numerical Optimization).

SciPy's solvers call the objective themselves, so they cannot hand out a gradient's points as one
batch, or wait for their results.
"""

import math
from typing import NamedTuple

import numpy as np

from swarm.algorithms._moves import clip
from swarm.algorithms.hybrid.ledger import ROUNDING, Ledger, Stage, varied
from swarm.arrays import Floats

# Lengths are in the unit cube. The other numbers were chosen on BBOB instances from 11 up.
_FORWARD_STEP = 1e-8  # About the root of the machine's precision.
_CENTRAL_STEP = 1e-7
_FIRST_STEP = 0.1  # The length of the first move, before any curvature is known.
_LONGEST_TRIAL = 0.5
# BFGS soon raises a curvature that is too low, but is slow to lower one. So it starts far too low.
_FIRST_CURVATURE_SHARE = 1e-5
_LINE_TRIALS = 8
_USUAL_LINE_TRIALS = 2
_MOST_WASTED_SHARE = 0.05  # Of the budget, on trials beyond the usual ones.
_WASTED_WHILE_GAINING = 15  # The low first curvature alone costs about so many.
_NEAR_ENOUGH = 0.4  # A line search ends when its parabola would change the step by a smaller share.
_STEP_CHANGE_RANGE = (0.05, 4.0)  # From one trial to the next.
_MOST_STEPS_AN_AXIS = 10
_MOST_FURTHER_STEPS = 20
_STEPS_TO_TRUST = 3  # After so many, the learnt curvature is worth using for more than directions.
_SMOOTH_STEPS_AN_AXIS = 0.7  # On rough ground, it stalls after fewer.
_HOPELESS_GAP = 300  # A restart ends once it trails by so many times its recent gains.


class Descent(NamedTuple):
    """Where a run of the solver ended.

    Attributes:
        hessian: The curvature that it had learnt, over the real axes.
        gains: What each step gained.
        converged: It found a minimum, or saw that this would be a poor one. Otherwise it stalled.
    """

    point: Floats
    merit: float
    hessian: Floats
    gains: list[float]
    converged: bool

    @property
    def has_learnt(self) -> bool:
        """Whether it took enough steps for its Hessian to mean something."""
        return len(self.gains) > max(_SMOOTH_STEPS_AN_AXIS * len(self.hessian), _STEPS_TO_TRUST)


class _RoughGroundError(Exception):
    """Differences mean nothing here, as a point failed or was moved."""


class QuasiNewton:
    """One run of the solver along the real axes, from a point that has been scored."""

    def __init__(self, ledger: Ledger, start: Floats, merit: float) -> None:
        self._ledger, self._start = ledger, start
        self._x, self._value = start[ledger.real], float(merit)
        self._hessian = np.eye(len(self._x))
        self._gains: list[float] = []
        self._is_central = False

    def descend(self, must_beat: float, notable_gain: float) -> Stage[Descent]:
        """Run until no gain is left, or too little to get below `must_beat`.

        It gives up early if its line searches are long before it has made a `notable_gain`.
        """
        try:
            converged = yield from self._iterate(must_beat, notable_gain)
        except (_RoughGroundError, np.linalg.LinAlgError):
            converged = False
        point = varied(self._start, self._ledger.real, self._x[None])[0]
        return Descent(point, self._value, self._hessian, self._gains, converged)

    def _iterate(self, must_beat: float, notable_gain: float) -> Stage[bool]:
        gains, gradient = self._gains, (yield from self._gradient())
        if not gradient.any():  # It is a plateau.
            return False
        self._hessian *= np.abs(gradient).max() / _FIRST_STEP
        wasted, most_wasted = 0, _MOST_WASTED_SHARE * self._ledger.context.budget
        while len(gains) < _MOST_STEPS_AN_AXIS * len(self._x) + _MOST_FURTHER_STEPS:
            direction = self._direction(gradient)
            promised = float(-0.5 * gradient @ direction)
            if not math.isfinite(promised):
                raise _RoughGroundError
            if promised <= ROUNDING * (abs(self._value) + ROUNDING * sum(gains)):
                return True
            within_reach = _HOPELESS_GAP * (promised + sum(gains[-2:]))
            if len(gains) >= _STEPS_TO_TRUST and within_reach < self._value - must_beat:
                return True
            x, value = self._x, self._value
            trials = yield from self._line_search(direction, slope=-2 * promised)
            wasted += max(trials - _USUAL_LINE_TRIALS, 0)
            allowed = max(most_wasted, _WASTED_WHILE_GAINING * (self._value < value))
            if wasted > allowed and sum(gains) + value - self._value < notable_gain:
                return False
            if self._value < value:
                gains.append(value - self._value)
                earlier, gradient = gradient, (yield from self._gradient())
                self._learn_curvature(self._x - x, gradient - earlier)
            elif self._is_central:
                return bool(np.abs(direction).max() < _CENTRAL_STEP)
            else:  # The error of forward differences may be what misleads it.
                self._is_central = True
                gradient = yield from self._gradient()
        return False

    def _values_at(self, coordinates: Floats, move: str) -> Stage[Floats]:
        ledger = self._ledger
        points = varied(self._start, ledger.real, coordinates)
        scored = yield from ledger.evaluate(points, move)
        if not scored.as_proposed:  # After a trial that was known, the search scatters the next.
            scored = yield from ledger.evaluate(points, move)
        if not scored.as_proposed or not ledger.is_exact:
            raise _RoughGroundError
        return scored.merit

    def _gradient(self) -> Stage[Floats]:
        x, size = self._x, len(self._x)
        if self._is_central:
            up, down = clip(x + _CENTRAL_STEP) - x, clip(x - _CENTRAL_STEP) - x
            both = clip(x + np.vstack([np.diag(up), np.diag(down)]))
            values, steps = (yield from self._values_at(both, "gradient")), up - down
        else:
            steps = np.where(x > 0.5, -_FORWARD_STEP, _FORWARD_STEP)
            ahead = yield from self._values_at(x + np.diag(steps), "gradient")
            values = np.append(ahead, np.full(size, self._value))
        if not np.isfinite(values).all():
            raise _RoughGroundError
        return (values[:size] - values[size:]) / steps

    def _direction(self, gradient: Floats) -> Floats:
        """The Newton step of the axes that no bound holds."""
        x = self._x
        free = ~(((x <= 0) & (gradient > 0)) | ((x >= 1) & (gradient < 0)))
        while True:
            direction = np.zeros(len(x))
            direction[free] = -np.linalg.solve(self._hessian[free][:, free], gradient[free])
            leaving = ((x <= 0) & (direction < 0)) | ((x >= 1) & (direction > 0))
            if not leaving.any():
                return direction
            free &= ~leaving

    def _line_search(self, direction: Floats, slope: float) -> Stage[int]:
        """Move to about the lowest point along a line, by parabolas. Gives the count of trials."""
        origin, first = self._x, self._value
        step = min(1.0, _LONGEST_TRIAL / np.abs(direction).max())
        trials = 0
        while trials < _LINE_TRIALS:
            trials += 1
            x = clip(origin + step * direction)
            if np.array_equal(x, self._x):
                break
            value = float((yield from self._values_at(x[None], "line"))[0])
            if value < self._value:
                self._x, self._value = x, value
            elif self._value < first:
                break
            bend = value - first - slope * step
            change = -0.5 * slope * step / bend if bend > 0 else math.inf
            if value < first and abs(change - 1) < _NEAR_ENOUGH:
                break
            step *= min(max(change, _STEP_CHANGE_RANGE[0]), _STEP_CHANGE_RANGE[1])
        return trials

    def _learn_curvature(self, step: Floats, change: Floats) -> None:
        """The BFGS update, from a step and the change of the gradient over it."""
        along = step @ change
        if len(self._gains) == 1 and along > 0:
            self._hessian = np.eye(len(step)) * _FIRST_CURVATURE_SHARE * along / (step @ step)
        expected = self._hessian @ step
        modelled = step @ expected
        if not modelled > 0:
            raise _RoughGroundError
        if along <= 0:  # Powell's damping keeps the matrix positive definite.
            share = 0.8 * modelled / (modelled - along)
            change, along = share * change + (1 - share) * expected, 0.2 * modelled
        update = np.outer(change / along, change) - np.outer(expected / modelled, expected)
        if not np.isfinite(update).all():
            raise _RoughGroundError
        self._hessian += update
