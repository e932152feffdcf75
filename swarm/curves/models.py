"""Built-in models, which take their bounds from the data."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from swarm.arrays import Floats
from swarm.curves.probing import Function


def double_sigmoid(x: Any, a: Any, b: Any, c: Any, d: Any, e: Any, f: Any, g: Any) -> Any:
    """A sloping baseline, and a rise that is the product of two sigmoids (Fu et al. 2019)."""
    return a + b * x + c / ((1 + np.exp(d * (e - x))) * (1 + np.exp(f * (g - x))))


def logistic4(x: Any, bottom: Any, height: Any, rate: Any, middle: Any) -> Any:
    """A symmetric sigmoid that rises by `height`, and is half-way at `middle`."""
    return bottom + height / (1 + np.exp(rate * (middle - x)))


def logistic5(x: Any, bottom: Any, height: Any, rate: Any, middle: Any, asymmetry: Any) -> Any:
    """Richards' curve: `logistic4` with its denominator to the power `asymmetry`."""
    return bottom + height / (1 + np.exp(rate * (middle - x))) ** asymmetry


def _steeper_sigmoid_first(params: Floats) -> Floats:
    swapped = params[:, [0, 1, 2, 5, 6, 3, 4]]
    return np.where((params[:, 3] >= params[:, 5])[:, None], params, swapped)


class BuiltInModel(NamedTuple):
    """A model whose bounds follow from the data.

    Attributes:
        function: The model. Its first parameter is an offset.
        linear: How many of the first parameters scale with the readings.
        bounds: From the least and greatest x, the bounds for readings that run from 0 to 1.
        ordered: Picks one of the parameter sets that draw the same curve.
    """

    function: Function
    linear: int
    bounds: Callable[[float, float], list[tuple[float, float]]]
    ordered: Callable[[Floats], Floats] = lambda params: params


def _double_sigmoid_bounds(first: float, last: float) -> list[tuple[float, float]]:
    """Over 90 readings, a little wider than the source's."""
    span = last - first
    slope, rate = 2.5 / span, (-100 / span, 100 / span)
    offset = 2 + slope * abs(first)
    return [(-offset, offset), (-slope, slope), (0, 3.5), rate, (first, last), rate, (first, last)]


def _logistic_bounds(first: float, last: float) -> list[tuple[float, float]]:
    span = last - first
    return [(-10, 10), (-20, 20), (0.5 / span, 400 / span), (first - span / 4, last + span / 4)]


MODELS = {
    "double_sigmoid": BuiltInModel(
        double_sigmoid, 3, _double_sigmoid_bounds, _steeper_sigmoid_first
    ),
    "logistic4": BuiltInModel(logistic4, 2, _logistic_bounds),
    "logistic5": BuiltInModel(logistic5, 2, lambda *ends: [*_logistic_bounds(*ends), (0.05, 20)]),
}
